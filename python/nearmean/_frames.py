"""Columns of pandas, polars and Arrow frames, and of NumPy records."""

import sys
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import narwhals
import narwhals.stable.v2 as nw
import numpy as np

from ._columns import (
    FEW_CELLS,
    ArrayColumns,
    Columns,
    Dictionary,
    Kind,
    readable,
    unique_names,
    vector_dictionary,
)
from ._libraries import ArrowFrame, Frame, PandasFrame, PolarsFrame
from ._types import Array, TableLike


class FrameColumns(Columns):
    def __init__(
        self, frame: Frame, title: str, keys: list[Any], strips: list[Array] | None
    ) -> None:
        """``keys`` and ``strips`` are the frame's own, which cost too much to ask for twice."""
        super().__init__(title, len(frame.native), len(keys), keys)
        self._source = frame
        self._keys = keys
        self._strips = strips
        self._series: dict[int, nw.Series[Any]] = {}
        self._kinds: dict[int, Kind] = {}

    def series(self, index: int) -> nw.Series[Any]:
        if index not in self._series:
            self._series[index] = self.frame.get_column(self._keys[index])
        return self._series[index]

    @cached_property
    def frame(self) -> nw.DataFrame[Any]:
        unique_names(self._keys, self.title)  # narwhals would not name the table
        frame: nw.DataFrame[Any] = nw.from_native(self._source.native, eager_only=True)
        return frame

    def strips(self, indexes: Sequence[int]) -> list[Array]:
        if self._strips and indexes == range(self.n_columns):
            return self._strips
        return super().strips(indexes)

    def numbers(self, index: int) -> Array:
        vector = self._source.vector(index)
        return super().numbers(index) if vector is None else readable(vector)

    def kind(self, index: int) -> Kind:
        if index not in self._kinds:
            text = self._source.text(index)
            self._kinds[index] = text[0] if text else self._find_kind(self.series(index))
        return self._kinds[index]

    def _find_kind(self, series: nw.Series[Any]) -> Kind:
        dtype = series.dtype
        if dtype == nw.String:
            return "text"
        if dtype == nw.Boolean:
            return "boolean"
        if dtype.is_numeric():
            return "number"
        if dtype in (nw.Categorical, nw.Enum):
            return "category"
        if dtype not in (nw.Object, nw.Unknown):
            return "unsupported"
        if self.frame.implementation.is_pandas_like():
            return ArrayColumns(np.asarray(series.to_native())[:, None], self.title).kind(0)
        return "number" if series.null_count() == self.n_rows else "unsupported"

    def type_name(self, index: int) -> str:
        series = self.series(index)
        return (
            "date or time"
            if series.dtype == nw.Object
            else str(getattr(series.to_native(), "dtype", series.dtype))
        )

    def _is_plain(self, index: int) -> bool:
        """Whether NumPy holds the column's values exactly, and without an object for each."""
        series = self.series(index)
        if isinstance(getattr(series.to_native(), "dtype", None), np.dtype):
            return True
        dtype = series.dtype
        return (
            (dtype.is_float() or dtype.is_integer() or dtype == nw.Boolean)
            and dtype not in (nw.Int128, nw.UInt128)
            and not series.null_count()
        )

    def _numbers(self, index: int) -> Array:
        series = self.series(index)
        if self._is_plain(index):
            return np.asarray(series.to_numpy())
        single = series.dtype == nw.Float32
        if self.frame.implementation.is_pandas_like():
            return np.asarray(
                series.to_native().to_numpy(np.float32 if single else np.float64, na_value=np.nan)
            )
        return np.asarray((series if single else series.cast(nw.Float64)).to_numpy())

    def dictionary(self, index: int) -> Dictionary:
        if text := self._source.text(index):
            return self._source.dictionary(text[1])
        vector = self._source.vector(index)
        return super().dictionary(index) if vector is None else vector_dictionary(readable(vector))

    def _dictionary(self, index: int) -> Dictionary:
        series = self.series(index)
        if self._is_plain(index) or series.dtype.is_float():
            return vector_dictionary(readable(self._numbers(index)))
        return self._source.dictionary(series.to_native())


class RecordColumns(Columns):
    def __init__(self, records: Array, title: str) -> None:
        names = list(records.dtype.names or ())
        super().__init__(title, len(records), len(names), names)
        self._fields = [ArrayColumns(records[name][:, None], title) for name in names]

    def kind(self, index: int) -> Kind:
        field = self._fields[index]
        return field.kind(0) if field.matrix.ndim == 2 else "unsupported"

    def type_name(self, index: int) -> str:
        return self._fields[index].type_name(0)

    def _numbers(self, index: int) -> Array:
        return self._fields[index]._numbers(0)

    def _dictionary(self, index: int) -> Dictionary:
        return self._fields[index]._dictionary(0)


def _read(library: type[Frame], native: Any, title: str, keep_types: bool) -> Columns:
    frame = library(native)
    keys, strips = frame.keys(), frame.strips()
    if strips and len(strips) == 1 and strips[0].ndim == 2:
        return ArrayColumns(strips[0], title, keys)
    if (
        strips
        and keep_types
        and len(native) * len(keys) <= FEW_CELLS
        and len({strip.dtype for strip in strips}) == 1
    ):
        return ArrayColumns(np.vstack([strip.T for strip in strips]).T, title, keys)
    return FrameColumns(frame, title, keys, strips)


def _read_other(X: TableLike, title: str, keep_types: bool) -> Columns:
    if type(X).__name__ == "RecordBatch":
        import pyarrow as pa

        return _read(ArrowFrame, pa.Table.from_batches([X]), title, keep_types)
    if isinstance(X, narwhals.DataFrame):
        native = X.to_native()
        return reader_for(type(native))(native, title, keep_types)
    if nw.dependencies.is_pandas_like_dataframe(X):
        return _read(Frame, X, title, keep_types)
    raise TypeError(
        f"{title} must be an array, a list, or a pandas, polars or Arrow frame in memory, "
        f"got {type(X).__name__}; collect a lazy frame first"
    )


def reader_for(kind: type) -> Callable[[Any, str, bool], Columns]:
    """Chosen by type, since asking narwhals about each frame takes longer than scoring a small one."""
    for module, name, library in (
        ("pandas", "DataFrame", PandasFrame),
        ("polars", "DataFrame", PolarsFrame),
        ("pyarrow", "Table", ArrowFrame),
    ):
        if issubclass(kind, getattr(sys.modules.get(module), name, ())):
            return partial(_read, library)
    return _read_other
