"""Small inputs that break other libraries."""

import os

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from nearmean import KMeans, KMedians, KPrototypes, Model
from support import column, groups

TRIPLES = [0, 1, 2, 10, 11, 12]
NUMERIC = [KMeans, KMedians, lambda *a, **k: KPrototypes(*a, scale=None, **k)]
numeric_estimators = pytest.mark.parametrize("make", NUMERIC)


@numeric_estimators
@pytest.mark.parametrize(("offset", "dtype"), [(1e5, np.float32), (1.8e12, np.float64)])
def test_a_far_origin_changes_nothing(make, offset, dtype):
    X = column(np.add(TRIPLES, offset), dtype)
    fitted = make(2, random_state=0).fit(X)
    assert groups(fitted.labels_) == [[0, 1, 2], [3, 4, 5]]
    assert fitted.inertia_ == 4
    assert_array_equal(fitted.predict(X), fitted.labels_)
    assert fitted.transform(X).min(axis=1).tolist() == [1, 0, 1, 1, 0, 1]


@numeric_estimators
def test_an_outlier_does_not_blur_the_rest(make):
    labels = make(3, random_state=0).fit_predict(column([*TRIPLES, 9999999], np.float32))
    assert groups(labels) == [[0, 1, 2], [3, 4, 5], [6]]


@pytest.mark.parametrize("batch", [1, 100, 5000])
def test_close_centres_far_from_the_origin(batch):
    centers = np.full((2, 64), 5000, np.float32)
    centers[1, 0] += 4
    row = centers[1] - np.eye(64, dtype=np.float32)[0]
    assert Model.from_centers(centers).predict(np.tile(row, (batch, 1))).tolist() == [1] * batch


def test_millions_of_float32_rows_sum_accurately():
    fitted = KMeans(2, random_state=0).fit(
        column(np.tile([0.1, 1.5, 10.1, 11.5], 500_000), np.float32)
    )
    assert_allclose(np.sort(fitted.cluster_centers_.ravel()), [0.8, 10.8], rtol=1e-7)
    assert fitted.inertia_ == pytest.approx(980_000, rel=1e-6)


@numeric_estimators
def test_squares_that_overflow_float32(make):
    fitted = make(2, random_state=0).fit(column([-3e20, -2e20, 2e20, 3e20], np.float32))
    assert groups(fitted.labels_) == [[0, 1], [2, 3]]
    assert fitted.inertia_ == pytest.approx(2e20 if make is KMedians else 1e40, rel=1e-6)


def test_squares_that_overflow_float64_are_refused():
    with pytest.raises(ValueError, match="too large.*row 2, column 0"):
        KMeans(2, random_state=0).fit(column([0, 1e200, -3e200, 2e200]))


@numeric_estimators
@pytest.mark.parametrize(
    ("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")]
)
@pytest.mark.parametrize(("n", "d"), [(9, 3), (20_000, 30)])
def test_a_value_that_is_not_finite_is_named(make, value, word, n, d):
    X = np.random.default_rng(0).random((n, d))
    fitted = make(min(n, 25), max_iter=2, refine="none").fit(X)
    X[n - 2, 1] = X[n - 1, 0] = value
    given = make(2, init=X[:2])
    for call in (fitted.fit, given.fit, fitted.predict, fitted.transform, fitted.score):
        with pytest.raises(ValueError, match=f"{word} at row {n - 2}, column 1"):
            call(X)
    with pytest.raises(ValueError, match=f"{word} at row 0, column 1"):
        fitted.model_.predict_one(X[-2])


@numeric_estimators
@pytest.mark.parametrize("init", ["k-means++", "random", column([0, 1, 2, 3, 50])])
def test_fewer_distinct_rows_than_clusters(make, init):
    with pytest.warns(ConvergenceWarning, match="3 distinct rows"):
        fitted = make(5, init=init, random_state=0).fit(column([0.1, 0.7, 2.3] * 7))
    assert fitted.inertia_ == 0
    assert fitted.n_iter_ <= (1 if isinstance(init, str) and init != "random" else 4)
    assert set(fitted.cluster_centers_.ravel()) == {0.1, 0.7, 2.3}


@numeric_estimators
@pytest.mark.parametrize("seed", range(5))
def test_no_cluster_is_empty(make, seed):
    assert len(set(make(15, random_state=seed).fit_predict(column(np.arange(20) ** 2)))) == 15


@numeric_estimators
def test_a_row_of_weight_zero_is_as_if_absent(make):
    X, start = column([0, 1, 10, 11, 500]), column([0, 10, -50])
    fitted = make(3, init=start).fit(X, sample_weight=[1, 1, 1, 1, 0])
    assert fitted.inertia_ == (1 if make is KMedians else 0.5)
    assert_array_equal(fitted.cluster_centers_, make(3, init=start).fit(X[:4]).cluster_centers_)
    with pytest.raises(ValueError, match="sample_weight.*row 4"):
        fitted.fit(X, sample_weight=[1, 1, 1, 1, -1])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_model_scores_rows_of_any_type(dtype):
    fitted = KMeans(2, init=column([0, 10])).fit(column(TRIPLES, dtype))
    for rows in (column([5, 7], np.float32), column([5, 7]), column([5, 7], int), [[5], [7]]):
        assert fitted.predict(rows).tolist() == [0, 1]
    # The nearest float32 is the midpoint itself, so this row must not be rounded.
    assert fitted.predict(column([6 + 1e-12] * 20)).tolist() == [1] * 20


@numeric_estimators
def test_no_rows_give_an_empty_result(make):
    fitted = make(2).fit(column(TRIPLES))
    assert fitted.predict(np.empty((0, 1))).shape == fitted.predict([]).shape == (0,)
    assert fitted.transform(np.empty((0, 1))).shape == (0, 2)
    assert fitted.score(np.empty((0, 1))) == 0


def test_49_blobs_are_all_found_on_every_seed():
    grid = 10.0 * np.indices((7, 7)).reshape(2, -1).T
    X = np.repeat(grid, 20, axis=0) + np.random.default_rng(0).standard_normal((980, 2))
    for seed in range(30):
        assert groups(KMeans(49, random_state=seed).fit_predict(X)) == groups(np.arange(980) // 20)


def test_the_median_is_taken_by_column():
    assert KMedians(1).fit([[1, 20], [2, 90], [3, 10]]).cluster_centers_.tolist() == [[2, 20]]


@pytest.mark.parametrize("scale", ["standard", "minmax", "robust"])
@pytest.mark.parametrize("make", [KMeans, KMedians, KPrototypes])
def test_scaling_tells_rounding_noise_from_small_values(make, scale):
    X = np.column_stack([[300.3, 100.1 * 3] * 4, [1e-20, 1e-20, 3e-20, 3e-20] * 2])
    assert X[0, 0] != X[1, 0]
    fitted = make(2, scale=scale, random_state=0).fit(X)
    assert groups(fitted.labels_) == [[0, 1, 4, 5], [2, 3, 6, 7]]
    assert fitted.inertia_ == pytest.approx(0, abs=1e-20)


@pytest.mark.skipif(
    not os.environ.get("NEARMEAN_HUGE_TESTS"), reason="needs 9 GB: set NEARMEAN_HUGE_TESTS=1"
)
def test_more_than_two_billion_values():
    X = np.zeros((2**21 + 100, 1024), np.float32)
    X[-50:] = 1
    X[-1, -1] = 3
    fitted = KMeans(2, random_state=0).fit(X)
    assert sorted(np.bincount(fitted.labels_)) == [50, len(X) - 50]
    assert fitted.inertia_ == pytest.approx(4 * 49 / 50)
    assert_array_equal(fitted.predict(X), fitted.labels_)
