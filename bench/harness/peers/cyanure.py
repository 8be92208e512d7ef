"""Cyanure, the only peer with a constraint on wide data.

Its L2 ball is left out: in version 1.2.2 it crashes or returns zeros, by solver.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

from cyanure.estimators import Classifier, Regression

from ..problem import Problem
from .peer import PRECISIONS, Matrix, Peer

ESTIMATORS = {
    "logistic": partial(Classifier, loss="logistic"),
    "softmax": partial(Classifier, loss="logistic"),
    "squared-hinge": partial(Classifier, loss="sqhinge"),
    "squared": Regression,
}


def fit(solver: str, threads: int, problem: Problem, x: Any, tolerance: float) -> Any:
    # Its squared hinge has a factor 1/2.
    l2 = problem.l2 / 2 if problem.loss == "squared-hinge" else problem.l2
    model = ESTIMATORS[problem.loss](
        penalty=problem.constraint or ("l1" if problem.l1 else "l2"),
        lambda_1=problem.size or problem.l1 or l2,
        solver=solver,
        tol=tolerance,
        duality_gap_interval=2,  # Its default would run up to ten passes past the tolerance.
        max_iter=5_000,
        fit_intercept=False,
        n_threads=threads,
        verbose=False,
        safe=False,  # Skips its checks and copies of the input.
    )
    return model.fit(x, problem.data.y.astype(x.dtype))


def peers(problem: Problem, threads: int) -> Iterator[Peer]:
    if problem.loss not in ESTIMATORS or problem.constraint not in (None, "l1-ball"):
        return
    for solver in ("auto", "qning-ista", "fista") if problem.constraint else ("auto",):
        for precision in PRECISIONS:
            name, run = f"Cyanure {solver} {precision}", partial(fit, solver, threads)
            yield Peer(name, Matrix(precision), run, 0.3, lambda model: model.coef_.T)
