"""Indices of how well labels fit a table."""

from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._checks import check_choice, check_count, check_sample_weight, check_seed, check_threads
from ._columns import array_dictionaries, read_columns, require_data
from ._encode import encode, take_rows
from ._model import Model
from ._seeding import require_scorable
from ._space import plain_space
from ._types import Array, Floats, Labels, Seed, TableLike, VectorLike


class Labelled(NamedTuple):
    space: _core.Space
    table: _core.Table
    labels: Labels  # numbered from 0
    weights: Floats | None
    names: list[Any]  # of the clusters, as given


def read_labelled(
    X: TableLike, labels: VectorLike, metric: Any, sample_weight: VectorLike
) -> Labelled:
    if isinstance(metric, Model) or hasattr(metric, "get_params"):
        from ._estimator import model_and_rows

        model, rows = model_and_rows(metric, X)
        if model._kernel:
            raise ValueError("metric cannot be a kernel model; name a metric, or use choose_k")
        space, table = model._space, encode(model._space, rows)
    else:
        check_choice("metric", metric, ("euclidean", "manhattan", "hamming", "cosine"))
        space, (table,) = plain_space(
            metric, require_data(read_columns(X, keep_types=metric == "hamming"))
        )

    given = np.asarray(labels)
    if given.shape != (table.n_rows,):
        raise ValueError(f"labels has shape {given.shape}, but X has {table.n_rows} rows")
    if given.dtype.kind == "f" and np.isnan(given).any():
        raise ValueError(f"labels has NaN in row {np.isnan(given).argmax()}")
    (dictionary,) = array_dictionaries(given[:, None])
    weights = check_sample_weight(sample_weight, table.n_rows)
    used = (
        len(dictionary.levels) if weights is None else np.count_nonzero(dictionary.counts(weights))
    )
    if used < 2 or (weights is None and used == table.n_rows):
        raise ValueError(
            f"labels has {used} cluster(s), but an index needs from 2 to n_samples - 1"
        )
    return Labelled(space, table, dictionary.level_numbers(), weights, dictionary.levels)


def sample_within_clusters(
    labels: Labels, weights: Floats | None, size: int, seed: int
) -> tuple[Array, Floats]:
    """About ``size`` rows, at least two from each cluster that has them, weighted to stand for it."""
    order = np.random.default_rng(seed).permutation(
        len(labels) if weights is None else np.flatnonzero(weights)
    )
    order = order[np.argsort(labels[order], kind="stable")]
    sizes = np.bincount(labels[order])
    quotas = np.minimum(sizes, np.maximum(2, np.round(sizes * size / len(order))))
    ranks = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    rows = np.sort(order[ranks < np.repeat(quotas, sizes)])
    own = np.ones(len(rows)) if weights is None else weights[rows]
    return rows, own * np.bincount(labels, weights)[labels[rows]] / np.bincount(labels[rows], own)[
        labels[rows]
    ]


def silhouette_samples(
    X: TableLike,
    labels: VectorLike,
    metric: Any = "euclidean",
    *,
    sample_weight: VectorLike = None,
    n_threads: int | None = None,
) -> Floats:
    """Each row's silhouette, from -1 (misplaced) to 1, in memory linear in the rows.

    Parameters
    ----------
    metric : {"euclidean", "manhattan", "hamming", "cosine"}, or a fitted estimator or Model
        The latter gives its own distance, with its scaling and weights.
    sample_weight : array of shape (n_samples,), optional
        Whole weights act as repeated rows.
    """
    data = read_labelled(X, labels, metric, sample_weight)
    values: Floats = _core.silhouettes(
        data.space, data.table, [data.labels], data.weights, None, check_threads(n_threads)
    )[0]
    return values


def silhouette_score(
    X: TableLike,
    labels: VectorLike,
    metric: Any = "euclidean",
    *,
    sample_weight: VectorLike = None,
    sample_size: int | None = None,
    random_state: Seed = None,
    n_threads: int | None = None,
) -> float:
    """The mean of :func:`silhouette_samples`. Higher is better.

    With ``sample_size``, it is estimated from about that many rows, drawn within each cluster so
    that none is missed.
    """
    space, table, codes, weights, _ = read_labelled(X, labels, metric, sample_weight)
    threads, selves = check_threads(n_threads), None
    if sample_size is not None and check_count("sample_size", sample_size, 2) < table.n_rows:
        require_scorable(space, table, threads)
        rows, scaled = sample_within_clusters(codes, weights, sample_size, check_seed(random_state))
        selves = scaled if weights is None else scaled / np.maximum(1, weights[rows])
        table, codes, weights = take_rows(table, rows), codes[rows], scaled
    return float(
        np.average(
            _core.silhouettes(space, table, [codes], weights, selves, threads)[0], weights=weights
        )
    )


def _center_indices(
    X: TableLike, labels: VectorLike, metric: Any, sample_weight: VectorLike, n_threads: int | None
) -> tuple[float, ...]:
    data = read_labelled(X, labels, metric, sample_weight)
    return _core.center_indices(
        data.space, data.table, data.labels, data.weights, check_threads(n_threads)
    )


def calinski_harabasz_score(
    X: TableLike,
    labels: VectorLike,
    metric: Any = "euclidean",
    *,
    sample_weight: VectorLike = None,
    n_threads: int | None = None,
) -> float:
    """The cost that the clusters save over the cost that remains, each per degree of freedom.

    Higher is better. Parameters are those of :func:`silhouette_samples`.
    """
    return _center_indices(X, labels, metric, sample_weight, n_threads)[0]


def davies_bouldin_score(
    X: TableLike,
    labels: VectorLike,
    metric: Any = "euclidean",
    *,
    sample_weight: VectorLike = None,
    n_threads: int | None = None,
) -> float:
    """The mean over clusters of the worst ratio of two spreads to the distance between centres.

    Lower is better. Parameters are those of :func:`silhouette_samples`.
    """
    return _center_indices(X, labels, metric, sample_weight, n_threads)[1]


def within_between_ratio(
    X: TableLike,
    labels: VectorLike,
    metric: Any = "euclidean",
    *,
    sample_weight: VectorLike = None,
    n_threads: int | None = None,
) -> float:
    """The mean distance from a row to its centre, over the least distance between two centres.

    Lower is better. Parameters are those of :func:`silhouette_samples`.
    """
    return _center_indices(X, labels, metric, sample_weight, n_threads)[2]
