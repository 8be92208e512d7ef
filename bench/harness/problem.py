"""A training problem, and the objective that judges every solver's weights."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import huber, logsumexp, xlogy

from .data import Data
from .generators import Array

Loss = Literal[
    "logistic", "softmax", "hinge", "squared-hinge", "squared", "huber", "median", "poisson"
]
Constraint = Literal["l2-ball", "l1-ball", "simplex", "box"]

HUBER_DELTA = 0.5  # The standard deviation of the generated labels' noise.
# The median is the only quantile that a peer fits with an L2 penalty.
LOSS_FLAGS = {"softmax": "logistic", "huber": f"huber:{HUBER_DELTA}", "median": "quantile:0.5"}


@dataclass(frozen=True)
class Problem:
    """Minimise mean(loss) + l2/2 |w|^2 + l1 |w|_1 over a set.

    There is no intercept, because the peers disagree on whether to penalise it.
    """

    data: Data
    loss: Loss
    l2: float = 0
    l1: float = 0
    constraint: Constraint | None = None
    size: float = 0  # A ball's radius, the simplex's sum, or half the side of the box.

    @property
    def cost(self) -> float:
        """LIBLINEAR's C: the weight of the summed loss against a penalty of weight 1."""
        return 1 / (self.data.rows * (self.l1 or self.l2))

    def miniature(self) -> "Problem":
        """An easy problem of the same kind, on which a solver can warm up."""
        return replace(self, data=self.data.miniature, l2=self.l2 and 0.1, l1=self.l1 and 1e-4)

    def flags(self) -> list[str]:
        """The problem in talweg's terms. Nothing here says how to solve it."""
        flags = ["--loss", LOSS_FLAGS.get(self.loss, self.loss), "--no-intercept"]
        if self.l2:
            flags += ["--l2", repr(self.l2)]
        if self.l1:
            flags += ["--l1", repr(self.l1)]
        if self.constraint:
            lower = f"{-self.size}," if self.constraint == "box" else ""
            flags += ["--constraint", f"{self.constraint}:{lower}{self.size}"]
        return flags

    def objective(self, weights: Array) -> float:
        """F at `weights` (one row for each of over two classes), first pulled into the set."""
        w = self._feasible(np.asarray(weights, np.float64).reshape(-1, self.data.width))
        z = self.data.x @ (w.T if len(w) > 1 else w.ravel())
        with np.errstate(all="ignore"):
            value = self.losses(z).mean() + self.l2 / 2 * (w * w).sum() + self.l1 * abs(w).sum()
        return float(value) if np.isfinite(value) else float("inf")

    def losses(self, z: Array) -> Array:
        y = self.data.y
        if z.ndim > 1 and self.loss != "softmax":  # Each class against the rest.
            y = np.where(y[:, None] == np.arange(z.shape[1]), 1, -1)
        match self.loss:
            case "logistic":
                losses = np.logaddexp(0, -y * z)
            case "softmax":
                losses = logsumexp(z, axis=1) - z[np.arange(len(y)), y.astype(int)]
            case "hinge":
                losses = np.maximum(0, 1 - y * z)
            case "squared-hinge":
                losses = np.maximum(0, 1 - y * z) ** 2
            case "huber":
                losses = huber(HUBER_DELTA, z - y)
            case "median":
                losses = abs(z - y) / 2
            case "squared":
                losses = (z - y) ** 2 / 2
            case "poisson":
                losses = np.exp(z) - y * z - y + xlogy(y, y)
        return np.asarray(losses.sum(axis=1) if losses.ndim > 1 else losses)

    def _feasible(self, w: Array) -> Array:
        """Nobody may gain from overstepping the set by its own tolerance."""
        match self.constraint:
            case "l2-ball":
                w = w * (self.size / max(np.sqrt((w * w).sum()), self.size))
            case "l1-ball":
                w = w * (self.size / max(abs(w).sum(), self.size))
            case "simplex":
                w = np.maximum(w, 1e-300)
                w = w * (self.size / w.sum())
            case "box":
                w = np.clip(w, -self.size, self.size)
        return w
