"""Fits one table as a user of pandas would, in a process of its own so that its memory shows.

Run with a Task as JSON. It prints an Attempt as JSON for each tolerance, from loose to tight.
Before each, it prints when a run with that tolerance alone would have begun.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow
import scipy.sparse as sp
from glum import GeneralizedLinearRegressor
from scipy.special import xlogy
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge

from .generators import Array
from .table_catalog import Table
from .timing import best_timed

TOLERANCES = [10.0**-power for power in range(2, 10)]
# liblinear's is on another scale.
DUAL_TOLERANCES = [1.0, 0.3, 0.1, 0.01, 0.001]


@dataclass(frozen=True)
class Task:
    table: Table
    path: str
    solver: str
    target: float  # The objective to reach.


@dataclass(frozen=True)
class Attempt:
    seconds: float  # Reading, encoding and this one fit, without Python's start and imports.
    objective: float


@dataclass(frozen=True)
class Rows:
    x: Any
    y: Array
    exposure: Array


def one_hot(frame: Any) -> Any:
    """Builds the matrix from the columns' codes, which is much faster than OneHotEncoder."""
    if all(map(pd.api.types.is_numeric_dtype, frame.dtypes)):
        return frame.to_numpy(float)
    columns = np.empty(frame.shape, np.int32)
    values = np.ones(frame.shape)
    width = 0
    for place, name in enumerate(list(frame)):
        column = frame.pop(name)
        if isinstance(column.dtype, pd.CategoricalDtype):
            columns[:, place] = column.cat.codes.astype(np.int32) + width
            width += len(column.cat.categories)
        else:
            columns[:, place] = width
            values[:, place] = column
            width += 1
    starts = np.arange(0, columns.size + 1, columns.shape[1], dtype=np.int32)
    return sp.csr_matrix((values.ravel(), columns.ravel(), starts), (len(columns), width))


def read(task: Task) -> Rows:
    table = task.table
    # PyArrow unpacks by the extension, and unlike pandas needs no further package for zstd.
    source = task.path if task.path.endswith(".csv") else pyarrow.input_stream(task.path)
    frame = pd.read_csv(source, sep=table.separator, engine="pyarrow")
    frame = frame.rename(columns=str.strip).drop(columns=table.ignored)
    y = frame.pop(table.label)
    if table.loss == "logistic":
        y = y == y.max()
    exposure = frame.pop(table.exposure).to_numpy() if table.exposure else np.ones(len(y))
    for name in list(frame):
        if not pd.api.types.is_numeric_dtype(frame[name]):
            frame[name] = frame[name].astype("category")
        elif frame[name].hasnans:
            frame[f"{name}=?"] = frame[name].isna().astype(float)
            frame[name] = frame[name].fillna(frame[name].mean())
    x = frame if task.solver == "glum" else one_hot(frame)
    return Rows(
        x.toarray() if table.loss == "squared" and sp.issparse(x) else x,
        y.to_numpy(float),
        exposure,
    )


def fit(task: Task, rows: Rows, tolerance: float) -> Any:
    """With l2 = 1/n, in each library's own terms."""
    loss = task.table.loss
    if task.solver == "glum":
        family = {"logistic": "binomial", "squared": "normal", "poisson": "poisson"}[loss]
        model = GeneralizedLinearRegressor(
            family=family, alpha=1 / len(rows.y), l1_ratio=0, gradient_tol=tolerance
        )
        return model.fit(rows.x, rows.y, offset=np.log(rows.exposure))
    if loss == "squared":
        return Ridge(alpha=1, solver=task.solver).fit(rows.x, rows.y)
    options = {"solver": task.solver, "tol": tolerance, "max_iter": 10_000}
    if loss == "logistic":
        return LogisticRegression(C=1, dual=task.solver == "liblinear", **options).fit(
            rows.x, rows.y
        )
    model = PoissonRegressor(alpha=1 / rows.exposure.sum(), **options)
    return model.fit(rows.x, rows.y / rows.exposure, sample_weight=rows.exposure)


def objective(task: Task, rows: Rows, model: Any) -> float:
    weights = np.ravel(model.coef_)
    z = (
        model.linear_predictor(rows.x)
        if task.solver == "glum"
        else rows.x @ weights + model.intercept_
    )
    z, y = z + np.log(rows.exposure), rows.y
    losses: dict[str, Callable[[], Array]] = {
        "logistic": lambda: np.logaddexp(0, z) - y * z,
        "squared": lambda: (z - y) ** 2 / 2,
        "poisson": lambda: np.exp(z) - y * z - y + xlogy(y, y),
    }
    return float((losses[task.table.loss]().sum() + weights @ weights / 2) / len(y))


def main(task: Task) -> None:
    warnings.simplefilter("ignore")
    print(json.dumps({"began": time.time()}), flush=True)
    rows = best_timed(partial(read, task))
    previous = float("inf")
    for tolerance in DUAL_TOLERANCES if task.solver == "liblinear" else TOLERANCES:
        print(json.dumps({"began": time.time() - rows.seconds}), flush=True)
        model = best_timed(partial(fit, task, rows.value, tolerance))
        attempt = Attempt(rows.seconds + model.seconds, objective(task, rows.value, model.value))
        print(json.dumps(asdict(attempt)), flush=True)
        # On a small table it goes on until it settles, to show whether talweg found the optimum.
        settled = task.table.generated or attempt.objective >= previous * (1 - 1e-5)
        if attempt.objective <= task.target and settled:
            break
        previous = attempt.objective


if __name__ == "__main__":
    given = json.loads(sys.argv[1])
    main(Task(**{**given, "table": Table(**given["table"])}))
