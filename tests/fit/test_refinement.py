import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.cluster import KMeans as SklearnKMeans
from sklearn.datasets import load_iris

from nearmean import KMeans, KMedians, KModes, KPrototypes
from support import blobs, groups


def test_auto_is_at_or_below_scikit_learns_best_of_ten():
    X = np.random.default_rng(0).random((2000, 2)) ** 2
    best_of_ten = SklearnKMeans(40, n_init=10, random_state=0).fit(X).inertia_
    assert (
        np.mean([KMeans(40, random_state=seed).fit(X).inertia_ for seed in range(5)]) <= best_of_ten
    )


@pytest.mark.parametrize(
    ("k", "optimum"),
    [(3, 78.8514414), (5, 46.4461821), (7, 34.2982297), (9, 27.7860924), (10, 25.8340548)],
)
def test_thorough_reaches_the_proved_optima_of_iris(k, optimum):
    """The optima are those of du Merle et al. (2000), for Fisher's own table."""
    assert KMeans(k, refine="thorough", random_state=0).fit(
        load_iris().data
    ).inertia_ == pytest.approx(optimum, rel=1e-8)


def test_thorough_kmodes_matches_exhaustive_search():
    X = np.random.default_rng(0).integers(2, size=(60, 5))
    costs = (X[:, None] != np.array(list(itertools.product([0, 1], repeat=5)))).sum(axis=2)
    optimum = min(
        costs[:, chosen].min(axis=1).sum() for chosen in itertools.combinations(range(32), 3)
    )
    assert KModes(3, refine="thorough", random_state=0).fit(X).inertia_ == optimum


@pytest.mark.parametrize(
    "make", [KMeans, KMedians, KModes, KPrototypes, lambda k, **o: KMeans(k, metric="cosine", **o)]
)
def test_refinement_lowers_the_cost_for_every_metric(make):
    X = blobs(1500, 8, 30, spread=3)[0].round()
    plain, auto = (
        np.mean([make(30, refine=refine, random_state=s).fit(X).inertia_ for s in range(4)])
        for refine in ("none", "auto")
    )
    assert auto < plain


@pytest.mark.parametrize("n", [1000, 60_000])
def test_the_result_is_a_fixed_point_of_lloyds_algorithm(n):
    X = blobs(n, 5, 12)[0]
    weights = np.random.default_rng(0).random(n)
    fitted = KMeans(9, tol=0, random_state=0).fit(X, sample_weight=weights)
    means = [
        np.average(X[fitted.labels_ == c], axis=0, weights=weights[fitted.labels_ == c])
        for c in range(9)
    ]
    assert_allclose(fitted.cluster_centers_, means)
    assert (
        fitted.cost_history_[-1]
        == fitted.inertia_
        == pytest.approx(-fitted.score(X, sample_weight=weights))
    )


def test_given_centres_are_refined_only_on_request():
    X, start = [[0.0], [1], [10], [11], [20], [21]], [[0.0], [1], [15]]
    assert KMeans(3, init=start).fit(X).inertia_ == 101
    assert KMeans(3, init=start, refine="thorough").fit(X).inertia_ == 1.5


def test_a_small_distant_cluster_survives_sampling():
    X = np.random.default_rng(0).standard_normal((100_000, 3))
    X[:4] += 1000
    for seed in range(5):
        assert [0, 1, 2, 3] in groups(KMeans(4, random_state=seed).fit_predict(X))


def test_two_outliers_get_a_centre_if_that_costs_least():
    X = np.random.default_rng(0).standard_normal((3000, 2))
    X[:2] = 28
    for seed in range(20):
        assert [0, 1] in groups(KMeans(2, random_state=seed).fit_predict(X))


def test_a_sample_does_not_misjudge_the_weight_of_a_small_cluster():
    X = np.random.default_rng(0).standard_normal((70_000, 2))
    X[:300] = X[:300] / 10 + (14.5, 0)
    apart = 300 * X[:300].var(axis=0).sum() + 69_700 * X[300:].var(axis=0).sum()
    assert_allclose([KMeans(2, random_state=seed).fit(X).inertia_ for seed in range(30)], apart)


def test_two_clusters_that_part_in_a_poor_way_are_cut_again():
    rng = np.random.default_rng(0)
    corners = np.repeat([[0, 0], [0, 10], [13, 0], [13, 10]], 50, axis=0)
    X = np.vstack([corners, np.repeat([[500, 0], [0, 500]], 100, axis=0)]) + rng.random((400, 2))
    start = np.array([[7, 0], [7, 10], [500, 0], [0, 500]])
    halves = [list(range(first, first + 100)) for first in range(0, 400, 100)]
    fits = [KMeans(4, init=start, refine="thorough", random_state=seed).fit(X) for seed in range(5)]
    assert all(groups(fit.labels_) == halves for fit in fits)


def test_weights_on_a_few_rows_of_many():
    X, weights = blobs(50_000, 2, 3)[0], np.zeros(50_000)
    weights[[7, 900, 49_999]] = 1
    assert KMeans(3, random_state=0).fit(X, sample_weight=weights).inertia_ == 0


@pytest.mark.parametrize("size", [2.0**-100, 2.0**100])
def test_costs_beyond_float32_choose_the_same_swaps(size):
    X = np.random.default_rng(0).random((2000, 2)) ** 2
    assert (
        KMeans(40, random_state=0).fit(X * size).inertia_
        == KMeans(40, random_state=0).fit(X).inertia_ * size**2
    )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("d", [3, 20, 150])
def test_thorough_leaves_no_single_move_that_pays(d, weighted):
    rng = np.random.default_rng(d)
    X, weights = rng.random((400, d)), rng.integers(1, 4 if weighted else 2, size=400)
    fitted = KMeans(25, refine="thorough", random_state=0).fit(X, sample_weight=weights)
    totals, rows = np.bincount(fitted.labels_, weights), np.arange(400)
    costs = np.square(X[:, None] - fitted.cluster_centers_).sum(axis=2)
    own = totals[fitted.labels_]
    saved = costs[rows, fitted.labels_] * own / np.maximum(own - weights, 1)
    added = costs * totals / (totals + weights[:, None])
    added[rows, fitted.labels_] = np.inf
    added[:, totals < totals.mean() / 4] = np.inf  # the search does not allow for these
    assert (weights * (saved - added.min(axis=1))).max() < 1e-6 * fitted.inertia_
