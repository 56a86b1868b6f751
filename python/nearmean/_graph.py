"""The edges of a neighbour graph. Graphs of several bandwidths share them."""

from functools import cached_property

import numpy as np

from . import _core
from ._types import Array, Floats, Labels

_FAINT = 1e-8  # keeps outliers joined to their neighbours
_ROWS_AT_ONCE = 32  # so that they stay in the cache


def least_in_rows(costs: Floats, count: int) -> Array:
    """The columns of each row's least costs, which are not negative, in rising order.

    A column's number replaces the last bits of its cost, since selecting is quicker than ranking.
    """
    columns = np.arange(costs.shape[1])
    mask = (1 << costs.shape[1].bit_length()) - 1
    found = []
    for first in range(0, len(costs), _ROWS_AT_ONCE):
        keys = costs[first : first + _ROWS_AT_ONCE].view(np.int64) & ~mask
        keys |= columns
        keys.partition(count - 1)
        found.append(np.sort(keys[:, :count]) & mask)
    return np.concatenate(found)


class Edges:
    """Each pair in which one point lists the other, once. A point stands for ``weights`` rows."""

    def __init__(self, neighbours: Array, weights: Floats) -> None:
        n, width = neighbours.shape
        owners, listed = np.repeat(np.arange(n), width), neighbours.ravel()
        lists = np.zeros((n, n), bool)
        lists[owners, listed] = True
        first_mention = np.flatnonzero((owners < listed) | ~lists[listed, owners])
        self.starts, self.ends = owners[first_mention], listed[first_mention]
        self.weights = weights
        self._row_pairs = weights[self.starts] * weights[self.ends]

    def links(self, affinities: Floats) -> Floats:
        """The strength of each edge, over all the rows that it joins."""
        return np.asarray((affinities + _FAINT) * self._row_pairs)

    def totals(self, links: Floats) -> Floats:
        """By point."""
        n = len(self.weights)
        both = np.bincount(self.starts, links, n) + np.bincount(self.ends, links, n)
        return np.asarray(both, np.float64)

    def normalized_cut(self, links: Floats, labels: Labels, k: int) -> float:
        """The sum over clusters of the share of their links that leave them."""
        between = np.bincount(labels[self.starts] * k + labels[self.ends], links, k * k).reshape(
            k, k
        )
        between = between + between.T
        volumes = between.sum(axis=1)
        np.fill_diagonal(between, 0)
        return float(
            np.divide(between.sum(axis=1), volumes, out=np.ones(k), where=volumes > 0).sum()
        )

    @cached_property
    def elimination(self) -> _core.Elimination:
        return _core.Elimination(len(self.weights), np.column_stack([self.starts, self.ends]))
