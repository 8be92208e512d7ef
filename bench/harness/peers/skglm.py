"""skglm, with the solver that its documentation pairs with each loss and penalty."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from skglm import LinearSVC, datafits, penalties, solvers

from ..problem import HUBER_DELTA, Problem
from .peer import MANY_ITERATIONS, Matrix, Peer

DATAFITS = {"logistic": datafits.Logistic, "squared": datafits.Quadratic}


def fit(problem: Problem, x: Any, tolerance: float) -> Any:
    y, limits = problem.data.y, {"tol": tolerance, "max_iter": MANY_ITERATIONS}
    if problem.loss == "hinge":
        return LinearSVC(C=problem.cost, fit_intercept=False, **limits).fit(x, y).coef_
    if problem.loss == "huber":
        # Its L-BFGS cannot take this loss, and its coordinate descent needs the elastic net.
        descent = solvers.AndersonCD(fit_intercept=False, p0=x.shape[1], **limits)
        ridge = penalties.L1_plus_L2(problem.l2, l1_ratio=0)
        return descent.solve(x, y, datafits.Huber(HUBER_DELTA), ridge)[0]
    if not problem.l1:
        solver, penalty = solvers.LBFGS(**limits), penalties.L2(problem.l2)
    else:
        method = solvers.ProxNewton if problem.loss == "logistic" else solvers.AndersonCD
        solver, penalty = method(fit_intercept=False, **limits), penalties.L1(problem.l1)
    return solver.solve(x, y, DATAFITS[problem.loss](), penalty)[0]


def peers(problem: Problem, _threads: int) -> Iterator[Peer]:
    if problem.constraint:
        return
    if problem.loss == "hinge":
        yield Peer("skglm", Matrix("float64"), fit, 1, np.asarray, compiles=True)
    elif problem.loss in ("logistic", "huber") or problem.l1:
        loosest = 3 * problem.l1 or (0.3 if problem.data.narrow else 1e-3)
        yield Peer("skglm", Matrix("float64", "columns"), fit, loosest, np.asarray, compiles=True)
