"""Learns the fill value, offset and spread of each numeric column."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from . import _core
from ._encode import vectors
from ._types import Array, Floats

_NOISE_ULPS = 4  # a column that varies by no more than this is rounding noise


class Summary(NamedTuple):
    """For each column, over its values that are present in rows of positive weight."""

    weight: Floats
    missing: Floats
    least: Floats
    greatest: Floats
    mean: Floats
    deviation: Floats


def quantiles(values: Array, weights: Floats | None, levels: Sequence[float]) -> Floats:
    """Quantiles of the values present; with whole weights, numpy.quantile of repeated rows."""
    present = ~np.isnan(values) if weights is None else ~np.isnan(values) & (weights > 0)
    kept = values[present].astype(np.float64, copy=False)
    if not len(kept):
        return np.zeros(len(levels))
    if weights is None:
        return np.asarray(np.quantile(kept, levels, overwrite_input=True))
    order = np.argsort(kept)
    counts = weights[present][order]
    ends = np.cumsum(counts / min(1.0, counts.min()))
    # Each value holds from its first copy to its last, and is interpolated up to the next.
    places = np.column_stack([np.append(0, ends[:-1]), ends - 1]).ravel()
    return np.asarray(np.interp(np.multiply(levels, ends[-1] - 1), places, np.repeat(kept[order], 2)))


class NumericColumns:
    """Statistics of the numeric columns, as they are once their gaps are filled."""

    def __init__(self, strips: list[Array], weights: Floats | None, threads: int) -> None:
        self.strips = strips
        self.weights = weights
        table = _core.Table(len(strips[0]), strips, [])
        self.summary = Summary(*_core.summarize(table, weights, threads).T)
        self.fills = np.full(len(self.summary.mean), np.nan)

    def fill(self, which: Array, *, with_median: bool, single: bool) -> None:
        summary = self.summary
        fills = summary.mean.copy()
        for index, values in enumerate(vectors(self.strips) if with_median else ()):
            if which[index]:
                fills[index] = quantiles(values, self.weights, [0.5])[0]
        fills = np.nan_to_num(fills.astype(np.float32 if single else np.float64), posinf=0, neginf=0)
        self.fills = np.where(which, fills, np.nan).astype(np.float64)

    def moments(self) -> tuple[Floats, Floats]:
        summary = self.summary
        share = summary.missing / (summary.missing + summary.weight)
        gap = np.nan_to_num(self.fills - summary.mean)
        deviation = np.sqrt(1 - share) * np.hypot(summary.deviation, np.sqrt(share) * gap)
        return summary.mean + share * gap, deviation

    def noise(self) -> Floats:
        """The spread that rounding alone could give each column."""
        precision = [np.finfo(v.dtype).eps if v.dtype.kind == "f" else 0.0 for v in vectors(self.strips)]
        size = np.maximum(abs(self.summary.least), abs(self.summary.greatest))
        return np.asarray(_NOISE_ULPS * size * precision)

    def flat(self) -> Array:
        return ~(self.summary.greatest - self.summary.least > self.noise())

    def scaling(self, scale: str) -> tuple[Floats, Floats]:
        """Each column's offset and 1 / spread. The latter is 0 for a flat column."""
        offsets, spreads = self.moments()
        if scale == "minmax":
            offsets, spreads = self.summary.least, self.summary.greatest - self.summary.least
        elif scale == "robust":
            low, offsets, high = np.transpose(
                [
                    quantiles(values if not gaps else np.where(np.isnan(values), fill, values), self.weights, [0.25, 0.5, 0.75])
                    for values, fill, gaps in zip(vectors(self.strips), self.fills, self.summary.missing, strict=True)
                ]
            )
            # A column that is mostly one value has no interquartile range to speak of.
            spreads = np.where(high - low > self.noise(), high - low, spreads)
        usable = ~self.flat() & np.isfinite(spreads) & (spreads > 0)
        return np.nan_to_num(offsets, posinf=0, neginf=0), np.where(usable, 1 / spreads, 0)
