"""Many centres of few features, of which a row meets only those in nearby boxes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from nearmean import KMeans, Model

POINTS = {
    "even": lambda rng, shape: rng.random(shape),
    "ties": lambda rng, shape: rng.integers(round(3000 ** (1 / shape[1])), size=shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 3,
    "far origin": lambda rng, shape: 1e6 + rng.random(shape),
    "one point": lambda rng, shape: np.ones(shape),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", POINTS)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize(("d", "k"), [(1, 700), (2, 3300), (3, 673), (4, 1001)])
def test_the_nearest_centre_wins(d, k, metric, kind, dtype):
    points = POINTS[kind](np.random.default_rng(d), (k + 777, d)).astype(dtype)
    centers, rows = points[:k], points[k:]
    rows[5] = 1e30  # beyond the screen
    expected = cdist(rows, centers, "sqeuclidean" if metric == "euclidean" else "cityblock")
    model = Model.from_centers(centers, metric)
    assert_array_equal(model.predict(rows), expected.argmin(axis=1))
    assert_array_equal([model.predict_one(row) for row in rows[:20]], expected[:20].argmin(axis=1))


def test_scaled_features_and_a_bad_row():
    X = np.random.default_rng(0).random((5000, 3)) * [1, 1e4, 1e-4]
    fitted = KMeans(800, scale="standard", refine="none", random_state=0).fit(X)
    costs = cdist(X, fitted.cluster_centers_, "seuclidean")
    assert_array_equal(fitted.predict(X), costs.argmin(axis=1))
    X[4321, 1] = np.nan
    with pytest.raises(ValueError, match="row 4321"):
        fitted.predict(X)
