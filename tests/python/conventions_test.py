"""The estimators behave as scikit-learn expects."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from talweg import TalwegClassifier, TalwegRegressor


@estimator_checks.parametrize_with_checks([TalwegClassifier(), TalwegRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [TalwegClassifier(), TalwegRegressor()])
def test_scikit_learns_check_of_column_names(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_grid_search_over_a_pipeline(matrix):
    x, z, _ = matrix
    pipeline = make_pipeline(StandardScaler(), TalwegRegressor())
    search = GridSearchCV(pipeline, {"talwegregressor__l2": [100, 0.001, 10]}).fit(x, z)
    assert search.best_params_ == {"talwegregressor__l2": 0.001}


def test_a_pickle_keeps_the_model_and_a_clone_only_the_parameters(frame):
    x, y = frame
    fitted = TalwegClassifier(l2=0.01, text=["notes"]).fit(x, y)
    restored = pickle.loads(pickle.dumps(fitted))
    assert np.array_equal(restored.predict_proba(x), fitted.predict_proba(x))
    assert list(restored.feature_names_) == list(fitted.feature_names_)
    assert restored.gap_ == fitted.gap_
    assert clone(fitted).get_params() == fitted.get_params()
    with pytest.raises(NotFittedError):
        clone(fitted).predict(x)


def test_stopping_short_warns():
    with pytest.warns(ConvergenceWarning, match="no minimum"):
        fitted = TalwegClassifier(l2=0).fit([[1], [-1]], [1, 0])
    assert list(fitted.predict([[2], [-2]])) == [1, 0]


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([-3, 7], np.int8),
        np.array([1.0, 2.0], np.float32),
        np.array([2**62, 2**62 + 1]),
        np.array(["01", "1"]),
        np.array(["", "NA"], object),
    ],
)
def test_classes_keep_their_values_and_type(classes):
    y = classes[[1, 0, 1, 0]]
    fitted = TalwegClassifier().fit([[1], [-1], [2], [-2]], y)
    assert fitted.classes_.dtype == classes.dtype
    assert np.array_equal(fitted.classes_, classes)
    assert np.array_equal(fitted.predict([[1], [-1], [2], [-2]]), y)
