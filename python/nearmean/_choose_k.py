"""Chooses the number of clusters."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, get_args

import numpy as np
from sklearn.base import clone
from tqdm.auto import tqdm

from . import _core
from ._checks import check_choice, check_count, check_seed, check_threads, check_verbose
from ._encode import scaled_numbers
from ._estimator import Data
from ._lloyd import LloydClusterer
from ._numeric import KMeans
from ._seeding import require_scorable
from ._sweep import Sweep, draw_references
from ._types import Floats, Seed, TableLike, VectorLike

Method = Literal[
    "auto", "elbow", "gap", "silhouette", "ratio", "calinski_harabasz", "davies_bouldin"
]

_SHARP_ELBOW = 3.0  # noise reaches about 2.6: a square falls neatly into four
_CERTAIN_ELBOW = 5.0
_NULL_TABLES = 8
_VALLEY_ROWS = 1200


@dataclass(frozen=True, repr=False)
class ChooseKResult:
    """What :func:`choose_k` found.

    Attributes
    ----------
    best_k : int
    best_estimator : estimator
        Fitted on all rows, with ``best_k`` clusters.
    method : str
    ks : list of int
    scores : dict
        Each curve by name, as an array beside ``ks``. NaN marks a k that it does not define.
    sampled_rows : int or None
        The size of the sample that the curves come from, or None if they come from all rows.
    """

    best_k: int
    best_estimator: Any
    method: str
    ks: list[int]
    scores: dict[str, Floats]
    sampled_rows: int | None

    def __repr__(self) -> str:
        sampled = f", on a sample of {self.sampled_rows:,} rows" if self.sampled_rows else ""
        widths = {name: max(len(name), 9) for name in self.scores}
        lines = [
            f"k = {self.best_k} by {self.method}{sampled}",
            "    k  " + "  ".join(f"{name:>{width}}" for name, width in widths.items()),
        ]
        first = max(0, min(self.ks.index(self.best_k) - 5, len(self.ks) - 11))
        for i in range(first, min(first + 11, len(self.ks))):
            cells = (
                f"{self.scores[name][i]:{width}.4g}".replace("nan", "  -")
                for name, width in widths.items()
            )
            lines.append(
                f"{'>' if self.ks[i] == self.best_k else ' '}{self.ks[i]:4}  " + "  ".join(cells)
            )
        return "\n".join(lines)

    def plot(self) -> Any:
        """Draw every curve with the choice marked, and return the Figure."""
        from ._plot_validity import plot_curves

        return plot_curves(self)


def _checked_ks(ks: Iterable[int], n_rows: int, method: str) -> list[int]:
    if not isinstance(ks, Iterable):
        raise ValueError(f"ks must be a range or list of cluster counts, got {ks!r}")
    values = sorted({check_count("each k in ks", k, 1, n_rows) for k in ks})
    if len(values) < 2:
        raise ValueError(
            f"ks must hold at least two different values for method={method!r}, got {values}"
        )
    return values


def sample_rows(data: Data, size: int | None, seed: int) -> Data:
    if size is None or data.table.n_rows <= size:
        return data
    rng = np.random.default_rng(seed)
    if data.weights is None:
        return data.take(np.sort(rng.choice(data.table.n_rows, size, replace=False)), None)
    # Rows are kept with a chance in proportion to their weight, so that no heavy row is lost.
    chances = np.minimum(1, data.weights * (size / data.weights.sum()))
    chances = np.where(
        data.weights > 0, np.maximum(chances, (size - chances.sum()) / len(chances)), 0
    )
    rows = np.flatnonzero(rng.random(len(chances)) < chances)
    return data.take(rows, data.weights[rows] / chances[rows])


def _best(ks: list[int], curve: Floats) -> int:
    if np.isnan(curve).all():
        raise ValueError(
            "no k in ks gives two or more clusters, which this method needs; X has too few distinct rows"
        )
    return ks[np.nanargmax(curve)]


def _beats_noise(sweep: Sweep, k: int) -> bool:
    """Whether k clusters save more than they do in uniform noise of the same spread."""
    saved, *by_chance = (
        -np.diff(each.log_costs([1, k]))[0]
        for each in (sweep, *sweep.references("variance", _NULL_TABLES))
    )
    return bool(saved > np.mean(by_chance) * 1.02 + 3.5 * np.std(by_chance, ddof=1))


def _has_valley(sweep: Sweep, k: int) -> bool:
    """Whether k clusters have clear gaps between them. Flat slabs can, yet cost as noise does."""
    data = sample_rows(sweep.data, _VALLEY_ROWS, sweep.seed)
    # On a line, or among few rows, chance alone leaves gaps.
    if (
        data.space.categorical
        or data.table.sparse
        or np.count_nonzero(data.space.factors) < 2
        or data.table.n_rows < 100 * k
    ):
        return False
    from ._shapes import find_shapes

    def cut(table: _core.Table) -> float:
        points = np.unique(
            scaled_numbers(data.space, table)[
                slice(None) if data.weights is None else data.weights > 0
            ],
            axis=0,
        )
        return find_shapes(points, np.ones(len(points)), k, sweep.seed, sweep.threads).cut

    own, noise = cut(data.table), draw_references(data, "variance", sweep.seed)
    return all(own < cut(table) / 5 for table in islice(noise, _NULL_TABLES // 2))


def choose_automatically(sweep: Sweep, ks: list[int], elbows: Floats) -> int:
    """The sharpest elbow. A faint one must beat both those past the range, and noise."""
    if ks[0] == 1 and sweep.costs([1])[0] == 0:
        return 1
    best, sharpness = _best(ks, elbows), np.nanmax(elbows)
    if sharpness >= _CERTAIN_ELBOW:
        return best
    step = ks[-1] - ks[-2]
    beyond = range(ks[-1] + step, min(5 * ks[-1] // 2 + 10, sweep.data.table.n_rows // 10), step)
    if len(beyond) and not sweep.kernel:
        further = np.nan_to_num(sweep.elbows([ks[-1], *beyond])[1:])
        if further.max() > max(_SHARP_ELBOW, sharpness) and _beats_noise(
            sweep, beyond[further.argmax()]
        ):
            return ks[-1]
    if ks[0] > 1:
        return best
    if sweep.kernel:
        return best if sharpness >= _SHARP_ELBOW else 1
    return best if _beats_noise(sweep, best) or _has_valley(sweep, best) else 1


def _choose_by_gap(
    sweep: Sweep, ks: list[int], reference: str, count: int, scores: dict[str, Floats]
) -> int:
    """Tibshirani, Walther and Hastie (2001): the first k within one standard error of the next."""
    references = np.array([null.log_costs(ks) for null in sweep.references(reference, count)])
    gaps = scores["gap"] = references.mean(axis=0) - sweep.log_costs(ks)
    errors = scores["gap_error"] = references.std(axis=0) * np.sqrt(1 + 1 / count)
    return next(
        (k for i, k in enumerate(ks[:-1]) if gaps[i] >= gaps[i + 1] - errors[i + 1]), ks[-1]
    )


def choose_k(
    X: TableLike,
    ks: Iterable[int] = range(1, 21),
    method: Method = "auto",
    estimator: Any = None,
    random_state: Seed = None,
    *,
    sample_weight: VectorLike = None,
    sample_size: int | None = 20_000,
    reference: Literal["pca", "box"] = "pca",
    n_references: int = 10,
    verbose: int | None = None,
) -> ChooseKResult:
    """Fit X for each k, and choose among them.

    Parameters
    ----------
    method : str, default="auto"
        "auto" takes the sharpest elbow, and answers 1 if noise would do as well. The others are
        "elbow", "gap", "silhouette", "ratio", "calinski_harabasz" and "davies_bouldin".
    estimator : nearmean estimator, optional
        Gives the metric, scaling and weights; ``KMeans()`` by default. It is not changed.
    random_state : int, RandomState or Generator, optional
        By default, the estimator's.
    sample_size : int or None, default=20000
        A larger table is swept on a sample of this size. The chosen k is then fitted on all rows.
    reference, n_references
        For "gap": noise fills the box around the principal components or around the features,
        and this many tables of it are drawn.
    verbose : int, optional
        1 shows a progress bar and 0 hides it. By default it appears after two seconds.

    Warns if the choice is at an edge of ``ks`` beyond which a better k may lie.
    """
    check_choice("method", method, get_args(Method))
    check_choice("reference", reference, ("pca", "box"))
    n_references = check_count("n_references", n_references, 2, 10_000)
    estimator = KMeans() if estimator is None else estimator
    if not isinstance(estimator, LloydClusterer) or not estimator._has_fixed_k:
        raise ValueError(
            f"estimator must be a nearmean estimator that is told its k, got {estimator!r}"
        )
    if not isinstance(estimator.init, str):
        raise ValueError("the estimator's init gives centres for one k; name a method instead")
    if getattr(estimator, "kernel", None) == "precomputed":
        if method == "gap":
            raise ValueError("method='gap' cannot draw noise for a precomputed kernel")
        sample_size = None
    seed = check_seed(estimator.random_state if random_state is None else random_state)
    data = estimator._read(X, sample_weight)
    tried = _checked_ks(ks, data.table.n_rows, method)
    if sample_size is not None:
        sample_size = max(check_count("sample_size", sample_size, 2), 4 * tried[-1])
    require_scorable(data.space, data.table, check_threads(estimator.n_threads))
    if data.table.sparse and method == "silhouette":
        raise TypeError("X is sparse, but method='silhouette' needs dense data; use another method")
    sample = sample_rows(data, sample_size, seed)

    fits = len(tried) * (1 + n_references * (method == "gap"))
    hidden = verbose is not None and not check_verbose(verbose)
    with tqdm(
        total=fits, desc="choose_k", unit="fit", disable=hidden, delay=2 * (verbose is None)
    ) as bar:

        def tick() -> None:
            bar.total = max(bar.total, bar.n + 1)
            bar.update()

        sweep = Sweep(estimator, sample, seed, tick)
        elbows = sweep.elbows(tried)
        indices = np.transpose([sweep.indices(k) for k in tried])
        scores = {
            "cost": sweep.costs(tried),
            "elbow": elbows,
            "silhouette": sweep.silhouettes(tried),
        }
        scores.update(
            zip(("calinski_harabasz", "davies_bouldin", "ratio"), indices[:3], strict=True)
        )
        if method == "auto":
            best = choose_automatically(sweep, tried, elbows)
        elif method == "gap":
            best = _choose_by_gap(sweep, tried, reference, n_references, scores)
        else:
            best = _best(
                tried, -scores[method] if method in ("ratio", "davies_bouldin") else scores[method]
            )

    fitted = sweep.fit(best)
    if sample is not data:
        warm_start, fitted = fitted.model_.centers, clone(fitted)
        fitted._fit_data(data, warm_start)
    if best == tried[-1] or best == tried[0] > (1 if method in ("auto", "gap") else 2):
        warnings.warn(
            f"the best k, {best}, is at the edge of the range tried; widen ks", stacklevel=2
        )
    return ChooseKResult(
        best, fitted, method, tried, scores, None if sample is data else sample.table.n_rows
    )
