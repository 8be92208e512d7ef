"""scikit-learn's solvers, in both precisions."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import sklearn
from sklearn.linear_model import Lasso, LogisticRegression, PoissonRegressor, Ridge
from sklearn.svm import LinearSVC, LinearSVR

from ..problem import Problem
from .peer import MANY_ITERATIONS, PRECISIONS, Matrix, Peer

Estimator = Callable[..., Any]


def fit(estimator: Estimator, problem: Problem, x: Any, tolerance: float) -> Any:
    model = estimator(tol=tolerance, fit_intercept=False, max_iter=MANY_ITERATIONS)
    with sklearn.config_context(assume_finite=True):
        return model.fit(x, problem.data.y.astype(x.dtype))


def estimators(problem: Problem) -> Iterator[tuple[str, Estimator, float]]:
    """Names, estimators and their loosest tolerances."""
    narrow = problem.data.narrow
    smooth = ["newton-cholesky"] * narrow + ["lbfgs"]
    match problem.loss, problem.l1 > 0:
        case "logistic" | "softmax", False:
            for solver in [*smooth, "newton-cg", "sag"]:
                loosest = 0.3 if solver == "sag" or narrow else 1e-3
                yield solver, partial(LogisticRegression, C=problem.cost, solver=solver), loosest
        case "logistic", True:
            yield (
                "saga",
                partial(LogisticRegression, C=problem.cost, l1_ratio=1, solver="saga"),
                0.3,
            )
        case "hinge", False:
            yield "LinearSVC", partial(LinearSVC, C=problem.cost, loss="hinge"), 3
        case "squared-hinge", False:
            for form, loosest in (("dual", 3), ("primal", 0.1)):
                machine = partial(LinearSVC, C=problem.cost, dual=form == "dual")
                yield f"LinearSVC {form}", machine, loosest
        case "median", False:
            yield "LinearSVR", partial(LinearSVR, C=problem.cost / 2), 0.3
        case "squared", False:
            for solver in ["cholesky"] * narrow + ["sparse_cg", "lsqr"]:
                yield solver, partial(Ridge, 1 / problem.cost, solver=solver, copy_X=False), 0.1
        case "squared", True:
            lasso = partial(Lasso, problem.l1, copy_X=False)
            yield "Lasso", lasso, 0.1
            if narrow:
                yield "Lasso on the Gram matrix", partial(lasso, precompute=True), 0.1
        case "poisson", False:
            for solver in smooth:
                poisson = partial(PoissonRegressor, alpha=problem.l2, solver=solver)
                yield solver, poisson, 0.3 if narrow else 1e-3


def peers(problem: Problem, _threads: int) -> Iterator[Peer]:
    if problem.constraint:
        return
    for precision in PRECISIONS:
        for name, estimator, loosest in estimators(problem):
            if name.startswith("LinearSV") and precision == "float32":
                continue  # It would only convert the rows.
            layout = Matrix(precision, "columns" if name.startswith("Lasso") else "rows")
            yield Peer(f"scikit-learn {name} {precision}", layout, partial(fit, estimator), loosest)


def liblinear(problem: Problem) -> Iterator[Peer]:
    """Its copy of LIBLINEAR, for a logistic race in which the original does not run."""
    for form, loosest in (("dual", 3), ("primal", 0.1)):
        model = partial(LogisticRegression, C=problem.cost, solver="liblinear", dual=form == "dual")
        yield Peer(
            f"scikit-learn liblinear {form}", Matrix("float64"), partial(fit, model), loosest
        )
