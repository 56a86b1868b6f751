import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.cluster import kmeans_plusplus as sklearn_plusplus

from nearmean import KMeans, kmeans_plusplus
from support import blobs, column, squared_distances


@pytest.mark.parametrize(("n", "k"), [(5, 5), (300, 1), (300, 40), (30_000, 50)])
def test_seeds_are_different_rows_of_x(n, k):
    X, _ = blobs(n, 3, 5, dtype=np.float32)
    centers, rows = kmeans_plusplus(X, k, random_state=1)
    assert len(set(rows)) == k
    assert_array_equal(centers, X[rows], strict=True)
    assert_array_equal(kmeans_plusplus(X, k, random_state=1)[1], rows)


def test_seeds_cost_no_more_than_scikit_learns():
    X, _ = blobs(3000, 6, 40, spread=3)
    ours, theirs = (
        np.mean(
            [
                squared_distances(X, seed(X, 40, random_state=s)[0]).min(axis=1).sum()
                for s in range(8)
            ]
        )
        for seed in (kmeans_plusplus, sklearn_plusplus)
    )
    assert ours <= theirs


def test_the_first_seed_is_drawn_by_weight():
    firsts = [
        kmeans_plusplus(column([0, 1, 2]), 1, s, sample_weight=[1, 0, 3])[1][0] for s in range(2000)
    ]
    assert np.bincount(firsts) / 2000 == pytest.approx([0.25, 0, 0.75], abs=0.03)


def test_sampling_does_not_miss_a_few_distant_rows():
    X = np.random.default_rng(0).standard_normal((200_000, 2))
    X[[5, 70_000, 199_999]] = [[1e4, 0], [0, 1e4], [-1e4, 0]]
    for seed in range(5):
        assert {5, 70_000, 199_999} <= set(kmeans_plusplus(X, 5, seed)[1])


def test_rare_distinct_rows_are_found_among_duplicates():
    X = np.zeros((100_000, 1))
    X[::3000, 0] = 2.0 ** np.arange(34)
    assert len(np.unique(kmeans_plusplus(X, 35, 0)[0])) == 35


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_restarts_keep_the_lowest_cost(init):
    X, _ = blobs(500, 4, 25, spread=3)
    once, often = (
        np.array(
            [
                KMeans(20, init=init, n_init=n, refine="none", random_state=s).fit(X).inertia_
                for s in range(6)
            ]
        )
        for n in (1, 8)
    )
    assert np.all(often <= once)
    assert np.any(often < once)


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_numpy_generators_seed_a_fit(make):
    X, _ = blobs(200, 2, 1)
    first, again, other = (KMeans(9, random_state=make(seed)).fit(X).model_ for seed in (1, 1, 2))
    assert first == again != other


def test_sparse_rows_get_the_seeds_of_dense_ones():
    X = sparse.random_array((300, 40), density=0.2, format="coo", rng=0)
    for found, expected in zip(
        kmeans_plusplus(X, 7, 0), kmeans_plusplus(X.toarray(), 7, 0), strict=True
    ):
        np.testing.assert_array_equal(found, expected)
