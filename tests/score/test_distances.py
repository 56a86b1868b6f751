import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from nearmean import Model, pairwise_distances
from support import squared_distances

METRICS = {
    "euclidean": "euclidean",
    "sqeuclidean": "sqeuclidean",
    "manhattan": "cityblock",
    "cosine": "cosine",
}
SHAPES = [
    (1, 1, 1),
    (90, 3, 9),
    (90, 4, 70),
    (90, 5, 9),
    (7, 33, 2),
    (130, 17, 5),
    (50, 300, 16),
    (13, 40, 131),
    (3, 20_000, 3),
]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("n", "m", "d"), SHAPES)
def test_distances_match_scipy(n, m, d, metric, dtype):
    rng = np.random.default_rng(d)
    X, Y = (rng.standard_normal((rows, d)).astype(dtype) for rows in (n, m))
    found = pairwise_distances(X, Y, metric)
    assert found.dtype == dtype
    assert_allclose(
        found, cdist(X, Y, METRICS[metric]), rtol=3e-5 if dtype == np.float32 else 1e-10, atol=1e-14
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("d", [1, 2, 7, 8, 9, 16, 31, 32, 33, 127])
def test_a_few_targets_get_the_bits_of_the_assignment_rule(d, dtype):
    X = np.random.default_rng(d).standard_normal((43, d)).astype(dtype)
    differences = X.astype(float)[:, None] - X[:3]
    for metric, penalty in (("sqeuclidean", np.square), ("manhattan", np.abs)):
        expected = penalty(differences).sum(axis=2).astype(dtype)
        assert_array_equal(pairwise_distances(X, X[:3], metric), expected)
    X[41, d - 1] = np.nan
    with pytest.raises(ValueError, match="row 41"):
        pairwise_distances(X, X[:3])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("d", range(1, 15))
def test_a_row_has_one_direction_in_any_batch(d, order):
    rng = np.random.default_rng(d)
    sizes = rng.choice([1, 1, 1e-200, 1e200], (37, 1))
    X = np.asarray(rng.standard_normal((37, d)) * sizes, order=order)
    together = pairwise_distances(X, X[:2], "cosine")
    assert_allclose(together, cdist(X / sizes, (X / sizes)[:2], "cosine"), atol=1e-14)
    assert_array_equal(together, [pairwise_distances([row], X[:2], "cosine")[0] for row in X])
    X[11] = 0
    with pytest.raises(ValueError, match="row 11"):
        pairwise_distances(X, X[:2], "cosine")


@pytest.mark.parametrize("m", range(8, 42))
def test_every_count_of_targets_fills_its_rows_and_no_more(m):
    X = np.random.default_rng(m).standard_normal((m + 5, 40))
    for rows in (X, X.astype(np.float32)):
        assert_allclose(pairwise_distances(rows, rows[:m]), cdist(rows, rows[:m]), rtol=3e-5)


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e4), (np.float64, 1e11)])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("d", [2, 40])
def test_close_rows_far_from_each_other_keep_their_digits(d, metric, dtype, offset):
    rng = np.random.default_rng(0)
    X = (rng.standard_normal((90, d)) + offset * rng.integers(3, size=(90, 1))).astype(dtype)
    assert_allclose(
        pairwise_distances(X, metric=metric),
        cdist(X, X, METRICS[metric]),
        rtol=3e-5 if dtype == np.float32 else 1e-10,
    )


@pytest.mark.parametrize(
    ("dtype", "unit"),
    [(np.float32, 1e-30), (np.float32, 1e30), (np.float64, 1e-140), (np.float64, 1e140)],
)
def test_extreme_units(dtype, unit):
    X = (np.random.default_rng(0).standard_normal((30, 9)) * unit).astype(dtype)
    assert_allclose(pairwise_distances(X), cdist(X, X), rtol=3e-5)


@pytest.mark.parametrize(("levels", "d"), [(2, 100), (3, 5), (400, 40)])
def test_hamming_counts_mismatches(levels, d):
    rng = np.random.default_rng(0)
    X, Y = rng.integers(levels + 1, size=(70, d)), rng.integers(levels, size=(500, d))
    assert_array_equal(pairwise_distances(X, Y, "hamming"), (X[:, None] != Y).sum(axis=2))
    assert_array_equal(
        pairwise_distances(X.astype(str), metric="hamming"), (X[:, None] != X).sum(axis=2)
    )


def test_frames_are_matched_by_name_and_errors_name_the_table():
    frame = pd.DataFrame({"a": [0.0, 3], "b": [1.0, 5]})
    assert pairwise_distances(frame, frame[["b", "a"]]).tolist() == [[0, 5], [5, 0]]
    assert pairwise_distances(frame[:0], frame).shape == (0, 2)
    with pytest.raises(ValueError, match="Y contains NaN at row 1, column 'b'"):
        pairwise_distances(frame, frame.replace(5, np.nan))
    with pytest.raises(ValueError, match="X contains infinity at row 1, column 'b'"):
        pairwise_distances(frame.replace(5, np.inf), frame)
    with pytest.raises(ValueError, match="same number of columns"):
        pairwise_distances(frame, np.eye(3))
    with pytest.raises(ValueError, match="metric"):
        pairwise_distances(frame, metric="l3")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("d", "k"),
    [(1, 2), (3, 9), (16, 16), (47, 50), (128, 30), (6, 265), (2, 1100), (19, 2100), (81, 1030)],
)
def test_near_ties_follow_the_rule_through_every_call(d, k, dtype):
    rng = np.random.default_rng(d)
    centers = rng.standard_normal((k, d))
    centers[-1] = centers[0]
    a, b = rng.integers(k, size=(2, 600))
    nudges = rng.standard_normal((600, d)) * 10.0 ** rng.integers(-17, -2, size=(600, 1))
    X = ((centers[a] + centers[b]) / 2 + nudges).astype(dtype)
    X[::50] *= 1e25  # outside the screen's range
    expected = squared_distances(X, centers).argmin(axis=1)
    model = Model.from_centers(centers)
    assert_array_equal(model.predict(X), expected)
    assert_array_equal(model.predict(np.asfortranarray(X)), expected)
    assert_array_equal(
        np.concatenate([model.predict(part) for part in np.array_split(X, 250)]), expected
    )
    assert [model.predict_one(row) for row in X] == expected.tolist()
    distances = model.transform(X)
    assert_array_equal(distances[np.arange(600), expected], distances.min(axis=1))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("n", "d"), [(1, 3), (45, 2), (700, 30), (1300, 600)])
def test_distances_within_one_table_are_exactly_symmetric(n, d, metric):
    X = np.random.default_rng(0).standard_normal((n, d))
    found = pairwise_distances(X, metric=metric)
    assert_array_equal(found, found.T)
    assert not found.diagonal().any()
    assert_allclose(found, pairwise_distances(X, X.copy(), metric), rtol=1e-10)
