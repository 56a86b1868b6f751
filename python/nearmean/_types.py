"""Names for the types that many modules share."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

type Array = np.ndarray[Any, np.dtype[Any]]
type Floats = np.ndarray[Any, np.dtype[np.float64]]
type Labels = np.ndarray[Any, np.dtype[np.int32]]

# An array, nested lists, or a pandas, polars or Arrow frame.
type TableLike = Any
type VectorLike = Any
type Seed = int | np.random.RandomState | np.random.Generator | None

type ColumnKey = str | int
type Scale = Literal["standard", "minmax", "robust"] | None
type Refine = Literal["none", "auto", "thorough"]
type Missing = Literal["error", "impute"]
type FeatureWeights = Mapping[Any, float] | Sequence[float] | Array | None
type FeatureGroups = Mapping[str, Sequence[ColumnKey]] | None
type Categorical = Literal["auto", "all"] | Sequence[ColumnKey] | Array
