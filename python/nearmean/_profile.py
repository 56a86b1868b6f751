"""What a column is like: its gaps, its variety, and what it says of labels."""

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
