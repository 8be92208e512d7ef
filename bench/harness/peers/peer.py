"""What a peer is, and the usual layouts of its rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..data import Data
from ..generators import Array
from ..problem import Problem

Layout = Callable[[Data], Any]
PRECISIONS = ("float32", "float64")
MANY_ITERATIONS = 100_000  # So that only the tolerance or the cap ends a run.


@dataclass(frozen=True)
class Peer:
    name: str
    layout: Layout
    fit: Callable[[Problem, Any, float], Any]  # (problem, rows, tolerance). Only this is timed.
    loosest: float  # A tolerance that is likely too loose; the search starts there.
    weights: Callable[[Any], Array] = lambda model: model.coef_
    warm_up: bool = True
    compiles: bool = False  # Just in time, and without OpenMP.


@dataclass(frozen=True)
class Matrix:
    """A NumPy array for narrow data, else a SciPy sparse matrix."""

    precision: str
    by: Literal["rows", "columns"] = "rows"

    def __call__(self, data: Data) -> Any:
        x = data.as_read
        if data.narrow:
            return np.asarray(x.toarray(), self.precision, "C" if self.by == "rows" else "F")
        return (x if self.by == "rows" else x.tocsc()).astype(self.precision, copy=False)
