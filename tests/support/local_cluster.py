"""talweg's programs as real processes, in a folder of their own. They must be on PATH."""

import contextlib
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from support import output, wait_for


class LocalCluster(contextlib.ExitStack):
    """A server on a free port. Leaving the context ends every process that was started."""

    def __init__(self):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.environment = {
            **os.environ,
            "XDG_STATE_HOME": str(self.folder / "state"),
            "TALWEG_SERVER": "127.0.0.1:0",
        }
        self.start_server()

    def start(self, *command, until):
        """Returns the process, and the first match of `until` in what it prints."""
        handle, log = tempfile.mkstemp(dir=self.folder)
        process = subprocess.Popen(
            command, cwd=self.folder, env=self.environment, stdout=handle, stderr=handle
        )
        os.close(handle)
        self.callback(process.wait)
        self.callback(process.kill)

        def printed():
            assert process.poll() is None, Path(log).read_text()
            return re.search(until, Path(log).read_text())

        return process, wait_for(command[0], printed)[0]

    def start_server(self):
        command = ["talweg-server", "--listen", self.environment["TALWEG_SERVER"]]
        self.server, address = self.start(*command, until=r"(?<=listening on )\S+(?=\s)")
        self.environment["TALWEG_SERVER"] = address

    def kill_server(self):
        self.server.kill()
        self.server.wait()

    def start_worker(self, name, *flags):
        self.start("talweg-worker", "--threads", "1", "--name", name, *flags, until="")

    def start_dashboard(self):
        return self.start("talweg", "dashboard", until=r"http://\S+(?=\n)")

    def talweg(self, *arguments):
        return output("talweg", *arguments, cwd=self.folder, env=self.environment)

    def report(self, *arguments):
        return json.loads(self.talweg(*arguments, "--json"))
