"""Labels on their way to the C++ code, and classes on their way back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from ._columns import Array, Words, is_pandas, numbers_of, words_of


@dataclass(frozen=True)
class LabelType:
    """What is needed to give a model's classes the type that the labels had."""

    dtype: np.dtype[Any]
    by_name: dict[str, Any] | None = None  # Unless the labels travelled as numbers.

    def classes(self, names: list[str]) -> Array:
        if self.by_name is None:
            return np.array([float(name) for name in names]).astype(self.dtype)
        return np.array([self.by_name[name] for name in names], self.dtype)


@dataclass(frozen=True)
class Labels:
    column: Array | Words
    type: LabelType
    name: str = "label"

    @property
    def rows(self) -> int:
        return len(self.column.codes if isinstance(self.column, Words) else self.column)

    @property
    def are_fractional(self) -> bool:
        numbers = self.column
        if isinstance(numbers, Words) or numbers.dtype.kind != "f":
            return False
        return bool((np.floor(numbers) < numbers).any())

    def weigh(self, class_weight: Any, weights: Array) -> Array:
        """The rows' `weights` times those of their classes."""
        codes: Array
        if isinstance(self.column, Words):
            classes, codes = list((self.type.by_name or {}).values()), self.column.codes
        else:
            numbers, codes = np.unique(self.column, return_inverse=True)
            classes = numbers.tolist()
        if isinstance(class_weight, Mapping):
            factors = _factors_of(classes, class_weight)
        elif isinstance(class_weight, str) and class_weight == "balanced":
            sums = np.bincount(codes.clip(0), abs(weights), len(classes))
            factors = np.divide(
                sums.sum(), sums * np.count_nonzero(sums), np.ones_like(sums), where=sums > 0
            )
        else:
            raise ValueError(f"class_weight takes 'balanced' or a dict, not {class_weight!r}")
        return np.asarray(weights * np.append(factors, 1)[codes])  # A missing label has code -1.


def _factors_of(classes: list[Any], class_weight: Mapping[Any, float]) -> Array:
    # A fold may lack a class. But a stray key beside a class without a weight is a slip.
    strays = [key for key in class_weight if key not in classes]
    if strays and not all(label in class_weight for label in classes):
        raise ValueError(f"class_weight has {strays[0]!r}, which is not among the labels")
    factors = np.array([class_weight.get(label, 1) for label in classes], np.float64)
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise ValueError(f"class_weight takes finite numbers from 0 up, not {class_weight!r}")
    return factors


def labels_of(y: Any, amounts: bool = False) -> Labels:
    """With `amounts`, anything that can be a number is taken as one."""
    name = getattr(y, "name", None)
    name = name if isinstance(name, str) and name else "label"
    values = column_or_1d(np.asarray(y), warn=True)
    if values.dtype.kind == "O" and is_pandas(y, "Series"):
        values = np.where(y.isna(), None, values)
    dtype = values.dtype
    if dtype.kind == "O" and not any(isinstance(value, str | bool) for value in values):
        values = np.array(values.tolist())
        dtype = values.dtype
        amounts |= dtype.kind == "O"
    if amounts or dtype.kind == "f" or (dtype.kind in "iu" and _fit_in_doubles(values)):
        return Labels(numbers_of(values), LabelType(dtype), name)
    codes, classes = _factorize(values)
    by_name = {str(value): value for value in classes}
    if len(by_name) < len(classes):
        raise ValueError("y has labels that differ only in their type, such as 1 and '1'")
    # A model sorts these classes as text, but scikit-learn's metrics expect the order of values.
    if dtype.kind in "iumM" and sorted(classes) != sorted(classes, key=str):
        raise ValueError("y has numbers beyond 2**53, or times; give these labels as strings")
    return Labels(words_of(codes, by_name), LabelType(dtype, by_name), name)


def _fit_in_doubles(integers: Array) -> bool:
    return integers.size == 0 or max(int(integers.max()), -int(integers.min())) <= 2**53


def _factorize(values: Array) -> tuple[Array, list[Any]]:
    if values.dtype.kind == "b":
        return values, [False, True]
    items = values.tolist()
    classes = [item for item in dict.fromkeys(items) if item is not None and item == item]
    places = {item: place for place, item in enumerate(classes)}
    return np.array([places.get(item, -1) for item in items], np.int32), classes


def guess_classes(names: list[str]) -> Array:
    """The classes of a model from elsewhere, in the type that pandas would read them as."""
    if tuple(name.capitalize() for name in names) == ("False", "True"):
        return np.array([False, True])
    for kind in (int, float):
        try:
            numbers = [kind(name) for name in names]
        except ValueError:
            continue
        if all(name in (repr(x), f"{x:.0f}") for name, x in zip(names, numbers, strict=True)):
            return np.array(numbers)
    return np.array(names, object)
