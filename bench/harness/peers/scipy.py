"""SciPy's L-BFGS-B on a gradient in NumPy, where the libraries of linear models offer little."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit

from ..generators import Array
from ..problem import HUBER_DELTA, Problem
from .peer import MANY_ITERATIONS, Matrix, Peer


def fit(problem: Problem, x: Any, tolerance: float) -> Any:
    y = problem.data.y

    def value_and_gradient(w: Array) -> tuple[float, Array]:
        z = x @ w
        if problem.loss == "huber":
            slopes = np.clip(z - y, -HUBER_DELTA, HUBER_DELTA)
        else:
            slopes = -y * expit(-y * z)
        value = problem.losses(z).mean() + problem.l2 / 2 * (w @ w)
        return value, x.T @ slopes / len(y) + problem.l2 * w

    return minimize(
        value_and_gradient,
        np.zeros(x.shape[1]),
        method="L-BFGS-B",
        jac=True,
        bounds=Bounds(-problem.size, problem.size) if problem.constraint else None,
        options={"ftol": tolerance**2, "gtol": 0, "maxiter": MANY_ITERATIONS},
    ).x


def peers(problem: Problem, _threads: int) -> Iterator[Peer]:
    boxed = problem.loss == "logistic" and problem.constraint == "box"
    if boxed or (problem.loss == "huber" and not problem.l1 and not problem.constraint):
        yield Peer("SciPy L-BFGS-B", Matrix("float64"), fit, 0.03, np.asarray)
