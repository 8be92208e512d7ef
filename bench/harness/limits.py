"""How near talweg comes to the machine's limits, in a round and in loading."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow.csv

from . import data, report, table_catalog, talweg
from .processes import Run, train
from .settings import Settings
from .table_catalog import CLICK_LOG, NUMBERS, Table
from .timing import UNTIMED_CAP, in_child

NARROW_SETS = ("dense", "fashion")
LIBSVM_SETS = ("text", *NARROW_SETS)
TABLE_SHARES = ((NUMBERS, 0.5), (CLICK_LOG, 0.1))
REPEATS = 3
FEW_STEPS, MANY_STEPS = 10, 160
STEP_SIZE = 1e-9  # Given, so that there is no trial; and too small to diverge.


@dataclass(frozen=True)
class Round:
    name: str
    row_bytes: int
    seconds: float
    memory_bytes_per_second: float


@dataclass(frozen=True)
class Load:
    name: str
    file_bytes: int
    seconds: float
    process_seconds: float  # With start-up, one step and writing the model.
    yardsticks: dict[str, float]  # Their seconds.


def descend(
    settings: Settings, file: Path, steps: int, *flags: str
) -> list[tuple[Run, dict[str, Any]]]:
    method = ["--method", "gd", "--steps", str(steps), "--step-size", str(STEP_SIZE)]
    return [train(settings, file, *flags, *method) for _ in range(REPEATS)]


def bare(settings: Settings, program: str, argument: str | Path) -> Any:
    return talweg.run_json([settings.talweg / program, argument, str(settings.threads)])


def least_row_bytes(rows: int, width: int, entries: int) -> int:
    """Float32 values, dense or with 16-bit columns and 32-bit starts; and a double a label."""
    return min(4 * rows * width, 6 * entries + 4 * rows) + 8 * rows


def measure_round(settings: Settings, name: str) -> Round:
    """From the difference of two runs, which leaves out what a job does only once."""
    file = data.provide(settings, name)
    few, many = (
        min(descend(settings, file, steps), key=lambda run: run[1]["solve_seconds"])[1]
        for steps in (FEW_STEPS, MANY_STEPS)
    )
    seconds = (many["solve_seconds"] - few["solve_seconds"]) / (many["rounds"] - few["rounds"])
    entries = bare(settings, "bare_parse", file)["entries"]
    size = least_row_bytes(few["rows"], few["features"], entries)
    return Round(name, size, seconds, bare(settings, "bare_read", str(size))["bytes_per_second"])


def measure_load(settings: Settings, file: Path, yardsticks: dict[str, float], *flags: str) -> Load:
    runs = descend(settings, file, 1, *flags)
    load = min(status["load_seconds"] for _, status in runs)
    process = min(run.seconds for run, _ in runs)
    return Load(file.name, file.stat().st_size, load, process, yardsticks)


def measure_libsvm(settings: Settings, name: str) -> Load:
    file = data.provide(settings, name)
    seconds = min(bare(settings, "bare_parse", file)["seconds"] for _ in range(REPEATS))
    return measure_load(settings, file, {"Bare fast_float loop": seconds})


def pyarrow_seconds(file: Path, threads: int, dictionaries: bool) -> float:
    """Each run is in a new process, so that it pays for fresh memory as talweg does."""
    options = pyarrow.csv.ConvertOptions(
        auto_dict_encode=dictionaries, auto_dict_max_cardinality=2**31 - 1
    )
    read = partial(pyarrow.csv.read_csv, file, convert_options=options)

    def warm_up() -> None:
        pyarrow.set_cpu_count(threads)
        pyarrow.csv.read_csv(pyarrow.BufferReader(b"a,b\n1,x\n"), convert_options=options)

    return min(in_child(read, UNTIMED_CAP, warm_up, len).seconds for _ in range(REPEATS))


def measure_csv(settings: Settings, table: Table, share: float) -> Load:
    file = table_catalog.provide(settings, table, share)
    yardsticks = {"PyArrow": pyarrow_seconds(file, settings.threads, dictionaries=False)}
    if table is CLICK_LOG:
        encoding = pyarrow_seconds(file, settings.threads, dictionaries=True)
        yardsticks["PyArrow, with a dictionary for each block"] = encoding
    return measure_load(settings, file, yardsticks, *table.flags())


def round_cases(settings: Settings) -> dict[str, Callable[[], Round]]:
    return {name: partial(measure_round, settings, name) for name in settings.among(NARROW_SETS)}


def load_cases(settings: Settings) -> dict[str, Callable[[], Load]]:
    cases: dict[str, Callable[[], Load]] = {}
    for name in settings.among(LIBSVM_SETS):
        cases[f"libsvm/{name}"] = partial(measure_libsvm, settings, name)
    for table, share in TABLE_SHARES:
        cases[f"csv/{table.name}"] = partial(measure_csv, settings, table, share)
    return cases


def round_table(rounds: Iterable[Round]) -> str:
    header = ["Set", "Rows, MB", "A round, ms", "GB/s", "Memory, GB/s", "Of the memory's"]
    rows = (
        [
            r.name,
            report.megabytes(r.row_bytes),
            report.seconds(1e3 * r.seconds),
            f"{r.row_bytes / r.seconds / 1e9:.1f}",
            f"{r.memory_bytes_per_second / 1e9:.1f}",
            f"{r.row_bytes / r.seconds / r.memory_bytes_per_second:.0%}",
        ]
        for r in rounds
    )
    return report.table("A full round, beside reading as many bytes of memory", header, rows)


def load_table(loads: Iterable[Load]) -> str:
    header = ["File", "MB", "Load, s", "Whole process, s", "Yardstick", "Its time, s"]
    rows = (
        [
            load.name,
            report.megabytes(load.file_bytes),
            *map(report.seconds, (load.seconds, load.process_seconds)),
            yardstick,
            report.seconds(seconds),
            f"{seconds / load.seconds:.0%}",
        ]
        for load in loads
        for yardstick, seconds in load.yardsticks.items()
    )
    return report.table(f"Loading: the best of {REPEATS}", [*header, "Of its speed"], rows)
