"""KernelKMeans."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from . import _core
from ._checks import check_choice, check_count, check_real, check_seed, check_threads
from ._core import MOST_KERNEL_ROWS, MOST_KERNEL_SUMS
from ._encode import scaled_numbers, take_rows
from ._estimator import Data
from ._landmarks import find_landmarks
from ._lloyd import LloydClusterer
from ._seeding import padded_rows, require_scorable
from ._shapes import Shapes, find_shapes, precomputed_start
from ._space import SpaceOptions
from ._types import (
    Array,
    FeatureGroups,
    FeatureWeights,
    Floats,
    Labels,
    Missing,
    Refine,
    Scale,
    Seed,
    TableLike,
)

_AUTO_EXACT_ROWS = 10_000
_LANDMARKS = 1000
_MOST_GRAPH_POINTS = 1200
_MOST_PRECOMPUTED_GRAPH = 4000
_MOST_CLUSTERS = 1000
_WIDEST = 1e3


def _squared_distances(points: Floats, origin: Floats | int) -> Floats:
    offsets = points - origin
    return np.asarray(np.einsum("ij,ij->i", offsets, offsets))


class KernelKMeans(LloydClusterer):
    """K-means in a kernel's feature space, for rings, moons and other shapes.

    Parameters and attributes are those of :class:`KMeans`, except:

    Parameters
    ----------
    kernel : {"rbf", "laplacian", "polynomial", "precomputed"}, default="rbf"
        "precomputed" fits a square, symmetric matrix, and scores rows of kernel values with the
        fitted rows.
    gamma : float or "auto", default="auto"
        "auto" follows the spacing of neighbours if the clusters are not convex, and is otherwise
        so small that the result is that of k-means.
    degree, coef0 : int, float, default=3, 1
        For the polynomial kernel, (gamma x.y + coef0) ** degree.
    normalize : bool or "auto", default="auto"
        Weigh each row by its kernel degree (Dhillon, Guan and Kulis 2004), which makes the cost a
        normalised cut. False is the textbook cost. "auto" is True for "rbf" and "laplacian".
    n_landmarks : int, None or "auto", default="auto"
        Build the centres from this many weighted landmarks, in time and memory linear in the
        rows. None uses every row: at most 200,000. "auto" is None up to 10,000 rows, then 1,000.
    init : {"spectral", "k-means++", "random"} or table of shape (n_clusters, n_features)
        "k-means++" draws seeds by their distance in feature space.
    n_init : int or "auto", default="auto"
        Starts to try. Beyond the spectral ones, they use k-means++.
    tol : float
        Has no effect: a fit runs until no label changes.
    refine : {"auto", "none", "thorough"}, default="auto"
        Also move single rows, which matters for narrow kernels. "auto" leaves the start alone
        when ``gamma`` was chosen for it.

    Attributes
    ----------
    gamma_ : float
    n_landmarks_ : int or None
        None if the exact mode ran.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The row or landmark nearest to each centre. The centres themselves are implicit.
    """

    _inits = ("spectral", "k-means++", "random")

    kernel: str
    gamma: float | str
    degree: int
    coef0: float
    normalize: bool | str
    n_landmarks: int | str | None
    gamma_: float
    n_landmarks_: int | None
    _cut: float

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        kernel: Literal["rbf", "laplacian", "polynomial", "precomputed"] = "rbf",
        gamma: float | Literal["auto"] = "auto",
        degree: int = 3,
        coef0: float = 1.0,
        normalize: bool | Literal["auto"] = "auto",
        n_landmarks: int | Literal["auto"] | None = "auto",
        init: str | TableLike = "spectral",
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
        check_choice("kernel", self.kernel, ("rbf", "laplacian", "polynomial", "precomputed"))
        return "manhattan" if self.kernel == "laplacian" else "euclidean"

    def _space_options(self) -> SpaceOptions:
        options = replace(super()._space_options(), gamma=1.0)
        for name in (
            ("scale", "feature_weights", "feature_groups") if self.kernel == "precomputed" else ()
        ):
            if getattr(options, name) is not None:
                raise ValueError(f"{name} has no meaning for a precomputed kernel")
        return options

    def _given_gamma(self) -> float | None:
        auto = isinstance(self.gamma, str) and self.gamma == "auto"
        return None if auto else check_real("gamma", self.gamma, positive=True)

    def _normalizes(self) -> bool:
        if isinstance(self.normalize, bool | np.bool_):
            return bool(self.normalize)
        if not (isinstance(self.normalize, str) and self.normalize == "auto"):
            raise ValueError(f"normalize must be True, False or 'auto', got {self.normalize!r}")
        return self.kernel in ("rbf", "laplacian")

    def _tunes_kernel(self) -> bool:
        """Whether the bandwidth is chosen to keep the spectral start."""
        spectral = isinstance(self.init, str) and self.init == "spectral"
        return spectral and self.kernel in ("rbf", "laplacian") and self._given_gamma() is None

    def _refine(self) -> str:
        refine = super()._refine()
        return "none" if refine == "auto" and self._tunes_kernel() else refine

    def _landmark_count(self, n_rows: int, k: int) -> int | None:
        count = self.n_landmarks
        if isinstance(count, str) and count == "auto":
            count = (
                None
                if n_rows <= _AUTO_EXACT_ROWS or self.kernel == "precomputed"
                else max(_LANDMARKS, 4 * k)
            )
        if count is not None:
            if self.kernel == "precomputed":
                raise ValueError("n_landmarks must be None or 'auto' for a precomputed kernel")
            count = check_count(
                "n_landmarks", count, k, min(MOST_KERNEL_ROWS, MOST_KERNEL_SUMS // k)
            )
            return count if count < n_rows else None
        if n_rows > MOST_KERNEL_ROWS or n_rows * k > MOST_KERNEL_SUMS:
            raise ValueError(
                f"an exact fit takes at most {MOST_KERNEL_ROWS:,} rows and {MOST_KERNEL_SUMS:,} rows x clusters, "
                f"but X has {n_rows:,} rows; use n_landmarks='auto'"
            )
        return None

    def _auto_gamma(self, points: Floats, weights: Floats, shapes: Shapes | None) -> float:
        laplacian = self.kernel == "laplacian"
        shares = weights / weights.sum()
        origin = 0 if self.kernel == "polynomial" else np.einsum("i,ij->j", shares, points)
        width = float(np.sum(shares * _squared_distances(points, origin)))
        if self.kernel != "polynomial":
            # A far outlier must not stretch the kernel until the other rows look alike.
            sample = np.sort(points[:: 1 + len(points) // 100].T)
            typical = np.median(_squared_distances(points, sample[:, sample.shape[1] // 2]))
            width = min(width, _WIDEST * float(typical)) if typical > 0 else width
        if shapes and self._tunes_kernel():
            first, seventh = shapes.contrast
            # In many dimensions neighbours are all about as far, and only the difference tells.
            width = 20 * width if shapes.convex else max(seventh - first, seventh / 50) / 4
        gamma = 1 / (np.sqrt(width) if laplacian else width) if width > 1e-300 else 1.0
        return float(gamma)

    def _start(self, data: Data, seed: int, threads: int) -> tuple[list[Labels], float, float]:
        """Starting labels for the rows of ``data``, gamma, and the start's normalised cut."""
        k, gamma = self._n_clusters(), self._given_gamma()
        spectral = isinstance(self.init, str) and self.init == "spectral"
        starts, shapes = [], None
        if (centers := self._given_centers(data.space)) is not None:
            starts = [_core.model_from_centers(data.space, centers)._predict(data.table, threads)]
        if self.kernel == "precomputed":
            if spectral and k < data.table.n_rows <= _MOST_PRECOMPUTED_GRAPH:
                weights = np.ones(data.table.n_rows) if data.weights is None else data.weights
                starts = [
                    precomputed_start(
                        scaled_numbers(data.space, data.table), weights, k, seed, threads
                    )
                ]
            return starts, 1.0, np.nan
        if spectral or gamma is None:
            fits = data.table.n_rows <= max(_MOST_GRAPH_POINTS, 4 * k)
            summary = find_landmarks(
                data, data.table.n_rows if fits else max(_LANDMARKS, 4 * k), seed, threads
            )
            points = scaled_numbers(data.space, summary.table)
            shapes = find_shapes(points, summary.weights, k, seed, threads) if spectral else None
            gamma = gamma or self._auto_gamma(points, summary.weights, shapes)
            if shapes:
                both = not (shapes.convex or self._tunes_kernel())
                starts = [
                    labels[summary.point_of]
                    for labels in [shapes.labels, shapes.convex_labels][: 1 + both]
                ]
        return starts, gamma, shapes.cut if shapes else np.nan

    def _fit_exactly(
        self, data: Data, seed: int, threads: int
    ) -> tuple[_core.Solution, float, float]:
        given, gamma, cut = self._start(data, seed, threads)
        random: list[str] = []
        if isinstance(self.init, str):
            small = data.table.n_rows <= _MOST_GRAPH_POINTS
            count = self._n_init() or (1 if self._tunes_kernel() else 10 if small else 1)
            random = ["random" if self.init == "random" else "k-means++"] * (count - bool(given))
        solution = self._solve(
            data,
            lambda problem: problem.kernel(
                self.kernel, gamma, self.coef0, self.degree, self._normalizes(), given
            ),
            n_clusters=self._n_clusters(),
            starts=random,
        )
        return solution, gamma, cut

    def _fit_landmarks(
        self, data: Data, count: int, seed: int, threads: int
    ) -> tuple[_core.Solution, float, float, int]:
        k = self._n_clusters()
        summary = find_landmarks(data, count, seed, threads)
        # Too few distinct rows are padded with weightless copies, so that the core reports them.
        padded, weights = padded_rows(summary.weights, k)
        means = data._replace(table=take_rows(summary.table, padded), weights=weights)
        candidates = (
            np.arange(data.table.n_rows) if data.weights is None else np.flatnonzero(data.weights)
        )
        members = np.zeros(len(summary.weights), np.intp)
        members[summary.point_of[candidates]] = candidates
        # A very narrow kernel sees no row from a mean. Rows as landmarks always keep themselves.
        for landmarks in (means, data.take(members[padded], weights)):
            (model, _, _, costs, moved, wanted), gamma, cut = self._fit_exactly(
                landmarks, seed, threads
            )
            labels, row_costs = model._assign(data.table, threads)
            occupied = np.count_nonzero(np.bincount(labels, data.weights))
            if occupied >= wanted:
                break
        costs[-1] = np.sum(row_costs if data.weights is None else row_costs * data.weights)
        return (
            (model, labels, float(costs[-1]), costs, moved, int(occupied)),
            gamma,
            cut,
            len(summary.weights),
        )

    def _fit_data(self, data: Data, warm_start: Array | None = None) -> None:
        n_rows, k = (
            data.table.n_rows,
            check_count("n_clusters", self.n_clusters, most=_MOST_CLUSTERS),
        )
        self._starts(), self._given_gamma(), self._normalizes()  # checked before any long work
        check_count("degree", self.degree, most=100)
        check_real("coef0", self.coef0)
        if n_rows < k:
            raise ValueError(f"n_samples={n_rows} should be >= n_clusters={k}")
        count = self._landmark_count(n_rows, k)
        seed, threads = check_seed(self.random_state), check_threads(self.n_threads)
        require_scorable(data.space, data.table, threads)
        if self.kernel == "precomputed" and n_rows != data.space.n_features:
            raise ValueError(
                f"a precomputed kernel must be square, but X has shape {(n_rows, data.space.n_features)}"
            )

        if count is None:
            solution, gamma, cut = self._fit_exactly(data, seed, threads)
        else:
            solution, gamma, cut, count = self._fit_landmarks(data, count, seed, threads)
        self._adopt(data, solution, gamma_=gamma, n_landmarks_=count, _cut=cut)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags
