"""A real HTTPS proxy on loopback, which serves an address under a prefix."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

PREFIX = "/lab/hearing"

_CADDYFILE = """{{
    admin off
    auto_https off
    ocsp_stapling off
}}
https://127.0.0.1:{port} {{
    bind 127.0.0.1
    tls certificate.pem key.pem
    handle_path {prefix}/* {{
        reverse_proxy {behind}
    }}
    handle {{
        respond 404
    }}
}}
"""
_CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
    "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
)


@contextmanager
def https_proxy(folder, behind):
    """Caddy with a self-made certificate, in front of the address `behind`. Gives the address that
    takes its place. It keeps its files in `folder`, and talks to nobody else."""
    if not (shutil.which("caddy") and shutil.which("openssl")):
        pytest.skip("Caddy or OpenSSL is not installed")
    folder.mkdir()
    subprocess.run(_CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "Caddyfile").write_text(_CADDYFILE.format(port=port, prefix=PREFIX, behind=behind))
    log = folder / "caddy.log"
    with log.open("w") as output:
        proxy = subprocess.Popen(
            ["caddy", "run", "--config", "Caddyfile", "--adapter", "caddyfile"],
            cwd=folder,
            env={"PATH": os.environ["PATH"], "HOME": str(folder)},
            stderr=output,
        )
    try:
        while "serving initial configuration" not in log.read_text():
            assert proxy.poll() is None, log.read_text()
            time.sleep(0.05)
        yield f"https://127.0.0.1:{port}{PREFIX}"
    finally:
        proxy.kill()
        proxy.wait()
