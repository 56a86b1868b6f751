"""The graph's smoothest vectors and normalised cut, against dense linear algebra."""

import numpy as np
import pytest
from scipy.linalg import eigh, subspace_angles
from scipy.spatial.distance import cdist

from nearmean._graph import Edges, least_in_rows
from nearmean._spectrum import _Factor, smoothest_vectors

K = 5


def blobs(n, d, gap):
    """Their edges, the squared length of each, and the blob of each point."""
    rng = np.random.default_rng(n)
    members = np.arange(n) % K
    points = rng.standard_normal((n, d)) + gap * members[:, None] / d**0.5
    costs = cdist(points, points, "sqeuclidean")
    neighbours = costs.argsort(axis=1)[:, 1:9]
    edges = Edges(neighbours, rng.uniform(0.5, 2, n))
    listed = {frozenset((i, j)) for i in range(n) for j in neighbours[i]}
    found = [frozenset(pair) for pair in zip(edges.starts, edges.ends, strict=True)]
    assert len(found) == len(listed)
    assert set(found) == listed
    return edges, costs[edges.starts, edges.ends] / d, members


def dense(edges, links):
    matrix = np.zeros((len(edges.weights),) * 2)
    matrix[edges.starts, edges.ends] = links
    return matrix + matrix.T


@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize(("n", "d", "gap"), [(47, 2, 30), (96, 3, 5), (301, 1, 30), (400, 12, 4)])
def test_the_vectors_span_the_lowest_eigenvectors(n, d, gap, warm):
    edges, costs, _ = blobs(n, d, gap)
    start = smoothest_vectors(edges, edges.links(np.exp(-costs / 4)), K, 0)[0] if warm else None
    links = edges.links(np.exp(-costs))
    vectors, degrees = smoothest_vectors(edges, links, K, 0, start)
    graph = dense(edges, links)
    np.testing.assert_allclose(degrees, graph.sum(axis=1) + edges.weights**2)
    expected = eigh(np.diag(graph.sum(axis=1)) - graph, np.diag(degrees))[1][:, :K]
    assert subspace_angles(vectors[:, :K], expected).max() < 0.01


@pytest.mark.parametrize(
    ("n", "d", "gap", "least_share"),
    [(10, 2, 0, 0), (129, 1, 30, 0.7), (640, 2, 0, 0.7), (400, 30, 0, 0.3)],
)
def test_the_factor_solves_the_system(n, d, gap, least_share):
    edges, costs, _ = blobs(n, d, gap)
    links, order = edges.links(np.exp(-costs)), edges.elimination.order
    diagonal = edges.totals(links) + 0.01
    matrix = (np.diag(diagonal) - dense(edges, links))[order][:, order]
    block = np.random.default_rng(0).standard_normal((n, 7))
    found = _Factor(edges.elimination, diagonal[order], -links).solve(block)
    np.testing.assert_allclose(found, np.linalg.solve(matrix, block), atol=1e-9)
    assert least_share * n <= edges.elimination.eliminated < n


@pytest.mark.parametrize("n", [9, 64, 65, 300])
def test_neighbours_are_the_nearest_and_ties_go_to_the_first(n):
    costs = np.random.default_rng(n).integers(0, 40, (n, n)) / 7
    np.fill_diagonal(costs, np.inf)
    np.testing.assert_array_equal(least_in_rows(costs, 8), costs.argsort(kind="stable")[:, :8])


def test_the_cut_is_the_share_of_links_that_leave_each_cluster():
    edges, costs, members = blobs(200, 3, 2)
    links = edges.links(np.exp(-costs))
    graph = dense(edges, links)
    shares = [
        graph[members == c][:, members != c].sum() / graph[members == c].sum() for c in range(K)
    ]
    assert edges.normalized_cut(links, members, K) == pytest.approx(sum(shares))
    assert edges.normalized_cut(links, members, K + 1) == pytest.approx(sum(shares) + 1)
