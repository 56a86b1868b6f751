"""What every estimator shares: the path from the user's table to a Model, and scoring by it."""

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.exceptions import NotFittedError

from . import _core
from ._checks import check_sample_weight, check_threads
from ._columns import ArrayColumns, Columns, read_columns, require_data
from ._encode import take_rows
from ._model import Model
from ._scaling import Scaler
from ._space import SpaceOptions, fit_space
from ._types import Array, Floats, Labels, TableLike, VectorLike

_SPACE_PARAMETERS = (
    "scale",
    "feature_weights",
    "feature_groups",
    "missing",
    "categorical",
    "gamma",
)


class Data(NamedTuple):
    """The input of a fit, read once. Sweeps over k fit it many times."""

    columns: Columns | None  # None if they are those of the earlier fit
    weights: Floats | None
    space: _core.Space
    table: _core.Table
    gamma: float = 1.0
    scaler: Scaler | None = None

    def take(self, rows: Array, weights: Floats | None) -> Data:
        return self._replace(table=take_rows(self.table, rows), weights=weights)


def record_features(estimator: Any, columns: Columns) -> None:
    """Set ``n_features_in_`` and ``feature_names_in_`` as scikit-learn does."""
    estimator.n_features_in_ = columns.n_columns
    vars(estimator).pop("feature_names_in_", None)
    if columns.labels is not None and all(
        issubclass(kind, str) for kind in set(map(type, columns.labels))
    ):
        estimator.feature_names_in_ = np.array(columns.names, dtype=object)


def model_and_rows(estimator: Any, X: TableLike) -> tuple[Model, TableLike]:
    """The model of a fitted estimator or pipeline, and the rows as they reach it."""
    if hasattr(estimator, "steps"):
        return model_and_rows(
            estimator[-1], estimator[:-1].transform(X) if len(estimator) > 1 else X
        )
    if isinstance(estimator, Model):
        return estimator, X
    if not isinstance(estimator, Clusterer):
        raise TypeError(
            f"estimator must be a nearmean estimator or Model, got {type(estimator).__name__}"
        )
    return estimator._model(), X


class Clusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """An estimator that scores rows through its ``model_``."""

    _takes_sparse: ClassVar[bool] = False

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
        del arguments["self"]
        self.__dict__.update(arguments)

    def _metric(self) -> str:
        raise NotImplementedError

    def _space_options(self) -> SpaceOptions:
        own = vars(self)
        if own.get("categorical", "auto") is None:
            raise ValueError("categorical must be 'auto', 'all' or a list of columns, got None")
        return SpaceOptions(
            self._metric(), **{name: own[name] for name in _SPACE_PARAMETERS if name in own}
        )

    def _columns(self, X: TableLike) -> Columns:
        return read_columns(
            X,
            keep_types="categorical" in vars(self),
            sparse=self._takes_sparse,
            owner=type(self).__name__,
            threads=check_threads(self.n_threads),
        )

    def _read(self, X: TableLike, sample_weight: VectorLike) -> Data:
        options = self._space_options()
        columns = require_data(self._columns(X))
        weights = check_sample_weight(sample_weight, columns.n_rows)
        return Data(
            columns, weights, *fit_space(columns, weights, options, check_threads(self.n_threads))
        )

    def _fit_data(self, data: Data) -> None:
        raise NotImplementedError

    def fit(self, X: TableLike, y: object = None, sample_weight: VectorLike = None) -> Self:
        """Cluster X, of shape (n_samples, n_features). If this fails, an earlier fit is kept."""
        self._fit_data(self._read(X, sample_weight))
        return self

    def _publish(
        self, columns: Columns | None, model: Model, labels: Labels, **attributes: Any
    ) -> None:
        """Replace the earlier fit. Nothing may fail after this begins."""
        centers = model.centers
        if (
            isinstance(columns, ArrayColumns)
            and columns.labels is None
            and columns.matrix.dtype != centers.dtype
            and model.metric == "hamming"
            and columns.matrix.dtype.kind in "biufU"
            and (centers.dtype != object or not any(c is None for c in centers.flat))
        ):
            centers = centers.astype(columns.matrix.dtype)
        self.__dict__.update(attributes, model_=model, labels_=labels, cluster_centers_=centers)
        if columns is not None:
            record_features(self, columns)

    def _model(self) -> Model:
        try:
            return self.model_
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet: call fit first."
            ) from None

    def _encode(self, X: TableLike) -> _core.Table:
        return self._model()._encode(X, check_threads(self.n_threads), type(self).__name__)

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
        return self._model()._distances(self._encode(X), check_threads(self.n_threads))

    def score(self, X: TableLike, y: object = None, sample_weight: VectorLike = None) -> float:
        """Minus the total cost of X at its nearest centres."""
        return self._model()._score(self._encode(X), sample_weight, check_threads(self.n_threads))

    def fit_predict(
        self, X: TableLike, y: object = None, sample_weight: VectorLike = None
    ) -> Labels:
        """Fit, and return ``labels_``."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(
        self, X: TableLike, y: object = None, sample_weight: VectorLike = None
    ) -> Array:
        """Fit, and return the distances from X to the centres."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = self._takes_sparse
        tags.input_tags.allow_nan = getattr(self, "missing", None) == "impute"
        return tags
