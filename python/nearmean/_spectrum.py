"""The eigenvectors of a neighbour graph's Laplacian that vary least along its edges."""

import os
import threading

import numpy as np
from scipy.linalg import cho_factor, lapack
from threadpoolctl import ThreadpoolController

from . import _core
from ._graph import Edges
from ._types import Floats

_SOLVES = 8
_WARM_SOLVES = 4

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
    """The Cholesky factor of a matrix with an entry for each edge, in the order of elimination."""

    def __init__(self, shape: _core.Elimination, diagonal: Floats, entries: Floats) -> None:
        self._core_rows = slice(shape.eliminated, None)
        core = np.empty((len(diagonal) - shape.eliminated,) * 2)
        self._sparse = _core.PartialFactor(shape, diagonal, entries, core)
        self._dense = cho_factor(core.T, lower=True, overwrite_a=True, check_finite=False)[0]

    def solve(self, block: Floats) -> Floats:
        found = np.array(block, order="C")
        self._sparse.forward(found)
        found[self._core_rows] = lapack.dpotrs(self._dense, found[self._core_rows], lower=True)[0]
        self._sparse.backward(found)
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
    totals, order = edges.totals(links), edges.elimination.order
    degrees = totals + edges.weights**2
    ranks = np.argsort(order)
    roots = np.sqrt(degrees[order])[:, None]
    shape = len(order), min(len(order), k + 4)
    block = (
        np.random.default_rng(seed).standard_normal(shape)[order]
        if start is None
        else roots * start[order]
    )
    with _LIMITING, _BLAS.limit(limits=1):
        factor = _Factor(edges.elimination, (totals + 1e-7 * degrees)[order], -links)
        for _ in range((_SOLVES if start is None else _WARM_SOLVES) - 1):
            block = _orthonormal(roots * factor.solve(roots * block))
        solved = roots * factor.solve(roots * block)
        block = _orthonormal(solved @ np.linalg.eigh(block.T @ solved)[1][:, ::-1])
    return (block / roots)[ranks], degrees
