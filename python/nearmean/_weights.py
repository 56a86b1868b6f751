"""Turns ``feature_weights`` and ``feature_groups`` into a weight for each column."""

from collections.abc import Iterable, Mapping

import numpy as np

from ._checks import check_real
from ._columns import Columns
from ._types import FeatureGroups, FeatureWeights, Floats


def _members(groups: FeatureGroups, columns: Columns) -> dict[str, list[int]]:
    if groups is None:
        return {}
    if not isinstance(groups, Mapping):
        raise ValueError(f"feature_groups must be a dict from a name to columns, got {groups!r}")
    members: dict[str, list[int]] = {}
    taken: set[int] = set()
    for group, keys in groups.items():
        parameter = f"feature_groups[{group!r}]"
        listed = isinstance(keys, Iterable) and not isinstance(keys, str)
        members[group] = [columns.position(key, parameter) for key in keys] if listed else []
        if not members[group]:
            raise ValueError(f"{parameter} must be a list of one or more columns, got {keys!r}")
        for index in members[group]:
            if index in taken:
                raise ValueError(f"feature_groups lists {columns.describe(index)} more than once")
            taken.add(index)
    return members


def column_weights(
    weights: FeatureWeights, groups: FeatureGroups, columns: Columns
) -> tuple[Floats, Floats]:
    """Return each column's weight, and the part of it that is its share of a group."""
    members = _members(groups, columns)
    shares = np.ones(columns.n_columns)
    for indexes in members.values():
        shares[indexes] = 1 / len(indexes)
    result = shares.copy()
    if weights is None:
        return result, shares

    # A pandas Series counts as a dict: going by position would ignore its labels.
    if hasattr(weights, "items"):
        for key, weight in weights.items():
            if (
                key in members
                and key in (columns.names or ())
                and members[key] != [columns.position(key, "")]
            ):
                raise ValueError(
                    f"feature_weights[{key!r}] could mean a column or a group; rename the group"
                )
            chosen = members[key] if key in members else [columns.position(key, "feature_weights")]
            result[chosen] *= check_real(f"feature_weights[{key!r}]", weight)
    else:
        listed = np.asarray(weights, dtype=object)
        if listed.shape != result.shape:
            raise ValueError(
                f"feature_weights has shape {listed.shape}, but X has {columns.n_columns} columns"
            )
        result *= [
            check_real(f"feature_weights[{index}]", weight) for index, weight in enumerate(listed)
        ]
    if not result.any():
        raise ValueError("feature_weights removes every column; at least one must be above zero")
    return result, shares
