"""The command line."""

import argparse
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

SUITES = (
    *("logistic", "losses", "corners", "sgd", "path", "tables", "curves", "bound", "python"),
    *("cluster", "network", "crowd", "limits", "growth", "interfaces"),
)
SETS = ("text", "clicks", "dense", "fashion", "imdb")
LOCAL_STEPS = 256

DESCRIPTION = """\
Races talweg against other solvers on the cores that this process may use, and prints tables.

  logistic    logistic loss, l2 = 1/n, on five large sets: file to model, and solve alone
  losses      nine more losses and penalties, and four constraints, on a quarter of the rows
  corners     odd shapes and penalties against LIBLINEAR and scikit-learn, sorted by lead
  sgd         loading, peak memory, one pass of SGD, and steps a second over gRPC
  path        choosing among ten values of l2, beside one fit, on a quarter of the rows
  tables      CSV file to model against pandas with scikit-learn or glum: time, memory, objective
  curves      a plot of error against time beside the leading peers, on the first of the sets
  bound       a plot of SGD's measured error under the theorem's bound
  python      fit in memory against scikit-learn, on the large sets and on tiny ones; and predict
  cluster     a server with one and two workers, beside the embedded run and Spark MLlib
  network     rounds, bytes and seconds with 2, 8 and 32 workers behind a delay, on the first set
  crowd       200 workers on one job, on the first set
  limits      a round beside the memory's bandwidth; loading beside bare fast_float and PyArrow
  growth      time and peak memory at ten times the rows, and at ten times the features
  interfaces  predict, eval, compressed files, an upload over TLS and tiny files, sorted by lead
"""


@dataclass(frozen=True)
class Settings:
    """The flags; `parse` describes them."""

    suites: list[str]
    sets: list[str]
    only: list[str]
    seed: int
    scale: float
    data: Path
    imdb: Path | None
    tables: Path | None
    talweg: Path
    reuse_peers: bool
    cap: float | None
    budget: float
    local_steps: int
    json: Path
    plots: Path
    cache: Path
    threads: int

    def among(self, sets: Iterable[str]) -> list[str]:
        """Those of `sets` that were asked for."""
        return [name for name in sets if name in self.sets]

    def selects(self, name: str) -> bool:
        return any(fnmatch(name, pattern) for pattern in self.only)


def log(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def comma_list(text: str) -> list[str]:
    return text.split(",")


def parse() -> Settings:
    cache = Path(os.environ["TALWEG_BENCH_CACHE"])
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description=DESCRIPTION,
        epilog="example: bench/run losses --only 'lasso/*' --scale 0.1",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", default=list(SUITES), help="default: all")
    add("--sets", type=comma_list, default=list(SETS), help=f"some of {','.join(SETS)}")
    add(
        "--only",
        type=comma_list,
        default=["*"],
        metavar="PATTERNS",
        help="problems to run, such as hinge/text,'lasso/*'; in sgd: load/SET, pass/SET, steps; "
        "in corners: corner/KIND/SET; in tables: table/NAME; in python: python/SET, python/calls; "
        "in cluster: cluster/SET, spark/SET; "
        "in limits: limit/round/SET, limit/libsvm/SET, limit/csv/NAME; in growth: growth/AXIS/SET; "
        "in interfaces: interface/KIND/SET",
    )
    add("--seed", type=int, default=1, help="of the generated data")
    add("--scale", type=float, default=1.0, help="multiplies the number of rows")
    add("--data", type=Path, default=cache / "data", metavar="DIR", help="default: %(default)s")
    add(
        "--imdb",
        type=Path,
        metavar="FILE",
        help="the IMDB reviews, needed to make that set: xz, a line each, 0 or 1, tab, text",
    )
    add(
        "--tables",
        type=Path,
        metavar="DIR",
        help="has adult, bank-full, california-housing, bike-hour or freMTPL2freq, as NAME.csv.xz",
    )
    add(
        "--talweg",
        type=Path,
        default=Path(__file__).resolve().parents[2] / "build" / "bin",
        metavar="BIN_DIR",
        help="default: build/bin",
    )
    add("--reuse-peers", action="store_true", help="take the peers' times from earlier runs")
    add(
        "--cap",
        type=float,
        metavar="SECONDS",
        help="the longest that one solve may take (default: 90 in logistic, 20 in losses, "
        "3 in corners and interfaces); "
        "in tables, all the fits of one peer (default: 300) and likewise in curves (20); "
        "in python, 2.5 times talweg's time or 3 s by default; in cluster, each fit of Spark (40)",
    )
    add(
        "--budget",
        type=float,
        default=float("inf"),
        metavar="SECONDS",
        help="start no more peers on a problem after this long; the rest are listed as not run",
    )
    add("--local-steps", type=int, default=LOCAL_STEPS, metavar="H", help="for the pass of SGD")
    add("--json", type=Path, default=cache / "last.json", help="default: %(default)s")
    add("--plots", type=Path, default=cache, metavar="DIR", help="default: %(default)s")
    flags = parser.parse_args()

    for given, known in ((flags.suites, SUITES), (flags.sets, SETS)):
        if unknown := sorted(set(given) - set(known)):
            parser.error(f"{', '.join(unknown)}: choose from {', '.join(known)}")
    if flags.scale <= 0:
        parser.error("--scale must be positive")
    if not (flags.talweg / "talweg").is_file():
        parser.error(f"there is no talweg in {flags.talweg}: build it, or pass --talweg")
    return Settings(**vars(flags), cache=cache, threads=len(os.sched_getaffinity(0)))
