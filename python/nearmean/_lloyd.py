"""Estimators that are fitted by the core's iterations."""

import warnings
from collections.abc import Callable
from typing import Any, ClassVar

from sklearn.exceptions import ConvergenceWarning

from . import _core
from ._checks import check_choice, check_count, check_real, check_seed, check_threads, check_verbose
from ._encode import category_codes, encode
from ._estimator import Clusterer, Data
from ._model import Model
from ._types import Array, Floats, Seed, TableLike

_RANDOM_STARTS = 10


def warn_of_few_rows(occupied: int, n_clusters: int) -> None:
    if occupied < n_clusters:
        warnings.warn(
            f"X has only {occupied} distinct rows of positive weight, fewer than "
            f"n_clusters={n_clusters}; the spare centres repeat a row and have no members",
            ConvergenceWarning,
            stacklevel=4,
        )


def _require_known_categories(space: _core.Space, centers: _core.Table) -> None:
    for feature, codes in zip(space.categorical, category_codes(centers), strict=True):
        if codes.min() < 0:
            name = repr(space.names[feature]) if space.names else feature
            raise ValueError(f"init has a category in column {name} that X does not have")


class LloydClusterer(Clusterer):
    _inits: ClassVar[tuple[str, ...]] = ("k-means++", "random")

    _has_fixed_k: ClassVar[bool] = True
    _quiet = False  # in a sweep, a k above the number of distinct rows is no news

    n_clusters: int
    init: str | TableLike
    n_init: int | str
    max_iter: int
    tol: float
    refine: str
    random_state: Seed
    verbose: int
    cost_history_: Floats
    moved_history_: Array

    def _n_clusters(self) -> int:
        return check_count("n_clusters", self.n_clusters, most=2**24)

    def _n_init(self) -> int | None:
        auto = isinstance(self.n_init, str) and self.n_init == "auto"
        return None if auto else check_count("n_init", self.n_init, most=1_000_000)

    def _starts(self) -> list[str]:
        count = self._n_init()
        if not isinstance(self.init, str):
            return ["k-means++"]  # unused: given centres are the only start
        init = check_choice("init", self.init, self._inits)
        if init == "cao":  # it draws nothing, so other starts must come from elsewhere
            return ["cao"] + ["k-means++"] * ((count or 1) - 1)
        return [init] * (count or (_RANDOM_STARTS if init == "random" else 1))

    def _given_centers(self, space: _core.Space) -> _core.Table | None:
        if isinstance(self.init, str):
            return None
        if self.init is None or callable(self.init):
            raise ValueError(
                f"init must be one of {self._inits} or the starting centres, got {self.init!r}"
            )
        centers = encode(
            space,
            self.init,
            title="init",
            owner=type(self).__name__,
            threads=1,
            sparse=self._takes_sparse,
        )
        if centers.n_rows != self._n_clusters():
            raise ValueError(f"init has {centers.n_rows} rows, but n_clusters={self.n_clusters}")
        if space.categorical:
            _require_known_categories(space, centers)
        return centers

    def _refine(self) -> str:
        refine = check_choice("refine", self.refine, ("none", "auto", "thorough"))
        return "none" if refine == "auto" and not isinstance(self.init, str) else str(refine)

    def _solve[Result](
        self,
        data: Data,
        solver: Callable[[_core.Problem], Result],
        *,
        n_clusters: int,
        starts: list[str],
        centers: _core.Table | None = None,
        seed: int | None = None,
    ) -> Result:
        """Run one of the core's fits with this estimator's limits, seed and progress bar."""
        max_iter = check_count("max_iter", self.max_iter)
        arguments = (
            data.space,
            data.table,
            data.weights,
            n_clusters,
            starts,
            centers,
            max_iter,
            check_real("tol", self.tol),
            self._refine(),
            check_seed(self.random_state) if seed is None else seed,
            check_threads(self.n_threads),
        )
        if not check_verbose(self.verbose):
            return solver(_core.Problem(*arguments, None))
        from ._progress import fit_progress

        with fit_progress(type(self).__name__, max(1, len(starts)), max_iter) as report:
            return solver(_core.Problem(*arguments, report))

    def _adopt(self, data: Data, solution: _core.Solution, **attributes: Any) -> None:
        model, labels, inertia, costs, moved, occupied = solution
        if not self._quiet:
            warn_of_few_rows(occupied, model.n_clusters)
        self._publish(
            data.columns,
            Model(model),
            labels,
            inertia_=inertia,
            n_iter_=len(costs),
            cost_history_=costs,
            moved_history_=moved,
            **attributes,
        )

    def _extra_attributes(self, data: Data) -> dict[str, Any]:
        return {}

    def _fit_data(self, data: Data, warm_start: Array | None = None) -> None:
        """``warm_start`` holds up to ``n_clusters`` centres of an earlier fit to the same data."""
        centers = (
            self._given_centers(data.space)
            if warm_start is None
            else encode(data.space, warm_start)
        )
        solution = self._solve(
            data,
            _core.Problem.lloyd,
            n_clusters=self._n_clusters(),
            starts=self._starts(),
            centers=centers,
        )
        self._adopt(data, solution, **self._extra_attributes(data))
