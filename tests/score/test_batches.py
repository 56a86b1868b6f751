"""A batch takes one of several ways to its labels, by its layout, its width and the centres."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

from nearmean import Model, _core
from support import squared_distances

LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "spaced rows": lambda X: np.hstack([X, X])[:, : X.shape[1]],
    "reversed rows": lambda X: X[::-1].copy()[::-1],
}


def on_bisectors(rng, centers, n, length):
    """Rows about as far from two centres, by gaps that range from none to plain."""
    pairs = centers[np.argsort(rng.random((n, len(centers))))[:, :2]]
    across = pairs[:, 0] - pairs[:, 1]
    along = length * rng.standard_normal(across.shape)
    along -= across * ((along * across).sum(axis=1) / (across**2).sum(axis=1))[:, None]
    return pairs.mean(axis=1) + along + across * rng.normal(0, 10 ** rng.uniform(-9, -1, (n, 1)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("k", [2, 3, 4, 5, 6, 7, 8, 23, 30])
def test_near_ties_follow_the_rule(k, layout, dtype):
    rng = np.random.default_rng(k)
    for d in (1, 2, 3, 4, 5, 48, 63, 209):
        centers = rng.standard_normal((k, d)).astype(dtype)
        model = Model.from_centers(centers)
        for n in (15, 17, 32, 301):
            X = on_bisectors(rng, centers.astype(float), n, 0.3).astype(dtype)
            X[n // 2] = 1e30 * (n == 32)  # beyond the screen
            expected = [model.predict_one(row) for row in X]
            costs = squared_distances(X, centers)
            assert np.all(costs[np.arange(n), expected] <= costs.min(axis=1) * (1 + 1e-14))
            assert_array_equal(model.predict(LAYOUTS[layout](X)), expected)


@pytest.mark.parametrize("length", [0.01, 0.1, 1000])
@pytest.mark.parametrize("d", [32, 100])
def test_rows_far_shorter_or_longer_than_the_centres(d, length):
    """Rounding to integers errs by the product of the two lengths."""
    rng = np.random.default_rng(d)
    centers = np.linalg.qr(rng.standard_normal((d, 24)))[0].T
    X = on_bisectors(rng, centers[:2], 4000, length)
    X -= X @ centers[2:].T @ centers[2:] + length * centers[2:].sum(axis=0)
    labels = Model.from_centers(centers).predict(X)
    assert_array_equal(labels, squared_distances(X, centers).argmin(axis=1))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("spread", [1, 1e-3, 1e-7])
@pytest.mark.parametrize(
    ("d", "k"), [(2, 3), (7, 2), (8, 300), (33, 30), (300, 3), (61, 7), (70, 130)]
)
def test_cosine_labels_are_those_of_exact_directions(d, k, spread, dtype):
    """A batch is screened in float32 at whatever length its rows have, unless the cone is narrow."""
    rng = np.random.default_rng(d)
    model = Model.from_centers(normalize(1 + spread * rng.standard_normal((k, d))), "cosine")
    X = on_bisectors(rng, model.centers, 2053, 0.3 * spread / d)
    X = (X * 10 ** rng.uniform(-3, 3, (len(X), 1))).astype(dtype)
    X[[100, 1500]] *= [[1e-30], [1e30]]
    expected = [model.predict_one(row) for row in X]
    for layout in LAYOUTS.values():
        assert_array_equal(model.predict(layout(X)), expected)
    X[1999] = 0
    with pytest.raises(ValueError, match="row 1999"):
        model.predict(X)


def test_cosine_centres_of_other_lengths_follow_the_rule():
    """The C++ constructor takes them as they are, and then the largest product need not win."""
    rng = np.random.default_rng(0)
    centers = normalize(rng.standard_normal((5, 20))) * rng.uniform(0.5, 1.5, (5, 1))
    space = _core.Space("cosine", 20, False, None, {})
    X = rng.standard_normal((200, 20))
    labels = Model(_core.model_from_numbers(space, centers)).predict(X)
    assert_array_equal(labels, squared_distances(normalize(X), centers).argmin(axis=1))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("d", [3, 50, 200])
def test_a_bad_value_is_named(d, layout, bad):
    X = np.random.default_rng(d).random((70, d))
    model = Model.from_centers(X[:3])
    for row in (0, 37, 69):
        damaged = X.copy()
        damaged[row, d - 1] = bad
        with pytest.raises(ValueError, match=f"row {row}, column {d - 1}"):
            model.predict(LAYOUTS[layout](damaged))


@pytest.mark.parametrize("k", [1, 2, 7, 300])
@pytest.mark.parametrize("d", [1, 4, 5, 9, 12, 16, 17])
def test_short_rows_of_categories_go_to_the_first_nearest_mode(d, k):
    rng = np.random.default_rng(d)
    centers = rng.integers(4, size=(k, d))
    model = Model.from_centers(centers, "hamming")
    for n in (15, 16, 47, 1100):
        X = rng.integers(5, size=(n, d))  # no centre has a 4
        assert_array_equal(model.predict(X), cdist(X, centers, "hamming").argmin(axis=1))
