"""Finds the shapes in a few hundred points: the start and the bandwidth of kernel k-means.

No one bandwidth suits all data, so several spectral clusterings compete with plain k-means, and
the lowest normalised cut (Shi and Malik 2000) on two neighbour graphs wins.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from . import _core
from ._distances import pairwise_distances
from ._seeding import quick_problem
from ._spectrum import edges_of, smoothest_vectors
from ._types import Array, Floats, Labels

_SCALE_NEIGHBOUR = 7  # Zelnik-Manor and Perona (2004)
_NEAR, _FAR = 15, 30
_FAINT = 1e-8  # keeps outliers joined to their neighbours
_CONVEX_ALLOWANCE = 1.7  # a spectral cut follows gaps in the sample, so it is always somewhat lower
_GAPLESS = 0.1  # if this share of links is cut, much as k-means does, no bandwidth finds a gap
_LEAST_SHARE = 0.1  # of an average cluster: a smaller one is a few outliers


class Shapes(NamedTuple):
    labels: Labels
    convex_labels: Labels  # those of k-means
    convex: bool  # whether they won
    cut: float
    contrast: Floats  # median squared distances to the nearest and the seventh neighbour


def _kmeans(points: Floats, weights: Floats, k: int, seed: int, threads: int) -> Labels:
    space = _core.Space("euclidean", points.shape[1], False, None, {})
    return quick_problem(
        space, _core.Table(len(points), [points], []), weights, k, seed, threads, refine="auto"
    ).lloyd()[1]


def neighbour_graph(neighbours: Array, affinities: Floats, weights: Floats) -> Any:
    """A symmetric graph, in which a point stands for ``weights`` rows."""
    n, width = neighbours.shape
    links = (affinities + _FAINT) * weights[:, None] * weights[neighbours]
    graph = sparse.csr_array(
        (
            links.ravel(),
            neighbours.ravel().astype(np.int32),
            np.arange(n + 1, dtype=np.int32) * width,
        ),
        (n, n),
    )
    return graph.maximum(graph.T)


def spectral_labels(graph: Any, weights: Floats, k: int, seed: int, threads: int) -> Labels:
    """K-means on the graph's smoothest k vectors."""
    vectors, degrees = smoothest_vectors(graph, weights, k, seed)
    return _kmeans(vectors, degrees, k, seed, threads)


def _normalized_cut(graph: Any, labels: Labels, k: int) -> float:
    starts, ends, links = edges_of(graph)
    owners = labels[starts]
    volumes = np.bincount(owners, links, k)
    leaving = np.bincount(owners, links * (owners != labels[ends]), k)
    return float(np.divide(leaving, volumes, out=np.ones(k), where=volumes > 0).sum())


def find_shapes(points: Floats, weights: Floats, k: int, seed: int, threads: int) -> Shapes:
    """Cluster distinct points of positive weight."""
    n = len(points)
    convex = _kmeans(points, weights, min(k, n), seed, threads)
    if k == 1 or n <= max(k, _SCALE_NEIGHBOUR):
        return Shapes(convex, convex, True, k - 1, np.zeros(2))
    weights = np.maximum(weights / weights.mean(), 1e-6)

    costs = pairwise_distances(points, metric="sqeuclidean", n_threads=threads or None)
    np.fill_diagonal(costs, np.inf)
    width = min(_FAR, n - 1)
    neighbours = np.argpartition(costs, width - 1)[:, :width]
    neighbours = np.take_along_axis(
        neighbours, np.take_along_axis(costs, neighbours, 1).argsort(kind="stable"), 1
    )
    costs = np.maximum(np.take_along_axis(costs, neighbours, 1), np.finfo(float).tiny)
    scales = np.sqrt(costs[:, _SCALE_NEIGHBOUR - 1])
    contrast = np.median(costs[:, [0, _SCALE_NEIGHBOUR - 1]], axis=0)

    near = neighbours[:, :_NEAR]
    with np.errstate(over="ignore"):
        local, overall = costs[:, :_NEAR] / scales[:, None] / scales[near], costs / contrast[1]
    judge = neighbour_graph(near, np.exp(-2 * local), weights)
    # Local scales make light of a real gap, so one overall scale has a say among spectral results.
    second_judge = neighbour_graph(neighbours, np.exp(-2 * overall), weights)
    convex_cut = _normalized_cut(judge, convex, k)
    best, best_cut, least = convex, convex_cut, np.inf
    for listed, exponents in (
        (near, 4 * local),
        (neighbours, overall / 2),
        (near, 8 * local),
        (neighbours, 2 * overall),
    ):
        if best_cut == 0:
            break
        labels = spectral_labels(
            neighbour_graph(listed, np.exp(-exponents), weights), weights, k, seed, threads
        )
        cut = _normalized_cut(judge, labels, k)
        if cut > max(_GAPLESS * k, convex_cut * 0.75):
            break
        substantial = np.bincount(labels, weights, k).min() >= _LEAST_SHARE * n / k
        both = cut + _normalized_cut(second_judge, labels, k)
        if (
            cut < convex_cut / _CONVEX_ALLOWANCE
            and both < least * (1 - 1e-9)
            and (substantial or cut < 1e-6)
        ):
            best, best_cut, least = labels, cut, both
    return Shapes(best, convex, best is convex, best_cut, contrast)


def precomputed_start(kernel: Array, weights: Floats, k: int, seed: int, threads: int) -> Labels:
    """Spectral labels from each row's largest kernel values."""
    affinities = np.array(kernel, dtype=np.float64)
    np.fill_diagonal(affinities, -np.inf)
    width = min(_FAR, len(affinities) - 1)
    neighbours = np.argpartition(affinities, -width)[:, -width:]
    largest = np.maximum(np.take_along_axis(affinities, neighbours, 1), 0)
    weights = np.maximum(weights / weights.mean(), 1e-6)
    return spectral_labels(
        neighbour_graph(neighbours, largest / (largest.max() or 1), weights),
        weights,
        k,
        seed,
        threads,
    )
