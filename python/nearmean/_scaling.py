"""Learns the fill value, offset and spread of each numeric column."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from . import _core
from ._encode import numeric_features
from ._types import Array, Floats

_NOISE_ULPS = 4  # a column that varies by no more than this is rounding noise
_CELLS_AT_ONCE = 2**16
_PRECISION = {char: float(np.finfo(char).eps) for char in "fd"}


class Summary(NamedTuple):
    """For each column, over its values that are present in rows of positive weight."""

    weight: Floats
    missing: Floats
    least: Floats
    greatest: Floats
    mean: Floats
    deviation: Floats
    precision: Floats  # of its type

    @np.errstate(all="ignore")
    def merged(self, other: Summary) -> Summary:
        weight = self.weight + other.weight
        share = np.nan_to_num(other.weight / weight)
        gap = other.mean - self.mean
        within = np.hypot(np.sqrt(1 - share) * self.deviation, np.sqrt(share) * other.deviation)
        return Summary(
            weight,
            self.missing + other.missing,
            np.minimum(self.least, other.least),
            np.maximum(self.greatest, other.greatest),
            self.mean + share * gap,
            np.hypot(within, np.sqrt(share * (1 - share)) * gap),
            np.maximum(self.precision, other.precision),
        )

    @np.errstate(all="ignore")
    def filled(self, fills: Floats) -> Summary:
        """As it would be with these values in the gaps. NaN leaves a column's gaps alone."""
        none, values = np.zeros_like(fills), np.nan_to_num(fills)
        gaps = Summary(
            np.where(np.isnan(fills), 0, self.missing),
            none,
            self.least,
            self.greatest,
            values,
            none,
            none,
        )
        return self.merged(gaps)

    def noise(self) -> Floats:
        """The spread that rounding alone could give each column."""
        return np.asarray(
            _NOISE_ULPS * np.maximum(abs(self.least), abs(self.greatest)) * self.precision
        )

    @np.errstate(all="ignore")
    def flat(self) -> Array:
        return ~(self.greatest - self.least > self.noise())


@np.errstate(all="ignore")  # the core reports bad values, with their row
def summarize(table: _core.Table, weights: Floats | None, threads: int) -> Summary:
    if table.sparse:
        from ._sparse import summarize_sparse

        facts, strips = summarize_sparse(table, weights), table.sparse[:1]
    else:
        facts, strips = _core.summarize(table, weights, threads), table.numbers
    facts[facts[:, 0] == 0, 4:] = 0
    precision = np.repeat(
        [_PRECISION.get(strip.dtype.char, 0.0) for strip in strips],
        [strip.shape[1] if strip.ndim == 2 else 1 for strip in strips],
    )
    return Summary(*facts.T, np.broadcast_to(precision, len(facts)))  # type: ignore[call-arg]


def _quantiles(lines: Array, weights: Floats | None, levels: Sequence[float]) -> Floats:
    """By level and line, of the values present; with whole weights, numpy.quantile of repeated rows.

    Sorting is several times quicker than NumPy's selection of several ranks.
    """
    each = np.arange(len(lines))
    if weights is None:
        ordered = np.sort(lines)  # gaps go last
        present = np.count_nonzero(ordered == ordered, axis=1)
        shares, slots = np.modf(np.outer(levels, present - 1))
    else:
        order = np.argsort(lines := lines[:, weights > 0])
        ordered, counts = np.take_along_axis(lines, order, 1), weights[weights > 0][order]
        present = np.count_nonzero(known := ordered == ordered, axis=1)
        least = counts.min(axis=1, keepdims=True, initial=1, where=known)
        ends = np.cumsum(counts / least, axis=1)
        # Each value holds from its first copy to its last, and is interpolated up to the next.
        places = np.outer(levels, ends[each, present - 1] - 1)
        slots = np.minimum(np.count_nonzero(ends <= places[..., None], axis=2), present - 1)
        shares = np.maximum(places - (ends[each, slots] - 1), 0)
    low, high = (
        ordered[each, np.minimum(slots + step, present - 1).astype(np.intp)].astype(np.float64)
        for step in (0, 1)
    )
    return np.where(present == 0, 0, np.where(shares > 0, low + (high - low) * shares, low))


def _lines(table: _core.Table, weights: Floats | None) -> Iterator[tuple[slice, Array]]:
    """Some numeric columns at a time, as the rows of an array."""
    if table.sparse:
        from ._sparse import crowded_columns

        for index, values in crowded_columns(table, weights):
            yield slice(index, index + 1), values[None]
        return
    start, step = 0, max(1, _CELLS_AT_ONCE // table.n_rows)
    for strip in table.numbers:
        lines = np.atleast_2d(strip.T)
        for first in range(0, len(lines), step):
            some = lines[first : first + step]
            yield slice(start, start := start + len(some)), np.ascontiguousarray(some)


class Scaler(NamedTuple):
    """What is asked of the numeric columns, and what is known of them. Streams add to the latter."""

    scale: str | None
    impute: bool
    weights: Floats
    centred: bool  # sparse rows are not
    summary: Summary | None = None

    def seeing(self, summary: Summary) -> Scaler:
        return self._replace(
            summary=summary if self.summary is None else self.summary.merged(summary)
        )

    @np.errstate(all="ignore")
    def apply(
        self, space: _core.Space, table: _core.Table | None = None, weights: Floats | None = None
    ) -> tuple[_core.Space, Floats]:
        """The space with its numbers scaled, and their variances in it before weights.

        Medians and quartiles need the table itself; all else comes from the summary.
        """
        summary, numeric = self.summary, numeric_features(space)
        assert summary is not None
        manhattan, removed = space.metric == "manhattan", self.weights == 0
        if self.impute and (empty := np.flatnonzero((summary.weight == 0) & ~removed)).size:
            feature = numeric[int(empty[0])]
            raise ValueError(
                f"column {repr(space.names[feature]) if space.names else feature} has no value to impute from; drop it"
            )

        fills = summary.mean.copy()
        by_medians = manhattan and (self.impute or removed.any())
        for some, lines in _lines(table, weights) if table and by_medians else ():
            if self.impute or removed[some].any():
                fills[some] = _quantiles(lines, weights, [0.5])[0]
        fills = np.nan_to_num(
            fills.astype(np.float32 if space.single else np.float64), posinf=0, neginf=0
        )
        fills = np.where(removed | self.impute, fills, np.nan).astype(np.float64)
        summary = summary.filled(fills)

        offsets, spreads = (
            (summary.least, summary.greatest - summary.least)
            if self.scale == "minmax"
            else (summary.mean, summary.deviation)
        )
        if table and self.scale == "robust":
            low, offsets, high = quartiles = np.zeros((3, len(fills)))
            for some, lines in _lines(table, weights):
                if summary.missing[some].any():
                    lines = np.where(np.isnan(lines), fills[some, None], lines)
                quartiles[:, some] = _quantiles(lines, weights, [0.25, 0.5, 0.75])
            # A column that is mostly one value has no interquartile range to speak of.
            spreads = np.where(high - low > summary.noise(), high - low, spreads)
        varied = ~summary.flat() & np.isfinite(spreads) & (spreads > 0)
        inverses = np.where(varied, 1 / spreads, 0) if self.scale else np.ones(len(fills))

        numbers = np.array([space.factors, space.offsets, space.fills])
        numbers[0, numeric] = inverses * (self.weights if manhattan else np.sqrt(self.weights))
        numbers[1, numeric] = (
            np.nan_to_num(offsets, posinf=0, neginf=0) if self.scale and self.centred else 0
        )
        numbers[2, numeric] = fills
        return space.with_numbers(numbers), np.where(varied, summary.deviation * inverses, 0) ** 2
