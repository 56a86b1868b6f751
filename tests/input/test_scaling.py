"""Scaling, feature weights, groups and imputation equal doing the same by hand."""

import statistics

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from nearmean import KMeans, KMedians, KModes, KPrototypes
from support import blobs, groups, mixed_frame, squared_distances

X = blobs(400, 4, 3)[0] * [1, 1000, 0.001, 7] + [0, 5e4, 1, -3]
SCALERS = {"standard": StandardScaler, "minmax": MinMaxScaler, "robust": RobustScaler}


def cosine(*args, **options):
    return KMeans(*args, metric="cosine", **options)


@pytest.mark.parametrize("scale", SCALERS)
@pytest.mark.parametrize("make", [KMeans, KMedians, cosine])
def test_scaling_equals_scikit_learns_scalers(make, scale):
    scaler = SCALERS[scale]().fit(X)
    Z = scaler.transform(X)
    by_hand = make(5, init=Z[:5]).fit(Z)
    fitted = make(5, init=X[:5], scale=scale).fit(X)
    assert_array_equal(fitted.labels_, by_hand.labels_)
    assert_allclose(fitted.cluster_centers_, scaler.inverse_transform(by_hand.cluster_centers_))
    assert_allclose(fitted.transform(X), by_hand.transform(Z), atol=1e-9)
    assert fitted.inertia_ == pytest.approx(by_hand.inertia_)


@pytest.mark.parametrize("scale", SCALERS)
def test_scaling_honours_sample_weights(scale):
    counts = np.random.default_rng(0).integers(4, size=len(X))
    weighted = KMeans(3, init=X[:3], scale=scale).fit(X, sample_weight=counts)
    repeated = KMeans(3, init=X[:3], scale=scale).fit(np.repeat(X, counts, axis=0))
    assert_allclose(weighted.transform(X), repeated.transform(X))


@pytest.mark.parametrize("head", [0.0, 1e9, -1e-30, np.nan])
@pytest.mark.parametrize(("origin", "unit"), [(0, 1), (1e9, 1), (0, 1e-170), (1e170, 1e165)])
def test_spreads_are_exact_when_the_first_rows_are_unlike_the_rest(head, origin, unit):
    values = np.r_[np.full(300, head), origin + unit * np.random.default_rng(0).random(9000)]
    fitted = KMeans(1, scale="standard", missing="impute").fit(values[:, None])
    filled = np.where(np.isnan(values), statistics.mean(values[300:]), values)
    step = statistics.pstdev(filled)
    center = fitted.cluster_centers_[0, 0]
    moved = center + 1e9 * step
    assert fitted.transform([[moved]])[0, 0] == pytest.approx((moved - center) / step, rel=1e-11)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_scaling_rescues_extreme_units(unit):
    labels = [KMeans(3, scale="standard", random_state=0).fit_predict(X * u) for u in (1, unit)]
    assert groups(labels[0]) == groups(labels[1])


@pytest.mark.parametrize("unit", [1e-33, 1e-37, 1e-41])
@pytest.mark.parametrize(("d", "k"), [(3, 9), (40, 60)])
def test_scaling_a_nearly_dead_float32_column(d, k, unit):
    X = np.random.default_rng(d).standard_normal((1500, d), np.float32)
    X[:, 1] *= np.float32(unit)
    fitted = KMeans(k, scale="standard", random_state=0).fit(X)
    spread = X.std(axis=0, dtype=np.float64)
    expected = squared_distances(X / spread, fitted.cluster_centers_ / spread).argmin(axis=1)
    assert fitted.labels_.tolist() == fitted.predict(X).tolist() == expected.tolist()


def test_robust_scaling_of_a_mostly_constant_column_ignores_units():
    rare = np.where(np.arange(400) % 10 == 0, X[:, 1], 0)
    costs = [
        KMeans(1, scale="robust").fit(np.c_[X[:, 0], rare * unit]).inertia_ for unit in (1, 1e-6)
    ]
    assert costs[0] == pytest.approx(costs[1])


@pytest.mark.parametrize(("make", "power"), [(KMeans, 0.5), (KMedians, 1)])
def test_a_weight_multiplies_a_columns_cost(make, power):
    weights = np.array([4, 0.25, 0, 9])
    Z = StandardScaler().fit_transform(X) * weights**power
    fitted = make(4, init=X[:4], scale="standard", feature_weights=weights, tol=0).fit(X)
    by_hand = make(4, init=Z[:4], tol=0).fit(Z)
    assert_array_equal(fitted.labels_, by_hand.labels_)
    assert fitted.inertia_ == pytest.approx(by_hand.inertia_)


def test_a_weight_counts_a_mismatch_that_many_times():
    codes = np.random.default_rng(0).integers(4, size=(300, 4))
    weights = [3, 1, 0, 2]
    repeated = np.repeat(codes, weights, axis=1)
    fitted = KModes(5, init=codes[:5], feature_weights=weights).fit(codes)
    by_hand = KModes(5, init=repeated[:5]).fit(repeated)
    assert_array_equal(fitted.labels_, by_hand.labels_)
    assert_array_equal(fitted.transform(codes), by_hand.transform(repeated))


def test_a_removed_column_may_have_gaps():
    gappy = np.column_stack([X, np.where(X[:, 0] > 0, np.nan, 1)])
    fitted = KMeans(3, feature_weights={4: 0}, random_state=0).fit(gappy)
    assert_array_equal(fitted.labels_, KMeans(3, random_state=0).fit_predict(X))


def test_a_group_counts_as_one_feature():
    frame = mixed_frame()
    copies = [f"age{i}" for i in range(16)]
    wide = frame.drop(columns="age").assign(**dict.fromkeys(copies, frame.age))
    grouped = KPrototypes(
        3,
        init=wide[:3],
        feature_groups={"ages": copies},
        feature_weights={"ages": 3, "city": 2},
        tol=0,
    )
    single = KPrototypes(3, init=frame[:3], feature_weights=pd.Series({"city": 2, "age": 3}), tol=0)
    assert_array_equal(grouped.fit_predict(wide), single.fit_predict(frame))
    assert grouped.inertia_ == pytest.approx(single.inertia_)


def test_a_name_shared_by_a_group_and_a_column_is_refused():
    with pytest.raises(ValueError, match="column or a group"):
        KPrototypes(2, feature_groups={"age": ["age", "salary"]}, feature_weights={"age": 2}).fit(
            mixed_frame()
        )


@pytest.mark.parametrize("scale", [None, *SCALERS])
@pytest.mark.parametrize(("make", "middle"), [(KMeans, np.nanmean), (KMedians, np.nanmedian)])
def test_imputing_equals_filling_by_hand(make, middle, scale):
    gappy = np.where(np.random.default_rng(0).random(X.shape) < [0.3, 0.1, 0, 0], np.nan, X)
    fills = middle(gappy, axis=0)
    fitted = make(3, init=X[:3], scale=scale, missing="impute").fit(gappy)
    by_hand = make(3, init=X[:3], scale=scale).fit(np.where(np.isnan(gappy), fills, gappy))
    assert_allclose(fitted.cluster_centers_, by_hand.cluster_centers_)
    assert_allclose(fitted.transform(np.full((1, 4), np.nan)), by_hand.transform([fills]))


def test_imputing_refuses_infinity_and_empty_columns():
    with pytest.raises(ValueError, match="infinity at row 1, column 0"):
        KMeans(1, missing="impute", scale="standard").fit([[np.nan], [np.inf], [1]])
    with pytest.raises(ValueError, match="column 1 has no value"):
        KMeans(1, missing="impute").fit([[1, np.nan], [2, np.nan]])


@pytest.mark.parametrize("weighted", [False, True])
def test_quartiles_of_many_columns_in_several_strips(weighted):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((700, 300)).astype(np.float32) * rng.integers(1, 99, 300).astype(
        np.float32
    )
    frame = pd.DataFrame(X).astype(dict.fromkeys(range(200, 203), np.float64))
    repeats = rng.integers(4, size=700) if weighted else np.ones(700, int)
    low, high = np.quantile(np.repeat(X.astype(float), repeats, axis=0), [0.25, 0.75], axis=0)
    fitted = KMeans(1, scale="robust").fit(frame, sample_weight=repeats if weighted else None)
    expected = np.linalg.norm((X - fitted.cluster_centers_) / (high - low), axis=1)
    np.testing.assert_allclose(fitted.transform(frame)[:, 0], expected, rtol=1e-10)
