"""SciPy's sparse matrices and arrays, which are never made dense."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from . import _core
from ._columns import Columns, Dictionary, Kind, readable
from ._types import Array, Floats


def _compressed(matrix: Any, lines: int, width: int, threads: int) -> _core.Table:
    """Checks every index, before SciPy or the core follows one."""
    parts = (readable(matrix.data), matrix.indices, matrix.indptr)
    data, indices, starts = map(np.ascontiguousarray, parts)
    return _core.Table(lines, width, data, indices, starts, threads)


def _check_coordinates(matrix: Any) -> None:
    for index, size in zip((matrix.row, matrix.col), matrix.shape, strict=True):
        if index.shape != matrix.data.shape or (
            index.size and not 0 <= index.min() <= index.max() < size
        ):
            raise ValueError("the sparse matrix is malformed: an index is out of range")


def _as_table(matrix: Any, threads: int = 1) -> _core.Table:
    n_rows, n_columns = matrix.shape
    if matrix.format == "csc":
        _compressed(matrix, n_columns, n_rows, threads)
    elif matrix.format == "bsr":
        shape = (n_rows // matrix.blocksize[0], n_columns // matrix.blocksize[1])
        _core.Table(
            *shape, np.zeros(len(matrix.data), bool), matrix.indices, matrix.indptr, threads
        )
    elif matrix.format == "coo":
        _check_coordinates(matrix)
    rows = matrix.tocsr()
    table = _compressed(rows, n_rows, n_columns, threads)
    if table.canonical or (table := table.sorted(threads)).canonical:
        return table
    rows = rows.copy()  # which forgets any claim that no column repeats
    rows.sum_duplicates()
    return _compressed(rows, n_rows, n_columns, threads)


def as_scipy(table: _core.Table) -> Any:
    from scipy.sparse import csr_array

    return csr_array(tuple(table.sparse), (table.n_rows, table.width))


def take_sparse_rows(table: _core.Table, rows: Array | slice) -> _core.Table:
    return _as_table(as_scipy(table)[rows])


class SparseColumns(Columns):
    def __init__(self, matrix: Any, title: str, threads: int) -> None:
        if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
            raise ValueError(
                f"sparse {title} must be a 2D table of real numbers, got shape {matrix.shape} of {matrix.dtype}"
            )
        super().__init__(title, matrix.shape[0], matrix.shape[1], None)
        if self.n_columns > 2**24:
            raise ValueError(f"{title} has {self.n_columns:,} features; the limit is 16,777,216")
        self.sparse = _as_table(matrix, threads)

    def kind(self, index: int) -> Kind:
        return "number"

    def type_name(self, index: int) -> str:
        return "sparse"

    def _numbers(self, index: int) -> Array:
        raise refusal(self.title, "this call")

    def _dictionary(self, index: int) -> Dictionary:
        raise refusal(self.title, "this call")

    def table(self, indexes: Sequence[int]) -> _core.Table:
        assert self.sparse is not None
        return self.sparse


def refusal(title: str, owner: str) -> TypeError:
    return TypeError(
        f"{title} is sparse, but {owner} needs dense data: use {title}.toarray(). "
        "KMeans and MiniBatchKMeans take sparse input"
    )


def summarize_sparse(table: _core.Table, weights: Floats | None) -> Floats:
    """As ``_core.summarize``, counting the zeros that are not stored."""
    data, columns, starts = table.sparse
    width, stored = table.width, slice(starts[-1])
    values, columns = data[stored].astype(np.float64), columns[stored]
    own = np.ones(len(values)) if weights is None else np.repeat(weights, np.diff(starts))
    gaps = np.isnan(values)
    missing = np.bincount(columns[gaps], own[gaps], width)
    absent = (table.n_rows if weights is None else np.count_nonzero(weights)) > np.bincount(
        columns[own > 0], minlength=width
    )
    present = ~gaps & (own > 0)
    values, columns, own = values[present], columns[present], own[present]

    least, greatest = np.where(absent, 0, np.inf), np.where(absent, 0, -np.inf)
    np.minimum.at(least, columns, values)
    np.maximum.at(greatest, columns, values)
    stored_weight = np.bincount(columns, own, width)
    zeros = absent * (
        (table.n_rows if weights is None else weights.sum()) - missing - stored_weight
    )
    weight = stored_weight + zeros
    mean = np.bincount(columns, own * values, width) / weight
    unit = np.where(greatest > least, greatest - least, 1)
    squares = (
        np.bincount(columns, own * ((values - mean[columns]) / unit[columns]) ** 2, width)
        + zeros * (mean / unit) ** 2
    )
    return np.column_stack(
        [weight, missing, least, greatest, mean, unit * np.sqrt(squares / weight)]
    )


def crowded_columns(table: _core.Table, weights: Floats | None) -> Iterator[tuple[int, Array]]:
    """Yield (position, dense values) for the columns whose quartiles may not be zero."""
    matrix = as_scipy(table).tocsc()
    own = np.ones(table.n_rows) if weights is None else weights
    shares = np.bincount(
        np.repeat(np.arange(table.width), np.diff(matrix.indptr)), own[matrix.indices], table.width
    )
    for index in np.flatnonzero(shares >= own.sum() / 5):
        yield int(index), matrix[:, [index]].toarray().ravel()


def shuffled_columns(table: _core.Table, rng: np.random.Generator) -> _core.Table:
    """The same entries in random rows: each column keeps its values, but no structure."""
    entries = as_scipy(table).tocoo(copy=True)
    entries.row = rng.integers(table.n_rows, size=entries.nnz)
    return _as_table(entries)
