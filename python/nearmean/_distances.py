"""Distances between all pairs of rows."""

from typing import Literal

from . import _core
from ._checks import check_choice, check_threads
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
    given = {"X": X} if Y is None else {"Y": Y, "X": X}
    columns = [read_columns(table, title, keep_types=metric == "hamming") for title, table in given.items()]
    if columns[0].n_columns == 0 or columns[0].n_columns != columns[-1].n_columns:
        raise ValueError(
            "X and Y need the same number of columns, and at least one; "
            f"got {columns[-1].n_columns} and {columns[0].n_columns}"
        )
    squared = metric == "sqeuclidean"
    space, tables = plain_space("euclidean" if squared else metric, *columns)
    return _core.pairwise_distances(space, tables[-1], tables[0], squared, check_threads(n_threads))
