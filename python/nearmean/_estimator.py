"""What every estimator shares: the path from the user's table to a Model, and scoring by it."""

import warnings
from contextlib import nullcontext
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from . import _core
from ._checks import check_choice, check_count, check_real, check_sample_weight, check_seed, check_threads
from ._columns import ArrayColumns, Columns, read_columns, require_data
from ._encode import encode, is_single
from ._model import Model
from ._space import FittedSpace, SpaceOptions, fit_space
from ._types import Array, Floats, Labels, Seed, TableLike, VectorLike

_RANDOM_STARTS = 10
_SPACE_PARAMETERS = ("scale", "feature_weights", "feature_groups", "missing", "categorical", "gamma")


def record_features(estimator: Any, columns: Columns) -> None:
    """Set ``n_features_in_`` and ``feature_names_in_`` as scikit-learn does."""
    estimator.n_features_in_ = columns.n_columns
    vars(estimator).pop("feature_names_in_", None)
    if columns.labels is not None and all(isinstance(label, str) for label in columns.labels):
        estimator.feature_names_in_ = np.array(columns.names, dtype=object)


def model_and_rows(estimator: Any, X: TableLike) -> tuple[Model, TableLike]:
    """The model of a fitted estimator or pipeline, and the rows as they reach it."""
    if hasattr(estimator, "steps"):
        return model_and_rows(estimator[-1], estimator[:-1].transform(X) if len(estimator) > 1 else X)
    if isinstance(estimator, Model):
        return estimator, X
    if not isinstance(estimator, Clusterer):
        raise TypeError(f"estimator must be a nearmean estimator or Model, got {type(estimator).__name__}")
    return estimator._model(), X


class Clusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """An estimator that scores rows through its ``model_``."""

    n_threads: int | None
    model_: Model
    labels_: Labels
    cluster_centers_: Array
    inertia_: float
    n_iter_: int
    n_features_in_: int
    feature_names_in_: Array

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store the constructor's arguments unchanged, as scikit-learn requires."""
        vars(self).update({name: value for name, value in arguments.items() if name != "self"})

    def _metric(self) -> str:
        raise NotImplementedError

    def _space_options(self) -> SpaceOptions:
        own = vars(self)
        if own.get("categorical", "auto") is None:
            raise ValueError("categorical must be 'auto', 'all' or a list of columns, got None")
        return SpaceOptions(self._metric(), **{name: own[name] for name in _SPACE_PARAMETERS if name in own})

    def _read(self, X: TableLike, sample_weight: VectorLike) -> tuple[Columns, Floats | None, FittedSpace]:
        options = self._space_options()
        columns = require_data(read_columns(X, keep_types=options.categorical is not None))
        weights = check_sample_weight(sample_weight, columns.n_rows)
        return columns, weights, fit_space(columns, weights, options, check_threads(self.n_threads))

    def _publish(self, columns: Columns, model: Model, labels: Labels, **attributes: Any) -> None:
        """Replace the earlier fit. Nothing may fail after this begins."""
        centers = model.centers
        if model.metric == "hamming" and isinstance(columns, ArrayColumns) and columns.matrix.dtype.kind in "biufU" and not any(c is None for c in centers.flat):
            centers = centers.astype(columns.matrix.dtype)
        vars(self).update(attributes, model_=model, labels_=labels, cluster_centers_=centers)
        record_features(self, columns)

    def _model(self) -> Model:
        try:
            return self.model_
        except AttributeError:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.") from None

    def _encode(self, X: TableLike) -> _core.Table:
        return encode(self._model()._space, X, owner=type(self).__name__, threads=check_threads(self.n_threads))

    @property
    def _n_features_out(self) -> int:
        return self.model_.n_clusters

    def predict(self, X: TableLike) -> Labels:
        """The nearest centre of each row of X, as an array of shape (n_samples,)."""
        model = self._model()
        threads = 0 if self.n_threads is None else check_threads(self.n_threads)
        labels = model._predict_matrix(X, threads)
        return model._predict(self._encode(X), threads) if labels is None else labels

    def transform(self, X: TableLike) -> Array:
        """Distances to the centres, of shape (n_samples, n_clusters), as ``Model.transform``."""
        table = self._encode(X)
        return self.model_._transform(table, is_single(table.numbers), check_threads(self.n_threads))

    def score(self, X: TableLike, y: object = None, sample_weight: VectorLike = None) -> float:
        """Minus the total cost of X at its nearest centres."""
        return self._model()._score(self._encode(X), sample_weight, check_threads(self.n_threads))

    def fit_predict(self, X: TableLike, y: object = None, sample_weight: VectorLike = None) -> Labels:
        """Fit, and return ``labels_``."""
        return self.fit(X, sample_weight=sample_weight).labels_  # type: ignore[no-any-return]

    def fit_transform(self, X: TableLike, y: object = None, sample_weight: VectorLike = None) -> Array:
        """Fit, and return the distances from X to the centres."""
        return self.fit(X, sample_weight=sample_weight).transform(X)  # type: ignore[no-any-return]

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.allow_nan = getattr(self, "missing", None) == "impute"
        return tags


class LloydClusterer(Clusterer):
    """An estimator that is fitted by the core's Lloyd loop."""

    _inits: ClassVar[tuple[str, ...]] = ("k-means++", "random")

    n_clusters: int
    init: str | TableLike
    n_init: int | str
    max_iter: int
    tol: float
    refine: str
    random_state: Seed
    verbose: int
    cost_history_: Floats
    moved_history_: Array

    def _starts(self) -> list[str]:
        auto = isinstance(self.n_init, str) and self.n_init == "auto"
        count = 1 if auto else check_count("n_init", self.n_init, most=1_000_000)
        if not isinstance(self.init, str):
            return ["k-means++"]  # unused: given centres are the only start
        init = check_choice("init", self.init, self._inits)
        if init == "cao":  # it draws nothing, so other starts must come from elsewhere
            return ["cao"] + ["k-means++"] * (count - 1)
        return [init] * (_RANDOM_STARTS if auto and init == "random" else count)

    def _given_centers(self, space: _core.Space) -> _core.Table | None:
        if isinstance(self.init, str):
            return None
        if self.init is None or callable(self.init):
            raise ValueError(f"init must be one of {self._inits} or the starting centres, got {self.init!r}")
        centers = encode(space, self.init, title="init", owner=type(self).__name__)
        for feature, (_, _, lookup) in zip(space.categorical, centers.codes, strict=True):
            if lookup.min() < 0:
                name = repr(space.names[feature]) if space.names else feature
                raise ValueError(f"init has a category in column {name} that X does not have")
        return centers

    def _extra_attributes(self, fitted: FittedSpace) -> dict[str, Any]:
        return {}

    def fit(self, X: TableLike, y: object = None, sample_weight: VectorLike = None) -> Self:
        """Cluster X, of shape (n_samples, n_features). If this fails, an earlier fit is kept."""
        n_clusters = check_count("n_clusters", self.n_clusters, most=2**24)
        max_iter = check_count("max_iter", self.max_iter)
        tol = check_real("tol", self.tol)
        verbose = self.verbose if isinstance(self.verbose, bool) else check_count("verbose", self.verbose, 0)
        refine = check_choice("refine", self.refine, ("none", "auto", "thorough"))
        starts = self._starts()
        columns, weights, fitted = self._read(X, sample_weight)
        centers = self._given_centers(fitted.space)
        if centers is not None and centers.n_rows != n_clusters:
            raise ValueError(f"init has {centers.n_rows} rows, but n_clusters={n_clusters}")
        if centers is not None and refine == "auto":
            refine = "none"

        progress: Any = nullcontext()
        if verbose:
            from ._progress import fit_progress

            progress = fit_progress(type(self).__name__, len(starts), max_iter)
        with progress as report:
            model, labels, inertia, costs, moved, occupied = _core.fit(
                fitted.space, fitted.table, weights, n_clusters, starts, centers, max_iter, tol, refine,
                check_seed(self.random_state), check_threads(self.n_threads), report,
            )
        if occupied < n_clusters:
            warnings.warn(
                f"X has only {occupied} distinct rows of positive weight, fewer than "
                f"n_clusters={n_clusters}; the spare centres repeat a row and have no members",
                ConvergenceWarning,
                stacklevel=2,
            )
        self._publish(
            columns, Model(model), labels, inertia_=inertia, n_iter_=len(costs), cost_history_=costs,
            moved_history_=moved, **self._extra_attributes(fitted),
        )
        return self
