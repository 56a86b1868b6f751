"""Drops columns that would mislead a clustering, and says why."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ._checks import check_real
from ._columns import ArrayColumns, read_columns, require_data
from ._copies import find_copies
from ._encode import positions_in
from ._estimator import record_features
from ._profile import Profile, information_value, profile_column
from ._types import Array, ColumnKey, TableLike, VectorLike


class FeatureScreen(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Drop columns that are mostly missing, constant, identifiers, or near copies of another.

    Parameters
    ----------
    max_missing : float, default=0.5
        The largest share of gaps that a column may have. Blank text and "?" count as gaps.
    max_similarity : float, default=0.98
        A column this similar to an earlier one is dropped. Similarity is absolute correlation
        between numbers, and otherwise mutual information over the larger entropy.

    Attributes
    ----------
    dropped_ : dict
        The reason for each drop, by column name (or position).
    information_value_ : dict or None
        Given binary labels, the information value of each kept column, highest first. Numbers
        are binned by deciles, with gaps in a bin of their own.
    n_features_in_, feature_names_in_
    """

    dropped_: dict[ColumnKey, str]
    information_value_: dict[ColumnKey, float] | None
    n_features_in_: int

    def __init__(self, *, max_missing: float = 0.5, max_similarity: float = 0.98) -> None:
        self.max_missing = max_missing
        self.max_similarity = max_similarity

    def fit(self, X: TableLike, y: VectorLike = None) -> Self:
        """Decide which columns of X to keep. ``y`` only ranks them, if it has two classes."""
        max_missing = check_real("max_missing", self.max_missing, most=1)
        max_similarity = check_real("max_similarity", self.max_similarity, positive=True, most=1)
        columns = require_data(read_columns(X, keep_types=True))
        keys = columns.labels or range(columns.n_columns)
        positives = _binary_labels(y, columns.n_rows)

        reasons: dict[int, str] = {}
        profiles: dict[int, Profile] = {}
        values: dict[int, float] = {}
        for index in range(columns.n_columns):
            profile = profile_column(columns, index)
            if profile.missing > max_missing:
                reasons[index] = f"mostly missing ({profile.missing:.0%})"
            elif profile.constant:
                reasons[index] = "constant"
            elif profile.identifier:
                reasons[index] = "identifier"
            else:
                if positives is not None:
                    values[index] = information_value(profile, positives)
                profiles[index] = profile.sampled()
        for index, (original, similarity) in find_copies(profiles, max_similarity).items():
            reasons[index] = f"near copy of {keys[original]!r} (similarity {similarity:.3f})"
        if len(reasons) == columns.n_columns:
            listed = "; ".join(f"{columns.describe(i)}: {reasons[i]}" for i in sorted(reasons)[:10])
            raise ValueError(
                f"every column would be dropped (n_samples={columns.n_rows}): {listed}"
            )

        ranked = sorted(set(values) - set(reasons), key=lambda index: (-values[index], index))
        self.information_value_ = (
            None if positives is None else {keys[i]: values[i] for i in ranked}
        )
        self.dropped_ = {keys[index]: reasons[index] for index in sorted(reasons)}
        self._kept = [index for index in range(columns.n_columns) if index not in reasons]
        self._names = columns.names
        record_features(self, columns)
        return self

    def transform(self, X: TableLike) -> TableLike:
        """The kept columns of X, unchanged: a frame of the same kind, or an array."""
        check_is_fitted(self)
        columns = read_columns(X)
        if self._names is not None and columns.names is not None:
            names = [self._names[index] for index in self._kept]
            kept = list(positions_in(columns, names, len(names), "FeatureScreen"))
        else:
            positions_in(columns, None, self.n_features_in_, "FeatureScreen")
            kept = self._kept
        if isinstance(columns, ArrayColumns) and columns.labels is None:
            return columns.matrix[:, kept]
        if hasattr(X, "iloc"):
            return X.iloc[:, kept]
        labels = [(columns.labels or ())[index] for index in kept]
        return X.select(labels) if hasattr(X, "select") else X[labels]

    def get_support(self, indices: bool = False) -> Array:
        """Which columns are kept, as a mask or as positions."""
        check_is_fitted(self)
        return (
            np.array(self._kept) if indices else np.isin(np.arange(self.n_features_in_), self._kept)
        )

    def get_feature_names_out(self, input_features: VectorLike = None) -> Array:
        """The names of the kept columns."""
        check_is_fitted(self)
        names = self._names or [f"x{index}" for index in range(self.n_features_in_)]
        if input_features is not None:
            if len(input_features) != len(names) or (
                self._names and list(map(str, input_features)) != names
            ):
                raise ValueError("input_features is not equal to the columns seen in fit")
            names = input_features
        return np.array(names, dtype=object)[self._kept]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _binary_labels(y: VectorLike, n_rows: int) -> Array | None:
    if y is None:
        return None
    labels = np.asarray(y)
    if len(labels) != n_rows:
        raise ValueError(f"y has {len(labels)} labels, but X has {n_rows} rows")
    if labels.size != n_rows:
        return None
    profile = profile_column(ArrayColumns(labels.reshape(-1, 1), "y"), 0)
    gaps = np.isnan(profile.values) if profile.numeric else profile.values < 0
    classes = np.unique(profile.values[~gaps])
    if len(classes) != 2:
        return None
    if gaps.any():
        raise ValueError(f"y has no label in row {gaps.argmax()}")
    return np.asarray(profile.values == classes[1])
