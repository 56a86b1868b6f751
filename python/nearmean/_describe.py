"""A table that says what each cluster is."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from ._checks import check_count, check_sample_weight
from ._encode import category_codes, encode, filled_numbers, numeric_features
from ._estimator import model_and_rows
from ._types import Array, Floats, TableLike, VectorLike

_LEAST_EFFECT = 0.25  # in standard deviations


class _Trait(NamedTuple):
    """How far each cluster stands out in one feature, and the words for that."""

    effects: Floats
    text: Callable[[int], str]


def feature_names(model: Any) -> list[str]:
    return list(model.feature_names or (f"x{index}" for index in range(model.n_features)))


def describe(
    estimator: Any, X: TableLike, *, sample_weight: VectorLike = None, top: int = 3
) -> Any:
    """One row for each cluster of a fitted estimator, pipeline or Model, over the rows of X.

    Returns
    -------
    frame
        Of the same library as X (for an array: pandas, or else polars or Arrow). Its columns are
        ``cluster``, ``size`` (rows), ``share`` (of the weight), ``cost``, ``distinctive``, and the
        centre's value for each feature. ``distinctive`` names up to ``top`` features in which the
        cluster differs most from all rows, measured in standard deviations.
    """
    top = check_count("top", top, 0)
    model, rows = model_and_rows(estimator, X)
    space, k, names = model._space, model.n_clusters, feature_names(model)
    table = encode(space, rows)
    if table.n_rows == 0:
        raise ValueError("X has no rows to describe")
    weights = check_sample_weight(sample_weight, table.n_rows)
    model._require_costs()
    labels, costs = model._assign(table, 0)
    labels = labels.astype(np.intp)  # or each count would convert them
    sizes = np.bincount(labels, minlength=k)
    totals = sizes if weights is None else np.bincount(labels, weights, k)
    total = totals.sum()
    centers, factors = model.centers, space.factors

    def weighted(values: Array) -> Array:
        return values if weights is None else values * weights

    def sums(values: Array) -> Array:
        return np.bincount(labels, weighted(values), k)

    traits: list[_Trait] = []
    with np.errstate(invalid="ignore", divide="ignore"):  # empty clusters, constant columns
        for feature, values in zip(
            numeric_features(space), filled_numbers(space, table), strict=True
        ):
            overall = float(np.sum(weighted(values)) / total)
            spread = np.sqrt(np.sum(weighted((values - overall) ** 2)) / total)
            if factors[feature] > 0 and spread > 1e-12 * abs(overall):
                traits.append(
                    _numeric_trait(names[feature], sums(values) / totals, overall, spread)
                )
        modes = model._center_table()[1].T
        for feature, codes, mode in zip(
            space.categorical, category_codes(table), modes, strict=True
        ):
            if factors[feature] > 0:
                usual = np.bincount(codes + 1, weights, mode.max() + 2)[mode + 1] / total
                own = sums(codes == mode[labels]) / totals
                traits.append(_category_trait(names[feature], centers[:, feature], own, usual))

    result: dict[str, Any] = {
        "cluster": np.arange(k),
        "size": sizes,
        "share": totals / total,
        "cost": sums(costs),
        "distinctive": _distinctive(traits, k, top),
    }
    for name, column in zip(names, centers.T, strict=True):
        while name in result:
            name += "_center"
        result[name] = _one_type(column)
    return nw.from_dict(result, backend=_library_of(X)).to_native()


def _numeric_trait(name: str, own: Floats, overall: float, spread: float) -> _Trait:
    usually = _short(overall)

    def text(cluster: int) -> str:
        mean = own.item(cluster)
        return f"{name} {'high' if mean > overall else 'low'} ({_short(mean)} vs {usually})"

    return _Trait(abs(own - overall) / spread, text)


def _category_trait(name: str, modes: Array, own: Floats, usual: Floats) -> _Trait:
    def text(cluster: int) -> str:
        mode = "missing" if modes[cluster] is None else modes[cluster]
        return f"{name} = {mode} ({own[cluster]:.0%} vs {usual[cluster]:.0%})"

    return _Trait((own - usual) / np.sqrt(usual * (1 - usual) + 1e-12), text)


def _distinctive(traits: list[_Trait], k: int, top: int) -> list[str]:
    effects = np.array([trait.effects for trait in traits]).reshape(len(traits), k).T
    strongest = np.argsort(-effects, axis=1, kind="stable")[:, :top]
    counts = (effects >= _LEAST_EFFECT).sum(axis=1)
    return [
        "; ".join([traits[index].text(cluster) for index in indexes[:count]])
        for cluster, (indexes, count) in enumerate(
            zip(strongest.tolist(), counts.tolist(), strict=True)
        )
    ]


def _short(number: float) -> str:
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number:.3g}"


def _one_type(column: Array) -> Array | list[Any]:
    """Frames want one type in a column, so a mix becomes text."""
    if column.dtype.kind == "f":
        return column.astype(np.float64)
    values: list[Any] = column.tolist()
    if len({type(value) for value in values if value is not None}) < 2:
        return values
    return [value if value is None else str(value) for value in values]


def _library_of(X: TableLike) -> Any:
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return frame.implementation
    for library in ("pandas", "polars", "pyarrow"):
        if find_spec(library):
            return library
    raise ImportError("describe returns a frame, so it needs pandas, polars or pyarrow")
