"""The eigenvectors of a neighbour graph's Laplacian that vary least along its edges."""

import os
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import cholesky, cholesky_banded, lapack
from scipy.sparse.csgraph import reverse_cuthill_mckee
from threadpoolctl import ThreadpoolController

from ._types import Array, Floats

_SOLVES = 8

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


def edges_of(graph: Any) -> tuple[Array, Array, Floats]:
    """The two ends and the weight of each entry of a CSR graph."""
    return np.repeat(np.arange(graph.shape[0]), np.diff(graph.indptr)), graph.indices, graph.data


def _solver(graph: Any, diagonal: Floats, ranks: Array, width: int) -> Callable[[Floats], Floats]:
    """Solves (diagonal - graph) x = b for blocks of this width, with the points in rank order."""
    n = len(ranks)
    starts, ends, links = edges_of(graph)
    rows, columns = ranks[starts], ranks[ends]
    below = np.flatnonzero(rows > columns)
    rows, columns = rows[below], columns[below]
    band = 1 + (rows - columns).max(initial=0)
    # LAPACK's banded solver takes one column at a time, so for wide work the full one is quicker.
    full = band * (width - 4) > n * (1 + width / 6)
    lower = np.zeros((n if full else band, n), order="F")
    lower[rows if full else rows - columns, columns] = -links[below]
    lower[ranks if full else 0, ranks] = diagonal
    factorize, solve = (cholesky, lapack.dpotrs) if full else (cholesky_banded, lapack.dpbtrs)
    factor = factorize(lower, lower=True, check_finite=False)
    return lambda block: solve(factor, block, True)[0]


def smoothest_vectors(graph: Any, weights: Floats, k: int, seed: int) -> tuple[Floats, Floats]:
    """The first k as columns, and each point's degree.

    Inverse iteration on a block finds them even when several components make eigenvalues repeat.
    """
    links = graph.sum(axis=1)
    degrees = links + weights**2
    diagonal = links + 1e-7 * degrees
    order = reverse_cuthill_mckee(graph, symmetric_mode=True)  # makes the band narrow
    ranks = np.argsort(order)
    roots = np.sqrt(degrees[order])[:, None]
    block = np.random.default_rng(seed).standard_normal((len(order), min(len(order), k + 4)))[order]
    with _LIMITING, _BLAS.limit(limits=1):
        solve = _solver(graph, diagonal, ranks, block.shape[1])
        for _ in range(_SOLVES):
            block = lapack.dorgqr(*lapack.dgeqrf(roots * solve(roots * block))[:2])[0]
        block = (block / roots)[ranks]
        projected = block.T @ (diagonal[:, None] * block - graph @ block)
        vectors = block @ np.linalg.eigh(projected)[1][:, :k]
    return vectors, degrees
