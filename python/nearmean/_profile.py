"""What a column is like: its gaps, its variety, and what it says of other columns or of labels."""

import re
from typing import NamedTuple

import numpy as np

from . import _core
from ._columns import Columns, is_missing
from ._scaling import summarize
from ._text import disguise, is_identifier
from ._types import Array

_SAMPLE_ROWS = 20_000
_FEWEST_ROWS = 20  # in fewer, chance alone makes copies and identifiers
_ROWS_PER_LEVEL = 5
_GAPS = {"", "?", "na", "n/a", "nan", "null"}
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|key|uuid|index)$|[a-z](Id|ID)$")


class Profile(NamedTuple):
    values: Array  # floats with NaN in the gaps, or codes with -1
    numeric: bool
    missing: float
    constant: bool
    identifier: bool

    def sampled(self) -> Profile:
        if len(self.values) <= _SAMPLE_ROWS:
            return self
        return self._replace(
            values=self.values[
                np.random.default_rng(0).integers(len(self.values), size=_SAMPLE_ROWS)
            ]
        )


def profile_column(columns: Columns, index: int) -> Profile:
    if columns.kind(index) in ("number", "boolean"):
        numbers = columns.numbers(index)
        gaps = ~np.isfinite(numbers)
        present = numbers[~gaps]
        constant = not len(present) or bool(
            summarize(_core.Table(len(present), [present], []), None, 1).flat()[0]
        )
        name = columns.names[index] if columns.names else ""
        values = np.where(gaps, np.nan, numbers.astype(np.float64))
        return Profile(
            values, True, gaps.mean(), constant, not constant and _is_serial(present, name)
        )

    dictionary = columns.dictionary(index)
    levels = dictionary.levels
    gaps = np.array(
        [is_missing(v) or (isinstance(v, str) and v.strip().lower() in _GAPS) for v in levels]
    )
    raw, base, lookup = dictionary.lookup(np.where(gaps, -1, np.arange(len(levels))))
    codes = lookup[raw.astype(np.intp) - base]
    # Amounts that were read as text are all different too, but are worth converting.
    identifier = is_identifier(dictionary) and (
        disguise(dictionary) is None or all(str(level).isdigit() for level in levels[:100])
    )
    variety = int((~gaps).sum() + gaps.any())  # a missing category is a category
    return Profile(codes, False, float(np.mean(codes < 0)), variety < 2, identifier)


def _is_serial(numbers: Array, name: str) -> bool:
    """Whole numbers that count the rows, or that nearly all differ in a column named like a key."""
    if len(numbers) < _FEWEST_ROWS or (numbers.dtype.kind == "f" and np.any(numbers % 1)):
        return False
    ordered = np.sort(numbers)
    distinct = 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
    if _ID_NAME.search(name):
        return bool(distinct >= 0.9 * len(numbers))
    return bool(
        distinct == len(numbers) and float(ordered[-1]) - float(ordered[0]) < 1.5 * distinct
    )


def _entropy(codes: Array) -> float:
    shares = np.unique(codes, return_counts=True)[1] / len(codes)
    return float(-shares @ np.log(shares))


def _correlations(columns: list[Array]) -> Array:
    """Absolute correlations over the rows where both columns are present."""
    matrix = np.column_stack(columns)
    present = (~np.isnan(matrix)).astype(np.float64)
    with np.errstate(all="ignore"):
        matrix = np.nan_to_num(matrix - np.nansum(matrix, axis=0) / present.sum(axis=0))
        matrix = np.nan_to_num(matrix / abs(matrix).max(axis=0))
        pairs = present.T @ present
        sums = matrix.T @ present
        squares = (matrix**2).T @ present - sums**2 / pairs
        correlations = abs(matrix.T @ matrix - sums * sums.T / pairs) / np.sqrt(squares * squares.T)
    # A column is no copy of one that lacks many of its rows.
    overlap = pairs >= np.maximum(3, 0.9 * present.sum(axis=0)[:, None])
    return np.asarray(np.where(overlap & np.isfinite(correlations), correlations, 0))


def find_copies(
    profiles: dict[int, Profile], least_similarity: float
) -> dict[int, tuple[int, float]]:
    """For each near copy, the earlier kept column that it repeats, and their similarity."""
    numeric = {index: slot for slot, index in enumerate(i for i in profiles if profiles[i].numeric)}
    correlations = (
        _correlations([profiles[index].values for index in numeric]) if numeric else np.zeros(0)
    )
    discrete: dict[int, tuple[Array, float]] = {}
    for index, profile in profiles.items() if len(numeric) < len(profiles) else ():
        codes = np.unique(profile.values, return_inverse=True)[1]
        if len(codes) >= _ROWS_PER_LEVEL * (codes.max() + 1):
            discrete[index] = codes, _entropy(codes)

    def similarity(index: int, earlier: int) -> float:
        if index in numeric and earlier in numeric:
            return float(correlations[numeric[index], numeric[earlier]])
        if index not in discrete or earlier not in discrete:
            return 0
        (a, entropy_a), (b, entropy_b) = discrete[index], discrete[earlier]
        larger = max(entropy_a, entropy_b)
        if min(entropy_a, entropy_b) <= larger * least_similarity - 1e-9 or larger == 0:
            return 0
        return (entropy_a + entropy_b - _entropy(a * len(b) + b)) / larger

    kept: list[int] = []
    copies = {}
    for index in profiles:
        best, original = max(((similarity(index, other), -other) for other in kept), default=(0, 0))
        if best >= least_similarity - 1e-9:
            copies[index] = -original, best
        else:
            kept.append(index)
    return copies


def information_value(profile: Profile, positives: Array) -> float:
    """The sum over bins of (p - q) ln(p / q), for each class's share of rows in the bin."""
    bins = profile.values
    if profile.numeric:
        present = bins[~np.isnan(bins)]
        edges = np.unique(present)
        if len(edges) > 10:
            edges = np.quantile(present, np.linspace(0.1, 0.9, 9))
        bins = np.where(np.isnan(bins), -1, np.searchsorted(edges, bins))
    counts = np.array(
        [np.bincount(bins[rows] + 1, minlength=bins.max() + 2) for rows in (positives, ~positives)]
    )
    used = counts[:, counts.any(axis=0)]
    p, q = np.maximum(used, 0.5) / counts.sum(
        axis=1, keepdims=True
    )  # half a row stands in for none
    return float((p - q) @ np.log(p / q))
