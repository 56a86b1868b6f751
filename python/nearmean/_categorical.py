"""KModes and KPrototypes."""

from typing import Any, Literal

from ._estimator import Data
from ._lloyd import LloydClusterer
from ._types import (
    Categorical,
    FeatureGroups,
    FeatureWeights,
    Missing,
    Refine,
    Scale,
    Seed,
    TableLike,
)


class _CategoricalClusterer(LloydClusterer):
    _inits = ("k-means++", "random", "cao")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags


class KModes(_CategoricalClusterer):
    """K-modes: a row costs its number of mismatches, and a centre is the mode of each column.

    Every column is categorical: strings, integers, booleans or categoricals. A missing value is
    a category of its own. Parameters and attributes are those of :class:`KMeans`, except:

    Parameters
    ----------
    init : {"k-means++", "cao", "random"} or table of shape (n_clusters, n_features)
        "cao" is the deterministic start of Cao, Liang and Bai (2009); any further starts
        use k-means++. With ``n_init`` above 1 or ``refine="thorough"``, "k-means++" tries it too.
    tol : float, default=1e-4
        Has no effect: a fit runs until no mode changes.
    categorical : "auto", "all" or list of columns, default="auto"
        Text that looks like identifiers, or like many numbers or dates, is refused unless it is
        named here.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | TableLike = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        refine: Refine = "auto",
        categorical: Categorical = "auto",
        feature_weights: FeatureWeights = None,
        feature_groups: FeatureGroups = None,
        random_state: Seed = None,
        n_threads: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())

    def _metric(self) -> str:
        return "hamming"

    def _starts(self) -> list[str]:
        starts = super()._starts()
        if starts[0] != "k-means++" or not isinstance(self.init, str):
            return starts
        # Cao's start is the best by far on some tables, so it is among any several.
        return [*starts, "cao"] if len(starts) > 1 or self._refine() == "thorough" else starts

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags


class KPrototypes(_CategoricalClusterer):
    """K-prototypes for mixed tables: squared Euclidean distance plus ``gamma`` for each mismatch.

    Parameters and attributes are those of :class:`KMeans`, except:

    Parameters
    ----------
    categorical : "auto", "all", or list of names, positions or booleans, default="auto"
        Text, boolean and categorical columns are always categorical; name any others here. Text
        that looks like numbers, dates or identifiers is refused unless it is named.
    gamma : float or "auto", default="auto"
        The cost of a mismatch. "auto" makes an average categorical feature cost as much as an
        average numeric one when all rows share one centre, whatever the units.
    init : {"k-means++", "cao", "random"} or table of shape (n_clusters, n_features)
    scale : {"standard", "minmax", "robust", None}, default="standard"

    Attributes
    ----------
    gamma_ : float
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        Objects, in the column order, units and types of X.
    """

    gamma_: float

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        categorical: Categorical = "auto",
        gamma: float | Literal["auto"] = "auto",
        init: str | TableLike = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        refine: Refine = "auto",
        scale: Scale = "standard",
        feature_weights: FeatureWeights = None,
        feature_groups: FeatureGroups = None,
        missing: Missing = "error",
        random_state: Seed = None,
        n_threads: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())

    def _metric(self) -> str:
        return "euclidean"

    def _extra_attributes(self, data: Data) -> dict[str, Any]:
        return {"gamma_": data.gamma}
