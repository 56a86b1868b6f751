"""KMeans and KMedians."""

from typing import Literal

from ._checks import check_choice
from ._lloyd import LloydClusterer
from ._types import FeatureGroups, FeatureWeights, Missing, Refine, Scale, Seed, TableLike


class KMeans(LloydClusterer):
    """K-means: squared Euclidean or cosine distance, with means as centres.

    Parameters
    ----------
    n_clusters : int, default=8
    metric : {"euclidean", "cosine"}, default="euclidean"
        With "cosine" a row costs 1 - cosine, and centres have unit length.
    init : {"k-means++", "random"} or table of shape (n_clusters, n_features)
        Given centres are in the units of X.
    n_init : int or "auto", default="auto"
        Starts to try; the lowest cost wins. "auto" is 10 for random starts, and else 1.
    max_iter : int, default=300
    tol : float, default=1e-4
        Stop once the centres' squared shift is at most ``tol`` times the mean variance of a
        feature. 0 runs until no label changes.
    refine : {"auto", "none", "thorough"}, default="auto"
        Search past Lloyd's local optimum, by moving centres from where they are least needed.
        With centres given as ``init``, "auto" means "none".
    scale : {None, "standard", "minmax", "robust"}, default=None
    feature_weights : array of shape (n_features,), or dict by column or group name
        Multiplies a column's share of the cost, after scaling. 0 removes the column.
    feature_groups : dict from a name to a list of columns
        Each of a group's m columns gets 1/m of the group's weight.
    missing : {"error", "impute"}, default="error"
        "impute" fills NaN with the column's mean in ``fit``.
    random_state : int, RandomState or Generator, optional
        One seed gives the same bits at any number of threads.
    n_threads : int, optional
        By default, as many as OpenMP, the affinity mask and the CPU quota allow.
    verbose : int, default=0
        1 shows a progress bar.

    Attributes
    ----------
    model_ : Model
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        In the units of X.
    labels_ : ndarray of shape (n_samples,)
    inertia_ : float
        The cost of all rows, after scaling and weights.
    n_iter_ : int
    cost_history_, moved_history_ : ndarray of shape (n_iter_,)
        For each iteration, the cost after it, and the rows that changed cluster as it began.
        After refinement, these and ``n_iter_`` describe the closing run.
    n_features_in_, feature_names_in_
    """

    _takes_sparse = True

    metric: str

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: Literal["euclidean", "cosine"] = "euclidean",
        init: str | TableLike = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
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


class KMedians(LloydClusterer):
    """K-medians: Manhattan distance, with the weighted median of each column as the centre.

    It resists outliers better than :class:`KMeans`, whose parameters and attributes it shares,
    apart from ``metric``. ``missing="impute"`` fills NaN with the column's median.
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
        return "manhattan"
