"""IBM's Snap ML, which works in float32."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import snapml

from ..problem import Problem
from .peer import MANY_ITERATIONS, Matrix, Peer


def fit(estimator: Callable[..., Any], problem: Problem, x: Any, tolerance: float) -> Any:
    model = estimator(regularizer=1 / problem.cost, tol=tolerance, max_iter=MANY_ITERATIONS)
    model.fit(x, problem.data.y)
    return model


def peers(problem: Problem, threads: int) -> Iterator[Peer]:
    if problem.constraint:
        return
    by_rows, by_columns = Matrix("float32"), Matrix("float32", "columns")
    if problem.loss in ("hinge", "squared-hinge"):
        loss = problem.loss.replace("-", "_")
        machine = partial(snapml.SupportVectorMachine, loss=loss, n_jobs=threads)
        yield Peer("Snap ML dual", by_rows, partial(fit, machine), 0.3)
    elif problem.loss in ("logistic", "squared"):
        kind = snapml.LogisticRegression if problem.loss == "logistic" else snapml.LinearRegression
        model = partial(kind, n_jobs=threads, penalty="l1" if problem.l1 else "l2")
        if not problem.l1:
            yield Peer("Snap ML dual", by_rows, partial(fit, partial(model, dual=True)), 0.3)
        yield Peer("Snap ML primal", by_columns, partial(fit, partial(model, dual=False)), 0.3)
