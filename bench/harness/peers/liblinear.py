"""LIBLINEAR's current and multi-core builds, through their own bindings."""

import importlib.util
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from ..data import Data
from ..generators import Array
from ..problem import Problem
from .peer import Peer

# (loss, has L1) -> {solver: (its number for -s, the loosest tolerance)}
SOLVERS = {
    ("logistic", False): {"primal": (0, 0.1), "dual": (7, 10.0)},
    ("logistic", True): {"primal": (6, 0.1)},
    ("hinge", False): {"dual": (3, 3.0)},
    ("squared-hinge", False): {"primal": (2, 0.1), "dual": (1, 3.0)},
    ("median", False): {"dual": (13, 0.3)},
    ("squared", False): {"primal": (11, 0.1), "dual": (12, 0.3)},
}
MULTICORE_SOLVERS = (0, 1, 2, 3, 6, 11)


@cache
def binding(build: str) -> ModuleType | None:
    """Loads by path, since both builds have the same module name."""
    path = Path(sys.prefix, f"liblinear-{build}", "liblinear", "liblinear.py")
    spec = importlib.util.spec_from_file_location(f"liblinear_{build}", path)
    if not (path.exists() and spec and spec.loader):
        return None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@dataclass(frozen=True)
class Nodes:
    """LIBLINEAR's own layout, as its reader builds it."""

    library: ModuleType

    def __call__(self, data: Data) -> Any:
        return self.library.problem(data.y, data.as_read)


def fit(library: ModuleType, options: str, problem: Problem, rows: Any, tolerance: float) -> Any:
    # Its regression losses lack the factor 1/2.
    cost = problem.cost / 2 if problem.loss in ("squared", "median") else problem.cost
    parameters = library.parameter(f"{options} -c {cost!r} -e {tolerance} -p 0 -q")
    return library.toPyModel(library.liblinear.train(rows, parameters))


def weights(model: Any) -> Array:
    if model.nr_class > 2:
        columns = np.ctypeslib.as_array(model.w, (model.nr_feature, model.nr_class))
        return np.asarray(columns.T[np.argsort(model.label[: model.nr_class])])
    sign = model.label[0] if model.label else 1
    return np.asarray(sign * np.ctypeslib.as_array(model.w, (model.nr_feature,)))


def peers(problem: Problem, threads: int) -> Iterator[Peer]:
    if problem.constraint:
        return
    for solver, (number, loosest) in SOLVERS.get((problem.loss, problem.l1 > 0), {}).items():
        builds = [("official", f"LIBLINEAR {solver}", f"-s {number}")]
        if number in MULTICORE_SOLVERS:
            name = f"LIBLINEAR multi-core {solver}"
            builds.append(("multicore", name, f"-s {number} -m {threads}"))
        for build, name, options in builds:
            if library := binding(build):
                yield Peer(name, Nodes(library), partial(fit, library, options), loosest, weights)
