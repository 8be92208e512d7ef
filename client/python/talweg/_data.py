"""Files, matrices and tables as data for the C++ code. Arrays are borrowed, not copied."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.utils import check_array

from . import _native
from ._columns import Array, Column, Values, Words, numbers_of, words_of

Path = str | os.PathLike[str]


def as_paths(value: Any) -> list[str]:
    """Empty unless `value` is a path or a list of paths."""
    paths = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        return []
    return [os.fsdecode(path) for path in paths]


def as_files(value: Any) -> _native.Data | None:
    paths = as_paths(value)
    return _native.Data.open([os.fsencode(path) for path in paths]) if paths else None


def as_matrix(x: Any) -> Any:
    """An array or a CSR matrix of floats. The reader checks the values, as it reads them anyway."""
    if isinstance(x, np.ma.MaskedArray):
        x = np.where(np.ma.getmaskarray(x), np.nan, x.data)
    dtype = getattr(x, "dtype", None)
    is_short = isinstance(dtype, np.dtype) and dtype.kind in "biuf" and dtype.itemsize <= 2
    dtypes = [np.float32] if is_short else [np.float64, np.float32]
    if type(x) is np.ndarray and x.ndim == 2 and x.size > 0 and dtype in dtypes:
        return x
    if scipy.sparse.issparse(x) and x.format == "csr" and x.ndim == 2 and x.dtype.kind in "biu":
        # SciPy's own conversion would also copy the indices, and sort them.
        x = type(x)((x.data.astype(dtypes[0]), x.indices, x.indptr), x.shape)
    return check_array(x, accept_sparse="csr", dtype=dtypes, ensure_all_finite=False)


def check_width(x: Any, width: int) -> None:
    """`width` is that of the training matrix, or 0 if it is not known."""
    if width not in (0, x.shape[1]):
        raise ValueError(f"the matrix has {x.shape[1]} columns, but that of training has {width}")


def row_numbers(name: str, values: Any, rows: int) -> Array:
    """A number for each row, such as a weight. One number stands for all."""
    array = np.asarray(values)
    if array.ndim == 0:
        array = np.broadcast_to(array, rows)
    if array.shape != (rows,):
        raise ValueError(f"{name} has the shape {array.shape}, but the data has {rows} rows")
    return numbers_of(array)


def matrix_data(x: Any, beside: Mapping[str, Column], zero_based: bool) -> _native.Data:
    builder = _builder(x.shape[0], beside.items())
    if scipy.sparse.issparse(x):
        builder.set_sparse(x.indptr, x.indices, numbers_of(x.data), x.shape[1], zero_based)
    else:
        builder.set_dense(numbers_of(x), zero_based)
    return builder.build("the data")


def table_data(rows: int, columns: Iterable[tuple[str, Column]]) -> _native.Data:
    return _builder(rows, columns).build("the data")


def _builder(rows: int, columns: Iterable[tuple[str, Column]]) -> _native.ArraysBuilder:
    builder = _native.ArraysBuilder(rows)
    for name, given in columns:
        column = (
            words_of(given.codes, given.words, given.categorical)
            if isinstance(given, Values)
            else given
        )
        if isinstance(column, Words):
            builder.add_words(name, column.codes, column.starts, column.text, column.categorical)
        else:
            builder.add_numbers(name, column)
    return builder
