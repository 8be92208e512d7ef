"""The columns of pandas and Arrow tables, as the C++ code takes them."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
BOOLEANS = ("False", "True")

_NATIVE_TYPES = tuple(map(np.dtype, (np.float64, np.float32, np.int64, np.int32)))
_NUMERIC_OBJECTS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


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
class Booleans:
    """Categories whose spelling is still open. The codes are 0, 1, and -1 for a missing value."""

    codes: Array


Column = Array | Words | Booleans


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

    return value if isinstance(value, pyarrow.Table) else pyarrow.table(value)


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
    if values.inferred_type == "boolean":
        return Booleans(np.append(values.to_numpy(np.int32), -1)[codes])
    if len(values) > len(codes):  # A few rows need not pay for all categories.
        used, places = np.unique(codes.clip(0), return_inverse=True)
        codes, values = np.where(codes < 0, -1, places), values[used]
    return words_of(codes, values.astype(str).tolist(), categorical)


def _from_arrow(column: Any) -> Column:
    import pyarrow
    from pyarrow import types

    kind = column.type
    if types.is_integer(kind) or types.is_floating(kind):
        return numbers_of(column.to_numpy())
    if types.is_decimal(kind) or types.is_null(kind):
        return numbers_of(column.cast(pyarrow.float64()).to_numpy())
    if types.is_boolean(kind):
        return Booleans(column.cast(pyarrow.int32()).fill_null(-1).to_numpy())
    if types.is_dictionary(kind):
        whole = column.combine_chunks()
        words = whole.dictionary.cast(pyarrow.large_string())
        codes = whole.indices.cast(pyarrow.int32()).fill_null(-1).to_numpy()
    else:
        words = column.cast(pyarrow.large_string()).combine_chunks()
        codes = np.arange(len(words), dtype=np.int32)
    if words.null_count:
        words = words.fill_null("")
    _, offsets, text = words.buffers()
    starts = np.frombuffer(offsets, np.int64, len(words) + 1, 8 * words.offset)
    used = np.frombuffer(text or b"", np.uint8)[starts[0] : starts[-1]]
    return Words(codes, starts - starts[0], used, categorical=types.is_dictionary(kind))
