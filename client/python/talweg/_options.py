"""A job's options are the flags of `talweg train`, spelled as keyword arguments."""

import numbers
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from . import _native

_TAKES_VALUE = dict(_native.job_flags())
_COLUMN_OPTIONS = (
    "label",
    "weight",
    "offset",
    "exposure",
    "ignore",
    "categorical",
    "text",
    "cross",
)
# Quoted text in a message is the user's, and stays as it is.
_QUOTE_OR_FLAG = re.compile(r"(?<!\w)'[^']*'|--[a-z][a-z0-9-]*")

Bound = tuple[str, float | None, float | None]


def flags_of(options: Mapping[str, Any], columns: list[str] | None) -> Iterator[tuple[str, str]]:
    """`columns` are those of a table in memory. An option that is None is not given."""
    for option, value in options.items():
        flag = "--" + option.replace("_", "-")
        if flag not in _TAKES_VALUE:
            raise ValueError(f"there is no option {option!r}")
        if value is None:
            continue
        if not _TAKES_VALUE[flag]:
            if not isinstance(value, bool | np.bool_):
                raise ValueError(f"{option} must be True or False, not {value!r}")
            if value:
                yield flag, ""
        elif option in _COLUMN_OPTIONS:
            yield from ((flag, text) for text in _column_lists(option, value, columns))
        else:
            yield flag, _spell_all(_as_list(value))


def bounds_of(bounds: Mapping[Any, Any], first_index: int) -> Iterator[Bound]:
    """A whole number names the column of a matrix, or else a LIBSVM index."""
    for feature, limits in bounds.items():
        name = feature if isinstance(feature, str) else str(feature + first_index)
        try:
            lower, upper = (None if limit is None else float(limit) for limit in limits)
        except (TypeError, ValueError):
            raise ValueError(f"the bounds of {feature!r} must be a pair, not {limits!r}") from None
        yield name, lower, upper


def thread_count(threads: int | None) -> int:
    """As the C++ code takes it, where 0 is all cores."""
    if threads is None:
        return 0
    if not isinstance(threads, numbers.Integral) or not 1 <= threads <= 4096:
        raise ValueError(f"threads must be None or a whole number from 1 to 4096, not {threads!r}")
    return int(threads)


def reword(message: str) -> str:
    """Spells the flags in a message as options."""

    def as_option(match: re.Match[str]) -> str:
        found = match.group()
        return f"`{found[2:].replace('-', '_')}`" if found in _TAKES_VALUE else found

    return _QUOTE_OR_FLAG.sub(as_option, message)


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _spell_all(values: list[Any]) -> str:
    if len(values) == 1:
        return _spell(values[0])
    # The flags refuse "0,1", which may be one number with a decimal comma.
    return ",".join("0.0" if value == 0 else _spell(value) for value in values)


def _spell(value: Any) -> str:
    if isinstance(value, os.PathLike):
        return str(os.fspath(value))
    is_fraction = isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral)
    return repr(float(value)) if is_fraction else str(value)


def _column_lists(option: str, value: Any, columns: list[str] | None) -> Iterator[str]:
    def place(column: Any) -> str:
        name = str(column)
        if columns is None or (isinstance(column, str) and name not in columns):
            return name
        # The flags would take a number as a place counted from 1, and split a name at its commas.
        if name not in columns:
            raise ValueError(f"{option} takes names of columns, and {column!r} is not one")
        is_plain = "," not in name and name == name.strip() and name != "all"
        return name if is_plain else str(columns.index(name) + 1)

    if isinstance(value, str) and value == "all":
        yield value
    elif option == "cross":
        yield from (",".join(map(place, _as_list(pair))) for pair in _as_list(value))
    else:
        yield from map(place, _as_list(value))
