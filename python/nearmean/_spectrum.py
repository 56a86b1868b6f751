"""The eigenvectors of a neighbour graph's Laplacian that vary least along its edges."""

import os
import threading

import numpy as np
from scipy.linalg import lapack
from threadpoolctl import ThreadpoolController

from ._graph import Edges
from ._types import Array, Floats

_SOLVES = 8
_WARM_SOLVES = 4
_TILE = 48

# On blocks this small, the thread pools of NumPy and SciPy only get in each other's way. The limit
# is the whole process's, so two fits that overlapped could each restore the other's.
_BLAS = ThreadpoolController().select(user_api="blas")
_LIMITING = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_LIMITING.acquire,
        after_in_parent=_LIMITING.release,
        after_in_child=_LIMITING.release,
    )


class _Factor:
    """The Cholesky factor of a matrix whose entries lie near its diagonal, in tiles of rows.

    LAPACK's banded solver takes one column at a time, and its full one visits every zero.
    """

    def __init__(self, diagonal: Floats, rows: Array, columns: Array, entries: Floats) -> None:
        """The entries are those below the diagonal."""
        n = len(diagonal)
        firsts = np.arange(0, n, _TILE)
        lefts = firsts.copy()
        np.minimum.at(lefts, rows // _TILE, columns)
        lefts = np.minimum.accumulate(lefts[::-1])[::-1]
        lower = np.zeros((n, n))
        lower[rows, columns] = entries
        np.fill_diagonal(lower, diagonal)
        self._lower = lower
        self._tiles: list[tuple[slice, slice, slice, Floats]] = []
        for first, left in zip(firsts.tolist(), lefts.tolist(), strict=True):
            own, before = slice(first, first + _TILE), slice(left, first)
            bottom = _TILE * int(np.searchsorted(lefts, own.stop))
            after = slice(own.stop, bottom)
            panel = lower[first:bottom, own] - lower[first:bottom, before] @ lower[own, before].T
            inverse = lapack.dtrtri(np.linalg.cholesky(panel[:_TILE]), lower=True)[0]
            lower[after, own] = panel[_TILE:] @ inverse.T
            self._tiles.append((before, own, after, inverse))

    def solve(self, block: Floats) -> Floats:
        found = np.array(block, order="C")
        for before, own, _, inverse in self._tiles:
            found[own] = inverse @ (found[own] - self._lower[own, before] @ found[before])
        for _, own, after, inverse in reversed(self._tiles):
            found[own] = inverse.T @ (found[own] - self._lower[after, own].T @ found[after])
        return found


def _orthonormal(block: Floats) -> Floats:
    basis: Floats = lapack.dorgqr(*lapack.dgeqrf(block)[:2])[0]
    return basis


def smoothest_vectors(
    edges: Edges, links: Floats, k: int, seed: int, start: Floats | None = None
) -> tuple[Floats, Floats]:
    """The first k and a few more as columns, and each point's degree.

    Inverse iteration on a block finds them even when several components make eigenvalues repeat.
    It takes fewer rounds from the vectors of a like graph.
    """
    totals, order = edges.totals(links), edges.order
    degrees = totals + edges.weights**2
    ranks = np.argsort(order)
    roots = np.sqrt(degrees[order])[:, None]
    ends = ranks[edges.starts], ranks[edges.ends]
    shape = len(order), min(len(order), k + 4)
    block = (
        np.random.default_rng(seed).standard_normal(shape)[order]
        if start is None
        else roots * start[order]
    )
    with _LIMITING, _BLAS.limit(limits=1):
        factor = _Factor(
            (totals + 1e-7 * degrees)[order], np.maximum(*ends), np.minimum(*ends), -links
        )
        for _ in range((_SOLVES if start is None else _WARM_SOLVES) - 1):
            block = _orthonormal(roots * factor.solve(roots * block))
        solved = roots * factor.solve(roots * block)
        block = _orthonormal(solved @ np.linalg.eigh(block.T @ solved)[1][:, ::-1])
    return (block / roots)[ranks], degrees
