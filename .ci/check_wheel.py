"""Install a built wheel into a new environment outside the checkout; run the demo and serve it.

With an argument, install that (such as a git URL) in place of the wheel.
"""

import re
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]


def fetch(address: str) -> str:
    with urllib.request.urlopen(address, timeout=30) as response:
        return response.read().decode()


def check(folder: Path, source: str | None) -> None:
    venv.create(folder / "env", with_pip=True)
    python = str(folder / "env" / ("Scripts" if sys.platform == "win32" else "bin") / "python")
    pip = [python, "-m", "pip", "-q"]
    if source is None:
        subprocess.run([*pip, "wheel", "--no-deps", "-w", folder, CHECKOUT], check=True)
        [source] = map(str, folder.glob("logatome-*.whl"))
    subprocess.run([*pip, "install", source], check=True)
    logatome = str(Path(python).with_name("logatome"))
    subprocess.run([logatome, "demo"], check=True, cwd=folder, stdin=subprocess.DEVNULL)
    if "synthetic" not in (folder / "logatome-demo/results/report.html").read_text("utf-8"):
        sys.exit("The demo's report does not say that its speech is synthetic.")
    serve = [logatome, "serve", "logatome-demo", "--port", "0"]
    with subprocess.Popen(serve, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = next(m[0] for line in server.stdout if (m := re.search(r"http://\S+", line)))
            files = re.findall(r'(?:src|href)="([^"]+\.(?:js|css))"', fetch(link))
            if not files or not all(fetch(urllib.parse.urljoin(link, file)) for file in files):
                sys.exit("The served page lacks its scripts or styles.")
        finally:
            server.terminate()
    print(f"{Path(source).name}: the demo runs and its pages are served.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check(Path(scratch), sys.argv[1] if sys.argv[1:] else None)
