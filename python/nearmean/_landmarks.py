"""A few weighted points that stand for the rows of a large table."""

from typing import NamedTuple

import numpy as np

from . import _core
from ._encode import filled_matrix
from ._estimator import Data
from ._seeding import quick_problem
from ._types import Array, Floats

_LEADING_COLUMNS = 16


class Landmarks(NamedTuple):
    table: _core.Table
    weights: Floats
    point_of: Array  # by row


def _sort_keys(rows: Floats) -> Array:
    """Byte strings that sort as the rows do, and many times faster."""
    bits = np.add(rows, 0.0, dtype=np.float64, order="C").view(np.int64)  # no negative zeros
    rising = (bits ^ (bits >> 63 | np.iinfo(np.int64).min)).astype(">i8")
    return rising.view(f"V{8 * rows.shape[1]}").ravel()


def _distinct(rows: Floats, counted: Array) -> tuple[Array, Array]:
    """The first of each distinct row, in sorted order, and each row's place among them."""
    for part in (slice(_LEADING_COLUMNS), slice(None)):  # a few columns often tell all rows apart
        keys = _sort_keys(rows[:, part] * counted[part])
        _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        if len(firsts) == len(rows) or rows.shape[1] <= _LEADING_COLUMNS:
            break
    return firsts, places


def find_landmarks(data: Data, size: int, seed: int, threads: int) -> Landmarks:
    """The means of a quick k-means, or the distinct rows themselves if they are that few."""
    if data.table.n_rows <= size:
        rows = filled_matrix(data.space, data.table)
        firsts, point_of = _distinct(rows, data.space.factors > 0)
        points = rows[firsts]
    else:
        rounds = 1 if data.table.n_rows <= 3 * size else 3  # means of so few rows settle at once
        problem = quick_problem(
            data.space, data.table, data.weights, size, seed, threads, max_iter=rounds
        )
        problem.quicken_seeds()
        model, labels, *_ = problem.lloyd()
        points, point_of = model._center_table()[0], labels.astype(np.intp)
    weights = np.bincount(point_of, data.weights, len(points)).astype(np.float64)
    used = weights > 0
    renumbered = np.maximum(np.cumsum(used, dtype=np.int32) - 1, 0)
    return Landmarks(
        _core.Table(int(used.sum()), [points[used]], []), weights[used], renumbered[point_of]
    )
