"""Numbers that a frame's own library hands to NumPy as they are.

Asking narwhals about a column costs as much as scoring a thousand rows, so these go around it.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ._types import Array

_FEW_ROWS = 2**15  # up to here, fetching a column from pandas costs more than copying it
_FEW_POLARS_ROWS = 2**11
_POLARS_PLAIN = {"Boolean", "Float32", "Float64"} | {
    f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)
}

VectorReader = Callable[[int], Array | None]


def _is_plain(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def pandas_matrix(frame: Any) -> Array | None:
    """The frame's values, if they have one type, and are few or lie in one array."""
    dtypes = set(frame.dtypes.to_numpy())
    if len(dtypes) != 1 or not _is_plain(dtypes.pop()):
        return None
    if len(frame) > _FEW_ROWS:
        head = frame.iloc[:1]
        if not np.may_share_memory(head.to_numpy(), head.to_numpy()):
            return None
    return np.asarray(frame.to_numpy())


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
    names = {kind.__name__ for kind in set(map(type, frame.dtypes))}
    usable = names in ({"Float32"}, {"Float64"}) and len(frame) <= _FEW_POLARS_ROWS
    return frame.to_numpy() if usable else None


def polars_vectors(frame: Any) -> VectorReader:
    columns = frame.get_columns()

    def read(index: int) -> Array | None:
        column = columns[index]
        usable = type(column.dtype).__name__ in _POLARS_PLAIN and not column.null_count()
        return column.to_numpy() if usable else None

    return read


def arrow_vectors(table: Any) -> VectorReader:
    from pyarrow import types

    def read(index: int) -> Array | None:
        column = table.column(index)
        usable = types.is_floating(kind := column.type) or types.is_integer(kind)
        return column.to_numpy() if usable and not column.null_count else None

    return read
