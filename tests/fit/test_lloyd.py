"""KMeans against independent oracles."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans as SklearnKMeans

from nearmean import KMeans, reference
from support import blobs, column, squared_distances

# Each way of keeping bounds, and each form of the screen, at sizes around the vector widths.
SHAPES = [
    (1, 1, 1), (7, 1, 7), (15, 2, 3), (16, 3, 4), (17, 4, 5), (31, 5, 6), (33, 7, 1), (65, 8, 13),
    (200, 9, 2), (300, 15, 17), (300, 16, 8), (300, 17, 33), (1500, 2, 40), (4100, 3, 25),
    (700, 24, 24), (700, 33, 31), (600, 130, 7), (900, 129, 70), (1500, 64, 130), (1200, 20, 300),
    (2500, 3, 800),
]  # fmt: skip


@pytest.mark.parametrize(("n", "d", "k"), SHAPES)
def test_every_iteration_matches_the_numpy_oracle(n, d, k):
    X, _ = blobs(n, d, max(1, k // 2), seed=n + d, spread=0.7)
    expected = reference.kmeans_numpy(X, k, init=X[:k], max_iter=12)
    fitted = KMeans(k, init=X[:k], max_iter=12, tol=0).fit(X)
    assert_array_equal(fitted.labels_, expected.labels)
    assert_allclose(fitted.cluster_centers_, expected.centers, rtol=1e-10, atol=1e-12)
    assert fitted.inertia_ == pytest.approx(expected.inertia, rel=1e-10)


@pytest.mark.parametrize("seed", range(60))
def test_labels_obey_the_rule_on_awkward_data(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([1, 2, 9, 16, 33, 257, 1100]))
    d = int(rng.choice([1, 2, 4, 5, 8, 17, 25, 64, 100]))
    k = int(rng.choice([1, n, rng.integers(1, n + 1), min(n, 30), min(n, 140)]))
    dtype = rng.choice([np.float32, np.float64])
    X = [
        lambda: rng.integers(3, size=(n, d)),  # ties
        lambda: rng.standard_normal((1 + n // 4, d))[
            rng.integers(1 + n // 4, size=n)
        ],  # duplicates
        lambda: rng.standard_normal((n, d)) + 1e5,
        lambda: rng.standard_cauchy((n, d)) ** 3,
        lambda: rng.standard_normal((n, d)) * 10.0 ** rng.integers(-30, 30),
        lambda: rng.standard_normal((n, d)) + 1e6 * rng.integers(3, size=(n, 1)),
    ][seed % 6]().astype(dtype)
    distinct = len(np.unique(X, axis=0))
    k = min(k, distinct)
    fitted = KMeans(k, random_state=seed, max_iter=int(rng.choice([1, 3, 300]))).fit(X)

    costs = squared_distances(X, fitted.cluster_centers_)
    assert_array_equal(fitted.labels_, costs.argmin(axis=1))
    assert_array_equal(fitted.predict(X), fitted.labels_)
    assert fitted.inertia_ == pytest.approx(costs.min(axis=1).sum(), rel=1e-9, abs=0)
    assert len(set(fitted.labels_)) == k
    assert fitted.cluster_centers_.dtype == dtype


def test_plain_python_oracle_agrees():
    X, _ = blobs(120, 3, 4)
    expected = reference.kmeans(X.tolist(), 5, init=X[:5].tolist())
    fitted = KMeans(5, init=X[:5], tol=0).fit(X)
    assert fitted.labels_.tolist() == expected.labels
    assert fitted.n_iter_ == expected.n_iter
    assert fitted.inertia_ == pytest.approx(expected.inertia)


@pytest.mark.parametrize("function", [reference.kmeans, reference.kmeans_numpy])
def test_references_seed_themselves(function):
    rows = [[0.0], [1.0], [2.0], [100.0], [101.0], [102.0]]
    assert function(rows, 2, seed=0).inertia == 4


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
@pytest.mark.parametrize(("n", "d", "k"), [(3000, 2, 20), (2000, 30, 9), (2500, 70, 110)])
def test_same_start_gives_scikit_learns_result(n, d, k, tol):
    X, _ = blobs(n, d, 7, spread=0.6)
    theirs = SklearnKMeans(k, init=X[:k], n_init=1, tol=tol).fit(X)
    ours = KMeans(k, init=X[:k], tol=tol).fit(X)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.score(X) == pytest.approx(theirs.score(X))
    assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-6)


def test_an_empty_cluster_is_relocated_as_in_scikit_learn():
    X, _ = blobs(500, 3, 4)
    start = np.vstack([X[:4], np.full(3, 1e3)])
    theirs = SklearnKMeans(5, init=start, n_init=1).fit(X)
    assert_array_equal(KMeans(5, init=start).fit(X).labels_, theirs.labels_)


@pytest.mark.parametrize("max_iter", [1, 2, 300])
def test_identical_starting_centres_leave_no_cluster_empty(max_iter):
    X = np.repeat(blobs(30, 2, 3)[0], 5, axis=0)
    assert len(set(KMeans(25, init=np.zeros((25, 2)), max_iter=max_iter).fit(X).labels_)) == 25


def test_weights_equal_repeated_rows():
    X, _ = blobs(400, 5, 4)
    weights = np.random.default_rng(0).integers(4, size=400)
    weighted = KMeans(6, init=X[:6] + 0.1).fit(X, sample_weight=weights)
    repeated = KMeans(6, init=X[:6] + 0.1).fit(np.repeat(X, weights, axis=0))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)
    assert weighted.score(X, sample_weight=weights) == pytest.approx(-weighted.inertia_)


def test_history_holds_the_cost_and_moves_of_each_iteration():
    X, _ = blobs(600, 4, 3)
    fitted = KMeans(7, init=X[:7], tol=0).fit(X)
    stops = [
        reference.kmeans_numpy(X, 7, init=X[:7], max_iter=i) for i in range(fitted.n_iter_ + 1)
    ]
    assert_allclose(fitted.cost_history_, [stop.inertia for stop in stops[1:]])
    moves = [(a.labels != b.labels).sum() for a, b in itertools.pairwise(stops[:-1])]
    assert fitted.moved_history_.tolist() == [600, *moves]
    assert fitted.cost_history_[-1] == fitted.inertia_


def test_a_huge_row_passing_through_leaves_no_trace_in_the_mean():
    X = column([0.1, 0.2, 0.3, 1e17, 1.1e17])
    fitted = KMeans(2, init=column([0, 2.1e17]), tol=0).fit(X)
    assert fitted.cluster_centers_[0, 0] == pytest.approx(0.2, rel=1e-14)


def test_verbose_shows_a_progress_bar(capsys):
    X, _ = blobs(300, 2, 3)
    quiet = KMeans(3, n_init=2, random_state=0).fit(X)
    assert capsys.readouterr() == ("", "")
    loud = KMeans(3, n_init=2, random_state=0, verbose=1).fit(X)
    shown = capsys.readouterr().err
    assert "100%" in shown
    assert "start 2/2, cost" in shown
    assert loud.model_ == quiet.model_


def test_cosine_ignores_length_and_has_unit_centres():
    X, _ = blobs(500, 40, 5, spread=0.6)
    stretched = X * 10.0 ** np.random.default_rng(0).integers(-200, 200, size=(500, 1))
    fitted = KMeans(5, metric="cosine", init=X[:5], tol=0).fit(stretched)
    units = X / np.linalg.norm(X, axis=1, keepdims=True)
    means = np.array([units[fitted.labels_ == c].mean(axis=0) for c in range(5)])
    assert_allclose(fitted.cluster_centers_, means / np.linalg.norm(means, axis=1, keepdims=True))
    costs = 1 - units @ fitted.cluster_centers_.T
    assert_array_equal(fitted.labels_, costs.argmin(axis=1))
    assert_allclose(fitted.transform(X), costs)
    assert fitted.inertia_ == pytest.approx(costs.min(axis=1).sum())
    assert fitted.score(X) == pytest.approx(-fitted.inertia_)


def test_cosine_names_a_zero_row():
    X = np.eye(4)
    fitted = KMeans(2, metric="cosine").fit(X)
    X[2] = 0
    for call in (fitted.fit, fitted.predict, fitted.transform):
        with pytest.raises(ValueError, match="row 2 of X is zero"):
            call(X)


def test_cosine_survives_rows_that_cancel():
    assert KMeans(1, metric="cosine").fit([[1.0, 0], [-1.0, 0]]).inertia_ == 2
