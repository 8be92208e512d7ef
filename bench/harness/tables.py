"""From a CSV file to a model: talweg against pandas with scikit-learn or glum."""

import json
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from . import report
from .processes import run, run_talweg
from .settings import Settings, log
from .table_catalog import Table, provide

CAP_SECONDS = 300
ACCURACY = 1e-4  # A peer has finished once it is this close to talweg's objective.
TIMED_OUT = 124  # The exit code of `timeout`.


@dataclass(frozen=True)
class PeerRun:
    solver: str
    seconds: float | None  # None if it did not get close enough.
    at_least: float  # Then, the longest that it ran from the file without getting there.
    peak_bytes: int
    objective: float | None  # The lowest that it reached.
    note: str


@dataclass(frozen=True)
class Comparison:
    name: str
    shape: str
    seconds: float
    peak_bytes: int
    objective: float
    load_seconds: float
    predict_seconds: float
    peers: list[PeerRun]


def run_peer(table: Table, path: Path, solver: str, ours: float, cap: float) -> PeerRun:
    target = ours * (1 + ACCURACY)
    task = {"table": asdict(table), "path": str(path), "solver": solver, "target": target}
    stopped = time.time() + cap
    done = run([sys.executable, "-m", "harness.table_peer", json.dumps(task)], cap)
    lines = [json.loads(line) for line in done.output.splitlines()]
    attempts = [line for line in lines if "objective" in line]
    close = [attempt["seconds"] for attempt in attempts if attempt["objective"] <= target]
    note = done.last_message if done.exit_code != 0 else ""
    spent = [attempt["seconds"] for attempt in attempts if attempt["objective"] > target]
    if done.exit_code == TIMED_OUT:
        note = f"stopped after {cap:g} s for all its tolerances"
        spent += [stopped - line["began"] for line in lines[-1:] if "began" in line]
    lowest = min((attempt["objective"] for attempt in attempts), default=None)
    return PeerRun(
        solver, min(close, default=None), max(spent, default=0), done.peak_bytes, lowest, note
    )


def measure(settings: Settings, table: Table) -> Comparison:
    path = provide(settings, table)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model")
        trained = run_talweg(settings, "train", path, *table.flags(), "--json", "-o", model)
        predicted = run_talweg(settings, "predict", model, path, "-o", "/dev/null")
    summary = json.loads(trained.output)
    log(f"  talweg: {trained.seconds:.3g} s, {trained.peak_bytes / 1e6:.0f} MB")
    peers = []
    for solver in table.solvers:
        peers.append(
            run_peer(table, path, solver, summary["objective"], settings.cap or CAP_SECONDS)
        )
        log(f"  {peers[-1]}")
    return Comparison(
        name=table.name,
        shape=f"{summary['rows']:,} × {summary['features']:,}",
        seconds=trained.seconds,
        peak_bytes=trained.peak_bytes,
        objective=summary["objective"],
        load_seconds=summary["load_seconds"],
        predict_seconds=predicted.seconds,
        peers=peers,
    )


def over(peer: PeerRun) -> str:
    return "" if peer.seconds else "over "


def summary_row(result: Comparison) -> list[str]:
    started = [peer for peer in result.peers if peer.seconds or peer.at_least] or result.peers
    fastest = min(started, key=lambda peer: peer.seconds or peer.at_least)
    leanest = min(peer.peak_bytes for peer in started)
    lowest = min(
        (peer.objective for peer in result.peers if peer.objective and peer.seconds), default=None
    )
    return [
        result.name,
        result.shape,
        report.seconds(result.seconds),
        over(fastest) + report.times((fastest.seconds or fastest.at_least) / result.seconds),
        f"{result.peak_bytes / 1e6:.0f}",
        f"{result.peak_bytes / leanest:.0%}",
        f"{result.objective / lowest - 1:+.1e}" if lowest else "",
        report.seconds(result.load_seconds),
        report.seconds(result.predict_seconds),
    ]


def tables(results: Sequence[Comparison]) -> str:
    header = ["Table", "Size", "talweg, s", "Lead on the fastest peer", "Peak, MB"]
    header += ["Of the leanest peer's", "Objective over the peers' lowest", "Load, s", "predict, s"]
    peers = [
        [
            result.name,
            peer.solver,
            over(peer) + report.seconds(peer.seconds or peer.at_least),
            f"{peer.peak_bytes / 1e6:.0f}",
            peer.note,
        ]
        for result in results
        for peer in result.peers
    ]
    ours = report.table("Tables: file to model", header, map(summary_row, results))
    theirs = report.table("Tables: pandas with", ["Table", "Solver", "s", "Peak, MB", ""], peers)
    return f"{ours}\n{theirs}"
