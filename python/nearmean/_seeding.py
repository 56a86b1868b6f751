"""k-means++ on its own."""

import numpy as np

from . import _core
from ._checks import check_count, check_sample_weight, check_seed, check_threads
from ._columns import read_columns, require_data
from ._space import plain_space
from ._types import Array, Seed, TableLike, VectorLike


def kmeans_plusplus(
    X: TableLike,
    n_clusters: int,
    random_state: Seed = None,
    *,
    sample_weight: VectorLike = None,
    n_threads: int | None = None,
) -> tuple[Array, Array]:
    """Pick starting centres by greedy k-means++, as ``KMeans`` does with the same seed.

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
    indices : ndarray of shape (n_clusters,)
        The rows of X that they are.
    """
    count = check_count("n_clusters", n_clusters, most=2**24)
    columns = require_data(read_columns(X))
    weights = check_sample_weight(sample_weight, columns.n_rows)
    space, (table,) = plain_space("euclidean", columns)
    rows = _core.kmeans_plusplus(space, table, weights, count, check_seed(random_state), check_threads(n_threads))
    centers = np.column_stack([strip[rows] for strip in table.numbers])
    return centers.astype(np.float32 if space.single else np.float64, copy=False), rows
