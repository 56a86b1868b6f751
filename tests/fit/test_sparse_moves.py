"""Refinement of sparse rows by moving them singly."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

from nearmean import KMeans


def texts(n, d=900, seed=0):
    """Unit rows of a few words each, with topics so faint that Lloyd's algorithm stalls."""
    rng = np.random.default_rng(seed)
    words = rng.integers(d, size=(n, 14))
    words[:, :4] = words[:, :4] % 30 + 30 * rng.integers(12, size=(n, 1))
    entries = (rng.random(words.size) + 0.5, (np.arange(n).repeat(14), words.ravel()))
    return normalize(sparse.coo_array(entries, (n, d)).tocsr())


def cluster_cost(rows, weights, metric):
    center = weights @ rows / weights.sum()
    if metric == "cosine":
        return weights @ (1 - rows @ center / np.linalg.norm(center))
    return weights @ np.square(rows - center).sum(axis=1)


def best_single_move(rows, weights, labels, metric):
    """The most that any one move saves, from the definition of the cost."""

    def change(cluster, row):
        members = labels == cluster
        before = cluster_cost(rows[members], weights[members], metric)
        members[row] = not members[row]
        if not weights[members].any():
            return np.inf
        return cluster_cost(rows[members], weights[members], metric) - before

    clusters = range(labels.max() + 1)
    return -min(
        change(own, row) + min(change(other, row) for other in clusters if other != own)
        for row, own in enumerate(labels)
    )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("factors", [np.ones(400), np.linspace(0.2, 3, 400)], ids=["", "factors"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_no_single_move_is_left(metric, factors, weighted):
    X = texts(120, 400)
    weights = np.random.default_rng(1).integers(4, size=120) if weighted else np.ones(120)
    rows = X.toarray() * np.sqrt(factors)
    rows = normalize(rows) if metric == "cosine" else rows

    def left_by(refine):
        estimator = KMeans(5, metric=metric, feature_weights=factors, refine=refine, random_state=0)
        labels = estimator.fit(X, sample_weight=weights).labels_
        return best_single_move(rows, weights, labels, metric) / estimator.inertia_

    assert left_by("none") > 5e-4
    assert left_by("auto") < 3e-4
    assert left_by("thorough") < 1e-7


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("n", "k"), [(600, 12), (1500, 70)])
def test_the_default_beats_ten_plain_starts(n, k, metric):
    X = texts(n)
    plain = KMeans(k, metric=metric, refine="none", n_init=10, random_state=0).fit(X)
    fitted = KMeans(k, metric=metric, random_state=0).fit(X)
    assert fitted.inertia_ < plain.inertia_ * 0.995
    assert_array_equal(fitted.predict(X.toarray()), fitted.labels_)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("origin", [0, 1e7])
def test_swaps_find_every_topic_of_wide_rows(metric, origin):
    rng = np.random.default_rng(0)
    topics = np.arange(480) % 12
    words = np.c_[rng.integers(12, size=(480, 12)) + 12 * topics[:, None], 144 + topics]
    words[:, -1] += rng.integers(1500, size=480)
    X = normalize(
        sparse.coo_array((np.ones(words.size), (np.arange(480).repeat(13), words.ravel()))).tocsr()
    )
    if metric == "euclidean":
        X = sparse.hstack([X, np.full((480, 1), origin)])

    def found(refine):
        options = {"metric": metric, "init": "random", "n_init": 1, "refine": refine}
        fits = (KMeans(12, random_state=seed, **options).fit(X) for seed in range(10))
        return sum(
            len(set(zip(fit.labels_, topics, strict=True))) == len(set(fit.labels_)) for fit in fits
        )

    assert found("none") <= 2
    assert found("auto") >= 9


def test_threads_may_be_the_first_to_score_dense_rows():
    X = texts(300)
    fitted, rows = KMeans(30, random_state=0).fit(X), X.toarray()
    with ThreadPoolExecutor(4) as pool:
        for labels in pool.map(fitted.predict, [rows] * 4):
            assert_array_equal(labels, fitted.labels_)


@pytest.mark.parametrize("width", [900, 9000])
def test_the_threads_change_no_bit(width):
    X = texts(9000, width)
    assert len({KMeans(40, random_state=0, n_threads=n).fit(X).model_ for n in (1, 2, 7)}) == 1


@pytest.mark.parametrize("size", [2.0**-450, 2.0**450])
@pytest.mark.parametrize(("n", "k"), [(300, 6), (7000, 40)])
def test_the_units_change_no_label(n, k, size):
    X = texts(n)
    expected = KMeans(k, random_state=0).fit(X).labels_
    assert_array_equal(KMeans(k, random_state=0).fit(X * size).labels_, expected)


@pytest.mark.parametrize("weight", [1e-60, 1, 1e60])
def test_moves_chosen_in_float32_leave_few_worth_making(weight):
    X, k = texts(7000), 40
    factors = np.linspace(0.5, 2, 900)
    rows = X.toarray() * np.sqrt(factors)
    X, weights = sparse.vstack([X, 1e40 * X[:1]]), np.r_[np.full(7000, weight), 0]

    def movable(refine):
        estimator = KMeans(k, refine=refine, feature_weights=factors, random_state=0)
        labels = estimator.fit(X, sample_weight=weights).labels_[:-1]
        sizes, own = np.bincount(labels), labels[:, None] == np.arange(k)
        costs = cdist(rows, own.T @ rows / sizes[:, None], "sqeuclidean")
        changes = costs * sizes / np.where(own, np.maximum(sizes - 1, 1e-9), sizes + 1)
        return np.mean(changes.argmin(axis=1) != labels)

    assert movable("none") > 0.02
    assert movable("auto") < 0.004


@pytest.mark.parametrize("heavy", [1e9, 1e18])
@pytest.mark.parametrize("length", [1, 0])
def test_a_row_that_dwarfs_the_rest_spoils_nothing(length, heavy):
    X = sparse.diags_array(np.r_[length, np.ones(299)]) @ texts(300)
    weights = np.r_[heavy, np.ones(299)]
    plain, fitted = (
        KMeans(6, refine=refine, random_state=0).fit(X, sample_weight=weights)
        for refine in ("none", "auto")
    )
    assert len(set(fitted.labels_)) == 6
    assert fitted.inertia_ < plain.inertia_


@pytest.mark.parametrize("k", [2, 4])
def test_a_few_centres_find_the_outliers_among_counts(k):
    """A short search ends 13% high or more on this table. On others, the default can still miss."""
    rng = np.random.default_rng(1)
    X = sparse.csr_array(np.ceil(rng.pareto(1.5, (6000, 300))) * (rng.random((6000, 300)) < 0.03))
    least = KMeans(k, refine="none", n_init=30, random_state=0).fit(X).inertia_
    assert max(KMeans(k, random_state=seed).fit(X).inertia_ for seed in range(10)) < 1.01 * least
