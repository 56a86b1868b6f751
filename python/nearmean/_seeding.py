"""k-means++ on its own."""

import numpy as np

from . import _core
from ._checks import check_count, check_sample_weight, check_seed, check_threads
from ._columns import read_columns, require_data
from ._space import plain_space
from ._types import Array, Floats, Seed, TableLike, VectorLike


def kmeans_plusplus(
    X: TableLike,
    n_clusters: int,
    random_state: Seed = None,
    *,
    sample_weight: VectorLike = None,
    n_threads: int | None = None,
) -> tuple[Array, Array]:
    """Pick starting centres by greedy k-means++. A large table is seeded from a sample.

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
    indices : ndarray of shape (n_clusters,)
        The rows of X that they are.
    """
    count = check_count("n_clusters", n_clusters, most=2**24)
    threads = check_threads(n_threads)
    columns = require_data(read_columns(X, sparse=True, threads=threads))
    weights = check_sample_weight(sample_weight, columns.n_rows)
    space, (table,) = plain_space("euclidean", columns)
    rows = quick_problem(space, table, weights, count, check_seed(random_state), threads).seeds()
    if table.sparse:
        from ._sparse import as_scipy

        centers = as_scipy(table)[rows].toarray()
    else:
        centers = np.column_stack([strip[rows] for strip in table.numbers])
    return centers.astype(np.float32 if space.single else np.float64, copy=False), rows


def require_scorable(space: _core.Space, table: _core.Table, threads: int) -> None:
    """Raise the error for the first bad row, which a sample could miss or misnumber."""
    quick_problem(space, table, None, 1, 0, threads).seeds()


def padded_rows(weights: Floats, n_clusters: int) -> tuple[Array, Floats]:
    """Row indexes and weights, with weightless copies of the last row up to ``n_clusters``."""
    spare = max(0, n_clusters - len(weights))
    return np.minimum(np.arange(len(weights) + spare), len(weights) - 1), np.pad(
        weights, (0, spare)
    )


def quick_problem(
    space: _core.Space,
    table: _core.Table,
    weights: Floats | None,
    n_clusters: int,
    seed: int,
    threads: int,
    *,
    max_iter: int = 300,
    refine: str = "none",
) -> _core.Problem:
    """A fit from one k-means++ start, for use inside other algorithms."""
    return _core.Problem(
        space,
        table,
        weights,
        n_clusters,
        ["k-means++"],
        None,
        max_iter,
        1e-4,
        refine,
        seed,
        threads,
        None,
    )
