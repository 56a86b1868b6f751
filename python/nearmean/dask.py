"""K-means on Dask arrays and dataframes. Needs ``nearmean[dask]``.

Blocks stay where they are: each runs the native kernels on one thread, and only centres and sums
travel. Tasks keep no state, so a lost worker's are simply run again.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, Self

import numpy as np

try:
    import dask
    import dask.array as da
except ImportError as error:
    raise ImportError("nearmean.dask needs Dask: install nearmean with the [dask] extra") from error

from . import _blocks, _core, _numeric
from ._checks import check_count, check_real, check_seed, check_threads, check_verbose
from ._columns import read_columns
from ._estimator import Data, model_and_rows
from ._lloyd import warn_of_few_rows
from ._model import Model
from ._seeding import padded_rows
from ._space import numeric_space
from ._types import (
    Array,
    TableLike,
    VectorLike,
)

__all__ = ["KMeans", "predict", "transform"]

_FAN_IN = 8
_SMALL_MODEL_BYTES = 2**15
_ROUGH_ROWS = 2048
_SAMPLE_ROWS_PER_CLUSTER = 128
_LEAST_SAMPLE_ROWS = 16_384


def _row_blocks(X: TableLike) -> Any:
    """X as a Dask collection whose blocks hold whole rows."""
    if hasattr(X, "npartitions") and hasattr(X, "columns"):
        return X
    if not isinstance(X, da.Array):
        raise TypeError(f"X must be a Dask array or dataframe, got {type(X).__name__}")
    if X.ndim != 2:
        raise ValueError(f"X must be a 2D table of rows and columns, got shape {X.shape}")
    return X if X.numblocks[1] == 1 else X.rechunk({1: -1})


def _no_rows(X: TableLike) -> TableLike:
    return np.empty((0, X.shape[1]), X.dtype) if isinstance(X, da.Array) else X._meta


def _parts(collection: Any) -> list[Any]:
    return list(
        collection.to_delayed().ravel()
        if isinstance(collection, da.Array)
        else collection.to_delayed()
    )


def _shipped(model: Model) -> Any:
    """A small model travels with each task, and a large one once to each worker."""
    return (
        model if len(model.to_bytes()) < _SMALL_MODEL_BYTES else dask.delayed(model, traverse=False)
    )


def _map_rows(
    function: Callable[..., Array],
    model: Model,
    X: TableLike,
    width: tuple[int, ...],
    dtype: Any,
    threads: int,
) -> Any:
    X = _row_blocks(X)
    function(model, _no_rows(X), n_threads=1)  # wrong columns fail now, not when computed
    sizes = X.chunks[0] if isinstance(X, da.Array) else [np.nan] * X.npartitions
    shipped = _shipped(model)
    return da.concatenate(
        [
            da.from_delayed(
                dask.delayed(_blocks.score)(function, shipped, part, number, dtype, threads),
                (size, *width),
                dtype,
            )
            for number, (part, size) in enumerate(zip(_parts(X), sizes, strict=True))
        ]
    )


def predict(estimator: Any, X: TableLike, *, n_threads: int = 1) -> Any:
    """A lazy Dask array of labels, from any fitted estimator or Model."""
    return _map_rows(
        Model.predict, *model_and_rows(estimator, X), (), np.int32, check_threads(n_threads)
    )


def transform(estimator: Any, X: TableLike, *, n_threads: int = 1) -> Any:
    """A lazy Dask array of distances to the centres, from any fitted estimator or Model."""
    model, rows = model_and_rows(estimator, X)
    return _map_rows(
        Model.transform, model, rows, (model.n_clusters,), np.float64, check_threads(n_threads)
    )


class _Blocks:
    """The blocks of X with their weights, and passes over them."""

    def __init__(self, X: TableLike, sample_weight: VectorLike, threads: int) -> None:
        X = _row_blocks(X)
        self.threads = threads
        self.empty = _no_rows(X)
        self.parts = _parts(X)
        self.n_rows = X.shape[0] if isinstance(X, da.Array) else np.nan
        self.weights = [None] * len(self.parts)
        if sample_weight is None:
            return
        if not (
            hasattr(sample_weight, "divisions") and sample_weight.npartitions == len(self.parts)
        ):
            sizes = dask.compute(*(dask.delayed(np.shape)(part)[0] for part in self.parts))
            lazy = (
                sample_weight.to_dask_array(lengths=True)
                if hasattr(sample_weight, "divisions")
                else da.asarray(sample_weight)
            )
            lazy = lazy.compute_chunk_sizes() if np.isnan(lazy.size) else lazy
            if lazy.shape != (sum(sizes),):
                raise ValueError(
                    f"sample_weight has shape {lazy.shape}, but X has {sum(sizes)} rows"
                )
            sample_weight = lazy.rechunk((sizes,))
        self.weights = _parts(sample_weight)

    def reduce(
        self,
        task: Callable[..., Any],
        merge: Callable[[Any, Any], Any],
        model: Model,
        *arguments: Any,
    ) -> Any:
        """Run the task on every block, and merge the results up a tree in a fixed order."""
        shipped = _shipped(model)
        results = [
            dask.delayed(_blocks.run)(
                task, shipped, part, weights, number, self.threads, *arguments
            )
            for number, (part, weights) in enumerate(zip(self.parts, self.weights, strict=True))
        ]
        while len(results) > _FAN_IN:
            results = [
                dask.delayed(reduce)(merge, results[i : i + _FAN_IN])
                for i in range(0, len(results), _FAN_IN)
            ]
        return reduce(merge, dask.compute(*results, optimize_graph=False))


class KMeans(_numeric.KMeans):
    """K-means on a Dask array or dataframe, with the parameters of :class:`nearmean.KMeans`.

    The start is fitted, and refined, on a weighted sample that favours distant rows; then Lloyd's
    iterations run on every block. From given centres the result is that of one machine. X is read
    once in each iteration, so persist it if it is costly to make. ``labels_``, ``predict`` and
    ``transform`` are lazy. ``n_threads`` is for each task, and ``scale="robust"`` is not offered.
    """

    _takes_sparse = False

    def _task_threads(self) -> int:
        return check_threads(self.n_threads) or 1

    def _start(self, blocks: _Blocks, space: _core.Space, weight: float) -> Model:
        k, centers = self._n_clusters(), self._given_centers(space)
        if centers is not None and self._refine() == "none":
            given = Model(_core.model_from_centers(space, centers))
            return _blocks.with_centers(space, _blocks.centers_of(given))
        seed = check_seed(self.random_state)

        def fit_sample(guide: Model, size: int, cost: float, clusters: int, final: bool) -> Model:
            rows, weights = blocks.reduce(
                _blocks.sample,
                _blocks.join_samples,
                guide,
                size / weight,
                size / cost if cost else 0,
                seed + final,
            )
            # Spare weightless rows let the core fit k centres to a smaller sample.
            padded, weights = padded_rows(weights, clusters)
            data = Data(None, weights, space, _core.Table(len(padded), [rows[padded]], []))
            starts = self._starts() if final else ["k-means++"]
            return Model(
                self._solve(
                    data,
                    _core.Problem.lloyd,
                    n_clusters=clusters,
                    starts=starts,
                    centers=centers if final else None,
                )[0]
            )

        rough = fit_sample(_blocks.placeholder(space), _ROUGH_ROWS, 0, min(k, 16), False)
        cost = blocks.reduce(_blocks.sums, _blocks.merge_sums, rough).cost(rough)
        return fit_sample(
            rough, max(_LEAST_SAMPLE_ROWS, _SAMPLE_ROWS_PER_CLUSTER * k) // 2, cost, k, True
        )

    def _iterate(self, blocks: _Blocks, model: Model) -> tuple[Model, list[float], int]:
        """Lloyd's iterations, with the core's rules for stopping and for empty clusters."""
        space, max_iter = model._space, check_count("max_iter", self.max_iter)
        sums = blocks.reduce(_blocks.sums, _blocks.merge_sums, model)
        least_shift = check_real("tol", self.tol) * sums.mean_variance(model)
        costs: list[float] = []
        for _ in _blocks.counted(max_iter, check_verbose(self.verbose)):
            vacant = np.count_nonzero(sums.weights == 0)
            moved = sums.place(
                model,
                blocks.reduce(_blocks.farthest, _blocks.merge_farthest, model, vacant, sums.weights)
                if vacant
                else [],
            )
            shift = _blocks.squared_lengths(
                space, _blocks.centers_of(moved) - _blocks.centers_of(model)
            ).sum()
            model = moved
            sums = sums if shift == 0 else blocks.reduce(_blocks.sums, _blocks.merge_sums, model)
            costs.append(sums.cost(model))
            if shift <= max(least_shift, _blocks.rounding_shift(model)):
                break
        for _ in range(model.n_clusters):
            if not len(empty := np.flatnonzero(sums.weights == 0)):
                break
            far = blocks.reduce(_blocks.farthest, _blocks.merge_farthest, model, len(empty), None)
            centers = _blocks.centers_of(model).copy()
            if far:
                centers[empty[: len(far)]] = [row.point for row in far[: len(empty)]]
            else:
                centers[empty] = centers[sums.weights.argmax()]
            model = _blocks.with_centers(space, centers)
            sums = blocks.reduce(_blocks.sums, _blocks.merge_sums, model)
            costs[-1] = sums.cost(model)
            if not far:
                break
        return model, costs, int(np.count_nonzero(sums.weights))

    def fit(self, X: TableLike, y: object = None, sample_weight: VectorLike = None) -> Self:
        """Cluster a Dask array or dataframe. If this fails, an earlier fit is kept."""
        k, options = self._n_clusters(), self._space_options()
        self._starts(), self._refine()  # checked before any long work
        check_count("max_iter", self.max_iter), check_real("tol", self.tol)
        if options.scale == "robust":
            raise ValueError(
                "scale='robust' needs quantiles of whole columns; use 'standard' or 'minmax'"
            )
        blocks = _Blocks(X, sample_weight, self._task_threads())
        columns = read_columns(blocks.empty)
        plain, _, _, scaler = numeric_space(columns, options)
        n_rows, weight, summary = blocks.n_rows, blocks.n_rows, None
        if scaler is not None or sample_weight is not None or np.isnan(n_rows):
            n_rows, weight, summary = blocks.reduce(
                _blocks.survey,
                _blocks.merge_surveys,
                _blocks.placeholder(plain),
                scaler is not None,
            )
        if n_rows < k:
            raise ValueError(f"n_samples={n_rows} should be >= n_clusters={k}")
        if weight == 0:
            raise ValueError("sample_weight is zero for every row; at least one must be above zero")
        space = (
            plain if scaler is None or summary is None else scaler.seeing(summary).apply(plain)[0]
        )

        model, costs, occupied = self._iterate(blocks, self._start(blocks, space, weight))
        warn_of_few_rows(occupied, k)
        labels = predict(model, X, n_threads=self._task_threads())
        self._publish(
            columns,
            model,
            labels,
            inertia_=costs[-1],
            n_iter_=len(costs),
            cost_history_=np.array(costs),
        )
        return self

    def predict(self, X: TableLike) -> Any:
        """Labels: lazy for a Dask collection, and an array for any other table."""
        return (
            predict(self, X, n_threads=self._task_threads())
            if dask.is_dask_collection(X)
            else super().predict(X)
        )

    def transform(self, X: TableLike) -> Any:
        """Distances to the centres: lazy for a Dask collection."""
        return (
            transform(self, X, n_threads=self._task_threads())
            if dask.is_dask_collection(X)
            else super().transform(X)
        )

    def score(self, X: TableLike, y: object = None, sample_weight: VectorLike = None) -> float:
        """Minus the total cost of X at its nearest centres."""
        if not dask.is_dask_collection(X):
            return super().score(X, sample_weight=sample_weight)
        model = self._model()
        sums = _Blocks(X, sample_weight, self._task_threads()).reduce(
            _blocks.sums, _blocks.merge_sums, model
        )
        return -float(sums.cost(model))
