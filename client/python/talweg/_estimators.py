"""Estimators that follow scikit-learn's conventions."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from ._client import Client
from ._columns import Array, as_table
from ._data import Path, as_matrix, row_numbers
from ._labels import Labels, labels_of
from ._model import Model, ZeroBased
from ._options import reword

Penalty = float | Sequence[float] | Literal["auto"] | None

# The parameters that are options of a job under the same name.
_OPTIONS = (
    *("loss", "l2", "l1", "constraint", "bounds", "standardize", "validate", "folds"),
    *("categorical", "text", "cross", "min_count", "method", "tol", "time_limit", "zero_based"),
)


@dataclass(repr=False, eq=False, kw_only=True)
class _Estimator(BaseEstimator):
    loss: str
    l2: Penalty = None
    l1: Penalty = None
    constraint: str | None = None
    bounds: Mapping[Any, tuple[float | None, float | None]] | Path | None = None
    fit_intercept: bool = True
    standardize: bool = False
    validate: float | None = None
    folds: int | None = None
    categorical: Sequence[str] | Literal["all"] | None = None
    text: Sequence[str] | None = None
    cross: Sequence[tuple[str, str]] | Literal["all"] | None = None
    min_count: int | None = None
    method: str = "auto"
    tol: float | None = None
    time_limit: float | None = None
    random_state: int | np.random.RandomState | None = None
    options: Mapping[str, Any] | None = None
    zero_based: bool = False
    threads: int | None = None
    server: str | None = None
    credentials: Path | None = None
    insecure: bool = False

    _losses: ClassVar[tuple[str, ...]]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Trains on an array, a sparse matrix, or a pandas or Arrow table.

        `offset` is added to each row's score. Ctrl-C cancels the job.
        """
        self._check_loss(self.loss)
        self.__dict__.pop("model_", None)  # It must not outlive a failed fit beside new columns.
        x = _as_rows(X)
        validate_data(self, x, y, skip_check_array=True)
        labels = self._labels(y)
        weights = self._weights(labels, sample_weight)
        with self._client() as client:
            job = client.submit(x, labels, weights, **self._options(offset))
            try:
                model = job.result()
            except (KeyboardInterrupt, SystemExit) as interruption:
                try:
                    job.cancel()
                except ConnectionError as error:
                    interruption.add_note(f"job {job.id} could not be cancelled: {error}")
                raise
            except ValueError:
                job.delete()
                raise
            with suppress(ConnectionError):  # The model is here, and must not be lost over this.
                job.delete()
        self._adopt(model)
        self._warn()
        return self

    def save(self, path: Path) -> None:
        """Writes a model file for `talweg predict`, `eval` and `show`."""
        self._fitted().save(path)

    @classmethod
    def load(cls, path: Path, *, zero_based: ZeroBased = "auto") -> Self:
        """A fitted estimator from a model file. With "auto", it is zero-based if it has index 0."""
        model = Model.load(path, zero_based=zero_based)
        cls._check_loss(model.loss)
        estimator = cls(loss=model.loss, zero_based=model.zero_based)
        estimator._adopt(model)
        return estimator

    @property
    def feature_names_(self) -> Array:
        """The names of the columns of `coef_`."""
        return self._fitted().feature_names

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _labels(self, y: Any) -> Labels:
        raise NotImplementedError

    def _weights(self, labels: Labels, sample_weight: Any) -> Any:
        return sample_weight

    @classmethod
    def _check_loss(cls, loss: object) -> None:
        if not isinstance(loss, str) or loss.partition(":")[0] not in cls._losses:
            raise ValueError(
                f"{cls.__name__} has the losses {', '.join(cls._losses)}, not {loss!r}"
            )

    def _client(self) -> Client:
        if self.server is not None:
            return Client(self.server, credentials=self.credentials, insecure=self.insecure)
        if self.credentials is not None or self.insecure:
            raise ValueError("credentials and insecure need a server")
        return Client.embedded(self.threads)

    def _options(self, offset: Any) -> dict[str, Any]:
        if not isinstance(self.fit_intercept, bool | np.bool_):
            raise ValueError(f"fit_intercept must be True or False, not {self.fit_intercept!r}")
        seed = self.random_state
        options = {name: getattr(self, name) for name in _OPTIONS}
        options["no_intercept"] = not self.fit_intercept
        options["seed"] = seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed
        if offset is not None:
            options["offset"] = offset
        more = self.options or {}
        if repeated := sorted(options.keys() & more.keys()):
            raise ValueError(f"options has {repeated[0]!r}, which the estimator sets itself")
        return {**options, **more}

    def _adopt(self, model: Model) -> None:
        self.model_ = model
        self.status_ = model.status
        self.objective_ = self.status_.objective
        self.gap_ = self.status_.gap
        self.n_iter_ = self.status_.steps
        self.l2_ = model.l2
        self.l1_ = model.l1

    def _warn(self) -> None:
        for notice in self.status_.notices:
            if notice.startswith("left out"):
                warnings.warn(reword(notice), UserWarning, stacklevel=3)
        if self.status_.stopped_short:
            message = self.status_.message or f"stopped short: {self.status_.stop_reason}"
            warnings.warn(reword(message), ConvergenceWarning, stacklevel=3)

    def _fitted(self) -> Model:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self.model_

    def _checked(self, given: Any) -> Any:
        x = _as_rows(given)
        if hasattr(self, "n_features_in_"):  # A model file does not say.
            validate_data(self, x, reset=False, skip_check_array=True)
        return x

    def predict(self, X: Any, offset: Any = None) -> Array:
        """The class of each row, or its amount."""
        return self._fitted().predict(self._checked(X), offset=offset, threads=self.threads)


def _as_rows(x: Any) -> Any:
    table = as_table(x)
    return as_matrix(x) if table is None else table


@dataclass(repr=False, eq=False, kw_only=True)
class TalwegClassifier(ClassifierMixin, _Estimator):
    """A linear classifier: logistic regression (softmax with over two classes), or an SVM.

    It minimises the mean loss + l2/2 |w|² + l1 |w|₁ until `gap_`, a proven bound on the distance
    from the minimum, is at most `tol` (1e-4) times `objective_`. `loss` is "logistic", "hinge" or
    "squared-hinge". By default l2 is 1/n, which is scikit-learn's C=1. docs/python.md describes
    the other parameters.
    """

    loss: str = "logistic"
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None

    _losses = ("logistic", "hinge", "squared-hinge")

    @property
    def classes_(self) -> Array:
        return self._fitted().classes

    @property
    def coef_(self) -> Array:
        """A row for each class, or one row with two. Read-only."""
        return self._fitted().coef

    @property
    def intercept_(self) -> Array:
        return self._fitted().intercept

    def decision_function(self, X: Any, offset: Any = None) -> Array:
        """A score for each class, or with two classes that of the last."""
        model = self._fitted()
        return model.decision_function(self._checked(X), offset=offset, threads=self.threads)

    @available_if(lambda self: self.loss == "logistic")
    def predict_proba(self, X: Any, offset: Any = None) -> Array:
        """A probability for each of `classes_`."""
        return self._fitted().predict_proba(self._checked(X), offset=offset, threads=self.threads)

    @available_if(lambda self: self.loss == "logistic")
    def predict_log_proba(self, X: Any, offset: Any = None) -> Array:
        return np.asarray(np.log(self.predict_proba(X, offset)))

    def _labels(self, y: Any) -> Labels:
        labels = labels_of(y)
        if labels.are_fractional:
            raise ValueError("Unknown label type: y is continuous, so it needs TalwegRegressor")
        return labels

    def _weights(self, labels: Labels, sample_weight: Any) -> Any:
        if self.class_weight is None:
            return sample_weight
        given = 1.0 if sample_weight is None else sample_weight
        return labels.weigh(self.class_weight, row_numbers("sample_weight", given, labels.rows))


@dataclass(repr=False, eq=False, kw_only=True)
class TalwegRegressor(RegressorMixin, _Estimator):
    """Linear regression: least squares, Huber, quantile or Poisson.

    It minimises the mean loss + l2/2 |w|² + l1 |w|₁ until `gap_`, a proven bound on the distance
    from the minimum, is at most `tol` (1e-4) times `objective_`. `loss` is "squared", "huber:D",
    "quantile[:Q]" or "poisson". By default l2 is 1/n, which is Ridge's alpha=1. docs/python.md
    describes the other parameters.
    """

    loss: str = "squared"

    _losses = ("squared", "huber", "quantile", "poisson")

    @property
    def coef_(self) -> Array:
        """A weight for each feature. Read-only."""
        return np.asarray(self._fitted().coef[0])

    @property
    def intercept_(self) -> float:
        return float(self._fitted().intercept[0])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags

    def _labels(self, y: Any) -> Labels:
        return labels_of(y, amounts=True)
