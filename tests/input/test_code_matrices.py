"""One matrix of integers or booleans is read whole, and its two-valued columns eight at a time."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from nearmean import KMeans, KModes, KPrototypes, Model, _core, describe, pairwise_distances

LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "spaced rows": lambda X: np.hstack([X, X])[:, : X.shape[1]],
    "backwards": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
}
# The values of the targets, and those of the rows.
VALUES = {
    "booleans": ([False, True], [False, True], bool),
    "bytes": ([0, 1], [0, 1], np.uint8),
    "a third value": ([0, 1], [0, 1, 2], np.uint8),
    "gaps as -1": ([0, 1], [-1, 0, 1], np.int8),
    "signs": ([-1, 1], [-1, 1], np.int8),
    "signs and zeros": ([-1, 1], [-1, 0, 1], np.int64),
    "black and white": ([0, 255], [0, 255], np.uint8),
    "unknown within": ([0, 3, 9], range(10), np.int16),
    "whole floats": ([0, 1, 7], range(9), np.float32),
    "a half": ([0, 1], [0, 1] * 20 + [0.5], np.float64),
    "years": (range(1990, 1995), range(1989, 1996), np.int32),
    "far apart": ([0, 1, 2], [0, 1, 2**40], np.int64),
    "ends of the range": ([0, 1, 2], [-(2**63), 2**63 - 1, 0], np.int64),
    "huge": ([0, 1, 2], [2**64 - 1, 0], np.uint64),
}


def mismatches(X, Y):
    return (X[:, None] != Y).sum(axis=2)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", VALUES)
def test_mismatches_are_counted(kind, layout):
    known, met, dtype = VALUES[kind]
    rng = np.random.default_rng(0)
    for n, d, m in [
        (1, 9, 30),
        (9, 8, 2),
        (300, 75, 30),
        (700, 41, 3),
        (1100, 3, 30),
        (5, 600, 4),
        (2000, 9, 40),
    ]:
        Y, X = rng.choice(np.array(known, dtype), (m, d)), rng.choice(np.array(met, dtype), (n, d))
        X[:, 1::5], X[:, 2::7] = known[0], known[1]
        expected = mismatches(X, Y)
        X = LAYOUTS[layout](X)
        assert_array_equal(pairwise_distances(X, Y, "hamming"), expected)
        assert_array_equal(Model.from_centers(Y, "hamming").predict(X), expected.argmin(axis=1))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
@pytest.mark.parametrize("levels", [2, 5])
def test_a_fit_is_that_of_the_same_objects(levels, dtype):
    X = np.random.default_rng(levels).integers(levels, size=(400, 37)).astype(dtype)
    X[:, 3], X[:, 20], X[:, 30:] = 0, 1, 2 * X[:, 30:]
    whole, by_column = (KModes(4, random_state=0).fit(each) for each in (X, X.astype(object)))
    assert whole.model_.to_bytes() == by_column.model_.to_bytes()
    assert_array_equal(whole.labels_, by_column.labels_)
    pd.testing.assert_frame_equal(describe(whole, X), describe(by_column, X.astype(object)))


def test_one_odd_value_among_many_rows():
    X = np.random.default_rng(0).integers(2, size=(3000, 24)).astype(np.uint8)
    model = Model.from_centers(X[:20], "hamming")
    X[2900, 11] = 7
    assert_array_equal(model.transform(X), mismatches(X, X[:20]))


def test_booleans_meet_columns_of_one_value_and_of_other_values():
    rng = np.random.default_rng(0)
    X, Y = rng.random((50, 80)) < 0.5, rng.integers(2, size=(6, 80))
    Y[:, 3], Y[:, 4], Y[:, 70] = 0, 1, 7
    for targets in (Y, Y * np.r_[5, [1] * 79]):
        assert_array_equal(pairwise_distances(X, targets, "hamming"), mismatches(X, targets))
        labels = Model.from_centers(targets, "hamming").predict(X)
        assert_array_equal(labels, mismatches(X, targets).argmin(axis=1))


def test_empty_matrices():
    some = np.eye(3, dtype=bool)
    assert pairwise_distances(some[:0], some, "hamming").shape == (0, 3)
    assert pairwise_distances(some, some[:0], "hamming").shape == (3, 0)
    with pytest.raises(ValueError, match="feature"):
        Model.from_centers(some[:, :0], "hamming")


def test_init_may_skip_values_but_not_add_them():
    X = np.array([[0, 0], [4, 1], [4, 2], [9, 2], [0, 1]])
    assert KModes(2, init=np.array([[0, 0], [4, 2]])).fit(X).inertia_ == 3
    with pytest.raises(ValueError, match="category in column 0 that X does not have"):
        KModes(2, init=np.array([[0, 0], [3, 2]])).fit(X)


def test_integers_where_text_was_fitted_and_a_wrong_declaration():
    fitted = KModes(2).fit([["a", 1], ["b", 2], ["b", 1]])
    with pytest.raises(ValueError, match="column 0"):
        fitted.predict(np.ones((3, 2), int))
    with pytest.raises(ValueError, match="categorical"):
        KModes(2, categorical=[5]).fit(np.eye(3, dtype=int))


@pytest.mark.parametrize("layout", ["rows", "columns"])
def test_any_byte_but_zero_is_true(layout):
    """Pillow's black-and-white images hold 255."""
    clean = LAYOUTS[layout](np.random.default_rng(0).random((200, 75)) < 0.5)
    odd = (clean.view(np.uint8) * np.uint8(255)).view(bool)
    for make in (KMeans, KModes, KPrototypes):
        expected, found = (make(3, random_state=0).fit(X) for X in (clean, odd))
        assert found.model_.to_bytes() == expected.model_.to_bytes()
        assert_array_equal(expected.transform(odd), expected.transform(clean))
        assert [expected.model_.predict_one(row) for row in odd] == list(expected.labels_)
    assert_array_equal(pairwise_distances(odd), pairwise_distances(clean))
    assert_array_equal(pairwise_distances(odd, clean[:3], "hamming"), mismatches(clean, clean[:3]))
    rows = sparse.csr_array(clean)
    expected = KMeans(3, random_state=0).fit(rows).inertia_
    rows.data.view(np.uint8)[:] = 255
    assert KMeans(3, random_state=0).fit(rows).inertia_ == expected


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint32, np.int64])
@pytest.mark.parametrize("d", [15, 16, 17, 70])
def test_columns_of_their_own_ranges_are_copied_together(d, dtype):
    rng = np.random.default_rng(d)
    least, levels = rng.integers(1, 100, d), rng.integers(2, 28, d)
    Y = (least + np.arange(40)[:, None] % levels).astype(dtype)
    X = (least + rng.integers(levels, size=(300, d))).astype(dtype)
    X[:, ::3] = np.maximum(X[:, ::3], least[::3] + 1)  # these skip their first code
    model = Model.from_centers(Y, "hamming")
    assert_array_equal(model.transform(X), mismatches(X, Y))
    for unknown in (least[d // 2] - 1, least[d // 2] + levels[d // 2], 128 + least[d // 2]):
        X[-1, d // 2] = unknown
        assert_array_equal(model.transform(X), mismatches(X, Y))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("edge", [2**15 - 2, -(2**15) - 1, 2**16, 2**32])
def test_wide_integers_keep_their_high_bits(edge, order):
    X = np.random.default_rng(0).integers(3, size=(700, 20))
    X[:, 4] += edge
    Y = np.vstack([X[:20], X[:20] % 2**16])
    found = Model.from_centers(Y, "hamming").transform(np.array(X, order=order))
    assert_array_equal(found, mismatches(X, Y))


@pytest.mark.parametrize("stray", [1, 5, 130, 258, -254])
def test_the_core_refuses_a_value_outside_its_lookup(stray):
    X = np.random.default_rng(0).integers(2, 5, size=(40, 20))
    model = Model.from_centers(X, "hamming")
    X[30, 17] = stray
    table = _core.Table(len(X), [], [(each, 2, np.arange(3, dtype=np.int32)) for each in X.T])
    with pytest.raises(ValueError, match="column 17 holds a code that is outside"):
        model._predict(table, 1)
