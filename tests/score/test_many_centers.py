"""Many centres, which are ranked by tiles, by the boxes that are near, or first in bytes."""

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
FULL_BYTES = {
    "signs": lambda rng, shape: rng.choice([-1, 1], shape) + rng.random(shape) / 100,
    "one large feature": lambda rng, shape: rng.normal(size=shape) * np.r_[30, [1] * shape[1]][:-1],
    "clumps": lambda rng, shape: (
        rng.normal(size=(9, shape[1]))[rng.integers(9, size=shape[0])] + rng.normal(size=shape) / 4
    ),
}
IN_BYTES = [(25, 451), (64, 133), (67, 128), (130, 83), (391, 56)]
IN_NARROW_BYTES = [(5, 433), (8, 404), (13, 277), (32, 260), (39, 301)]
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


@pytest.mark.parametrize("kind", POINTS | FULL_BYTES)
@pytest.mark.parametrize(("d", "k"), IN_BYTES + IN_NARROW_BYTES)
def test_bytes_rule_out_no_nearest_centre(d, k, kind):
    rng = np.random.default_rng(d)
    points = (POINTS | FULL_BYTES)[kind](rng, (k + 333, d)).astype(rng.choice(["f4", "f8"]))
    centers, rows = points[:k], points[k:]
    rows[5] = 1e30
    expected = cdist(rows, centers, "sqeuclidean").argmin(axis=1)
    model = Model.from_centers(centers)
    expected[5] = model.predict_one(rows[5])  # its costs differ only by their rounding
    assert_array_equal(model.predict(rows), expected)
    for n in (325, 333):  # the last panel ends in each of its halves
        assert_array_equal(model.predict(np.asfortranarray(rows[:n])), expected[:n])
    rows[300, 1] = np.nan
    with pytest.raises(ValueError, match="row 300"):
        model.predict(rows)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("lost_in", ["rows", "centres"])
def test_what_bytes_lose_can_decide_a_label(lost_in, metric):
    """Beside one large feature the others round to zero, yet they alone match a row to its centre."""
    rng = np.random.default_rng(0)
    d, k = 600, 60
    marks = np.kron(np.eye(k), np.ones(d // k)) * rng.choice([-1, 1], d)
    labels = rng.integers(k, size=200)
    if lost_in == "rows":
        centers = np.column_stack([np.zeros((k, 2)), 1.9 * marks])
        rows = np.column_stack([np.full(200, 130), np.zeros(200), marks[labels]])
        shorter = 1e-3
    else:
        centers = np.column_stack([np.zeros(k), np.zeros(k), 260 * np.eye(k), marks])
        rows = np.column_stack([np.zeros((200, k + 2)), 100 * marks[labels]])
        shorter = (260**2 - 1900) ** 0.5
    # A centre that loses nothing, and is very nearly as near.
    centers = np.vstack([centers, shorter * np.eye(1, centers.shape[1], 1)])
    assert_array_equal(Model.from_centers(centers, metric).predict(rows), labels)


@pytest.mark.parametrize("lost_in", ["rows", "centres"])
def test_what_a_shared_grid_loses_can_decide_a_label(lost_in):
    """The median centre is 0 and the largest value 64, so whole numbers lie on the grid."""
    rng = np.random.default_rng(0)
    centers, rows = rng.uniform(-40, 40, (600, 6)), rng.uniform(-40, 40, (20_000, 6))
    centers[rng.random(centers.shape) < 0.4] = 0
    centers[0, 0] = 64
    whole = centers if lost_in == "rows" else rows
    whole[:] = whole.round()
    expected = cdist(rows, centers, "sqeuclidean").argmin(axis=1)
    assert_array_equal(Model.from_centers(centers).predict(rows), expected)


@pytest.mark.parametrize(("d", "k"), IN_NARROW_BYTES)
def test_a_few_rows_lie_beyond_the_grid(d, k):
    rng = np.random.default_rng(d)
    centers, rows = rng.uniform(-1, 1, (k, d)), rng.uniform(-1, 1, (8000, d))
    rows[::11] *= rng.uniform(1, 5, (len(rows[::11]), 1))
    expected = cdist(rows, centers, "sqeuclidean").argmin(axis=1)
    assert_array_equal(Model.from_centers(centers).predict(rows), expected)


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
