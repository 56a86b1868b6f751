"""Numbers that a frame's own library hands to NumPy as they are.

Asking narwhals about a column costs as much as scoring a thousand rows, so these go around it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._types import Array

_FEW_ROWS = 2**11  # up to here, fetching a column from polars or Arrow costs more than copying it
_CORE_TYPES = set(map(np.dtype, "?bBhHiIlLqQfd"))
_POLARS_PLAIN = {"Boolean", "Float32", "Float64"} | {
    f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)
}

VectorReader = Callable[[int], Array | None]


def _is_readable(values: object) -> bool:
    """Whether the core can read these values where they lie."""
    return type(values) is np.ndarray and values.dtype in _CORE_TYPES


def pandas_strips(frame: Any) -> list[Array] | None:
    """The frame's own matrices from left to right, if all hold numbers of neighbouring columns.

    The public ways to a frame's types and arrays each take longer than scoring a small one.
    """
    strips = {}
    for block in frame._mgr.blocks:
        place, values = block.mgr_locs.indexer, block.values
        if type(place) is not slice or place.step != 1 or not _is_readable(values):
            return None
        strips[place.start] = values.T
    return [strips[start] for start in sorted(strips)]


def pandas_vectors(frame: Any) -> VectorReader:
    manager = frame._mgr
    blocks, lines = manager.blknos.tolist(), manager.blklocs.tolist()

    def read(index: int) -> Array | None:
        values = manager.blocks[blocks[index]].values
        return values[lines[index]] if _is_readable(values) else None

    return read


def polars_strips(frame: Any) -> list[Array] | None:
    """The frame's values, if they are floats of one type. Gaps become NaN."""
    if {kind.__name__ for kind in set(map(type, frame.dtypes))} not in ({"Float32"}, {"Float64"}):
        return None
    n_rows, n_columns = frame.shape
    if n_rows > _FEW_ROWS or 1 < n_columns < 32:  # joining columns wakes its threads
        return [column.to_numpy() for column in frame.get_columns()]
    return [frame.to_numpy()]


def polars_vectors(frame: Any) -> VectorReader:
    columns = frame.get_columns()

    def read(index: int) -> Array | None:
        column = columns[index]
        usable = type(column.dtype).__name__ in _POLARS_PLAIN and not column.null_count()
        return column.to_numpy() if usable else None

    return read


def arrow_strips(table: Any) -> list[Array] | None:
    """The table's values, if they are floats of one type. Gaps become NaN."""
    types = table.schema.types
    if not types or str(types[0]) not in ("float", "double") or types.count(types[0]) < len(types):
        return None
    batches = table.to_batches() if len(table) <= _FEW_ROWS else []
    if len(batches) == 1 and len(table) and hasattr(batches[0], "to_tensor"):  # new in pyarrow 16
        return [batches[0].to_tensor(null_to_nan=True, row_major=False).to_numpy()]
    return [column.to_numpy() for column in table.columns]


def arrow_vectors(table: Any) -> VectorReader:
    from pyarrow import types

    def read(index: int) -> Array | None:
        column = table.column(index)
        usable = types.is_floating(kind := column.type) or types.is_integer(kind)
        return column.to_numpy() if usable and not column.null_count else None

    return read
