"""Inputs with few distinct rows, which are clustered once each."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans as SklearnKMeans
from sklearn.exceptions import ConvergenceWarning

from nearmean import KMeans, reference
from support import squared_distances

N, K = 33_001, 24


def repeated(distinct, d=3, seed=0):
    """The first rows are distinct. Some values are far more common than others."""
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((distinct, d))
    return np.vstack([values, values[(distinct * rng.random(N - distinct) ** 2).astype(int)]])


@pytest.mark.parametrize(("distinct", "d"), [(300, 1), (3000, 3), (900, 17), (22_000, 2)])
def test_the_fit_and_its_history_are_those_of_all_rows(distinct, d):
    X = repeated(distinct, d)
    steps = [reference.kmeans_numpy(X, K, init=X[:K], max_iter=i) for i in (0, 1, 10)]
    fitted = KMeans(K, init=X[:K], max_iter=10, tol=0).fit(X)
    assert_array_equal(fitted.labels_, steps[2].labels)
    assert_allclose(fitted.cluster_centers_, steps[2].centers, rtol=1e-10, atol=1e-12)
    assert fitted.inertia_ == pytest.approx(steps[2].inertia, rel=1e-10)
    assert fitted.moved_history_[:2].tolist() == [N, np.sum(steps[0].labels != steps[1].labels)]


def test_the_weights_of_copies_add_up():
    X = repeated(3000)
    weights = np.random.default_rng(1).random(N).round(1)
    options = {"init": X[:K], "max_iter": 10, "tol": 0}
    expected = SklearnKMeans(K, n_init=1, **options).fit(X, sample_weight=weights)
    fitted = KMeans(K, **options).fit(X, sample_weight=weights)
    assert_array_equal(fitted.labels_, expected.labels_)
    assert fitted.inertia_ == pytest.approx(expected.inertia_, rel=1e-9)
    assert fitted.moved_history_[0] == np.count_nonzero(weights)


def test_type_layout_and_threads_change_no_bit():
    X = (12 * repeated(5000) + 100).round()
    first = KMeans(K, random_state=0, n_threads=1).fit(X)
    assert_array_equal(first.labels_, squared_distances(X, first.cluster_centers_).argmin(axis=1))
    for other in (
        KMeans(K, random_state=0, n_threads=7).fit(X),
        KMeans(K, random_state=0).fit(X, sample_weight=np.ones(N)),
        KMeans(K, random_state=0).fit(X.astype(np.uint8)),
        KMeans(K, random_state=0).fit(pd.DataFrame(np.asfortranarray(X))),
    ):
        assert_array_equal(other.labels_, first.labels_)
        assert_array_equal(other.cluster_centers_, first.cluster_centers_)


@pytest.mark.parametrize(("n", "d"), [(600, 2), (600, 80), (5000, 9)])
def test_a_small_search_moves_copies_together(n, d):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((40, d))[rng.integers(40, size=n)]
    fitted = KMeans(6, refine="thorough", random_state=0).fit(X)
    costs = squared_distances(X, fitted.cluster_centers_)
    assert_array_equal(fitted.labels_, costs.argmin(axis=1))
    assert fitted.inertia_ == pytest.approx(costs.min(axis=1).sum())
    # Hartigan's rule, for all copies of a row at once.
    _, row_of, copies = np.unique(X, axis=0, return_inverse=True, return_counts=True)
    sizes, moved = np.bincount(fitted.labels_), copies[row_of]
    own = sizes[fitted.labels_]
    saved = costs.min(axis=1) * own / np.maximum(own - moved, 1)
    added = np.where(
        np.eye(6, dtype=bool)[fitted.labels_], np.inf, costs * sizes / (sizes + moved[:, None])
    )
    assert np.all(added.min(axis=1) >= saved * (1 - 1e-9))


def test_constant_first_features_hide_no_copies():
    """The rows are too many to copy, so column order is read in another way."""
    X = repeated(300, 130)
    X[:, :20] = 0
    fitted = KMeans(K, random_state=0).fit(X)
    assert KMeans(K, random_state=0).fit(np.asfortranarray(X)).model_ == fitted.model_


def test_as_many_distinct_rows_as_clusters_or_fewer():
    fitted = KMeans(K, random_state=0).fit(repeated(K))
    assert fitted.inertia_ == 0
    assert len(set(fitted.labels_)) == K
    with pytest.warns(ConvergenceWarning):
        assert len(set(KMeans(K, random_state=0).fit(repeated(K - 1)).labels_)) == K - 1


def test_a_bad_value_is_named_by_its_own_row():
    X = repeated(3000)
    X[[20_001, 30_000], 1] = np.inf
    with pytest.raises(ValueError, match=r"row 20,?001"):
        KMeans(K, random_state=0).fit(X)
