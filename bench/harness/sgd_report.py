"""The tables of the sgd suite."""

from collections.abc import Sequence

from .report import seconds, table, times
from .sgd import Load, Pass
from .steps import NARROW, WIDE, Rate


def load_table(loads: Sequence[Load]) -> str:
    header = ["Set", "talweg, s", "LIBLINEAR, s", "talweg's lead", "Peak, MB", "Budget, MB", "Used"]
    rows = []
    for load in loads:
        row = [load.name, seconds(load.seconds)]
        if theirs := load.liblinear_seconds:
            row += [seconds(theirs) + "\\*" * load.reused, times(theirs / load.seconds)]
        else:
            row += ["needs liblinear-train", ""]
        row += [f"{load.peak_bytes / 1e6:.0f}", f"{load.budget_bytes / 1e6:.0f}"]
        rows.append([*row, f"{load.peak_bytes / load.budget_bytes:.0%}"])
    return table("Loading and peak memory", header, rows)


def pass_table(passes: Sequence[Pass], local_steps: int) -> str:
    header = ["Set", "talweg, s", "SGDClassifier, s", "talweg's lead"]
    header += ["talweg's objective", "SGDClassifier's", "The same, averaged"]
    rows = [
        [
            run.name,
            seconds(run.seconds),
            seconds(run.peer_seconds) + "\\*" * run.reused,
            times(run.peer_seconds / run.seconds),
            *(f"{f:.5g}" for f in (run.objective, run.peer_objective, run.peer_averaged_objective)),
        ]
        for run in passes
    ]
    return table(f"One pass of SGD, {local_steps} local steps", header, rows)


def rate_table(rates: Sequence[Rate]) -> str:
    header = ["Channel", "Batch", "Bare round trips", f"Steps, {NARROW:,} features", "Of bare"]
    header += [f"Steps, {WIDE:,} features", f"Of those at {NARROW:,}"]
    rows = [
        [
            rate.channel,
            str(rate.batch),
            f"{rate.round_trips:,.0f}",
            f"{rate.narrow:,.0f}",
            f"{rate.narrow / rate.round_trips:.0%}",
            f"{rate.wide:,.0f}",
            f"{rate.wide / rate.narrow:.0%}",
        ]
        for rate in rates
    ]
    return table("Synchronous steps a second, one worker process", header, rows)
