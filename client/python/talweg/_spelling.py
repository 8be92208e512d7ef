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
        self._words = {(name, _meaning(digit)): digit for name in number_columns for digit in "01"}
        for feature in features:
            name, _, word = feature.rpartition("=")
            meaning = _meaning(word)
            if meaning != word or word in ("False", "True"):  # Few of what may be millions.
                self._words[name, meaning] = word

    def adapt(self, name: str, column: Column) -> Column:
        """The column with the model's words for its values."""
        if isinstance(column, np.ndarray) and self._has_truths(name):
            numbers, codes = np.unique(column + 0, return_inverse=True)  # Without -0.
            column = Values(codes, [str(number) for number in numbers], categorical=True)
        if not isinstance(column, Values):
            return column
        words = [self._word(name, word) for word in column.words]
        return Values(column.codes, words, column.categorical)

    def _word(self, name: str, word: str) -> str:
        meaning = _meaning(word)
        return self._words.get((name, meaning), word if word in _TRUTHS else meaning)

    def _has_truths(self, name: str) -> bool:
        return any(self._words.get((name, truth), "").isalpha() for truth in ("False", "True"))
