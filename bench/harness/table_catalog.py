"""The CSV tables: five public ones, which the user brings, and two generated ones."""

import lzma
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow.csv
from scipy.special import expit

from .data import replacing
from .generators import Array, MissingSourceError, dense, zipf
from .settings import Settings, log

CLICK_ROWS = 8_500_000  # 2 GB.
# From a handful of values to a million, as in Criteo's logs.
CLICK_VALUES = np.geomspace(3, 1_000_000, 26).astype(int)
ROWS_AT_ONCE = 250_000


@dataclass(frozen=True)
class Table:
    name: str
    label: str
    loss: str
    solvers: list[str]  # glum, or one of scikit-learn's.
    ignored: list[str] = field(default_factory=list)
    exposure: str = ""
    separator: str = ","
    generated: bool = False

    def flags(self) -> list[str]:
        flags = ["--label", self.label, "--loss", self.loss]
        flags += ["--ignore", ",".join(self.ignored)] if self.ignored else []
        return flags + (["--exposure", self.exposure] if self.exposure else [])


NEWTON = ["newton-cholesky", "glum"]
# A Hessian, which glum and newton-cholesky need, would not fit in memory.
CLICK_LOG = Table("click-log", "clicked", "logistic", ["newton-cg", "liblinear"], generated=True)
NUMBERS = Table("numbers", "label", "logistic", NEWTON, generated=True)
TABLES = (
    Table("adult", "class", "logistic", NEWTON),
    Table("bank-full", "y", "logistic", NEWTON, separator=";"),
    Table("california-housing", "median_house_value", "squared", ["cholesky", "glum"]),
    Table("bike-hour", "cnt", "poisson", NEWTON, ["instant", "casual", "registered"]),
    Table("freMTPL2freq", "ClaimNb", "poisson", NEWTON, ["IDpol"], "Exposure"),
    CLICK_LOG,
)


def spell(codes: Array) -> Array:
    """A letter and seven hexadecimal digits for each code, and a comma."""
    mixed = codes.astype(np.uint32) * np.uint32(0x9E3779B1)
    cells = np.full((len(codes), 9), ord(","), np.uint8)
    cells[:, 0] = ord("g") + (mixed >> 28)
    digits = np.frombuffer(b"0123456789abcdef", np.uint8)
    cells[:, 1:8] = digits[(mixed[:, None] >> np.arange(0, 28, 4)) & 15]
    return cells


def write_click_log(path: Path, scale: float, seed: int) -> None:
    rows = round(CLICK_ROWS * scale)
    rng = np.random.default_rng(seed)
    effects = [0.3 * rng.standard_normal(int(count)) for count in CLICK_VALUES]
    with path.open("wb") as file:
        file.write(b"".join(b"c%d," % (i + 1) for i in range(len(effects))) + b"clicked\n")
        for done in range(0, rows, ROWS_AT_ONCE):
            size = min(ROWS_AT_ONCE, rows - done)
            codes = [zipf(rng, size, count) for count in CLICK_VALUES]
            margin = np.sum([effect[code] for effect, code in zip(effects, codes, strict=True)], 0)
            ends = np.full((size, 2), ord("\n"), np.uint8)
            ends[:, 0] = ord("0") + (rng.random(size) < expit(margin - 1))
            file.write(np.hstack([*map(spell, codes), ends]).tobytes())


def write_numbers(path: Path, scale: float, seed: int) -> None:
    """The set `dense`, with four decimals."""
    x, y = dense(np.random.default_rng(seed), scale, "binary")
    columns = {f"x{j + 1}": column.round(4) for j, column in enumerate(x.T)}
    pyarrow.csv.write_csv(pyarrow.table({**columns, NUMBERS.label: y}), path)


def provide(settings: Settings, table: Table, share: float = 1) -> Path:
    """The table as plain text, so that no run pays for unpacking.

    A generated one has `share` of the scale that was asked for.
    """
    if table.generated:
        scale = settings.scale * share
        write = {CLICK_LOG.name: write_click_log, NUMBERS.name: write_numbers}[table.name]
        path = settings.data / f"{table.name}-seed{settings.seed}-scale{scale:g}.csv"
        if not path.exists():
            log(f"  writing {path}")
            with replacing(path) as partial:
                write(partial, scale, settings.seed)
        return path
    path = settings.data / f"{table.name}.csv"
    if not path.exists():
        if not settings.tables or not (packed := settings.tables / f"{path.name}.xz").exists():
            raise MissingSourceError(f"it needs --tables, a folder with {path.name}.xz")
        with replacing(path) as partial, lzma.open(packed) as source, partial.open("wb") as copy:
            shutil.copyfileobj(source, copy)
    return path
