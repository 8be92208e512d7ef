"""A trained model."""

import logging
import os
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import scipy.sparse

from . import _native
from ._columns import Array, Column, Words, as_table, columns_of, numbers_of
from ._data import Path, as_files, as_matrix, check_width, matrix_data, row_numbers, table_data
from ._labels import LabelType, guess_classes
from ._options import thread_count
from ._spelling import Spelling
from ._status import Status

ZeroBased = bool | Literal["auto"]

_log = logging.getLogger("talweg")
_FIRST_HASHED_KEY = 1 << 63


class Model:
    """What a job returns and a model file holds. It never changes.

    A model is for tables, whose columns it finds by name, or for matrices and LIBSVM files. Column
    j of a matrix is the LIBSVM index j + 1, or j if the model is `zero_based`.
    """

    def __init__(
        self,
        native: _native.Model,
        zero_based: ZeroBased = "auto",
        width: int = 0,
        labels: LabelType | None = None,
    ) -> None:
        self._native = native
        self._width = width
        self._labels = labels
        self._columns = dict(native.columns)  # The type of each.
        has_zero = not self._columns and bool((native.keys[:1] == 0).any())
        if has_zero and not zero_based:
            raise ValueError("the model has the LIBSVM index 0, so it needs zero_based=True")
        self.zero_based = has_zero if zero_based == "auto" else bool(zero_based)

    @classmethod
    def load(cls, path: Path, *, zero_based: ZeroBased = "auto") -> Self:
        """Reads a model file. With "auto", it is zero-based if it has the index 0."""
        return cls(_native.Model.load(os.fsencode(path)), zero_based)

    def save(self, path: Path) -> None:
        """Writes a file for `talweg predict`, `eval` and `show`, all at once."""
        self._native.save(os.fsencode(path))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._native.to_bytes(), self.zero_based, self._width, self._labels)

    def __repr__(self) -> str:
        return f"<talweg.Model: {self.loss} loss, {len(self._native.keys)} features>"

    @property
    def loss(self) -> str:
        return self._native.loss

    @property
    def l2(self) -> float:
        return self._native.l2

    @property
    def l1(self) -> float:
        return self._native.l1

    @property
    def status(self) -> Status:
        """The job when the weights were taken. Files and pickles omit its id, times and notices."""
        return Status.from_json(self._native.status)

    @cached_property
    def classes(self) -> Array:
        """Sorted, and empty for regression. With two, the weights are those of the last."""
        names = self._native.classes
        return self._labels.classes(names) if self._labels else guess_classes(names)

    @property
    def intercept(self) -> Array:
        """One for each row of `coef`."""
        return self._native.intercept

    @cached_property
    def coef(self) -> Array:
        """A row for each class, or one row with two classes or none. It cannot be changed.

        It has a column for each column of a matrix, or for each of a table's `feature_names`.
        """
        keys = self._native.keys
        weights = self._native.weights.reshape(len(keys), len(self.intercept))
        if self._columns:
            coef = np.vstack([weights, np.zeros(len(self.intercept))])[self._order].T
        else:
            places = keys - np.uint64(not self.zero_based)
            width = max(self._width, int(places[-1]) + 1 if len(keys) else 0)
            coef = np.zeros((len(self.intercept), width))
            coef[:, places] = weights.T
        coef.flags.writeable = False
        return coef

    @cached_property
    def feature_names(self) -> Array:
        """Of the columns of `coef`: "age", "age=?" and "city=Oslo", or LIBSVM indices."""
        if self._columns:
            names = np.array([*self._native.names, ""], object)[self._order]
            names[self._order < 0] = self._columns_of_type("LEFT_OUT")
            return names
        indices = np.arange(self.coef.shape[1]) + (not self.zero_based)
        return indices.astype(str).astype(object)

    def decision_function(self, X: Any, *, offset: Any = None, threads: int | None = None) -> Array:
        """The scores of a matrix, a table or files, with a column for each of over two classes."""
        return self._score(X, _native.Output.SCORES, offset, threads)

    def predict(self, X: Any, *, offset: Any = None, threads: int | None = None) -> Array:
        """The class of each row, or its amount."""
        if not len(self.classes):
            return self._score(X, _native.Output.MEANS, offset, threads)
        places = self._score(X, _native.Output.CLASSES, offset, threads)
        return self.classes.take(places.astype(np.intp))

    def predict_proba(self, X: Any, *, offset: Any = None, threads: int | None = None) -> Array:
        """A column for each class."""
        if self.loss != "logistic":
            raise ValueError(f"only the logistic loss gives probabilities, and this is {self.loss}")
        means = self._score(X, _native.Output.MEANS, offset, threads)
        return means if means.ndim == 2 else np.column_stack([1 - means, means])

    @cached_property
    def _order(self) -> Array:
        """The place in the model of each of a table's `feature_names`, or -1 for none.

        A column that was left out stays among the numbers, so that it shifts none of them.
        """
        names, keys = self._native.names, self._native.keys
        plain = int(np.searchsorted(keys, np.uint64(_FIRST_HASHED_KEY)))
        places = {key: place for place, key in enumerate(keys[:plain].tolist())}
        places |= {key: -1 for key, kind in enumerate(self._columns.values()) if kind == "LEFT_OUT"}
        hashed = sorted(range(plain, len(names)), key=names.__getitem__)
        return np.array([*(places[key] for key in sorted(places)), *hashed], np.intp)

    @cached_property
    def _spelling(self) -> Spelling:
        return Spelling(self._native.names, self._columns_of_type("NUMBER"))

    def _columns_of_type(self, wanted: str) -> list[str]:
        return [name for name, kind in self._columns.items() if kind == wanted]

    def _adapt(self, name: str, column: Column) -> Column:
        is_number = isinstance(column, np.ndarray) and self._columns.get(name) != "CATEGORY"
        if is_number or isinstance(column, Words):  # These need not pay for the spelling.
            return column
        return self._spelling.adapt(name, column)

    def _score(self, x: Any, output: _native.Output, offset: Any, threads: int | None) -> Array:
        data = as_files(x)
        if data is None:
            data = self._table(x, offset) if self._columns else self._matrix(x, offset)
        elif offset is not None:
            raise ValueError("offset goes with data in memory, not with files")
        results, notices = self._native.score(data, output, thread_count(threads))
        for notice in notices:
            _log.info("%s", notice)
        outputs = 1 if output == _native.Output.CLASSES else len(self.intercept)
        return results if outputs == 1 else results.reshape(-1, outputs)

    def _matrix(self, x: Any, offset: Any) -> _native.Data:
        x = as_matrix(x)
        check_width(x, self._width)
        beside = {} if offset is None else {"offset": row_numbers("offset", offset, x.shape[0])}
        return matrix_data(x, beside, self.zero_based)

    def _table(self, x: Any, offset: Any) -> _native.Data:
        columns: list[tuple[str, Column]]
        if (table := as_table(x)) is not None:
            rows, columns = len(table), list(columns_of(table))
        else:
            x = as_matrix(x)
            if scipy.sparse.issparse(x) or x.shape[1] != len(self._columns):
                raise ValueError(
                    f"the model needs a table, or a dense array of its {len(self._columns)} columns"
                )
            rows, columns = len(x), list(zip(self._columns, numbers_of(x).T, strict=True))
        if offset is not None:
            if not self._native.offset_column:
                raise ValueError("the model was trained without an offset")
            columns.append((self._native.offset_column, row_numbers("offset", offset, rows)))
        return table_data(rows, [(name, self._adapt(name, column)) for name, column in columns])


def _unpickle(content: bytes, zero_based: bool, width: int, labels: LabelType | None) -> Model:
    return Model(_native.Model.from_bytes(content), zero_based, width, labels)
