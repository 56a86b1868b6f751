"""The k-means family in plain Python. Rows are sequences; nothing is scaled or checked."""

import math
import random
import statistics
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

type Row = Sequence[Any]
type Cost = Callable[[Row, Row], float]


class Result(NamedTuple):
    centers: Any
    labels: Any
    inertia: float
    n_iter: int


def squared_distance(a: Row, b: Row) -> float:
    return float(sum((x - y) * (x - y) for x, y in zip(a, b, strict=True)))


def kmeans_plusplus(
    rows: Sequence[Row], k: int, seed: int | None = None, cost: Cost = squared_distance
) -> list[Row]:
    """Draw each centre with a chance in proportion to its cost at those before it."""
    rng = random.Random(seed)
    centers = [rng.choice(rows)]
    costs = [math.inf] * len(rows)
    while len(centers) < k:
        costs = [min(old, cost(row, centers[-1])) for old, row in zip(costs, rows, strict=True)]
        centers.append(rng.choices(rows, costs if any(costs) else None)[0])
    return centers


def lloyd(
    rows: Sequence[Row],
    centers: Sequence[Row],
    cost: Cost,
    middle: Callable[[int, Row, Any], Any],
    max_iter: int,
) -> Result:
    """``middle(column, values, present value)`` gives one feature of a centre."""

    def assign() -> list[int]:
        return [min(range(len(centers)), key=lambda c: cost(row, centers[c])) for row in rows]

    labels = assign()
    n_iter = 0
    while n_iter < max_iter:
        n_iter += 1
        members: list[list[int]] = [[] for _ in centers]
        for index, label in enumerate(labels):
            members[label].append(index)
        if empty := [cluster for cluster in members if not cluster]:
            # Each takes the farthest row that is not alone in its cluster.
            costs = [cost(row, centers[label]) for row, label in zip(rows, labels, strict=True)]
            for index in sorted(range(len(rows)), key=lambda i: -costs[i]):
                if empty and costs[index] > 0 and len(members[labels[index]]) > 1:
                    members[labels[index]].remove(index)
                    empty.pop(0).append(index)
        moved = [
            [
                middle(j, [rows[i][j] for i in cluster], value) if cluster else value
                for j, value in enumerate(center)
            ]
            for cluster, center in zip(members, centers, strict=True)
        ]
        if moved == [list(center) for center in centers]:
            break
        centers = moved
        labels = assign()
    inertia = math.fsum(cost(row, centers[label]) for row, label in zip(rows, labels, strict=True))
    return Result([list(center) for center in centers], labels, inertia, n_iter)


def mode(values: Row, present: Any) -> Any:
    """The commonest value. A tie keeps the present one, or else goes to the least."""
    counts = Counter(values)
    most = max(counts.values())
    if counts[present] == most:
        return present
    tied = [value for value, count in counts.items() if count == most]
    return min(tied, key=lambda value: (value is None, isinstance(value, str), value))


def kmeans(
    rows: Sequence[Row],
    k: int,
    *,
    init: Sequence[Row] | None = None,
    max_iter: int = 300,
    seed: int | None = None,
) -> Result:
    """Squared Euclidean distance and means."""
    start = kmeans_plusplus(rows, k, seed) if init is None else init
    return lloyd(
        rows, start, squared_distance, lambda _, values, __: statistics.fmean(values), max_iter
    )


def kmedians(
    rows: Sequence[Row],
    k: int,
    *,
    init: Sequence[Row] | None = None,
    max_iter: int = 300,
    seed: int | None = None,
) -> Result:
    """Manhattan distance and medians."""

    def cost(a: Row, b: Row) -> float:
        return float(sum(abs(x - y) for x, y in zip(a, b, strict=True)))

    start = kmeans_plusplus(rows, k, seed, cost) if init is None else init
    return lloyd(rows, start, cost, lambda _, values, __: statistics.median(values), max_iter)


def kprototypes(
    rows: Sequence[Row],
    k: int,
    *,
    categorical: Collection[int],
    gamma: float = 1.0,
    init: Sequence[Row] | None = None,
    max_iter: int = 300,
    seed: int | None = None,
) -> Result:
    """Squared distance and means, but ``gamma`` for a mismatch and modes in some columns."""
    numeric = [j for j in range(len(rows[0])) if j not in categorical]

    def cost(a: Row, b: Row) -> float:
        return float(
            sum((a[j] - b[j]) ** 2 for j in numeric)
            + gamma * sum(a[j] != b[j] for j in categorical)
        )

    def middle(column: int, values: Row, present: Any) -> Any:
        return mode(values, present) if column in categorical else statistics.fmean(values)

    start = kmeans_plusplus(rows, k, seed, cost) if init is None else init
    return lloyd(rows, start, cost, middle, max_iter)


def kmodes(
    rows: Sequence[Row],
    k: int,
    *,
    init: Sequence[Row] | None = None,
    max_iter: int = 300,
    seed: int | None = None,
) -> Result:
    """The count of mismatches, and modes."""
    return kprototypes(
        rows, k, categorical=range(len(rows[0])), init=init, max_iter=max_iter, seed=seed
    )
