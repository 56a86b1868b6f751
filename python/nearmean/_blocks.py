"""What a distributed fit asks of one block, and how the answers merge. Nothing here needs Dask."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._checks import check_sample_weight
from ._encode import encode, filled_matrix, scaled_numbers, take_rows
from ._model import Model
from ._scaling import Summary, summarize
from ._types import Array, Floats, TableLike, VectorLike


class Block(NamedTuple):
    model: Model
    table: _core.Table
    weights: Floats | None
    number: int
    threads: int

    def own_weights(self) -> Floats:
        return np.ones(self.table.n_rows) if self.weights is None else self.weights


@contextmanager
def _naming(number: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"in block {number}: {error}") from None


def run(
    task: Callable[..., Any],
    model: Model,
    rows: TableLike,
    weights: VectorLike,
    number: int,
    threads: int,
    *arguments: Any,
) -> Any:
    with _naming(number):
        table = encode(model._space, rows, threads=threads)
        return task(
            Block(
                model,
                table,
                check_sample_weight(weights, table.n_rows, may_be_zero=True),
                number,
                threads,
            ),
            *arguments,
        )


def score(
    method: Callable[..., Array],
    model: Model,
    rows: TableLike,
    number: int,
    dtype: Any,
    threads: int,
) -> Array:
    with _naming(number):
        return method(model, rows, n_threads=threads).astype(dtype, copy=False)


def counted(count: int, shown: bool) -> Iterable[int]:
    from tqdm.auto import trange

    return trange(count, desc="KMeans") if shown else range(count)


def centers_of(model: Model) -> Floats:
    return model._center_table()[0]


def with_centers(space: _core.Space, centers: Floats) -> Model:
    """A model of centres in the core's own terms, rounded as the core rounds them."""
    single = space.single and space.metric != "cosine"
    return Model(_core.model_from_numbers(space, centers.astype(np.float32) if single else centers))


def placeholder(space: _core.Space) -> Model:
    """Carries a space to the blocks, before there are any centres."""
    return with_centers(space, np.zeros((1, space.n_features)))


def squared_lengths(space: _core.Space, vectors: Floats) -> Floats:
    return np.asarray(
        np.square(vectors if space.metric == "cosine" else vectors * space.factors).sum(axis=-1)
    )


def rounding_shift(model: Model) -> float:
    """A squared shift that merging the same rows again could give."""
    return float(squared_lengths(model._space, 2 * np.spacing(centers_of(model))).sum())


def survey(block: Block, with_summary: bool) -> tuple[int, float, Summary | None]:
    summary = summarize(block.table, block.weights, block.threads) if with_summary else None
    return (
        block.table.n_rows,
        float(block.table.n_rows if block.weights is None else block.weights.sum()),
        summary,
    )


def merge_surveys(a: Any, b: Any) -> tuple[int, float, Summary | None]:
    return a[0] + b[0], a[1] + b[1], a[2] and a[2].merged(b[2])


def sample(block: Block, per_weight: float, per_cost: float, seed: int) -> tuple[Floats, Floats]:
    """Rows drawn by weight and by cost, weighted to stand for all."""
    weights, costs = block.own_weights(), block.model._assign(block.table, block.threads)[1]
    chances = np.minimum(1, weights * (per_weight + per_cost * costs))
    rows = np.flatnonzero(
        np.random.default_rng([seed, block.number]).random(len(chances)) < chances
    )
    drawn = filled_matrix(block.model._space, take_rows(block.table, rows))
    return drawn, weights[rows] / chances[rows]


def join_samples(a: tuple[Floats, Floats], b: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    return np.vstack([a[0], b[0]]), np.append(a[1], b[1])


class FarRow(NamedTuple):
    cost: float
    cluster: int
    weight: float
    point: Floats


def farthest(block: Block, count: int, cluster_weights: Floats | None) -> list[FarRow]:
    """The costliest rows; given the clusters' weights, only those that are not alone in theirs."""
    space, weights = block.model._space, block.own_weights()
    labels, costs = block.model._assign(block.table, block.threads)
    alone = False if cluster_weights is None else weights >= cluster_weights[labels] * (1 - 1e-12)
    costs[(weights == 0) | alone] = 0
    rows = np.unique(-costs, return_index=True)[1][:count]
    rows = rows[costs[rows] > 0]
    chosen = take_rows(block.table, rows)
    if space.metric == "cosine":
        points = scaled_numbers(space, chosen)
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    else:
        points = filled_matrix(space, chosen)
    return [
        FarRow(*row) for row in zip(costs[rows], labels[rows], weights[rows], points, strict=True)
    ]


def merge_farthest(a: list[FarRow], b: list[FarRow]) -> list[FarRow]:
    distinct = {(row.cost, row.cluster): row for row in reversed(a + b)}
    return [distinct[key] for key in sorted(distinct, reverse=True)]


class Sums(NamedTuple):
    """By cluster. Means are kept as offsets from the centres, so a far origin costs no digits."""

    weights: Floats
    offsets: Floats
    costs: Floats  # at the centres

    def cost(self, model: Model) -> float:
        return float(self.costs.sum()) * (0.5 if model.metric == "cosine" else 1)

    def mean_variance(self, model: Model) -> float:
        space, means = model._space, centers_of(model) + self.offsets
        between = squared_lengths(space, means - np.average(means, axis=0, weights=self.weights))
        total = self.costs.sum() + self.weights @ (between - squared_lengths(space, self.offsets))
        counted = max(1, int(np.count_nonzero(space.factors)))
        return max(0.0, float(total)) / float(self.weights.sum()) / counted

    def place(self, model: Model, far: list[FarRow]) -> Model:
        """The next centres, once the far rows have moved to the empty clusters."""
        centers, weights = centers_of(model), self.weights.copy()
        means, empty = centers + self.offsets, list(np.flatnonzero(weights == 0))
        for row in far:
            if empty and weights[row.cluster] > row.weight * (1 + 1e-12):
                weights[row.cluster] -= row.weight
                means[row.cluster] += (means[row.cluster] - row.point) * (
                    row.weight / weights[row.cluster]
                )
                means[empty.pop(0)] = row.point
        if model.metric == "cosine":
            lengths = np.linalg.norm(means, axis=1, keepdims=True)
            means = np.divide(means, lengths, out=centers.copy(), where=lengths > 0)
        return with_centers(model._space, means)


def sums(block: Block) -> Sums:
    centers = centers_of(block.model)
    if block.table.n_rows == 0 or (block.weights is not None and not block.weights.any()):
        block.model._predict(
            block.table, block.threads
        )  # bad rows are refused whatever their weight
        return Sums(np.zeros(len(centers)), np.zeros_like(centers), np.zeros(len(centers)))
    weights, means, scatters = block.model._summarize(block.table, block.weights, block.threads)
    offsets = means.reshape(centers.shape) - centers
    return Sums(weights, offsets, scatters + weights * squared_lengths(block.model._space, offsets))


def merge_sums(a: Sums, b: Sums) -> Sums:
    weights = a.weights + b.weights
    share = np.divide(b.weights, weights, out=np.zeros_like(weights), where=weights > 0)
    return Sums(weights, a.offsets + share[:, None] * (b.offsets - a.offsets), a.costs + b.costs)
