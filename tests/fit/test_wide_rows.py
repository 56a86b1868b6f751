"""Many wide rows and many centres, which meet through sketches and bounds of one byte."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from nearmean import KMeans, Model, davies_bouldin_score

N, K = 5003, 131


def low_rank(d, seed=0, noise=0.04, n=N):
    """Ten strong directions. The noise outside them still decides many labels."""
    rng = np.random.default_rng(seed)
    strong = rng.standard_normal((n, 10)) / np.arange(1, 11) @ rng.standard_normal((10, d))
    return strong + noise * d**0.5 * rng.standard_normal((n, d)) / 3


CHANGES = {
    "plain": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "column order": np.asfortranarray,
    "ties": lambda X: (X * 0.7).round(),
    "far origin": lambda X: X + 1e6,
    "tiny": lambda X: X * 1e-30,
    "no noise": lambda X: low_rank(X.shape[1], noise=0),
    "noise later": lambda X: np.vstack([X[:-300], np.random.default_rng(1).random(X[:300].shape)]),
}


def nearest(X, centers):
    return cdist(X, centers, "sqeuclidean").argmin(axis=1)


@pytest.mark.parametrize("d", [97, 260])
@pytest.mark.parametrize("change", CHANGES)
def test_a_fit_and_its_model_obey_the_rule(change, d):
    X = CHANGES[change](low_rank(d))
    fitted = KMeans(K, init=X[:K], max_iter=6, tol=0).fit(X)
    assert_array_equal(fitted.labels_, nearest(X, fitted.cluster_centers_))
    for copies in (1, 2):  # on AVX2, only the longer table repays sketches
        assert_array_equal(fitted.predict(np.vstack([X] * copies)), np.tile(fitted.labels_, copies))


def assert_follows_plain_lloyd(X, start, iterations):
    """One wrong label on the way would move two centres. Scoring keeps no bounds."""
    centers = np.array(start, dtype=float)
    for _ in range(iterations):
        labels = Model.from_centers(centers).predict(X)
        sums = np.zeros_like(centers)
        np.add.at(sums, labels, X)
        centers = sums / np.bincount(labels)[:, None]
    fitted = KMeans(len(start), init=start, max_iter=iterations, tol=0).fit(X)
    assert_array_equal(fitted.labels_, Model.from_centers(centers).predict(X))
    assert_allclose(fitted.cluster_centers_, centers, rtol=1e-9, atol=1e-9)


def with_uneven_lengths(X):
    return X * np.exp(np.random.default_rng(4).standard_normal((len(X), 1)))


def with_rows_outside_the_frame(X):
    X[1001::1500] *= 1e13
    return X


@pytest.mark.parametrize("noise", [0.04, 0.6], ids=["sketched", "in full"])
@pytest.mark.parametrize(
    "change", [np.asarray, np.asfortranarray, with_uneven_lengths, with_rows_outside_the_frame]
)
def test_many_passes_of_small_drifts(change, noise):
    X = change(low_rank(201, seed=5, noise=noise))
    assert_follows_plain_lloyd(X, X[:K], 30)


@pytest.mark.parametrize("order", "CF")
def test_rows_that_there_is_no_room_to_keep(order):
    X = np.asarray(low_rank(620, n=7000), order=order)
    assert_follows_plain_lloyd(X, X[:1001], 5)


@pytest.mark.parametrize(("k", "max_iter"), [(3, 5), (20, 5), (40, 5), (K, 2)])
@pytest.mark.parametrize(("d", "dtype"), [(850, np.float64), (1700, np.float32)])
def test_columns_too_large_to_copy_give_the_same_bits(d, dtype, k, max_iter):
    X = low_rank(d).astype(dtype)
    weights = np.random.default_rng(0).integers(3, size=N)
    estimator = KMeans(k, refine="none", max_iter=max_iter, random_state=0)

    def fit(rows):
        estimator.fit(rows, sample_weight=weights)
        return estimator.model_, estimator.inertia_, estimator.labels_.tolist()

    assert fit(np.asfortranarray(X)) == fit(X)
    labels = estimator.labels_
    assert davies_bouldin_score(np.asfortranarray(X), labels) == davies_bouldin_score(X, labels)


def test_more_centres_than_there_is_room_to_bound_in_pairs():
    X = low_rank(96, n=24_000)
    assert_follows_plain_lloyd(X, X[:3503], 4)


@pytest.mark.parametrize("noise", [0.04, 0.6], ids=["sketched", "in full"])
def test_weightless_rows_too_large_for_the_screen_are_labelled(noise):
    X = low_rank(201, seed=7, noise=noise)
    weights = np.ones(N)
    weights[1001:1041] = 0
    X[1001:1041] *= np.logspace(8, 16, 40)[:, None]
    fitted = KMeans(K, init=X[:K], max_iter=12, tol=0).fit(X, sample_weight=weights)
    assert_array_equal(fitted.labels_, [fitted.model_.predict_one(row) for row in X])


@pytest.mark.parametrize("k", [2, 3, 4, 5, 7, 11])
@pytest.mark.parametrize("d", [321, 448])
def test_a_few_means_of_noise(d, k):
    """They lie close together, so that many rows nearly tie."""
    X = np.random.default_rng(k).random((2001, d))
    assert_follows_plain_lloyd(X, X[:k], 8)


def test_seeds_far_from_every_row():
    X = low_rank(150, seed=6)
    fitted = KMeans(40, init=X[:40] * 1e4, max_iter=12, tol=0).fit(X)
    assert_array_equal(fitted.labels_, nearest(X, fitted.cluster_centers_))


def test_rows_far_from_every_centre():
    X = low_rank(200)
    model = Model.from_centers(X[:K].copy())
    X[1::97] *= 1e3
    X[2::485] *= 1e12
    X[3::401] = np.median(model.centers, axis=0)
    assert_array_equal(model.predict(X), [model.predict_one(row) for row in X])
    assert_array_equal(model.predict(X)[1::97], nearest(X[1::97], model.centers))


@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}, {"scale": "standard"}])
def test_a_refined_fit_agrees_with_rows_scored_one_by_one(options):
    X = low_rank(300, seed=2) * np.linspace(1, 3, 300)
    fitted = KMeans(K, random_state=0, **options).fit(X)
    assert_array_equal(fitted.labels_, [fitted.model_.predict_one(row) for row in X])


def test_the_threads_change_no_bit():
    X = low_rank(300, seed=3)
    assert len({KMeans(K, random_state=0, n_threads=n).fit(X).model_ for n in (1, 2, 7)}) == 1


@pytest.mark.parametrize("row", [104, 105])  # the first is one that sketches are tried on
def test_a_bad_value_is_named(row):
    X = low_rank(200)
    model = Model.from_centers(X[:K].copy())
    X[row, 7] = np.nan
    with pytest.raises(ValueError, match=f"row {row}"):
        model.predict(X)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("d", "k"), [(9, 2), (70, 3), (70, 9), (300, 30), (300, 70), (1100, 4)])
def test_long_rows_near_the_boundary_of_short_centres(d, k, dtype):
    rng = np.random.default_rng(d + k)
    centers = rng.standard_normal((k, d))
    X = rng.standard_normal((1500, d)) * 10 ** rng.uniform(-1, 3, (1500, 1))
    a, b = centers[np.argsort(cdist(X, centers))[:, :2].T]
    beyond = ((X - (a + b) / 2) * (a - b)).sum(axis=1) / np.square(a - b).sum(axis=1)
    lead = rng.choice([-1, 1], 1500) * 10 ** rng.uniform(-11, -3, 1500) * np.abs(X).mean(axis=1)
    X = (X - (beyond + lead)[:, None] * (a - b)).astype(dtype)
    costs = np.square(centers).sum(axis=1) - 2 * X.astype(np.longdouble) @ centers.T
    least, second = np.sort(costs)[:, :2].T
    clear = second - least > 1e-13 * np.square(X, dtype=float).sum(axis=1)  # for float64
    assert clear.mean() > 0.7
    assert_array_equal(Model.from_centers(centers).predict(X)[clear], costs.argmin(axis=1)[clear])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("d", "k"), [(64, 2), (500, 3), (500, 11), (130, 36)])
def test_means_of_noise_lie_close_together(d, k, order):
    X = np.asarray(np.random.default_rng(k).random((3000, d)), order=order)
    centers = X[:k]
    for _ in range(12):
        labels = nearest(X, centers)
        centers = np.array([X[labels == cluster].mean(axis=0) for cluster in range(k)])
    fitted = KMeans(k, init=X[:k], max_iter=12, tol=0).fit(X)
    assert_allclose(fitted.cluster_centers_, centers, rtol=1e-9)
    assert_array_equal(fitted.labels_, nearest(X, centers))
