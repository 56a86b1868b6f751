"""Many centres of few features, which are ranked by tiles, or by the boxes that are near."""

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from nearmean import KMeans, Model

POINTS = {
    "even": lambda rng, shape: rng.random(shape),
    "ties": lambda rng, shape: rng.integers(1 + round(3000 ** (1 / shape[1])), size=shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 3,
    "far origin": lambda rng, shape: 1e6 + rng.random(shape),
    "one point": lambda rng, shape: np.ones(shape),
}
IN_BOXES = [(1, 700), (2, 3300), (3, 757), (4, 1001), (5, 1801)]
IN_TILES = [(2, 169), (4, 200), (5, 213), (9, 274), (17, 401), (48, 900)]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", POINTS)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize(("d", "k"), IN_BOXES + IN_TILES)
def test_the_nearest_centre_wins(d, k, metric, kind, dtype):
    points = POINTS[kind](np.random.default_rng(d), (k + 777, d)).astype(dtype)
    centers, rows = points[:k], points[k:]
    rows[5] = 1e30  # beyond the screen
    expected = cdist(rows, centers, "sqeuclidean" if metric == "euclidean" else "cityblock")
    model = Model.from_centers(centers, metric)
    assert_array_equal(model.predict(rows), expected.argmin(axis=1))
    assert_array_equal([model.predict_one(row) for row in rows[:20]], expected[:20].argmin(axis=1))


@pytest.mark.parametrize(("d", "k"), IN_TILES[:5])
def test_bounds_from_tiles_skip_no_move(d, k):
    X = np.random.default_rng(d).random((4000, d))
    ours, theirs = (
        make(k, init=X[:k], n_init=1, max_iter=12, tol=0).fit(X)
        for make in (KMeans, sklearn.cluster.KMeans)
    )
    assert_array_equal(ours.labels_, theirs.labels_)


@pytest.mark.parametrize("d", [3, 9])
def test_scaled_features_and_a_bad_row(d):
    X = np.random.default_rng(0).random((5000, d)) * np.geomspace(1e-4, 1e4, d)
    fitted = KMeans(800, scale="standard", refine="none", random_state=0).fit(X)
    costs = cdist(X, fitted.cluster_centers_, "seuclidean")
    assert_array_equal(fitted.predict(X), costs.argmin(axis=1))
    X[4321, 1] = np.nan
    with pytest.raises(ValueError, match="row 4321"):
        fitted.predict(X)
