"""The columns of pandas and Arrow tables, as the C++ code takes them."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
MIDNIGHT = " 00:00:00"

_NATIVE_TYPES = tuple(map(np.dtype, (np.float64, np.float32, np.int64, np.int32)))
_NUMERIC_OBJECTS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")
# Under such a name pandas stores its index in Parquet files and Arrow tables.
_STORED_INDEX = re.compile(r"__index_level_\d+__")


@dataclass(frozen=True)
class Words:
    """Row i has word codes[i], or none if that is negative. Word k is text[starts[k]:starts[k+1]].

    A `categorical` column is kept even if nearly all its rows differ.
    """

    codes: NDArray[np.int32]
    starts: NDArray[np.int64]
    text: NDArray[np.uint8]
    categorical: bool


@dataclass(frozen=True)
class Values:
    """Categories that are not strings, so a model may have other words for them."""

    codes: Array
    words: Sequence[str]
    categorical: bool


Column = Array | Words | Values


def words_of(codes: Array, words: Iterable[str], categorical: bool = True) -> Words:
    encoded = [word.encode() for word in words]
    starts = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    text = np.frombuffer(b"".join(encoded), np.uint8)
    return Words(np.ascontiguousarray(codes, np.int32), starts, text, categorical)


def numbers_of(array: Array) -> Array:
    """The array itself if it can be read in place, or else a copy in doubles."""
    if array.dtype in _NATIVE_TYPES and array.flags.aligned:
        return array
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    return array.astype(np.float64)


def is_pandas(value: object, kind: str = "DataFrame") -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, getattr(pandas, kind))


def as_table(value: Any) -> Any | None:
    """A pandas or Arrow table, if `value` is or exports one."""
    if is_pandas(value):
        return value
    if not hasattr(value, "__arrow_c_stream__") or len(getattr(value, "shape", (0, 0))) != 2:
        return None
    import pyarrow

    table = value if isinstance(value, pyarrow.Table) else pyarrow.table(value)
    return table.drop_columns(list(filter(_STORED_INDEX.fullmatch, table.column_names)))


def names_of(table: Any) -> list[str]:
    return [str(name) for name in (table.columns if is_pandas(table) else table.column_names)]


def columns_of(table: Any) -> Iterator[tuple[str, Column]]:
    if is_pandas(table):
        columns, convert = (series for _, series in table.items()), _from_pandas
    else:
        columns, convert = table.itercolumns(), _from_arrow
    for name, column in zip(names_of(table), columns, strict=True):
        try:
            yield name, convert(column)
        except (TypeError, ValueError, NotImplementedError) as error:
            raise ValueError(f"cannot use the column {name!r}: {error}") from error


def _from_pandas(column: Any) -> Column:
    import pandas

    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "iufc":
        return numbers_of(column.to_numpy())
    if isinstance(dtype, pandas.CategoricalDtype):
        return _from_codes(column.array.codes, dtype.categories, categorical=True)
    if getattr(dtype, "storage", None) == "pyarrow":
        import pyarrow

        return _from_arrow(pyarrow.chunked_array(pyarrow.array(column.array)))
    if dtype.kind in "iuf" or pandas.api.types.infer_dtype(column) in _NUMERIC_OBJECTS:
        return numbers_of(column.to_numpy(np.float64, na_value=np.nan))
    codes, values = column.factorize()
    return _from_codes(codes, values, categorical=False)


def _from_codes(codes: Array, values: Any, categorical: bool) -> Column:
    if len(values) > len(codes):  # A few rows need not pay for all categories.
        used, places = np.unique(codes.clip(0), return_inverse=True)
        codes, values = np.where(codes < 0, -1, places), values[used]
    words = values.astype(str).tolist()
    if values.inferred_type == "string":
        return words_of(codes, words, categorical)
    return Values(codes, words, categorical)


def _from_arrow(column: Any) -> Column:
    import pyarrow
    from pyarrow import types

    kind = column.type
    if types.is_integer(kind) or types.is_floating(kind):
        return numbers_of(column.to_numpy())
    if types.is_decimal(kind) or types.is_null(kind):
        return numbers_of(column.cast(pyarrow.float64()).to_numpy())
    held = kind.value_type if types.is_dictionary(kind) else kind
    if getattr(held, "extension_name", "").startswith("pandas."):
        plain = column if held == kind else column.combine_chunks().dictionary_decode()
        return _from_pandas(plain.to_pandas())
    if types.is_primitive(held):
        whole = column.combine_chunks().dictionary_encode()
        return Values(_codes_of(whole), _spell(whole.dictionary), types.is_dictionary(kind))
    if types.is_dictionary(kind):
        whole = column.combine_chunks()
        words, codes = whole.dictionary.cast(pyarrow.large_string()), _codes_of(whole)
    else:
        words = column.cast(pyarrow.large_string()).combine_chunks()
        codes = np.arange(len(words), dtype=np.int32)
    if words.null_count:
        words = words.fill_null("")
    _, offsets, text = words.buffers()
    starts = np.frombuffer(offsets, np.int64, len(words) + 1, 8 * words.offset)
    used = np.frombuffer(text or b"", np.uint8)[starts[0] : starts[-1]]
    return Words(codes, starts - starts[0], used, categorical=types.is_dictionary(kind))


def _codes_of(dictionary_array: Any) -> Array:
    return np.asarray(dictionary_array.indices.cast("int32").fill_null(-1))


def _spell(arrow_values: Any) -> list[str]:
    """As pandas does, so that a model serves both kinds of table."""

    def word(value: Any) -> str:
        if not isinstance(value, timedelta):
            return "" if value is None else str(value)
        clock = datetime.min + timedelta(0, value.seconds, value.microseconds)
        return f"{value.days} days {'+' * (value.days < 0)}{clock.time()}"

    words = [word(value) for value in arrow_values.to_pylist()]
    if all(word.endswith(MIDNIGHT) for word in words):
        return [word.removesuffix(MIDNIGHT) for word in words]
    return words
