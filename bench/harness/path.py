"""What a path of ten penalties costs, beside one fit at the weakest of them."""

import resource
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import data, report, talweg
from .settings import Settings, log
from .timing import timed, with_repeat

SHARE = 0.25  # Of a set's rows.
VALUES = 10


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    cpu_seconds: float  # In user mode.
    rounds: int


@dataclass(frozen=True)
class Comparison:
    set_name: str
    single: Cost
    path: Cost


def cost(settings: Settings, file: Path, l2: str) -> Cost:
    command = [str(settings.talweg / "talweg"), "train", str(file), "--l2", l2, "--json"]
    log(f"  $ {' '.join(command)} -o model")

    def train() -> Any:
        with tempfile.TemporaryDirectory() as folder:
            return talweg.run_json([*command, "-o", Path(folder, "model")])

    def once() -> Cost:
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        run = timed(train)
        after = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        if run.value["stop_reason"] != "tolerance":
            raise talweg.TalwegError(f"it stopped short: {run.value['message']}")
        return Cost(run.seconds, after - before, run.value["rounds"])

    return with_repeat(once(), once, lambda result: result.wall_seconds)


def measure(settings: Settings, set_name: str) -> Comparison:
    """The values rise from the default, 1/n, by half a decade each."""
    rows = data.load(settings, set_name, share=SHARE)
    values = [f"{10 ** (i / 2) / rows.rows:.3g}" for i in range(VALUES)]
    return Comparison(
        set_name, cost(settings, rows.path, values[0]), cost(settings, rows.path, ",".join(values))
    )


def table(comparisons: Iterable[Comparison]) -> str:
    header = ["Set", "One fit, s", "Ten values, s", "Ratio", "Ratio of CPU time", "Rounds"]
    rows = (
        [
            c.set_name,
            report.seconds(c.single.wall_seconds),
            report.seconds(c.path.wall_seconds),
            report.times(c.path.wall_seconds / c.single.wall_seconds),
            report.times(c.path.cpu_seconds / c.single.cpu_seconds),
            f"{c.single.rounds} and {c.path.rounds}",
        ]
        for c in comparisons
    )
    return report.table("A path of penalties: file to model", header, rows)
