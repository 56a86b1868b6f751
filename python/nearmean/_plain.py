"""Numbers that a frame's own library hands to NumPy as they are.

Asking narwhals about a column costs as much as scoring a thousand rows, so these go around it.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ._types import Array

_FEW_ROWS = 2**15  # up to here, fetching a column from pandas costs more than copying it
_FEW_ARROW_ROWS = 2**11  # the same for polars and Arrow
_TINY_CELLS = 2**12
_POLARS_PLAIN = {"Boolean", "Float32", "Float64"} | {
    f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)
}

VectorReader = Callable[[int], Array | None]


def _is_plain(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def pandas_matrix(frame: Any, numeric: bool) -> Array | None:
    """The frame's values, if they have one type, and are few or lie in one array.

    Converting a tiny frame that should be ``numeric`` is quicker than asking its types. A read-only
    result of several columns is a view of one array, and so has their one type.
    """
    n_rows, n_columns = frame.shape
    matrix = np.asarray(frame.to_numpy()) if numeric and n_rows * n_columns <= _TINY_CELLS else None
    if matrix is not None and n_columns > 1 and not matrix.flags.writeable:
        return matrix if _is_plain(matrix.dtype) else None
    dtypes = set(frame.dtypes.to_numpy())
    if len(dtypes) != 1 or not _is_plain(dtypes.pop()):
        return None
    if n_rows > _FEW_ROWS:
        head = frame.iloc[:1]
        if not np.may_share_memory(head.to_numpy(), head.to_numpy()):
            return None
    return np.asarray(frame.to_numpy()) if matrix is None else matrix


def pandas_vectors(frame: Any) -> VectorReader:
    dtypes, keys = frame.dtypes.to_numpy(), frame.columns
    widened = len(frame) <= _FEW_ROWS and all(map(_is_plain, set(dtypes)))
    matrix = cache(lambda: frame.to_numpy(np.float64))

    def read(index: int) -> Array | None:
        dtype = dtypes[index]
        if not widened:
            return np.asarray(frame[keys[index]].to_numpy()) if _is_plain(dtype) else None
        vector: Array = matrix()[:, index]
        return vector.astype(dtype) if dtype.char in "ef" else vector

    return read


def polars_matrix(frame: Any) -> Array | None:
    """The frame's values, if they are floats of one type, and few. Gaps become NaN."""
    n_rows, n_columns = frame.shape
    if n_rows > _FEW_ARROW_ROWS or 1 < n_columns < 8:  # joining columns wakes its threads
        return None
    names = {kind.__name__ for kind in set(map(type, frame.dtypes))}
    return frame.to_numpy() if names in ({"Float32"}, {"Float64"}) else None


def polars_vectors(frame: Any) -> VectorReader:
    columns = frame.get_columns()

    def read(index: int) -> Array | None:
        column = columns[index]
        usable = type(column.dtype).__name__ in _POLARS_PLAIN and not column.null_count()
        return column.to_numpy() if usable else None

    return read


def arrow_matrix(table: Any) -> Array | None:
    """The table's values, if they are floats of one type, and few. Gaps become NaN."""
    if not 0 < len(table) <= _FEW_ARROW_ROWS:
        return None
    batches, types = table.to_batches(), table.schema.types
    if len(batches) > 1 or not hasattr(batches[0], "to_tensor"):  # new in pyarrow 16
        return None
    if not types or str(types[0]) not in ("float", "double") or types.count(types[0]) < len(types):
        return None
    return np.asarray(batches[0].to_tensor(null_to_nan=True, row_major=False).to_numpy())


def arrow_vectors(table: Any) -> VectorReader:
    from pyarrow import types

    def read(index: int) -> Array | None:
        column = table.column(index)
        usable = types.is_floating(kind := column.type) or types.is_integer(kind)
        return column.to_numpy() if usable and not column.null_count else None

    return read
