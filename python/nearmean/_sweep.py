"""Fits of one table at many k, and the curves that choose among them."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from itertools import islice
from typing import Any

import numpy as np
from sklearn.base import clone

from . import _core
from ._checks import check_threads
from ._encode import numeric_features, scaled_numbers
from ._estimator import Data
from ._lloyd import LloydClusterer
from ._types import Array, Floats

_CUT_NOISE = 0.002


def _strays(fitted: Any, k: int) -> int:
    """The clusters with under a tenth of the rows that k equal ones would have."""
    sizes = np.bincount(fitted.labels_)
    return int(np.count_nonzero(sizes < max(2, sizes.sum() / k / 10)))


class Sweep:
    """Each fit starts from the centres of the one before it, so most of the work is shared."""

    def __init__(
        self, estimator: LloydClusterer, data: Data, seed: int, tick: Callable[[], object]
    ) -> None:
        self.estimator = clone(estimator).set_params(random_state=seed, verbose=0)
        self.data = data
        self.seed = seed
        self.tick = tick
        self.threads = check_threads(estimator.n_threads)
        self.kernel = hasattr(estimator, "kernel")
        self.fits: dict[int, Any] = {}
        self._indices: dict[int, tuple[float, ...]] = {}

    def _fit_from(self, k: int, centers: Array | None) -> Any:
        fitted = copy(self.estimator)  # a clone takes as long as a small fit
        fitted.n_clusters, fitted._quiet = k, True
        fitted._fit_data(self.data, None if fitted.refine == "none" else centers)
        del fitted._quiet
        self.tick()
        return fitted

    def fit(self, k: int) -> Any:
        if k not in self.fits:
            smaller = max((other for other in self.fits if other < k), default=0)
            warm = not self.kernel and self.estimator.refine != "none"
            below = self.fits.get(smaller) if warm else None
            fitted = self._fit_from(k, below and below.model_.centers)
            # In many dimensions, a row that joins settled centres attracts no others.
            if below and _strays(fitted, k) > _strays(below, k):
                fitted = min(fitted, self._fit_from(k, None), key=lambda each: each.inertia_)
            self.fits[k] = fitted
        return self.fits[k]

    def _improve_from_above(self, k: int) -> bool:
        """Refit k from the centres of k + 1, less the one least needed. Returns whether it helped."""
        if self.kernel or k < 2 or k not in self.fits:
            return False
        above = self.fit(k + 1)
        centers = above.model_.centers
        apart = np.partition(above.model_.transform(centers), 1)[:, 1]
        spare = np.argmin(np.bincount(above.labels_, self.data.weights, k + 1) * apart**2)
        refitted = self._fit_from(k, np.delete(centers, spare, axis=0))
        if refitted.inertia_ >= self.fits[k].inertia_ * (1 - 1e-4):
            return False
        self.fits[k] = refitted
        self._indices.pop(k, None)
        return True

    def elbows(self, ks: Sequence[int]) -> Floats:
        """The sharpness at each k. A poor fit makes a false elbow just after it, so that is redone."""
        sharpness = self._sharpness(ks)
        while not np.isnan(sharpness).all() and self._improve_from_above(
            ks[int(np.nanargmax(sharpness))] - 1
        ):
            sharpness = self._sharpness(ks)
        return sharpness

    def indices(self, k: int) -> tuple[float, ...]:
        """Calinski-Harabasz, Davies-Bouldin, the ratio and the cost. The first three need k > 1."""
        if k not in self._indices:
            labels = self.fit(k).labels_
            found = _core.center_indices(
                self.data.space, self.data.table, labels, self.data.weights, self.threads
            )
            self._indices[k] = found if self.separates(k) else (np.nan, np.nan, np.nan, found[3])
        return self._indices[k]

    def separates(self, k: int) -> bool:
        """Whether the fit has k clusters, and at least two."""
        return 1 < k == np.count_nonzero(np.bincount(self.fit(k).labels_, self.data.weights))

    def costs(self, ks: Sequence[int]) -> Floats:
        """A kernel's own cost changes with its bandwidth, so its labels are costed in plain space."""
        return np.array([self.indices(k)[3] if self.kernel else self.fit(k).inertia_ for k in ks])

    def log_costs(self, ks: Sequence[int]) -> Floats:
        return np.asarray(np.log(np.maximum(self.costs(ks), self.costs([1])[0] * 1e-12 + 1e-300)))

    def silhouettes(self, ks: Sequence[int]) -> Floats:
        defined = [self.separates(k) for k in ks]
        labelings = [self.fit(k).labels_ for k, wanted in zip(ks, defined, strict=True) if wanted]
        scores = np.full(len(ks), np.nan)
        if labelings and not self.data.table.sparse:
            values = _core.silhouettes(
                self.data.space, self.data.table, labelings, self.data.weights, None, self.threads
            )
            scores[defined] = np.average(values, axis=1, weights=self.data.weights)
        return scores

    def _sharpness(self, ks: Sequence[int]) -> Floats:
        """How many times more the step up to k saves than either of the next two, on a log scale.

        Only neighbouring k enter, so the range tried cannot move the elbow.
        """
        n = self.data.table.n_rows
        below = ks[0] - (ks[1] - ks[0] if len(ks) > 1 else 1)
        step = ks[-1] - ks[-2] if len(ks) > 1 else 1
        wider = sorted({max(1, below), *ks, min(n, ks[-1] + step), min(n, ks[-1] + 2 * step)})
        cuts = np.array([getattr(self.fit(k), "_cut", np.nan) for k in wider])
        by_cut = not np.isnan(cuts).any()
        slopes = np.diff(cuts if by_cut else -self.log_costs(wider)) / np.diff(wider)
        strengths = np.full(len(ks), np.nan)
        for i, k in enumerate(ks):
            at = wider.index(k)
            if 0 < at < len(slopes):
                # Shapes come apart for nothing until k is reached, and then have to be cut through.
                strengths[i] = (
                    slopes[at] / (max(0, *slopes[:at]) + _CUT_NOISE)
                    if by_cut
                    else slopes[at - 1] / max(*slopes[at : at + 2], 1 / n)
                )
        return strengths

    def references(self, reference: str, count: int) -> Iterator[Sweep]:
        """Sweeps of tables like this one, but without clusters."""
        for table in islice(draw_references(self.data, reference, self.seed), count):
            yield Sweep(self.estimator, self.data._replace(table=table), self.seed, self.tick)


def _box(data: Data, reference: str) -> Callable[[np.random.Generator], Floats]:
    """Draws the numeric features of a table of uniform noise."""
    space, numeric = data.space, numeric_features(data.space)
    points = scaled_numbers(space, data.table)
    if space.metric == "cosine":
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    mean = np.average(points, axis=0, weights=data.weights)
    axes = (
        np.eye(len(numeric))
        if reference == "box"
        else np.linalg.svd(points - mean, full_matrices=False)[2]
    )
    rotated = (points - mean) @ axes.T
    if reference == "variance":
        high = np.sqrt(3 * np.average(rotated**2, axis=0, weights=data.weights))
        low = -high
    else:
        present = rotated if data.weights is None else rotated[data.weights > 0]
        low, high = present.min(axis=0), present.max(axis=0)
    factors, shape = space.factors[numeric], rotated.shape
    factors, offsets = np.where(factors > 0, factors, 1), space.offsets[numeric]
    return lambda rng: (rng.uniform(low, high, shape) @ axes + mean) / factors + offsets


def draw_references(data: Data, reference: str, seed: int) -> Iterator[_core.Table]:
    """Endless tables of uniform numbers, and of categories that are shuffled column by column.

    The numbers fill the "box" around the features, the box around their principal components
    ("pca"), or a box with those components' "variance".
    """
    rng = np.random.default_rng(seed)
    if data.table.sparse:
        from ._sparse import shuffled_columns

        while True:
            yield shuffled_columns(data.table, rng)
    boxes = [_box(data, reference)] if numeric_features(data.space) else []
    while True:
        codes = [(rng.permutation(raw), base, lookup) for raw, base, lookup in data.table.codes]
        yield _core.Table(data.table.n_rows, [draw(rng) for draw in boxes], codes)
