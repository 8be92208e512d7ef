"""The estimators reach the optimum that scikit-learn's own solvers find, from any layout."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn import linear_model as lm
from sklearn.metrics import log_loss

from talweg import TalwegClassifier, TalwegRegressor

TIGHT = {"tol": 1e-12, "max_iter": 100_000}


@pytest.mark.parametrize("edges", [[0], [-1, 1]])
def test_logistic_regression_with_weights(matrix, edges):
    x, z, weights = matrix
    y = np.digitize(z, edges)
    ours = TalwegClassifier(tol=1e-12).fit(x, y, weights)
    theirs = lm.LogisticRegression(solver="newton-cholesky", **TIGHT).fit(x, y, weights)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    assert_allclose(ours.predict_proba(x), theirs.predict_proba(x), atol=1e-5)
    assert np.array_equal(ours.predict(x), theirs.predict(x))


def test_the_gap_bounds_the_distance_from_the_optimum(matrix):
    x, z, _ = matrix
    y = z > 0

    def objective(model):
        return log_loss(y, model.predict_proba(x)) + (model.coef_**2).sum() / (2 * len(x))

    ours = TalwegClassifier(tol=0.01).fit(x, y)
    best = objective(lm.LogisticRegression(solver="newton-cholesky", **TIGHT).fit(x, y))
    assert ours.objective_ == pytest.approx(objective(ours), rel=1e-9)
    assert -1e-12 <= ours.objective_ - best <= ours.gap_ <= 0.01 * ours.objective_


@pytest.mark.parametrize(
    ("parameters", "theirs"),
    [
        ({}, lm.Ridge()),
        ({"fit_intercept": False}, lm.Ridge(fit_intercept=False)),
        ({"l1": 0.1}, lm.Lasso(0.1, **TIGHT)),
        ({"l2": 0, "constraint": "nonneg"}, lm.LinearRegression(positive=True)),
        (
            {"l2": 0, "bounds": dict.fromkeys(range(6), (0, None))},
            lm.LinearRegression(positive=True),
        ),
        ({"loss": "poisson", "l2": 0.1}, lm.PoissonRegressor(alpha=0.1, **TIGHT)),
    ],
)
def test_regression_with_weights(matrix, parameters, theirs):
    x, z, weights = matrix
    y = np.round(z - z.min())
    ours = TalwegRegressor(tol=1e-12, **parameters).fit(x, y, weights)
    theirs.fit(x, y, weights)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)
    assert_allclose(ours.predict(x), theirs.predict(x), atol=1e-4)


def test_an_offset_is_added_to_the_score(matrix):
    x, z, offset = matrix
    ours = TalwegRegressor(tol=1e-12).fit(x, z, offset=offset)
    theirs = lm.Ridge().fit(x, z - offset)
    assert_allclose(ours.predict(x, offset=offset), theirs.predict(x) + offset, atol=1e-5)


def with_repeated_entries(x):
    half = sp.csr_array(np.hstack([x, x]) / 2)
    return sp.csr_array((half.data, half.indices % x.shape[1], half.indptr), x.shape)


def with_long_indices(x):
    rows = sp.csr_array(x)
    rows.indices, rows.indptr = rows.indices.astype(np.int64), rows.indptr.astype(np.int64)
    return rows


@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda x: x.astype(np.float32),
        lambda x: x.astype(np.int16),
        lambda x: x.astype(">f8"),
        lambda x: np.repeat(x[::-1], 2, axis=1)[::-1, ::2],
        sp.csr_matrix,
        sp.csc_array,
        with_repeated_entries,
        with_long_indices,
    ],
)
def test_every_layout_gives_the_same_model(layout):
    rng = np.random.default_rng(3)
    x = rng.integers(-3, 4, (30_000, 7)).astype(float)  # Enough for many pieces and shards.
    x[:, -1] = 0
    y = x @ rng.standard_normal(7) + rng.standard_normal(len(x))
    ours = TalwegRegressor(tol=1e-12).fit(layout(x), y)
    assert_allclose(ours.coef_, lm.Ridge().fit(x, y).coef_, atol=1e-6)
    assert_allclose(ours.predict(layout(x)), x @ ours.coef_ + ours.intercept_, atol=1e-12)


@pytest.mark.parametrize("zeros_in", [slice(0), slice(None, None, 9), slice(20_000)])
def test_rows_that_all_have_the_same_columns(zeros_in):
    rng = np.random.default_rng(4)
    x = rng.standard_normal((30_000, 5))
    x[zeros_in, 0] = 0
    y = x @ rng.standard_normal(5) + rng.standard_normal(len(x))
    for rows in (x, x.astype(np.float32)):
        ours = TalwegRegressor(tol=1e-12).fit(rows, y)
        assert_allclose(ours.coef_, lm.Ridge().fit(x, y).coef_, atol=1e-6)


def test_a_penalty_is_chosen_on_held_out_rows(matrix):
    x, z, _ = matrix
    chosen = TalwegRegressor(l2=[0, 1000], validate=(x[300:], z[300:])).fit(x[:300], z[:300])
    errors = chosen.predict(x[300:]) - z[300:]
    assert chosen.l2_ == 0
    assert chosen.status_.validation["mae"] == pytest.approx(abs(errors).mean(), rel=0.01)


@pytest.mark.parametrize("classes", [[4, 2, 9], ["b", "c", "a"]])
@pytest.mark.parametrize("is_balanced", [False, True])
def test_class_weights_are_those_of_scikit_learn(matrix, classes, is_balanced):
    x, z, weights = matrix
    y = np.array(classes)[np.digitize(z, [1, 2])]
    class_weight = "balanced" if is_balanced else {classes[1]: 5, classes[2]: 0.5}
    ours = TalwegClassifier(class_weight=class_weight, tol=1e-12).fit(x, y, weights)
    theirs = lm.LogisticRegression(class_weight=class_weight, solver="newton-cholesky", **TIGHT)
    assert_allclose(ours.predict_proba(x), theirs.fit(x, y, weights).predict_proba(x), atol=1e-5)
