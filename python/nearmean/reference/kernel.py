"""Kernel k-means with the RBF kernel, in plain Python. It stores the whole Gram matrix."""

import math
import random
from collections.abc import Sequence

from .plain import Result, Row, squared_distance


def kernel_kmeans(
    rows: Sequence[Row],
    k: int,
    *,
    gamma: float,
    normalize: bool = False,
    labels: Sequence[int] | None = None,
    max_iter: int = 300,
    seed: int | None = None,
) -> Result:
    """Start from ``labels``, or from random ones. The centres are implicit, so they are None."""
    gram = [[math.exp(-gamma * squared_distance(a, b)) for b in rows] for a in rows]
    degrees = [sum(row) if normalize else 1.0 for row in gram]
    current = random.Random(seed).choices(range(k), k=len(rows)) if labels is None else list(labels)

    def distances_to(cluster: int) -> list[float]:
        members = [i for i, label in enumerate(current) if label == cluster]
        if not members:
            return [math.inf] * len(rows)
        mass = sum(degrees[j] for j in members)
        products = [sum(row[j] for j in members) / mass for row in gram]
        norm = sum(products[i] for i in members) / mass
        return [
            1 / degree**2 - 2 * product / degree + norm
            for degree, product in zip(degrees, products, strict=True)
        ]

    n_iter, settled = 0, False
    while not settled and n_iter < max_iter:
        distances = list(zip(*map(distances_to, range(k)), strict=True))
        nearest = [row.index(min(row)) for row in distances]
        n_iter, settled, current = n_iter + 1, nearest == current, nearest
    return Result(
        None,
        current,
        sum(degree * min(row) for degree, row in zip(degrees, distances, strict=True)),
        n_iter,
    )
