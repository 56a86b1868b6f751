import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

from nearmean import (
    KPrototypes,
    calinski_harabasz_score,
    davies_bouldin_score,
    silhouette_samples,
    silhouette_score,
    within_between_ratio,
)
from support import blobs, column, mixed_frame

METRICS = ["euclidean", "manhattan", "hamming", "cosine"]
INDICES = [silhouette_score, calinski_harabasz_score, davies_bouldin_score, within_between_ratio]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("n", "d", "k"),
    [(9, 2, 4), (300, 3, 5), (150, 260, 6), (400, 17, 330), (1700, 40, 7), (1800, 2, 3)],
)
def test_silhouettes_match_scikit_learn(n, d, k, metric):
    X, labels = blobs(n, d, k, spread=3)
    X = X.round() if metric == "hamming" else X
    assert_allclose(
        silhouette_samples(X, labels, metric),
        metrics.silhouette_samples(X, labels, metric=metric),
        rtol=0,
        atol=1e-6,
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("n", "k", "spread", "size"),
    [
        (33, 2, 1, 1),
        (700, 300, 1, 1),
        (1700, 5, 1000, 1),  # distances within a cluster are tiny beside the rest
        (1700, 40, 1, 1e25),
        (1700, 40, 1, 1e-35),
        (2400, 2000, 1, 1),  # too many sums to keep
        (4700, 3, 1, 1),
    ],
)
def test_wide_rows_share_their_distances(n, k, spread, size, dtype):
    X, labels = blobs(n, 67, k, spread=spread)
    X = (X * size).astype(dtype)
    expected = metrics.silhouette_samples(X.astype(np.float64) / size, labels)
    found = silhouette_samples(X, labels, n_threads=1)
    assert_allclose(found, expected, rtol=0, atol=1e-6)
    assert_array_equal(silhouette_samples(np.asfortranarray(X), labels, n_threads=3), found)


def test_packed_booleans_and_text_labels():
    X, labels = blobs(200, 37, 3)
    expected = metrics.silhouette_score(X > 0, labels, metric="hamming")
    assert silhouette_score(X > 0, np.array(["b", "c", "a"])[labels], "hamming") == pytest.approx(
        expected
    )


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("copies", [1, 400])
@pytest.mark.parametrize(("offset", "dtype"), [(1e5, np.float32), (1.8e12, np.float64)])
def test_a_far_origin_changes_nothing(offset, dtype, copies, metric):
    values, labels = np.tile([0, 1, 2, 10, 11, 12], copies), [0, 0, 0, 1, 1, 1] * copies
    expected = metrics.silhouette_score(column(values), labels)
    assert silhouette_score(column(values + offset, dtype), labels, metric) == pytest.approx(
        expected, abs=1e-7
    )


def test_centre_indices_match_scikit_learn_and_a_hand_count():
    X, labels = blobs(500, 6, 7)
    assert calinski_harabasz_score(X + 1e6, labels) == pytest.approx(
        metrics.calinski_harabasz_score(X, labels)
    )
    assert davies_bouldin_score(X + 1e6, labels) == pytest.approx(
        metrics.davies_bouldin_score(X, labels)
    )
    assert within_between_ratio(column([0, 2, 10, 14, 40]), [0, 0, 1, 1, 2]) == pytest.approx(
        1.2 / 11
    )


@pytest.mark.parametrize("index", INDICES)
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("d", [4, 260])
def test_weights_equal_repeated_rows(index, metric, d):
    X, labels = blobs(150, d, 3)
    X = X.round() + 0.5
    counts = np.random.default_rng(0).integers(4, size=150)
    expected = index(np.repeat(X, counts, axis=0), np.repeat(labels, counts), metric)
    assert index(X, labels, metric, sample_weight=counts) == pytest.approx(expected)


@pytest.mark.parametrize("n", [200, 1600])
def test_an_estimators_own_distance(n):
    frame = mixed_frame(n)
    fitted = KPrototypes(3, feature_weights={"age": 4}, random_state=0).fit(frame)
    numbers = (frame[["age", "salary"]] / frame[["age", "salary"]].std(ddof=0) * [2, 1]).to_numpy()
    codes = frame[["city", "member", "plan"]].to_numpy()
    costs = ((numbers[:, None] - numbers) ** 2).sum(axis=2) + fitted.gamma_ * (
        codes[:, None] != codes
    ).sum(axis=2)
    expected = metrics.silhouette_samples(np.sqrt(costs), fitted.labels_, metric="precomputed")
    assert_allclose(silhouette_samples(frame, fitted.labels_, fitted), expected, atol=1e-6)


def test_a_sample_is_drawn_within_clusters():
    X = np.random.default_rng(0).standard_normal((5003, 2))
    X[:3] += 8
    labels = np.arange(5003) < 3
    exact = silhouette_score(X, labels)
    assert [
        silhouette_score(X, labels, sample_size=300, random_state=s) for s in range(30)
    ] == pytest.approx([exact] * 30, abs=0.04)


@pytest.mark.parametrize("index", INDICES)
@pytest.mark.parametrize("d", [2, 70])
def test_bad_input_is_named(index, d):
    X = blobs(20, d, 2)[0]
    for labels, message in [
        ([0, 1], "labels has shape"),
        ([5] * 20, "1 cluster"),
        (range(20), "20 cluster"),
    ]:
        with pytest.raises(ValueError, match=message):
            index(X, labels)
    X[13, 1] = np.nan
    for metric in ("euclidean", "manhattan"):
        with pytest.raises(ValueError, match="NaN at row 13, column 1"):
            index(X, np.arange(20) % 2, metric)
    with pytest.raises(ValueError, match="metric"):
        index(X, np.arange(20) % 2, "l3")


@pytest.mark.parametrize(
    ("values", "dtype"),
    [([-1, 0, 1], "i1"), ([-1, 5, 127], "i1"), ([3, 7, 254], "u1"), ([2, 3, 4], "u8")],
)
def test_labels_may_start_anywhere_and_have_gaps(values, dtype):
    X, truth = blobs(200, 3, 3)
    score = calinski_harabasz_score(X, np.array(values, dtype)[truth])
    assert score == pytest.approx(metrics.calinski_harabasz_score(X, truth))
