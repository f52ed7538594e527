"""A server in a process of its own, which a test can kill and start again on the same port."""

import re
import subprocess
import sys

_COMMAND = "from logatome.cli import main; main()"


class ServerProcess:
    """`logatome COMMAND STUDY`. `link` is the first address that it prints."""

    def __init__(self, command, study):
        self._arguments = [sys.executable, "-c", _COMMAND, command, str(study), "--jobs", "1"]
        self.port = 0

    def start(self):
        self.process = subprocess.Popen(
            [*self._arguments, "--port", str(self.port)], stdout=subprocess.PIPE, encoding="utf-8"
        )
        for line in self.process.stdout:
            if found := re.search(r"(http://127\.0\.0\.1:(\d+))\S*", line):
                self.link, self.address, self.port = found[0], found[1], int(found[2])
                return self
        raise AssertionError(f"the server ended with status {self.process.wait()}")

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    __enter__ = start

    def __exit__(self, *exception):
        self.kill()
