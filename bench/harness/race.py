"""One race: talweg with default flags against every peer that fits the problem."""

import math
from dataclasses import asdict, dataclass, field

from . import talweg
from .catalog import Entry
from .ladder import REFERENCE_RUNG, TARGET, Attempt, Optimum, Runner
from .peers import Field
from .peers.peer import Peer
from .readers import read_seconds
from .settings import Settings, log
from .store import Store
from .timing import timed, with_repeat

NOT_RUN = "not run"

# A peer is killed when it is this far behind the best one so far.
CAP_FACTOR = 1.1
CAP_SLACK_SECONDS = 0.05
LOAD_ALLOWANCE_SECONDS = 10  # talweg's cap is on its whole process.


@dataclass
class Finish:
    """How one solver did. It has times only if it came within the target."""

    solver: str
    note: str
    solve_seconds: float | None = None
    file_seconds: float | None = None
    reused: bool = False


@dataclass
class Result:
    name: str
    shape: str
    command: str
    optimum: float
    certified: bool  # Without a proof, `optimum` may be far too high.
    talweg: Finish
    peers: list[Finish] = field(default_factory=list)


@dataclass(frozen=True)
class Record:
    """A peer's last attempt, as the store keeps it."""

    attempt: Attempt
    succeeded: bool  # Against the optimum of that time.
    convert_seconds: float
    spent_seconds: float  # On the whole ladder.


class Race:
    def __init__(self, settings: Settings, entry: Entry, peers: Field, cap: float) -> None:
        self._settings = settings
        self._entry = entry
        self._cap = cap
        self._problem = entry.build(settings)
        self._store = Store(settings, self._problem)
        self._optimum = Optimum(self._store)
        self._runner = Runner(self._problem, self._optimum)
        self._peers = sorted(peers.fitting(self._problem), key=self._promise)
        self._records: dict[str, Record] = {}
        self._measured: set[str] = set()  # The peers that ran in this race.

    def run(self, from_file: bool) -> Result:
        """`from_file` also times the peers' readers, for the race from file to model."""
        training = self._train()
        self._find_optimum(with_talweg=isinstance(training, talweg.Training) and training.converged)
        self._run_peers()

        data = self._problem.data
        readers = {}
        if from_file:
            for name in ("python", "liblinear"):
                readers[name] = read_seconds(self._settings, self._store, data.path, name)
        return Result(
            name=self._entry.name,
            shape=f"{data.rows:,} x {data.width:,}",
            command=" ".join(["talweg train", data.path.name, *self._problem.flags()]),
            optimum=self._optimum.value,
            certified=self._store.get("certified", False),
            talweg=self._judge_talweg(training),
            peers=[self._judge_peer(peer, readers) for peer in self._peers],
        )

    def _train(self) -> talweg.Training | talweg.TalwegError:
        def once() -> talweg.Training:
            return talweg.train(
                self._settings, self._problem, timeout=self._cap + LOAD_ALLOWANCE_SECONDS
            )

        try:
            training = with_repeat(once(), once, lambda run: run.wall_seconds)
        except talweg.TalwegError as error:
            log(f"  talweg failed: {error}")
            return error
        self._optimum.offer(training.objective)
        log(f"  talweg: {training.solve_seconds:.3g} s, in all {training.wall_seconds:.3g} s")
        return training

    def _find_optimum(self, with_talweg: bool) -> None:
        """A tight run of talweg, and of two peers as long as talweg has no proof."""
        if with_talweg and not self._store.get("certified"):
            flags = ("--tol", str(TARGET / 100), "--time-limit", f"{self._cap:g}")
            try:
                tight = talweg.train(self._settings, self._problem, *flags)
                self._optimum.offer(tight.objective)
            except talweg.TalwegError as error:
                log(f"  talweg's tight run failed: {error}")
            self._store.put("certified", True)  # To the target at least, by the default run.
        if not self._store.get("certified") and not self._store.get("peers ran tight"):
            for peer in self._peers[:2]:
                self._runner.attempt(peer, REFERENCE_RUNG, self._cap)
            self._store.put("peers ran tight", True)

    def _stored(self, peer: Peer) -> Record | None:
        stored = self._store.get(f"peer: {peer.name}")
        return Record(**{**stored, "attempt": Attempt(**stored["attempt"])}) if stored else None

    def _promise(self, peer: Peer) -> tuple[float, int]:
        """Orders the peers: earlier winners by their time, then the entry's favourites."""
        record = self._stored(peer)
        won = record is not None and self._runner.solved(record.attempt)
        favourites = self._entry.favourites
        rank = next((i for i, word in enumerate(favourites) if word in peer.name), len(favourites))
        return record.attempt.seconds if record and won else math.inf, rank

    def _run_peers(self) -> None:
        self._round(reuse=self._settings.reuse_peers)
        while any(map(self._overtaken, self._records.values())):
            self._round(reuse=True)

    def _round(self, reuse: bool) -> None:
        self._records = {}
        for peer in self._peers:
            record = self._stored(peer)
            if record and reuse and not (self._overtaken(record) or self._cut_short(record)):
                self._records[peer.name] = record
            elif sum(r.spent_seconds for r in self._records.values()) < self._settings.budget:
                self._records[peer.name] = self._climb(peer, record)
                self._measured.add(peer.name)
                log(f"  {peer.name}: {self._judge_peer(peer, {}).note}")

    def _finishers(self) -> list[Record]:
        return [record for record in self._records.values() if self._runner.solved(record.attempt)]

    def _overtaken(self, record: Record) -> bool:
        """Whether the optimum has since fallen so far that a success no longer is one."""
        return record.succeeded and not self._runner.solved(record.attempt)

    def _cut_short(self, record: Record) -> bool:
        """Whether the peer was killed at a time that would now lead."""
        best = min([self._cap, *(finisher.attempt.seconds for finisher in self._finishers())])
        return record.attempt.killed and record.attempt.seconds < best

    def _climb(self, peer: Peer, earlier: Record | None) -> Record:
        leaders = [r.attempt.seconds + r.convert_seconds for r in self._finishers()]
        cap = min([self._cap, *(CAP_FACTOR * seconds + CAP_SLACK_SECONDS for seconds in leaders)])
        known_rung = earlier.attempt.rung if earlier and earlier.succeeded else None
        climb = timed(lambda: self._runner.climb(peer, known_rung, cap))
        record = Record(
            attempt=climb.value,
            succeeded=self._runner.solved(climb.value),
            convert_seconds=self._runner.convert(peer.layout).seconds,
            spent_seconds=climb.seconds,
        )
        self._store.put(f"peer: {peer.name}", asdict(record))
        return record

    def _judge_talweg(self, training: talweg.Training | talweg.TalwegError) -> Finish:
        if isinstance(training, talweg.TalwegError):
            return Finish("talweg", f"failed: {training}")
        summary, error = training.summary, self._optimum.error(training.objective)
        note = f"{summary['rounds']} rounds, {error:.0e} off"
        if not training.converged or error > TARGET / (1 - TARGET):
            return Finish("talweg", f"missed: stopped by {summary['stop_reason']}, {note}")
        # The allowance is for float32, in which talweg may hold the rows.
        if error > summary["gap"] / self._optimum.value + TARGET / 100:
            return Finish("talweg", f"false certificate: gap {summary['gap']:.1e}, {note}")
        return Finish("talweg", note, training.solve_seconds, training.wall_seconds)

    def _judge_peer(self, peer: Peer, readers: dict[str, float | None]) -> Finish:
        record = self._records.get(peer.name)
        if record is None:
            return Finish(peer.name, NOT_RUN)
        attempt, reused = record.attempt, peer.name not in self._measured
        if attempt.failure:
            return Finish(peer.name, f"failed: {attempt.failure}", reused=reused)
        if attempt.objective is None:
            return Finish(peer.name, f"missed, over {attempt.seconds:.3g} s", reused=reused)
        if not self._runner.solved(attempt):
            error = self._optimum.error(attempt.objective)
            return Finish(peer.name, f"missed, stays {error:.0e} off", reused=reused)

        reads = []
        if seconds := readers.get("python"):
            reads.append(seconds + record.convert_seconds)
        if peer.name.startswith("LIBLINEAR") and (seconds := readers.get("liblinear")):
            reads.append(seconds)
        file_seconds = min(reads) + attempt.seconds if reads else None
        note = f"{attempt.seconds:.3g} s at tolerance {attempt.tolerance:g}"
        return Finish(peer.name, note, attempt.seconds, file_seconds, reused)
