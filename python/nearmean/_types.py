"""Names for the types that many modules share."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Labels: TypeAlias = np.ndarray[Any, np.dtype[np.int32]]

# An array, nested lists, or a pandas, polars or Arrow frame.
TableLike: TypeAlias = Any
VectorLike: TypeAlias = Any
Seed: TypeAlias = "int | np.random.RandomState | np.random.Generator | None"

ColumnKey: TypeAlias = str | int
Scale: TypeAlias = Literal["standard", "minmax", "robust"] | None
Refine: TypeAlias = Literal["none", "auto", "thorough"]
Missing: TypeAlias = Literal["error", "impute"]
FeatureWeights: TypeAlias = Mapping[Any, float] | Sequence[float] | Array | None
FeatureGroups: TypeAlias = Mapping[str, Sequence[ColumnKey]] | None
Categorical: TypeAlias = Literal["auto", "all"] | Sequence[ColumnKey] | Array
