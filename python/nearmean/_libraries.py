"""What each library of frames hands to NumPy by its own means.

Asking narwhals about a column costs as much as scoring a thousand rows, so these go around it.
"""

from functools import cached_property
from typing import Any

import numpy as np

from ._columns import Dictionary, Kind, vector_dictionary
from ._types import Array

_FEW_ROWS = 2**11  # up to here, fetching a column from polars or Arrow costs more than copying it
_FEW_TEXTS = 2**8  # up to here, an object for each cell beats the coding of pandas or Arrow
_TEXT_KINDS: dict[str, Kind] = {
    "str": "text", "string": "text", "String": "text",
    "category": "category", "Categorical": "category", "Enum": "category",
}  # fmt: skip
_ARROW_TEXT = ("string", "large_string")
_CORE_TYPES = set(map(np.dtype, "?bBhHiIlLqQfd"))
_POLARS_PLAIN = {"Boolean", "Float32", "Float64"} | {
    f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)
}


class Frame:
    """A frame with the interface of pandas, and no quick way to its numbers."""

    def __init__(self, native: Any) -> None:
        self.native = native

    def keys(self) -> list[Any]:
        keys: list[Any] = self.native.columns.tolist()
        return keys

    def strips(self) -> list[Array] | None:
        """All the columns, if they are plain numbers. Gaps become NaN."""
        return None

    def vector(self, index: int) -> Array | None:
        """One column, if it is plain numbers."""
        return None

    def text(self, index: int) -> tuple[Kind, Any] | None:
        """One column, if it is plainly text or categories: its kind, and what `dictionary` takes."""
        return None

    def dictionary(self, series: Any) -> Dictionary:
        values = getattr(series, "array", series)
        if values.dtype.name == "category":
            categories = values.categories
            binned = type(categories).__name__ == "IntervalIndex"  # from pandas.cut; kept as text
            levels = [None, *(map(str, categories) if binned else categories.tolist())]
            return Dictionary.numbered(values.codes, levels, base=-1).without_unused()
        if values.dtype.name == "object" or (
            len(values) <= _FEW_TEXTS and values.dtype.name == "str"
        ):
            return vector_dictionary(np.asarray(values, object))
        codes, uniques = values.factorize()
        if codes.min(initial=0) < 0:
            return Dictionary.numbered(codes, [None, *uniques.tolist()], base=-1)
        return Dictionary.numbered(codes, uniques.tolist())


class PandasFrame(Frame):
    """The public ways to a frame's types and arrays each take longer than scoring a small one."""

    def __init__(self, native: Any) -> None:
        nested = native.columns.nlevels > 1
        self.native = native.set_axis(list(map(str, native.columns)), axis=1) if nested else native

    def strips(self) -> list[Array] | None:
        strips = {}
        for block in self.native._mgr.blocks:
            place, values = block.mgr_locs.indexer, block.values
            if type(place) is not slice or place.step != 1 or not _is_readable(values):
                return None
            strips[place.start] = values.T
        return [strips[start] for start in sorted(strips)]

    def _column(self, index: int) -> Any:
        """A NumPy vector, or one of pandas' own arrays."""
        manager = self.native._mgr
        values = manager.blocks[manager.blknos[index]].values
        return values if values.ndim == 1 else values[manager.blklocs[index]]

    def vector(self, index: int) -> Array | None:
        values = self._column(index)
        return values if _is_readable(values) else None

    def text(self, index: int) -> tuple[Kind, Any] | None:
        values = self._column(index)
        kind = _TEXT_KINDS.get(values.dtype.name)
        return (kind, values) if kind else None


def _is_readable(values: object) -> bool:
    """Whether the core can read these values where they lie."""
    return type(values) is np.ndarray and values.dtype in _CORE_TYPES


class PolarsFrame(Frame):
    def keys(self) -> list[Any]:
        keys: list[Any] = self.native.columns
        return keys

    def strips(self) -> list[Array] | None:
        frame = self.native
        if {kind.__name__ for kind in set(map(type, frame.dtypes))} not in (
            {"Float32"},
            {"Float64"},
        ):
            return None
        n_rows, n_columns = frame.shape
        if n_rows > _FEW_ROWS or 1 < n_columns < 32:  # joining columns wakes its threads
            return [column.to_numpy() for column in frame.get_columns()]
        return [frame.to_numpy()]

    @cached_property
    def _columns(self) -> Any:
        return self.native.get_columns()

    def vector(self, index: int) -> Array | None:
        column = self._columns[index]
        usable = type(column.dtype).__name__ in _POLARS_PLAIN and not column.null_count()
        return column.to_numpy() if usable else None

    def text(self, index: int) -> tuple[Kind, Any] | None:
        column = self._columns[index]
        kind = _TEXT_KINDS.get(type(column.dtype).__name__)
        return (kind, column) if kind else None

    def dictionary(self, series: Any) -> Dictionary:
        import polars as pl

        if len(series) <= _FEW_ROWS and type(series.dtype).__name__ in _TEXT_KINDS:
            return vector_dictionary(np.array(series.to_list(), object))
        uniques = series.unique().drop_nulls()
        levels = uniques.to_list()
        if series.dtype == pl.String:
            codes = series.cast(pl.Enum(uniques)).to_physical()
        else:
            physical = uniques.to_physical()
            codes = (
                series.to_physical().replace_strict(
                    physical, range(len(levels)), return_dtype=pl.Int32
                )
                if levels
                else series.cast(pl.Int32)
            )
        if series.null_count():
            codes = codes.cast(pl.Int32).fill_null(len(levels))
            levels.append(None)
        return Dictionary.numbered(codes.to_numpy(), levels)


class ArrowFrame(Frame):
    def keys(self) -> list[Any]:
        keys: list[Any] = self.native.schema.names
        return keys

    def strips(self) -> list[Array] | None:
        table = self.native
        types = table.schema.types
        if (
            not types
            or str(types[0]) not in ("float", "double")
            or types.count(types[0]) < len(types)
        ):
            return None
        batches = table.to_batches() if len(table) <= _FEW_ROWS else []
        if len(batches) == 1 and len(table):
            return [batches[0].to_tensor(null_to_nan=True, row_major=False).to_numpy()]
        return [column.to_numpy() for column in table.columns]

    def vector(self, index: int) -> Array | None:
        from pyarrow import types

        column = self.native.column(index)
        usable = types.is_floating(kind := column.type) or types.is_integer(kind)
        return column.to_numpy() if usable and not column.null_count else None

    def text(self, index: int) -> tuple[Kind, Any] | None:
        column = self.native.column(index)
        return ("text", column) if str(column.type) in _ARROW_TEXT else None

    def dictionary(self, series: Any) -> Dictionary:
        import pyarrow as pa

        if len(series) <= _FEW_TEXTS and str(series.type) in _ARROW_TEXT:
            return vector_dictionary(np.array(series.to_pylist(), object))
        if pa.types.is_null(series.type):
            series = series.cast(pa.string())
        encoded = series.dictionary_encode().unify_dictionaries().combine_chunks()
        levels = [*encoded.dictionary.to_pylist(), None]
        codes = encoded.indices
        if codes.null_count:
            codes = codes.cast(pa.int32()).fill_null(len(levels) - 1)
        return Dictionary.numbered(codes.to_numpy(), levels).without_unused()
