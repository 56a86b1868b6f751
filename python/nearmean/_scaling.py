"""Learns the fill value, offset and spread of each numeric column."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from . import _core
from ._encode import numeric_features, vectors
from ._types import Array, Floats

_NOISE_ULPS = 4  # a column that varies by no more than this is rounding noise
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
    return np.asarray(
        np.interp(np.multiply(levels, ends[-1] - 1), places, np.repeat(kept[order], 2))
    )


def _columns(table: _core.Table, weights: Floats | None) -> Iterable[tuple[int, Array]]:
    if not table.sparse:
        return enumerate(vectors(table.numbers))
    from ._sparse import crowded_columns

    return crowded_columns(table, weights)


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
        for index, values in _columns(table, weights) if table and manhattan else ():
            if self.impute or removed[index]:
                fills[index] = quantiles(values, weights, [0.5])[0]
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
            for index, values in _columns(table, weights):
                whole = (
                    np.where(np.isnan(values), fills[index], values)
                    if summary.missing[index]
                    else values
                )
                quartiles[:, index] = quantiles(whole, weights, [0.25, 0.5, 0.75])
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
