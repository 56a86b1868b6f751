"""Isodata."""

from typing import Literal

import numpy as np

from ._checks import check_count, check_real, check_seed, check_threads
from ._choose_k import choose_automatically, sample_rows
from ._encode import scaled_numbers
from ._estimator import Data
from ._lloyd import LloydClusterer
from ._numeric import KMeans
from ._seeding import require_scorable
from ._sweep import Sweep
from ._types import Array, FeatureGroups, FeatureWeights, Missing, Refine, Scale, Seed, TableLike

_PILOT_ROWS = 5000
_PILOT_CLUSTERS = 36
_FEWEST_ROWS = 5
_LIMITS = ("min_size", "max_spread", "min_separation")


class Isodata(LloydClusterer):
    """K-means that splits wide clusters, merges close ones and drops tiny ones (Ball and Hall 1965).

    Limits left at "auto" come from a pilot clustering of a sample, with k chosen as by
    :func:`choose_k`. Lengths are in the scaled and weighted space. If the limits contradict each
    other, ``max_spread`` gives way. Other parameters and attributes are those of :class:`KMeans`.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters to start from.
    min_size : float or "auto", default="auto"
        A cluster with less weight (or fewer rows) is dropped. "auto" is a quarter of the pilot's
        smallest, but enough to drop a few stray rows.
    max_spread : float or "auto", default="auto"
        A cluster with a larger standard deviation in some feature is split. "auto" is 1.2 times
        the pilot's largest.
    min_separation : float or "auto", default="auto"
        Closer centres are merged. "auto" is 0.7 times the pilot's least.
    max_clusters : int, default=1000
        No cluster is split once there are this many.
    refine : {"auto", "none", "thorough"}, default="auto"
        Applies to the pilot.

    Attributes
    ----------
    n_clusters_ : int
    min_size_, max_spread_, min_separation_ : float
        The limits used.
    """

    _has_fixed_k = False

    max_clusters: int
    n_clusters_: int
    min_size_: float
    max_spread_: float
    min_separation_: float

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        min_size: float | Literal["auto"] = "auto",
        max_spread: float | Literal["auto"] = "auto",
        min_separation: float | Literal["auto"] = "auto",
        max_clusters: int = 1000,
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
        return "euclidean"

    def _pilot_limits(self, data: Data) -> dict[str, float]:
        seed, threads = check_seed(self.random_state), check_threads(self.n_threads)
        require_scorable(data.space, data.table, threads)
        sample = sample_rows(data, _PILOT_ROWS, seed)
        n = sample.table.n_rows
        sweep = Sweep(
            KMeans(n_threads=self.n_threads).set_params(refine=self.refine),
            sample,
            seed,
            lambda: None,
        )
        ks = list(range(1, min(max(_PILOT_CLUSTERS, min(self._n_clusters(), 200)), n // 3) + 1))
        pilot = sweep.fit(choose_automatically(sweep, ks, sweep.elbows(ks)) if len(ks) > 1 else 1)

        points = scaled_numbers(data.space, sample.table)
        weights = np.ones(n) if sample.weights is None else sample.weights
        total = data.table.n_rows if data.weights is None else data.weights.sum()
        sizes = np.bincount(pilot.labels_, weights)
        means = np.array([np.bincount(pilot.labels_, weights * column) for column in points.T]).T
        means = means / np.where(sizes > 0, sizes, 1)[:, None]
        squares = np.array(
            [
                np.bincount(pilot.labels_, weights * column**2)
                for column in (points - means[pilot.labels_]).T
            ]
        )
        means, variances, sizes = (
            means[sizes > 0],
            squares[:, sizes > 0] / sizes[sizes > 0],
            sizes[sizes > 0],
        )
        apart = [np.linalg.norm(means[:i] - means[i], axis=1).min() for i in range(1, len(means))]
        return {
            "min_size": max(sizes.min() / 4, min(_FEWEST_ROWS * weights.mean(), sizes.max() / 4))
            * total
            / weights.sum(),
            "max_spread": 1.2 * np.sqrt(variances.max()),
            "min_separation": 0.7 * min(apart) if apart else 6 * np.sqrt(variances.sum()),
        }

    def _fit_data(self, data: Data, warm_start: Array | None = None) -> None:
        given = {name: getattr(self, name) for name in _LIMITS}
        limits = {
            name: check_real(name, value)
            for name, value in given.items()
            if not (isinstance(value, str) and value == "auto")
        }
        most, k, starts = (
            check_count("max_clusters", self.max_clusters),
            self._n_clusters(),
            self._starts(),
        )
        centers = self._given_centers(data.space)
        if len(limits) < len(_LIMITS):
            pilot = self._pilot_limits(data)
            # A limit of the user's own must not be undone by an automatic one.
            if "max_spread" in limits:
                pilot["min_separation"] = min(pilot["min_separation"], limits["max_spread"])
                pilot["min_size"] = min(pilot["min_size"], 1)
            limits = pilot | limits
        size, spread, separation = (float(limits[name]) for name in _LIMITS)
        solution = self._solve(
            data,
            lambda problem: problem.isodata(size, spread, separation, most),
            n_clusters=k,
            starts=starts,
            centers=centers,
        )
        self._adopt(
            data,
            solution,
            n_clusters_=solution[0].n_clusters,
            min_size_=size,
            max_spread_=spread,
            min_separation_=separation,
        )
