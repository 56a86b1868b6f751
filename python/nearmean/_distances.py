"""Distances between all pairs of rows."""

from typing import Literal

from . import _core
from ._checks import check_choice, check_real, check_threads
from ._columns import read_columns
from ._space import plain_space
from ._types import Array, TableLike

Metric = Literal["euclidean", "sqeuclidean", "manhattan", "hamming", "cosine"]


def pairwise_distances(
    X: TableLike, Y: TableLike = None, metric: Metric = "euclidean", *, n_threads: int | None = None
) -> Array:
    """Distances from each row of X to each row of Y, or of X itself: shape (len(X), len(Y)).

    "hamming" is the count of mismatches, as in ``KModes``; SciPy divides it by the number of
    columns. "cosine" is 1 - cosine. Frames are matched by column name. The result is float32 if
    both inputs are. Identical rows are at distance 0, however far they are from the origin.
    """
    check_choice("metric", metric, ("euclidean", "sqeuclidean", "manhattan", "hamming", "cosine"))
    squared, threads = metric == "sqeuclidean", check_threads(n_threads)
    base = "euclidean" if squared else metric
    if (distances := _core.matrix_distances(X, Y, base, squared, threads)) is not None:
        return distances
    space, tables = _read_pair(base, X, Y)
    return _core.pairwise_distances(space, tables[-1], tables[0], squared, 0, threads)


def rbf_kernel(
    X: TableLike, Y: TableLike = None, gamma: float | None = None, *, n_threads: int | None = None
) -> Array:
    """exp(-gamma * squared distance) between the rows of X and those of Y, or of X itself.

    As in scikit-learn, ``gamma`` defaults to 1 / n_features.
    """
    space, tables = _read_pair("euclidean", X, Y)
    rate = 1 / space.n_features if gamma is None else check_real("gamma", gamma, positive=True)
    return _core.pairwise_distances(
        space, tables[-1], tables[0], True, rate, check_threads(n_threads)
    )


def _read_pair(metric: str, X: TableLike, Y: TableLike) -> tuple[_core.Space, list[_core.Table]]:
    """The space, and the tables of Y (if given) and X."""
    keep_types = metric == "hamming"
    columns = [] if Y is None else [read_columns(Y, "Y", keep_types=keep_types)]
    columns.append(read_columns(X, "X", keep_types=keep_types))
    if columns[0].n_columns == 0 or columns[0].n_columns != columns[-1].n_columns:
        raise ValueError(
            "X and Y need the same number of columns, and at least one; "
            f"got {columns[-1].n_columns} and {columns[0].n_columns}"
        )
    return plain_space(metric, *columns)
