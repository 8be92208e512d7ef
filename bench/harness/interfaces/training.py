"""From file to model, when the file is compressed or has to be uploaded."""

import subprocess
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

from .. import catalog, corners, table_catalog, tables, talweg
from ..cluster import new_cluster
from ..data import is_fresh, replacing
from ..peers import Field
from ..problem import Problem
from ..processes import program, quickest, train
from ..race import Race
from ..scaling import run_job
from ..settings import Settings
from ..table_catalog import NUMBERS
from .match import SHARE, Match

SUFFIXES = {"gzip": ".gz", "zstd": ".zst"}
PEER_MODULES = (*corners.PEER_MODULES, "snap_ml", "glum")


def compress(file: Path, codec: str) -> Path:
    """At the lowest level, since the others take long to write."""
    packed = file.with_name(file.name + SUFFIXES[codec])
    if not is_fresh(packed, file):
        with replacing(packed) as partial, partial.open("wb") as out:
            subprocess.run([program(codec), "-1", "-c", file], stdout=out, check=True)
    return packed


def unpack_seconds(packed: Path, codec: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, packed.name)
        link.symlink_to(packed.resolve())
        return quickest([program(codec), "--decompress", "--keep", "--force", link])


class LibsvmMatches:
    """Races the peers once on a set's plain file, and holds every way in against that."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._plain = cache(self._race)

    def _race(self, name: str) -> tuple[Problem, dict[str, float]]:
        settings = self._settings
        entry = next(replace(e, share=SHARE) for e in catalog.LOGISTIC if e.set_name == name)
        field = Field(settings.threads, PEER_MODULES)
        result = Race(settings, entry, field, settings.cap or corners.CAP_SECONDS).run(True)
        if result.talweg.file_seconds is None:
            raise talweg.TalwegError(result.talweg.note)
        peers = {peer.solver: peer.file_seconds for peer in result.peers if peer.file_seconds}
        return entry.build(settings), peers

    def compressed(self, codec: str, name: str) -> Match:
        """The peers' fast readers need a plain file, so the codec's own program writes one."""
        problem, plain = self._plain(name)
        packed = compress(problem.data.path, codec)
        unpacking = unpack_seconds(packed, codec)
        peers = {f"{codec}, then {peer}": unpacking + seconds for peer, seconds in plain.items()}
        ours, _ = train(self._settings, packed, *problem.flags())
        return Match(f"{codec}/{name}", ours.seconds, peers)

    def uploaded(self, name: str) -> Match:
        """Over TLS, to a new cluster with a worker on each core. The peers read the local file."""
        settings = self._settings
        problem, peers = self._plain(name)

        def once() -> float:
            with new_cluster(settings.talweg, settings.cache) as cluster:
                cluster.add_workers(settings.threads)
                words = ["train", str(problem.data.path), *problem.flags()]
                job = run_job(lambda: cluster.must(*words, "-o", cluster.folder / "model"))
                return job.wall_seconds

        return Match(f"upload/{name}", min(once(), once()), peers)


def compressed_csv(settings: Settings, codec: str) -> Match:
    packed = compress(table_catalog.provide(settings, NUMBERS, SHARE), codec)
    ours, status = train(settings, packed, *NUMBERS.flags())
    objective, cap = status["objective"], settings.cap or tables.CAP_SECONDS
    runs = [tables.run_peer(NUMBERS, packed, solver, objective, cap) for solver in NUMBERS.solvers]
    peers = {f"pandas and {run.solver}": run.seconds for run in runs if run.seconds}
    return Match(f"{codec}/{NUMBERS.name}", ours.seconds, peers)
