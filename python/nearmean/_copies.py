"""Finds the columns that nearly repeat an earlier one."""

from collections.abc import Iterator

import numpy as np

from ._profile import Profile
from ._types import Array, Floats

_ROWS_PER_LEVEL = 5
_CELLS_AT_ONCE = 2**20
_ROUNDING = 1e-9


@np.errstate(all="ignore")
def _centred(lines: Floats, gaps: Array) -> Floats:
    """In place, and within 1 of 0. Gaps become 0."""
    lines[gaps] = 0
    lines -= lines.sum(axis=1, keepdims=True) / (~gaps).sum(axis=1, keepdims=True)
    lines[gaps] = 0
    lines /= abs(lines).max(axis=1, keepdims=True)
    return np.nan_to_num(lines, copy=False)


def _correlations(columns: list[Floats]) -> Iterator[Floats]:
    """For each column, its absolute correlation with each earlier one, where both are present."""
    lines = np.array(columns)
    gaps = np.isnan(lines)
    lines = _centred(lines, gaps)
    present, squares = ((~gaps).astype(np.float64), lines**2) if gaps.any() else (None, lines)
    lengths = np.sqrt(np.einsum("ij,ij->i", lines, lines))
    step = max(32, _CELLS_AT_ONCE // len(lines))
    for first in range(0, len(lines), step):
        band, earlier = slice(first, first + step), slice(first + step)
        with np.errstate(all="ignore"):
            found = lines[band] @ lines[earlier].T
            if present is None:
                found /= np.outer(lengths[band], lengths[earlier])
            else:
                pairs = present[band] @ present[earlier].T
                own, other = lines[band] @ present[earlier].T, present[band] @ lines[earlier].T
                found -= own * other / pairs
                found /= np.sqrt(
                    (squares[band] @ present[earlier].T - own**2 / pairs)
                    * (present[band] @ squares[earlier].T - other**2 / pairs)
                )
                # A column is no copy of one that lacks many of its rows.
                found[pairs < np.maximum(3, 0.9 * present[band].sum(axis=1, keepdims=True))] = 0
        found[~np.isfinite(found) | (lines.shape[1] < 3)] = 0
        yield from (abs(line[: first + i]) for i, line in enumerate(found))


def _entropies(lines: Array) -> Floats:
    ordered = np.sort(lines)
    starts = np.ones(ordered.shape, bool)
    starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    places = np.flatnonzero(starts)
    shares = np.diff(places, append=starts.size) / lines.shape[1]
    return np.asarray(np.bincount(places // lines.shape[1], -shares * np.log(shares)), np.float64)


class _Levels:
    """Columns of codes, compared by their mutual information over the larger entropy."""

    def __init__(self, codes: list[Array], least_similarity: float) -> None:
        self.codes = np.array(codes, np.int32)
        self.spare = 1 - least_similarity + _ROUNDING
        n_rows = self.codes.shape[1]
        self.few_rows = min(n_rows, 16 + int(3 * self.spare * n_rows))
        self.entropies = {
            rows: _entropies(self.codes[:, :rows]) for rows in (self.few_rows, n_rows)
        }

    def _unexplained(self, slot: int, others: Array, rows: int) -> Floats:
        """The entropy left in one of a pair once the other is known, whichever is more."""
        own, step = self.codes[slot, :rows], max(1, _CELLS_AT_ONCE // rows)
        joint = [
            _entropies(self.codes[others[first : first + step], :rows] * (own.max() + 1) + own)
            for first in range(0, len(others), step)
        ]
        entropies = self.entropies[rows]
        lesser = np.minimum(entropies[slot], entropies[others])
        return np.asarray(np.concatenate([[], *joint]) - lesser, np.float64)

    def similarities(self, slot: int, others: Array) -> Floats:
        """0 for those that are surely too low."""
        n_rows = self.codes.shape[1]
        own, theirs = self.entropies[n_rows][slot], self.entropies[n_rows][others]
        larger = np.maximum(own, theirs)
        likely = (abs(own - theirs) <= self.spare * larger) & (larger > 0)
        # The whole table leaves at least as much unexplained, in total, as its first rows do.
        least = self._unexplained(slot, others[likely], self.few_rows) * self.few_rows / n_rows
        likely[likely] = least <= self.spare * larger[likely]
        found = np.zeros(len(others))
        found[likely] = 1 - self._unexplained(slot, others[likely], n_rows) / larger[likely]
        return found


def _discrete(profiles: list[Profile]) -> dict[int, Array]:
    """The codes of the columns that have few enough levels, by position."""
    coded = (np.unique(profile.values, return_inverse=True)[1] for profile in profiles)
    return {
        place: codes
        for place, codes in enumerate(coded)
        if len(codes) >= _ROWS_PER_LEVEL * (codes.max() + 1)
    }


def find_copies(
    by_index: dict[int, Profile], least_similarity: float
) -> dict[int, tuple[int, float]]:
    """For each near copy, the earlier kept column that it repeats, and their similarity."""
    indexes, profiles = list(by_index), list(by_index.values())
    numeric = np.array([profile.numeric for profile in profiles], bool)
    correlations = _correlations([profile.values for profile in profiles if profile.numeric])
    discrete = {} if numeric.all() else _discrete(profiles)
    levels = _Levels(list(discrete.values()), least_similarity) if discrete else None
    numeric_places, discrete_places = np.flatnonzero(numeric), np.array(list(discrete), np.intp)

    kept = np.zeros(len(profiles), bool)
    copies = {}
    for place, profile in enumerate(profiles):
        similar = np.zeros(place + 1)
        if profile.numeric:
            earlier = next(correlations)
            similar[numeric_places[: len(earlier)]] = earlier
        if levels and place in discrete:
            others = np.flatnonzero((kept & ~(numeric & profile.numeric))[discrete_places])
            slot = int(np.searchsorted(discrete_places, place))
            similar[discrete_places[others]] = levels.similarities(slot, others)
        original = int(np.argmax(np.where(kept[: place + 1], similar, -1)))
        if kept[original] and similar[original] >= least_similarity - _ROUNDING:
            copies[indexes[place]] = indexes[original], float(similar[original])
        else:
            kept[place] = True
    return copies
