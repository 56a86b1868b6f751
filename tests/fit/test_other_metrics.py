"""KMedians, KModes and KPrototypes against the plain-Python oracles."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nearmean import KMedians, KModes, KPrototypes, reference
from support import blobs, column, mixed_frame


def categories(n, cardinalities, k=4, seed=0):
    rng = np.random.default_rng(seed)
    noise = rng.integers(cardinalities, size=(n, len(cardinalities)))
    modes = rng.integers(cardinalities, size=(k, len(cardinalities)))
    return np.where(rng.random(noise.shape) < 0.5, modes[rng.integers(k, size=n)], noise)


@pytest.mark.parametrize(
    ("n", "d", "k"), [(9, 1, 2), (100, 3, 5), (257, 17, 9), (150, 90, 4), (260, 70, 110)]
)
def test_kmedians_matches_the_oracle(n, d, k):
    X, _ = blobs(n, d, 3, seed=d)
    expected = reference.kmedians(X.tolist(), k, init=X[:k].tolist())
    fitted = KMedians(k, init=X[:k], tol=0).fit(X)
    assert fitted.labels_.tolist() == expected.labels
    assert fitted.cluster_centers_.tolist() == expected.centers
    assert fitted.inertia_ == pytest.approx(expected.inertia)
    assert fitted.transform(X).min(axis=1).sum() == pytest.approx(expected.inertia)


@pytest.mark.parametrize("seed", range(30))
def test_weighted_medians_are_those_of_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([1, 2, 4, 11, 500]))
    X = rng.integers(rng.choice([3, 1000]), size=(n, 5)).astype(
        rng.choice([np.float32, np.float64])
    )
    counts = rng.integers(3, size=n) + np.eye(n, dtype=int)[0]
    expected = np.median(np.repeat(X, counts, axis=0), axis=0)
    for weights in (counts, counts * 0.1):
        assert_array_equal(
            KMedians(1).fit(X, sample_weight=weights).cluster_centers_[0], expected, strict=True
        )


@pytest.mark.parametrize(
    ("n", "cardinalities", "k"),
    [
        (40, [3], 2), (300, [4] * 9, 6), (200, [2] * 70, 5), (90, [2] * 1100, 3), (120, [5] * 140, 3),
        (900, [2] * 9 + [7, 100_000, 3, 400], 7), (500, [6] * 130, 210),
    ],
)  # fmt: skip
def test_kmodes_matches_the_oracle(n, cardinalities, k):
    X = categories(n, cardinalities)
    start = X[np.sort(np.unique(X, axis=0, return_index=True)[1])[:k]]
    expected = reference.kmodes(X.tolist(), k, init=start.tolist(), max_iter=3)
    fitted = KModes(k, init=start, max_iter=3).fit(X)
    assert fitted.labels_.tolist() == expected.labels
    assert fitted.cluster_centers_.tolist() == expected.centers
    assert fitted.inertia_ == expected.inertia
    assert_array_equal(fitted.predict(X), fitted.labels_)
    assert_array_equal(fitted.transform(X), (X[:, None] != fitted.cluster_centers_).sum(axis=2))


def test_kmodes_with_more_categories_than_16_bits_hold():
    X = np.column_stack([np.r_[np.arange(70_000), [69_999] * 5], np.arange(70_005) % 2])
    fitted = KModes(2, init=[[0, 0], [1, 1]]).fit(X)
    assert fitted.cluster_centers_.tolist() == [[69_999, 0], [69_999, 1]]
    assert fitted.inertia_ == 69_999


def test_kmodes_gives_the_same_result_for_any_spelling():
    X = categories(400, [2] * 12)
    expected = KModes(4, random_state=0).fit(X)
    for spelt in (X.astype(bool), np.array(["no", "yes"])[X], X * 10**12, X / 2, X.astype(object)):
        fitted = KModes(4, random_state=0).fit(spelt)
        assert_array_equal(fitted.labels_, expected.labels_)
        assert_array_equal(fitted.cluster_centers_, np.unique(spelt)[expected.cluster_centers_])


def test_a_gap_in_packed_booleans_mismatches_every_centre():
    X = categories(100, [2] * 40).astype(bool)
    fitted = KModes(3, random_state=0).fit(X)
    assert fitted.cluster_centers_.dtype == bool
    gappy = X.astype(object)
    gappy[::2, 5:30] = None
    expected = (gappy[:, None] != fitted.cluster_centers_).sum(axis=2)
    assert_array_equal(fitted.transform(gappy), expected)
    assert_array_equal(fitted.predict(gappy), expected.argmin(axis=1))
    assert [fitted.model_.predict_one(row) for row in gappy] == expected.argmin(axis=1).tolist()


@pytest.mark.parametrize("cardinalities", [[5] * 7, [2] * 21])
def test_cao_start_follows_the_paper(cardinalities):
    X = categories(200, cardinalities)
    density = (X[:, None] == X).sum(axis=(1, 2))
    seeds = [density.argmax()]
    while len(seeds) < 5:
        seeds.append((density * (X[:, None] != X[seeds]).sum(axis=2).min(axis=1)).argmax())
    assert (
        KModes(5, init="cao", refine="none").fit(X).model_ == KModes(5, init=X[seeds]).fit(X).model_
    )


def test_kmodes_weights_equal_repeated_rows():
    X = categories(300, [2] * 10 + [6] * 5)
    weights = np.random.default_rng(0).integers(1, 5, size=300)
    weighted = KModes(4, init=X[:4]).fit(X, sample_weight=weights)
    repeated = KModes(4, init=X[:4]).fit(np.repeat(X, weights, axis=0))
    assert weighted.model_ == repeated.model_
    assert weighted.inertia_ == repeated.inertia_


@pytest.mark.parametrize(("d", "k"), [(1, 3), (6, 8), (30, 26), (90, 85)])
def test_kprototypes_matches_the_oracle(d, k):
    X = np.hstack([categories(250, [3, 9, 2]), blobs(250, d, 4)[0]])
    expected = reference.kprototypes(
        X.tolist(), k, categorical=[0, 1, 2], gamma=2.5, init=X[:k].tolist(), max_iter=5
    )
    fitted = KPrototypes(
        k, categorical=[0, 1, 2], gamma=2.5, scale=None, init=X[:k], max_iter=5, tol=0
    ).fit(X)
    assert fitted.labels_.tolist() == expected.labels
    assert_allclose(fitted.cluster_centers_, expected.centers, atol=1e-12)
    assert fitted.inertia_ == pytest.approx(expected.inertia)
    assert (fitted.transform(X).min(axis=1) ** 2).sum() == pytest.approx(expected.inertia)


@pytest.mark.parametrize("scale", [None, "standard", "minmax"])
def test_default_gamma_balances_the_two_kinds(scale):
    frame = mixed_frame()
    fitted = KPrototypes(1, scale=scale).fit(frame)
    mismatches = (frame != fitted.cluster_centers_[0])[["city", "member", "plan"]].to_numpy().sum()
    categorical = fitted.gamma_ * mismatches
    assert categorical / 3 == pytest.approx((fitted.inertia_ - categorical) / 2)


@pytest.mark.parametrize(("strays", "part"), [(0, 0), (1, 0.02), (25, 0.5), (50, 1), (200, 1)])
def test_a_nearly_constant_column_is_a_part_of_a_feature(strays, part):
    rows = [[float(i), "ab"[i % 2], "uk" if i < strays else "UK"] for i in range(1000)]
    assert KPrototypes(1).fit(rows).gamma_ == pytest.approx((1 + part) / (0.5 + strays / 1000))


def test_one_stray_cell_in_the_only_category_gets_no_cluster():
    rows = [[i + 0.5, "UK" if i else "uk"] for i in range(1000)]
    assert np.bincount(KPrototypes(2, random_state=0).fit(rows).labels_).min() > 450


def test_kprototypes_needs_only_one_kind_of_column():
    assert KPrototypes(2, scale=None, random_state=0).fit(column([0, 1, 5, 6])).inertia_ == 1
    assert KPrototypes(2, random_state=0).fit([["a"], ["a"], ["b"]]).inertia_ == 0


@pytest.mark.parametrize("refine", ["none", "auto"])
@pytest.mark.parametrize("levels", [2, 5])
def test_modes_stay_exact_while_rows_come_and_go(levels, refine):
    X = np.random.default_rng(levels).integers(levels, size=(3000, 70))
    fitted = KModes(4, refine=refine, random_state=0).fit(X)
    for cluster, center in enumerate(fitted.cluster_centers_):
        rows = X[fitted.labels_ == cluster]
        most = np.max([(rows == level).sum(axis=0) for level in range(levels)], axis=0)
        assert (rows == center).sum(axis=0).tolist() == most.tolist()
