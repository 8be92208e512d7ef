"""Two network namespaces with a delay between them. The machine's own network is not touched."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .cluster import Sites, Words, end
from .generators import MissingSourceError

SERVER, WORKERS, PORT = "10.70.0.1", "10.70.0.2", "7070"


@dataclass(frozen=True)
class Namespace:
    pid: int

    @property
    def launcher(self) -> Words:
        return ["nsenter", f"--target={self.pid}", "--user", "--net", "--preserve-credentials"]

    def ip(self, command: str) -> None:
        subprocess.run([*self.launcher, "ip", *command.split()], check=True)


@dataclass(frozen=True)
class Network:
    sites: Sites
    server_side: Namespace

    def carried_bytes(self) -> int:
        """Both ways, as the kernel counts them: with the headers of TLS, TCP and IP."""
        devices = Path(f"/proc/{self.server_side.pid}/net/dev").read_text()
        counts = devices.partition("wire:")[2].split()
        return int(counts[0]) + int(counts[8])


def new_namespace(cleanup: ExitStack, *unshare: str | Path) -> Namespace:
    holder = subprocess.Popen(
        [*unshare, "--net", "sh", "-c", "echo; exec sleep infinity"], stdout=subprocess.PIPE
    )
    cleanup.callback(end, holder)
    if holder.stdout is None or not holder.stdout.readline():
        raise MissingSourceError("it needs the right to make user and network namespaces")
    return Namespace(holder.pid)


@contextmanager
def delayed(milliseconds: float) -> Iterator[Network]:
    """The delay is added in each direction."""
    with ExitStack() as cleanup:
        near = new_namespace(cleanup, "unshare", "--map-root-user")
        far = new_namespace(cleanup, *near.launcher, "unshare")
        near.ip(f"link add name wire type veth peer name wire netns {far.pid}")
        for side, address in ((near, SERVER), (far, WORKERS)):
            side.ip(f"address add {address}/24 dev wire")
            side.ip("link set dev wire up")
            side.ip("link set dev lo up")
        relay = [sys.executable, "-m", "harness.relay", PORT, SERVER, PORT, str(milliseconds)]
        cleanup.callback(end, subprocess.Popen([*far.launcher, *relay]))
        sites = Sites(f"{SERVER}:{PORT}", f"127.0.0.1:{PORT}", near.launcher, far.launcher)
        yield Network(sites, near)
