"""Fits the space in which rows are compared: kinds of column, vocabularies, scales and weights."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from . import _core
from ._checks import check_choice, check_real
from ._columns import ArrayColumns, Columns, Dictionary
from ._encode import build_table, categorical_table, is_single, positions_in
from ._scaling import Scaler, summarize
from ._text import doubt_about
from ._types import Array, Categorical, FeatureGroups, FeatureWeights, Floats, Missing, Scale
from ._weights import column_weights

_LEAST_WHOLE_IMPURITY = 0.05


@dataclass
class SpaceOptions:
    metric: str
    scale: Scale = None
    feature_weights: FeatureWeights = None
    feature_groups: FeatureGroups = None
    missing: Missing = "error"
    categorical: Categorical | None = None  # None: every column must be numeric
    gamma: float | str = 1.0

    @property
    def unweighted(self) -> bool:
        return self.feature_weights is None and self.feature_groups is None


class FittedSpace(NamedTuple):
    space: _core.Space
    table: _core.Table
    gamma: float = 1.0
    scaler: Scaler | None = None


def plain_space(
    metric: str, first: Columns, *others: Columns
) -> tuple[_core.Space, list[_core.Table]]:
    """A space without scales or weights that holds all the tables, and those tables."""
    size, names = first.n_columns, first.names
    every = (first, *others)
    if metric != "hamming":
        tables, single = [], True
        for each in every:
            tables.append(table := each.table(positions_in(each, names, size, first.title)))
            single = single and is_single(table.numbers or table.sparse[:1])
        return _core.Space(metric, size, single, names, {}), tables
    # Categories that only the other tables hold are unknown: a mismatch with every row of the first.
    space, table = _whole_codes(first, 0) or _codes_by_column(first)
    places = (positions_in(each, names, size, first.title) for each in others)
    return space, [
        table,
        *(categorical_table(space, *each, 0) for each in zip(others, places, strict=True)),
    ]


def _whole_codes(columns: Columns, threads: int) -> tuple[_core.Space, _core.Table] | None:
    """The Hamming space of one matrix of small integers, and its table."""
    if not isinstance(columns, ArrayColumns) or (integers := columns.integers()) is None:
        return None
    return _core.code_space(integers, columns.matrix.dtype.kind, columns.names, threads)


def _codes_by_column(columns: Columns) -> tuple[_core.Space, _core.Table]:
    found = dict(enumerate(columns.dictionaries(range(columns.n_columns))))
    levels = {index: dictionary.levels for index, dictionary in found.items()}
    space = _core.Space("hamming", columns.n_columns, False, columns.names, levels)
    return space, build_table(space, columns.n_rows, [], found, columns.title)


def _declared(categorical: Categorical, columns: Columns) -> set[int]:
    if isinstance(categorical, str) and categorical in ("auto", "all"):
        return set(range(columns.n_columns) if categorical == "all" else ())
    if isinstance(categorical, str) or not isinstance(categorical, Iterable):
        raise ValueError(
            f"categorical must be 'auto', 'all' or a list of columns, got {categorical!r}"
        )
    keys = list(categorical)
    if not keys or not all(isinstance(key, bool | np.bool_) for key in keys):
        return {columns.position(key, "categorical") for key in keys}
    if len(keys) != columns.n_columns:
        raise ValueError(
            f"categorical has {len(keys)} booleans, but X has {columns.n_columns} columns"
        )
    return {index for index, chosen in enumerate(keys) if chosen}


def _read_categories(
    columns: Columns, options: SpaceOptions, weights: Floats, threads: int
) -> dict[int, Dictionary | None]:
    """The categorical columns. Those that are unfit but have weight 0 map to None."""
    if options.categorical is None:
        return {}
    declared = _declared(options.categorical, columns)
    mixed = options.metric != "hamming"
    kinds = [columns.kind(index) for index in range(columns.n_columns)]
    found: dict[int, Dictionary | None] = {
        index: None
        for index, kind in enumerate(kinds)
        if not mixed or kind != "number" or index in declared
    }
    readable = [index for index in found if weights[index] > 0 or kinds[index] != "unsupported"]
    doubts = []
    for index, dictionary in zip(readable, columns.dictionaries(readable, threads), strict=True):
        suspect = kinds[index] == "text" and index not in declared
        doubt = doubt_about(dictionary, has_numeric_columns=mixed) if suspect else None
        if doubt is None:
            found[index] = dictionary
        elif weights[index] > 0:
            doubts.append(f"{columns.describe(index)} {doubt}.")
    if doubts:
        raise ValueError(
            "\n".join(
                [*doubts, "If such a column really holds categories, name it in categorical=[...]."]
            )
        )
    return found


def _balanced_gamma(
    variances: Floats, numeric_shares: Floats, impurities: Floats, category_shares: Floats
) -> float:
    """Makes an average categorical feature cost as much as an average numeric one, at k=1."""
    # So that one stray cell in a constant column does not make it a whole feature.
    parts = np.minimum(impurities / _LEAST_WHOLE_IMPURITY, 1)
    numeric = _mean_cost(variances, variances > 0, numeric_shares)
    return numeric / _mean_cost(impurities, parts, category_shares)


def _mean_cost(costs: Floats, parts: Array, shares: Floats) -> float:
    """Of a whole feature, where each column counts as so much of one."""
    counted = (parts > 0) & np.isfinite(costs) & (shares > 0)
    if not counted.any():
        return 1.0
    return float((costs[counted] * shares[counted]).sum() / (parts * shares)[counted].sum())


def _impurity(
    coded: tuple[Array, int, Array], dictionary: Dictionary | None, weights: Floats | None
) -> float:
    """The share of rows that differ from the mode. Spellings of one category count together."""
    if dictionary is None:
        return 0.0
    counts = np.bincount(coded[2][dictionary.slots], dictionary.counts(weights))
    return float(1 - counts.max() / counts.sum())


def _scaler(options: SpaceOptions, weights: Floats, centred: bool) -> Scaler:
    scale = check_choice("scale", options.scale, (None, "standard", "minmax", "robust"))
    impute = check_choice("missing", options.missing, ("error", "impute")) == "impute"
    return Scaler(scale, impute, weights, centred)


def numeric_space(columns: Columns, options: SpaceOptions) -> FittedSpace:
    """The space of a table of numbers, still to be scaled by its scaler if it has one."""
    space, (table,) = plain_space(options.metric, columns)
    if (
        options.unweighted
        and options.scale is None
        and isinstance(options.missing, str)
        and options.missing == "error"
    ):
        return FittedSpace(space, table)
    weights, _ = column_weights(options.feature_weights, options.feature_groups, columns)
    return FittedSpace(space, table, scaler=_scaler(options, weights, columns.sparse is None))


def _mixed_space(
    columns: Columns, sample_weight: Floats | None, options: SpaceOptions, threads: int
) -> FittedSpace:
    size = columns.n_columns
    balance = isinstance(options.gamma, str) and options.gamma == "auto"
    gamma = 1.0 if balance else check_real("gamma", options.gamma)
    weights, shares = column_weights(options.feature_weights, options.feature_groups, columns)
    categories = _read_categories(columns, options, weights, threads)
    numeric: Sequence[int] = (
        [j for j in range(size) if j not in categories] if categories else range(size)
    )
    scaler = _scaler(options, weights[numeric], True)
    strips = columns.strips(numeric)

    levels = {j: dictionary.levels if dictionary else [] for j, dictionary in categories.items()}
    space = _core.Space(options.metric, size, is_single(strips), columns.names, levels)
    known = {j: dictionary for j, dictionary in categories.items() if dictionary}
    table = build_table(space, columns.n_rows, strips, known, columns.title)
    if strips:
        space, variances = scaler.seeing(summarize(table, sample_weight, threads)).apply(
            space, table, sample_weight
        )
        if balance and categories:
            impurities = [
                _impurity(*each, sample_weight)
                for each in zip(table.codes, categories.values(), strict=True)
            ]
            shares[weights == 0] = 0
            gamma = _balanced_gamma(
                variances, shares[numeric], np.array(impurities), shares[list(categories)]
            )
    if gamma == 1 and options.unweighted:
        return FittedSpace(space, table)
    numbers = np.array([space.factors, space.offsets, space.fills])
    numbers[0, list(categories)] = gamma * weights[list(categories)]
    return FittedSpace(space.with_numbers(numbers), table, gamma)


def rescaled(fitted: FittedSpace, sample_weight: Floats | None, threads: int) -> FittedSpace:
    """The same, once its scaler has seen its table."""
    if fitted.scaler is None:
        return fitted
    scaler = fitted.scaler.seeing(summarize(fitted.table, sample_weight, threads))
    return fitted._replace(
        space=scaler.apply(fitted.space, fitted.table, sample_weight)[0], scaler=scaler
    )


def fit_space(
    columns: Columns, sample_weight: Floats | None, options: SpaceOptions, threads: int
) -> FittedSpace:
    if options.categorical is None:
        return rescaled(numeric_space(columns, options), sample_weight, threads)
    if (
        options.metric == "hamming"
        and options.unweighted
        and (found := _whole_codes(columns, threads))
    ):
        _declared(options.categorical, columns)  # it changes nothing here, but may be wrong
        return FittedSpace(*found)
    return _mixed_space(columns, sample_weight, options, threads)
