"""Tight groups far apart, such as places in several cities, where float32 runs out of digits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from nearmean import KMeans, Model
from support import squared_distances

SHAPES = [(1, 30), (2, 400), (3, 1500), (4, 9), (12, 100), (70, 40)]


def cities(n, d, reach, rng):
    """Just past a power of two, rounding loses the largest share of a value."""
    places = 1.01 * 2.0**reach * np.array([-1, 0, 1])[:, None] * np.eye(d)[0]
    return places[np.arange(n) % 3] + rng.standard_normal((n, d))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("reach", [7, 12, 16, 20, 30])
@pytest.mark.parametrize(("d", "k"), SHAPES)
def test_rows_between_neighbours_follow_the_rule(d, k, reach, dtype):
    rng = np.random.default_rng(reach)
    centers = cities(k, d, reach, rng)
    gaps = cdist(centers, centers) + np.diag(np.full(k, np.inf))
    first = rng.integers(k, size=1500)
    nudges = rng.standard_normal((1500, d)) * 2.0 ** rng.uniform(reach - 28, reach - 18, (1500, 1))
    X = ((centers[first] + centers[gaps.argmin(axis=1)[first]]) / 2 + nudges).astype(dtype)
    costs = squared_distances(X, centers)
    model = Model.from_centers(centers)
    assert_array_equal(model.predict(X), costs.argmin(axis=1))
    assert [model.predict_one(row) for row in X[:200]] == costs[:200].argmin(axis=1).tolist()
    assert_allclose(model.transform(X), np.sqrt(costs), rtol=3e-5 if dtype == np.float32 else 1e-11)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("reach", [10, 16, 20])
@pytest.mark.parametrize(("d", "k"), SHAPES)
def test_bounds_hide_no_nearer_centre(d, k, reach, weighted):
    rng = np.random.default_rng(reach)
    X = cities(3000, d, reach, rng)
    weights = rng.uniform(0.5, 2, d) if weighted else np.ones(d)
    fitted = KMeans(k, init=X[:k], max_iter=6, tol=0, feature_weights=weights).fit(X)
    costs = cdist(X, fitted.cluster_centers_, "sqeuclidean", w=weights)
    assert_allclose(costs[np.arange(len(X)), fitted.labels_], costs.min(axis=1), rtol=1e-12)


@pytest.mark.parametrize("spread", [1e-2, 1e-4, 1e-6])
@pytest.mark.parametrize("d", [2, 6, 100])
def test_directions_in_narrow_cones(d, spread):
    rng = np.random.default_rng(d)
    X = rng.standard_normal((3, d))[np.arange(900) % 3] + spread * rng.standard_normal((900, d))
    model = Model.from_centers(X[:60], "cosine")
    units = X / np.linalg.norm(X, axis=1, keepdims=True)
    assert_array_equal(model.predict(X), squared_distances(units, model.centers).argmin(axis=1))
