"""The problems of the races. Penalties and sets follow from the data by fixed rules:

- l2 is 1/n, or a stated multiple of that.
- l1 is a hundredth of the smallest value that makes every weight zero.
- A set's size is half the matching norm of the ridge regression (l2 = 1/n) of the labels.
  The L1 ball gets a tenth, since on wide data a half hardly binds.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import lsqr

from . import data
from .data import Data
from .generators import Labels
from .problem import Constraint, Loss, Problem
from .settings import SETS, Settings

LABELS: dict[Loss, Labels] = {
    "logistic": "binary",
    "hinge": "binary",
    "squared-hinge": "binary",
    "softmax": "classes",
    "squared": "real",
    "huber": "real",
    "median": "real",
    "poisson": "count",
}


@dataclass(frozen=True)
class Entry:
    kind: str
    set_name: str
    loss: Loss
    # Peers to try first, so that their time caps the others'. It has no other effect.
    favourites: tuple[str, ...]
    l1: bool = False
    constraint: Constraint | None = None
    share: float = 0.25  # Of the set's rows.
    l2_times_rows: float = 1
    labels: Labels | None = None  # If not the usual ones of the loss.

    @property
    def name(self) -> str:
        return f"{self.kind}/{self.set_name}"

    def build(self, settings: Settings) -> Problem:
        rows = data.load(settings, self.set_name, self.labels or LABELS[self.loss], self.share)
        if self.constraint:
            fraction = 0.1 if self.constraint == "l1-ball" else 0.5
            size = three_digits(fraction * ridge_norm(rows, self.constraint))
            return Problem(rows, self.loss, constraint=self.constraint, size=size)
        if self.l1:
            slope_at_zero = rows.y / 2 if self.loss == "logistic" else rows.y
            zeroing = abs(rows.x.T @ slope_at_zero).max() / rows.rows
            return Problem(rows, self.loss, l1=three_digits(zeroing / 100))
        return Problem(rows, self.loss, l2=self.l2_times_rows / rows.rows)


def three_digits(value: float) -> float:
    return float(f"{value:.3g}")


def ridge_norm(rows: Data, constraint: Constraint) -> float:
    if rows.narrow:
        x = rows.x.toarray()
        w = np.linalg.solve(x.T @ x + np.eye(rows.width), x.T @ rows.y)
    else:
        w = lsqr(rows.x, rows.y, damp=1, atol=1e-4, btol=1e-4)[0]
    order = {"l2-ball": 2, "l1-ball": 1, "simplex": 1, "box": np.inf}[constraint]
    return float(np.linalg.norm(w, order))


NEWTON = ("newton-cholesky", "newton-cg float32", "glum", "multi-core")
DUAL = ("LIBLINEAR dual", "Snap ML dual", "multi-core", "Cyanure auto float32", "lbfgs float32")
PRIMAL = ("multi-core", "lbfgs float32", "newton-cg float32")
COORDINATES = ("Gram", "LIBLINEAR", "Lasso", "skglm")

LOGISTIC = tuple(
    Entry("logistic", name, "logistic", NEWTON if name in ("dense", "fashion") else DUAL, share=1)
    for name in SETS
)

LOSSES = (
    Entry("hinge", "text", "hinge", DUAL),
    Entry("hinge", "dense", "hinge", DUAL),
    Entry("squared-hinge", "text", "squared-hinge", DUAL),
    Entry("squared-hinge", "dense", "squared-hinge", ("multi-core primal", "Cyanure")),
    Entry("l1-logistic", "text", "logistic", COORDINATES, l1=True),
    Entry("l1-logistic", "dense", "logistic", ("glum", *COORDINATES), l1=True),
    Entry("softmax", "text", "softmax", PRIMAL),
    Entry("softmax", "fashion", "softmax", ("newton-cg float32", "Cyanure")),
    Entry("least-squares", "text", "squared", ("sparse_cg", *PRIMAL)),
    Entry("least-squares", "dense", "squared", ("cholesky",)),
    Entry("lasso", "text", "squared", COORDINATES, l1=True),
    Entry("lasso", "dense", "squared", COORDINATES, l1=True),
    Entry("huber", "text", "huber", ("SciPy",)),
    Entry("huber", "dense", "huber", ("SciPy",)),
    Entry("median", "text", "median", DUAL),
    Entry("median", "dense", "median", DUAL),
    Entry("poisson", "text", "poisson", PRIMAL),
    Entry("poisson", "dense", "poisson", ("glum", "cholesky float64")),
)

CONSTRAINED = (
    Entry("l2-ball", "dense", "squared", (), constraint="l2-ball"),
    Entry("l1-ball", "text", "squared", ("fista",), constraint="l1-ball"),
    Entry("l1-ball", "dense", "logistic", ("Cyanure",), constraint="l1-ball"),
    Entry("simplex", "dense", "squared", (), constraint="simplex"),
    # CVXPY needs two exponential cones a row, which keeps this one small.
    Entry("box", "dense", "logistic", ("SciPy",), constraint="box", share=0.01),
)
