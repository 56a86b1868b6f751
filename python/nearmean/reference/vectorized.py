"""K-means with k-means++ in NumPy, in float64."""

import numpy as np

from .._types import Floats, TableLike
from .plain import Result


def _costs(X: Floats, centers: Floats) -> Floats:
    return np.stack([((X - center) ** 2).sum(axis=1) for center in centers], axis=1)


def _kmeans_plusplus(X: Floats, k: int, rng: np.random.Generator) -> Floats:
    chosen = [rng.choice(len(X))]
    costs = np.full(len(X), np.inf)
    while len(chosen) < k:
        costs = np.minimum(costs, _costs(X, X[chosen[-1:]])[:, 0])
        chosen.append(rng.choice(len(X), p=costs / costs.sum() if costs.any() else None))
    return X[chosen]


def kmeans_numpy(
    X: TableLike, k: int, *, init: TableLike = None, max_iter: int = 300, seed: int | None = None
) -> Result:
    """Lloyd's algorithm by direct differences. An empty cluster takes the farthest row."""
    X = np.asarray(X, dtype=np.float64)
    centers = (
        _kmeans_plusplus(X, k, np.random.default_rng(seed))
        if init is None
        else np.array(init, np.float64)
    )
    costs = _costs(X, centers)
    n_iter = 0
    while n_iter < max_iter:
        n_iter += 1
        labels, own = costs.argmin(axis=1), costs.min(axis=1)
        for cluster in np.flatnonzero(np.bincount(labels, minlength=k) == 0):
            spare = own * (np.bincount(labels)[labels] > 1)
            if spare.any():
                labels[spare.argmax()] = cluster
        moved = np.array(
            [X[labels == c].mean(axis=0) if c in labels else centers[c] for c in range(k)]
        )
        if np.array_equal(moved, centers):
            break
        centers = moved
        costs = _costs(X, centers)
    return Result(centers, costs.argmin(axis=1), float(costs.min(axis=1).sum()), n_iter)
