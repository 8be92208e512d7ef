"""CVXPY, for sets on narrow data. Its time includes building the problem, as a user's does."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import cvxpy
import numpy as np

from ..problem import Problem
from .peer import Matrix, Peer

cp: Any = cvxpy  # Its type hints omit most of its functions.

TOLERANCES = {"CLARABEL": ("tol_gap_rel", "tol_gap_abs", "tol_feas"), "SCS": ("eps_rel", "eps_abs")}


def fit(solver: str, problem: Problem, x: Any, tolerance: float) -> Any:
    y, w = problem.data.y, cp.Variable(x.shape[1])
    if problem.loss == "squared":
        # Through the Gram matrix, so that the solver never sees the rows.
        total = cp.quad_form(w, x.T @ x / len(y), assume_PSD=True) / 2 - (y @ x / len(y)) @ w
    else:
        total = cp.sum(cp.logistic(-(y[:, None] * x) @ w)) / len(y)
    constraints = {
        "l2-ball": [cp.norm(w, 2) <= problem.size],
        "l1-ball": [cp.norm(w, 1) <= problem.size],
        "simplex": [w >= 0, cp.sum(w) == problem.size],
        "box": [w >= -problem.size, w <= problem.size],
    }[str(problem.constraint)]
    options = dict.fromkeys(TOLERANCES[solver], tolerance)
    cp.Problem(cp.Minimize(total), constraints).solve(solver=solver, **options)
    return w.value


def peers(problem: Problem, _threads: int) -> Iterator[Peer]:
    if problem.data.narrow and problem.constraint:
        for solver in TOLERANCES:
            yield Peer(f"CVXPY {solver}", Matrix("float64"), partial(fit, solver), 0.01, np.asarray)
