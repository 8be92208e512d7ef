"""A server and its workers as real processes. It needs only the standard library."""

import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Process = subprocess.Popen[bytes]
Words = Sequence[str | Path]


@dataclass(frozen=True)
class Sites:
    """What starts a program beside the server or the workers, and the address that each dials."""

    server_address: str
    worker_address: str
    near_server: Words = ()
    near_workers: Words = ()


def loopback() -> Sites:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    return Sites(address, address)


def wait_for(what: str, happened: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 300
    while not happened():
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up waiting for {what}")
        time.sleep(0.02)


def end(process: Process) -> None:
    process.kill()
    process.wait()


def cpu_seconds(process: Process) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Cluster:
    """A server, and workers of one thread each."""

    def __init__(
        self, programs: Path, folder: Path, cleanup: ExitStack, sites: Sites, tls: bool
    ) -> None:
        self.programs, self.folder, self.cleanup, self.sites = programs, folder, cleanup, sites
        self.tls = tls
        self.started_workers = 0
        self.server = self.start_server()
        self.workers: list[Process] = []

    def start(self, launcher: Words, program: str, *flags: str | Path) -> Process:
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen([*launcher, self.programs / program, *flags], stderr=log)
        self.cleanup.callback(end, process)
        return process

    def start_server(self) -> Process:
        flags: Words = ["--listen", self.sites.server_address, "--state-dir", self.folder]
        return self.start(
            self.sites.near_server, "talweg-server", *flags, *([] if self.tls else ["--insecure"])
        )

    def dial(self, role: str) -> list[str]:
        """The flags with which a client or a worker reaches the server."""
        address = self.sites.worker_address if role == "worker" else self.sites.server_address
        credentials = ["--credentials", str(self.folder / f"{role}.credentials")]
        return ["--server", address, *(credentials if self.tls else ["--insecure"])]

    def start_worker(self, *flags: str | Path) -> Process:
        """It has an empty cache, as on a new machine."""
        self.started_workers += 1
        return self.start(
            self.sites.near_workers,
            "talweg-worker",
            *(*self.dial("worker"), "--threads", "1", *flags),
            *("--state-dir", self.folder / f"worker-{self.started_workers}"),
        )

    def add_workers(self, count: int, *flags: str | Path) -> None:
        self.workers += [self.start_worker(*flags) for _ in range(count)]
        wait_for("the workers", lambda: len(self.ask("workers") or []) == len(self.workers))

    def run(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        words = [*self.sites.near_server, self.programs / "talweg", *command, "--json"]
        words += self.dial("client")
        return subprocess.run(words, capture_output=True, text=True, check=False)

    def ask(self, *command: str | Path) -> Any:
        """None if the command fails, as it does while the server is down."""
        result = self.run(*command)
        return json.loads(result.stdout) if result.returncode == 0 else None

    def must(self, *command: str | Path) -> Any:
        result = self.run(*command)
        if result.returncode != 0:
            raise SystemExit(result.stderr)
        return json.loads(result.stdout)

    def resident_megabytes(self) -> float:
        status = Path(f"/proc/{self.server.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) * 1024 / 1e6


@contextmanager
def new_cluster(
    programs: Path, parent: Path, sites: Sites | None = None, tls: bool = True
) -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory(dir=parent) as folder, ExitStack() as cleanup:
        yield Cluster(programs, Path(folder), cleanup, sites or loopback(), tls)
