"""Booleans, dates and times are categories, which one model and its new rows may spell apart.

R writes TRUE where pandas writes True, and pandas leaves out the time of day if no row has one.
"""

import re
from collections.abc import Iterable

import numpy as np

from ._columns import MIDNIGHT, Column, Values

_TRUTHS = {
    **dict.fromkeys(("false", "FALSE", "0", "0.0"), "False"),
    **dict.fromkeys(("true", "TRUE", "1", "1.0"), "True"),
}
_IDLE_DIGITS = re.compile(r"(:\d\d)\.0+\b|(:\d\d\.\d*[1-9])0+\b")


def _meaning(word: str) -> str:
    if ":" not in word:
        return _TRUTHS.get(word, word)
    return _IDLE_DIGITS.sub(r"\1\2", word).replace("days +", "days ").removesuffix(MIDNIGHT)


class Spelling:
    """That of a model, whose features are named "column=value"."""

    def __init__(self, features: Iterable[str], number_columns: Iterable[str]) -> None:
        values = [feature.rpartition("=")[::2] for feature in features]
        values += [(column, digit) for column in number_columns for digit in "01"]
        self._words = {(column, _meaning(word)): word for column, word in values}

    def adapt(self, name: str, column: Column) -> Column:
        """The column with the model's words for its values."""
        if isinstance(column, np.ndarray) and self._has_truths(name):
            numbers, codes = np.unique(column + 0, return_inverse=True)  # Without -0.
            column = Values(codes, [str(number) for number in numbers], categorical=True)
        if not isinstance(column, Values):
            return column
        words = [self._words.get((name, _meaning(word)), word) for word in column.words]
        return Values(column.codes, words, column.categorical)

    def _has_truths(self, name: str) -> bool:
        return any(self._words.get((name, truth), "").isalpha() for truth in ("False", "True"))
