"""glum's reweighted least squares. It forms the Hessian, so it fits narrow data only."""

from collections.abc import Iterator
from typing import Any

from glum import GeneralizedLinearRegressor

from ..problem import Problem
from .peer import PRECISIONS, Matrix, Peer

FAMILIES = {"logistic": "binomial", "squared": "normal", "poisson": "poisson"}


def fit(problem: Problem, x: Any, tolerance: float) -> Any:
    y = problem.data.y > 0 if problem.loss == "logistic" else problem.data.y
    model = GeneralizedLinearRegressor(
        family=FAMILIES[problem.loss],
        alpha=problem.l1 or problem.l2,
        l1_ratio=1 if problem.l1 else 0,
        fit_intercept=False,
        gradient_tol=tolerance,
        force_all_finite=False,
    )
    return model.fit(x, y.astype(x.dtype))


def peers(problem: Problem, _threads: int) -> Iterator[Peer]:
    if problem.data.narrow and problem.loss in FAMILIES and not problem.constraint:
        for precision in PRECISIONS:
            yield Peer(f"glum {precision}", Matrix(precision, "columns"), fit, 1)
