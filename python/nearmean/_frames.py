"""Columns of pandas, polars and Arrow frames, and of NumPy records."""

import sys
from collections.abc import Callable, Sequence
from functools import cached_property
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
    array_dictionaries,
    readable,
)
from ._plain import (
    VectorReader,
    arrow_strips,
    arrow_vectors,
    pandas_strips,
    pandas_vectors,
    polars_strips,
    polars_vectors,
)
from ._types import Array, TableLike


def _pandas_dictionary(series: Any) -> Dictionary:
    if series.dtype == "category":
        categories = series.cat.categories
        binned = type(categories).__name__ == "IntervalIndex"  # from pandas.cut; kept as text
        levels = [None, *(map(str, categories) if binned else categories.tolist())]
        return Dictionary.numbered(series.array.codes, levels, base=-1).without_unused()
    if series.dtype == object:
        return array_dictionaries(series.to_numpy()[:, None])[0]
    codes, uniques = series.array.factorize()
    if codes.min(initial=0) < 0:
        return Dictionary.numbered(codes, [None, *uniques.tolist()], base=-1)
    return Dictionary.numbered(codes, uniques.tolist())


def _polars_dictionary(series: Any) -> Dictionary:
    import polars as pl

    uniques = series.unique().drop_nulls()
    levels = uniques.to_list()
    if series.dtype == pl.String:
        codes = series.cast(pl.Enum(uniques)).to_physical()
    else:
        physical = uniques.to_physical()
        codes = (
            series.to_physical().replace_strict(physical, range(len(levels)), return_dtype=pl.Int32)
            if levels
            else series.cast(pl.Int32)
        )
    if series.null_count():
        codes = codes.cast(pl.Int32).fill_null(len(levels))
        levels.append(None)
    return Dictionary.numbered(codes.to_numpy(), levels)


def _arrow_dictionary(chunks: Any) -> Dictionary:
    import pyarrow as pa

    if pa.types.is_null(chunks.type):
        chunks = chunks.cast(pa.string())
    encoded = chunks.dictionary_encode().unify_dictionaries().combine_chunks()
    levels = [*encoded.dictionary.to_pylist(), None]
    codes = encoded.indices
    if codes.null_count:
        codes = codes.cast(pa.int32()).fill_null(len(levels) - 1)
    return Dictionary.numbered(codes.to_numpy(), levels).without_unused()


class FrameColumns(Columns):
    def __init__(
        self,
        native: Any,
        title: str,
        keys: list[Any],
        vectors: Callable[[Any], VectorReader],
        strips: list[Array] | None = None,
    ) -> None:
        """``strips`` are all the columns, if they are plain numbers."""
        super().__init__(title, len(native), len(keys), keys)
        self._native = native
        self._keys = keys
        self._vectors = vectors
        self._strips = strips
        self._series: dict[int, nw.Series[Any]] = {}
        self._kinds: dict[int, Kind] = {}

    def series(self, index: int) -> nw.Series[Any]:
        if index not in self._series:
            self._series[index] = self.frame.get_column(self._keys[index])
        return self._series[index]

    @cached_property
    def frame(self) -> nw.DataFrame[Any]:
        _ = self.names  # refuses a repeated one
        frame: nw.DataFrame[Any] = nw.from_native(self._native, eager_only=True)
        return frame

    @cached_property
    def _plain_vector(self) -> VectorReader:
        return self._vectors(self._native)

    def strips(self, indexes: Sequence[int]) -> list[Array]:
        if self._strips and indexes == range(self.n_columns):
            return self._strips
        return super().strips(indexes)

    def numbers(self, index: int) -> Array:
        vector = self._plain_vector(index)
        return super().numbers(index) if vector is None else readable(vector)

    def kind(self, index: int) -> Kind:
        if index not in self._kinds:
            self._kinds[index] = self._find_kind(self.series(index))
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

    def _dictionary(self, index: int) -> Dictionary:
        series = self.series(index)
        if self._is_plain(index) or series.dtype.is_float():
            return ArrayColumns(self._numbers(index)[:, None], self.title)._dictionary(0)
        if self.frame.implementation.is_polars():
            return _polars_dictionary(series.to_native())
        if self.frame.implementation.is_pyarrow():
            return _arrow_dictionary(series.to_native())
        return _pandas_dictionary(series.to_native())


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


def _frame_columns(
    native: Any,
    title: str,
    keys: list[Any],
    vectors: Callable[[Any], VectorReader],
    strips: list[Array] | None,
    keep_types: bool,
) -> Columns:
    if strips and len(strips) == 1 and strips[0].ndim == 2:
        return ArrayColumns(strips[0], title, keys)
    if (
        strips
        and keep_types
        and len(native) * len(keys) <= FEW_CELLS
        and len({strip.dtype for strip in strips}) == 1
    ):
        return ArrayColumns(np.vstack([strip.T for strip in strips]).T, title, keys)
    return FrameColumns(native, title, keys, vectors, strips)


def _read_pandas(frame: Any, title: str, keep_types: bool) -> Columns:
    if frame.columns.nlevels > 1:
        frame = frame.set_axis(list(map(str, frame.columns)), axis=1)
    keys = frame.columns.tolist()
    return _frame_columns(frame, title, keys, pandas_vectors, pandas_strips(frame), keep_types)


def _read_polars(frame: Any, title: str, keep_types: bool) -> Columns:
    keys = frame.columns
    return _frame_columns(frame, title, keys, polars_vectors, polars_strips(frame), keep_types)


def _read_arrow(table: Any, title: str, keep_types: bool) -> Columns:
    keys = table.schema.names
    return _frame_columns(table, title, keys, arrow_vectors, arrow_strips(table), keep_types)


def _read_other(X: TableLike, title: str, keep_types: bool) -> Columns:
    if type(X).__name__ == "RecordBatch":
        import pyarrow as pa

        return _read_arrow(pa.Table.from_batches([X]), title, keep_types)
    if isinstance(X, narwhals.DataFrame):
        native = X.to_native()
        return reader_for(type(native))(native, title, keep_types)
    if nw.dependencies.is_pandas_like_dataframe(X):
        return FrameColumns(X, title, X.columns.tolist(), lambda _: lambda _: None)
    raise TypeError(
        f"{title} must be an array, a list, or a pandas, polars or Arrow frame in memory, "
        f"got {type(X).__name__}; collect a lazy frame first"
    )


def reader_for(kind: type) -> Callable[[Any, str, bool], Columns]:
    """Chosen by type, since asking narwhals about each frame takes longer than scoring a small one."""
    for library, name, read in (
        ("pandas", "DataFrame", _read_pandas),
        ("polars", "DataFrame", _read_polars),
        ("pyarrow", "Table", _read_arrow),
    ):
        if issubclass(kind, getattr(sys.modules.get(library), name, ())):
            return read
    return _read_other
