"""The solvers that talweg races. Each module's `peers` yields those that fit a problem."""

import importlib
from collections.abc import Iterable, Iterator
from types import ModuleType

from ..problem import Problem
from .peer import Peer

MODULES = (
    "liblinear",
    "scikit_learn",
    "snap_ml",
    "cyanure",
    "glum",
    "skglm",
    "vowpal_wabbit",
    "cvxpy",
    "scipy",
)


class Field:
    """The peers that are installed."""

    def __init__(self, threads: int, modules: Iterable[str] = MODULES) -> None:
        self._threads = threads
        self._modules: list[ModuleType] = []
        self.left_out: dict[str, str] = {}
        for name in modules:
            try:
                self._modules.append(importlib.import_module(f"{__name__}.{name}"))
            except (ImportError, OSError) as error:
                self.left_out[name] = str(error)

    def fitting(self, problem: Problem) -> Iterator[Peer]:
        for module in self._modules:
            yield from module.peers(problem, self._threads)
