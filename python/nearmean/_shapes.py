"""Finds the shapes in a few hundred points: the start and the bandwidth of kernel k-means.

No one bandwidth suits all data, so several spectral clusterings compete with plain k-means, and
the lowest normalised cut (Shi and Malik 2000) on two neighbour graphs wins.
"""

from typing import NamedTuple

import numpy as np

from . import _core
from ._distances import pairwise_distances
from ._graph import Edges, least_in_rows
from ._seeding import quick_problem
from ._spectrum import smoothest_vectors
from ._types import Array, Floats, Labels

_SCALE_NEIGHBOUR = 7  # Zelnik-Manor and Perona (2004)
_NEAR, _FAR = 15, 30
_TINY = np.finfo(float).tiny
_CONVEX_ALLOWANCE = 1.7  # a spectral cut follows gaps in the sample, so it is always somewhat lower
_GAPLESS = 0.1  # if this share of links is cut, much as k-means does, no bandwidth finds a gap
# The nearest neighbour's cost over the seventh's. Rows pass it from about four dimensions, where one
# overall scale shows nothing that local ones do not.
_EVEN_SPACING = 0.28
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


def find_shapes(points: Floats, weights: Floats, k: int, seed: int, threads: int) -> Shapes:
    """Cluster distinct points of positive weight."""
    n = len(points)
    convex = _kmeans(points, weights, min(k, n), seed, threads)
    if k == 1 or n <= max(k, _SCALE_NEIGHBOUR):
        return Shapes(convex, convex, True, k - 1, np.zeros(2))
    weights = np.maximum(weights / weights.mean(), 1e-6)

    costs = pairwise_distances(points, metric="sqeuclidean", n_threads=threads or None)
    np.fill_diagonal(costs, np.inf)
    neighbours = least_in_rows(costs, min(_FAR, n - 1))
    nearest = np.maximum(
        np.take_along_axis(costs, neighbours[:, [0, _SCALE_NEIGHBOUR - 1]], 1), _TINY
    )
    scales, contrast = np.sqrt(nearest[:, 1]), np.median(nearest, axis=0)

    near, far = Edges(neighbours[:, :_NEAR], weights), Edges(neighbours, weights)
    with np.errstate(over="ignore"):
        local = (
            np.maximum(costs[near.starts, near.ends], _TINY)
            / scales[near.starts]
            / scales[near.ends]
        )
        overall = np.maximum(costs[far.starts, far.ends], _TINY) / contrast[1]
    judge = near.links(np.exp(-2 * local))
    # Local scales make light of a real gap, so one overall scale has a say among spectral results.
    second_judge = far.links(np.exp(-2 * overall))
    convex_cut = near.normalized_cut(judge, convex, k)
    best, best_cut, least = convex, convex_cut, np.inf
    vectors = None
    graphs = [(near, 4 * local), (far, overall / 2), (near, 8 * local), (far, 2 * overall)]
    many_dimensions = contrast[0] > _EVEN_SPACING * contrast[1]
    for edges, exponents in graphs[:: 1 + many_dimensions]:
        if best_cut == 0:
            break
        links = edges.links(np.exp(-exponents))
        vectors, degrees = smoothest_vectors(edges, links, k, seed, vectors)
        labels = _kmeans(vectors[:, :k], degrees, k, seed, threads)
        cut = near.normalized_cut(judge, labels, k)
        if cut > max(_GAPLESS * k, convex_cut * 0.75):
            break
        substantial = np.bincount(labels, weights, k).min() >= _LEAST_SHARE * n / k
        both = cut + far.normalized_cut(second_judge, labels, k)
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
    edges = Edges(neighbours, np.maximum(weights / weights.mean(), 1e-6))
    largest = np.maximum(affinities[edges.starts, edges.ends], 0)
    vectors, degrees = smoothest_vectors(
        edges, edges.links(largest / (largest.max() or 1)), k, seed
    )
    return _kmeans(vectors[:, :k], degrees, k, seed, threads)
