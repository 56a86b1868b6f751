"""The eigenvectors of a neighbour graph's Laplacian that vary least along its edges."""

import os
import threading
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve_banded, cholesky_banded
from scipy.sparse.csgraph import reverse_cuthill_mckee
from threadpoolctl import ThreadpoolController

from ._types import Floats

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


def _lower_band(symmetric: Any) -> Floats:
    lower = sparse.tril(symmetric, format="coo")
    offsets = lower.row - lower.col
    band = np.zeros((offsets.max() + 1, symmetric.shape[0]), order="F")
    band[offsets, lower.col] = lower.data
    return band


def smoothest_vectors(graph: Any, weights: Floats, k: int, seed: int) -> tuple[Floats, Floats]:
    """The first k as columns, and each point's degree.

    Inverse iteration on a block finds them even when several components make eigenvalues repeat.
    """
    links = graph.sum(axis=1)
    degrees = links + weights**2
    order = reverse_cuthill_mckee(graph, symmetric_mode=True)  # makes the band narrow
    laplacian = (sparse.diags_array(links + 1e-7 * degrees) - graph).tocsr()[order][:, order]
    roots = np.sqrt(degrees[order])[:, None]
    block = np.random.default_rng(seed).standard_normal((len(order), min(len(order), k + 4)))[order]
    with _LIMITING, _BLAS.limit(limits=1):
        factor = cholesky_banded(_lower_band(laplacian), True, lower=True, check_finite=False)
        for _ in range(_SOLVES):
            solved = cho_solve_banded((factor, True), roots * block, check_finite=False)
            block = np.linalg.qr(roots * solved)[0]
        block /= roots
        vectors = block @ np.linalg.eigh(block.T @ (laplacian @ block))[1][:, :k]
    return vectors[np.argsort(order)], degrees
