"""MiniBatchKMeans."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from . import _core
from ._checks import check_choice, check_count, check_sample_weight, check_seed, check_threads
from ._encode import encode
from ._estimator import Data, record_features
from ._lloyd import LloydClusterer
from ._space import FittedSpace, rescaled
from ._stream import Stream
from ._types import (
    Array,
    FeatureGroups,
    FeatureWeights,
    Missing,
    Refine,
    Scale,
    Seed,
    TableLike,
    VectorLike,
)

_MADE_ON_USE = {"model_": "model", "cluster_centers_": "centers"}


class MiniBatchKMeans(LloydClusterer):
    """K-means from small batches: each centre is the running mean of the rows that it has taken.

    Wherever a row of a batch would save more as a centre than merging two centres would lose, it
    replaces one. So dead centres revive, and clusters that arrive late still get a centre.
    Parameters and attributes are those of :class:`KMeans`, except:

    Parameters
    ----------
    batch_size : int or "auto", default="auto"
        Rows in a step of ``fit``, which closes with one iteration on all rows. "auto" is 1,024,
        or up to 16,384 (with less patience to match) if the centres are costly to rewrite.
        From k-means++, up to 4,096 rows (or 24 a cluster) are one batch, unless they are sparse and
        wide. A step is then an iteration, and the first to save less than ``tol`` is the last.
    max_iter : int, default=300
        Passes over the data in ``fit``.
    max_no_improvement : int or None, default=10
        ``fit`` stops after this many batches in which the smoothed cost has not fallen by a
        share of ``tol``.
    n_init, refine
        Apply to the start, which is fitted to a sample, or to the first batch of a stream.
    scale, missing
        In a stream they follow all rows so far. "robust", and any scaling with cosine, need ``fit``.

    Attributes
    ----------
    labels_, inertia_
        Of all rows after ``fit``, and of the latest batch after ``partial_fit``.
    model_, cluster_centers_
        After ``partial_fit``, made on first use: dense centres can cost far more than a sparse batch.
    n_steps_ : int
        Batches taken.
    """

    _takes_sparse = True

    metric: str
    batch_size: int | str
    max_no_improvement: int | None
    n_steps_: int
    _stream: Stream

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: Literal["euclidean", "cosine"] = "euclidean",
        batch_size: int | Literal["auto"] = "auto",
        max_no_improvement: int | None = 10,
        init: str | TableLike = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 300,
        tol: float = 1e-3,
        refine: Refine = "auto",
        scale: Scale = None,
        feature_weights: FeatureWeights = None,
        feature_groups: FeatureGroups = None,
        missing: Missing = "error",
        random_state: Seed = None,
        n_threads: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())

    def _metric(self) -> str:
        return str(check_choice("metric", self.metric, ("euclidean", "cosine")))

    def _run[Result](
        self,
        data: Data,
        solver: Callable[[_core.Problem], Result],
        centers: _core.Table | None,
        seed: int,
    ) -> Result:
        return self._solve(
            data,
            solver,
            n_clusters=self._n_clusters(),
            starts=self._starts(),
            centers=centers,
            seed=seed,
        )

    def _fit_data(self, data: Data, warm_start: Array | None = None) -> None:
        auto = isinstance(self.batch_size, str) and self.batch_size == "auto"
        size = 0 if auto else check_count("batch_size", self.batch_size)
        patience = (
            0
            if self.max_no_improvement is None
            else check_count("max_no_improvement", self.max_no_improvement)
        )
        centers, seed = self._given_centers(data.space), check_seed(self.random_state)
        solution, state = self._run(
            data, lambda problem: problem.minibatch(size, patience), centers, seed
        )
        stream = Stream(data.space, _core.StreamSpace(data.space), state, data.scaler, seed)
        self._adopt(data, solution, _stream=stream, n_steps_=state[-1])

    def _take(self, data: Data, earlier: Stream | None) -> None:
        centers = None if earlier else self._given_centers(data.space)
        seed = earlier.seed if earlier else check_seed(self.random_state)
        kept = earlier.arranged if earlier and earlier.space is data.space else None
        arranged = kept or _core.StreamSpace(data.space)
        before = earlier.state if earlier else None
        labels, inertia, state = self._run(
            data, lambda problem: problem.batch(arranged, before), centers, seed
        )
        self.__dict__.update(
            _stream=Stream(data.space, arranged, state, data.scaler, seed),
            labels_=labels,
            inertia_=inertia,
            n_steps_=state[-1],
            n_iter_=1,
            cost_history_=np.array([inertia]),
            moved_history_=np.array([len(labels)]),
        )
        for name in _MADE_ON_USE:
            self.__dict__.pop(name, None)
        if data.columns is not None:
            record_features(self, data.columns)

    if not TYPE_CHECKING:  # they would take any name for an attribute

        def __getattr__(self, name: str) -> object:
            if name in _MADE_ON_USE and self.__sklearn_is_fitted__():
                return getattr(self._stream, _MADE_ON_USE[name])
            return object.__getattribute__(self, name)

    def __setstate__(self, own: dict[str, Any]) -> None:
        if "_state" in own:  # pickled by 0.1.0
            space, (means, weights, merge, steps) = own["model_"]._space, own.pop("_state")
            state = means, None, weights, merge, steps
            own["_stream"] = Stream(
                space, _core.StreamSpace(space), state, own.pop("_scaler"), own.pop("_seed")
            )
        super().__setstate__(own)

    def __sklearn_is_fitted__(self) -> bool:
        return "_stream" in vars(self)

    def partial_fit(self, X: TableLike, y: object = None, sample_weight: VectorLike = None) -> Self:
        """Take one batch. One that is refused, or has no rows of positive weight, changes nothing."""
        options = self._space_options()
        if options.scale == "robust" or (options.scale is not None and options.metric == "cosine"):
            raise ValueError(
                f"scale={options.scale!r} with metric={options.metric!r} cannot follow a stream; use fit"
            )
        started = self.__sklearn_is_fitted__()
        if started:
            if options.metric != self._stream.space.metric:
                raise ValueError("metric has changed in mid-stream; use fit to start again")
            table = encode(
                self._stream.space,
                X,
                owner=type(self).__name__,
                threads=check_threads(self.n_threads),
                sparse=True,
            )
            n_rows = table.n_rows
        else:
            X = self._columns(np.empty((0, 1)) if isinstance(X, list | tuple) and not X else X)
            n_rows = X.n_rows
        weights = check_sample_weight(sample_weight, n_rows, may_be_zero=True)
        if n_rows == 0 or (weights is not None and not weights.any()):
            return self
        if not started:
            self._take(self._read(X, weights), None)
            return self
        fitted = rescaled(
            FittedSpace(self._stream.space, table, scaler=self._stream.scaler),
            weights,
            check_threads(self.n_threads),
        )
        self._take(Data(None, weights, *fitted), self._stream)
        return self
