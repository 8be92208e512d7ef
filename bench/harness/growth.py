"""How time and memory grow with the data, from file to model with default flags."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from . import data, generators, report
from .processes import train
from .settings import Settings

FACTOR = 10
# The smaller wide set, in which every feature occurs twice.
ROWS, WIDTH, LENGTH = 100_000, 2_000_000, 40


@dataclass(frozen=True)
class Cost:
    rows: int
    features: int
    rounds: int
    file_bytes: int
    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Growth:
    name: str
    small: Cost
    large: Cost


def wide_file(settings: Settings, more_rows: int = 1, more_features: int = 1) -> Path:
    """With more features the rows are longer, so that the data grows with them."""
    rows = round(ROWS * settings.scale) * more_rows
    width, length = round(WIDTH * settings.scale) * more_features, LENGTH * more_features
    generate = partial(generators.even, np.random.default_rng(settings.seed), width, rows, length)
    file = settings.data / f"even-{rows}x{width}-seed{settings.seed}.svm"
    return data.ensure_file(file, generate)


def measure(settings: Settings, file: Path) -> Cost:
    run, status = train(settings, file)
    shape = status["rows"], status["features"], status["rounds"]
    return Cost(*shape, file.stat().st_size, run.seconds, run.peak_bytes)


def cases(settings: Settings) -> dict[str, Callable[[], Growth]]:
    cost = cache(partial(measure, settings))

    def compare(name: str, small: Callable[[], Path], large: Callable[[], Path]) -> Growth:
        return Growth(name, cost(small()), cost(large()))

    dense, wide = partial(data.provide, settings, "dense"), partial(wide_file, settings)
    pairs = {
        "rows/dense": (partial(dense, share=1 / FACTOR), dense),
        "rows/wide": (wide, partial(wide, more_rows=FACTOR)),
        "features/wide": (wide, partial(wide, more_features=FACTOR)),
    }
    return {name: partial(compare, name, *files) for name, files in pairs.items()}


def table(growths: Iterable[Growth]) -> str:
    def change(small: float, large: float, show: Callable[[float], str]) -> list[str]:
        return [f"{show(small)} to {show(large)}", report.times(large / small)]

    def row(name: str, small: Cost, large: Cost) -> list[str]:
        return [
            name,
            " to ".join(f"{cost.rows:,} × {cost.features:,}" for cost in (small, large)),
            f"{small.rounds} to {large.rounds}",
            *change(small.file_bytes, large.file_bytes, report.megabytes),
            *change(small.seconds, large.seconds, report.seconds),
            *change(small.peak_bytes, large.peak_bytes, report.megabytes),
        ]

    header = ["Growing", "Size", "Rounds", "File, MB", "Ratio", "Time, s", "Ratio"]
    rows = (row(growth.name, growth.small, growth.large) for growth in growths)
    return report.table("Growth: file to model", [*header, "Peak, MB", "Ratio"], rows)
