import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import nearmean
from nearmean import KMeans, MiniBatchKMeans, Model
from nearmean._sparse import SparseColumns


def documents(n=400, d=203, seed=0):
    rng = np.random.default_rng(seed)
    topics = rng.random((6, d)) ** 8
    dense = (rng.random((n, d)) < 0.3 * topics[rng.integers(6, size=n)]) * rng.random((n, d))
    dense[np.arange(n), rng.integers(d, size=n)] += 0.5
    return dense


DENSE = documents()


@pytest.mark.parametrize("k", [1, 5, 37])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "cosine"},
        {"scale": "standard"},
        {"scale": "minmax"},
        {"scale": "robust"},
        {"feature_weights": np.arange(203)},
    ],
)
def test_sparse_gives_the_dense_answer(options, k):
    weights = np.random.default_rng(0).integers(3, size=400)
    expected = KMeans(k, init=DENSE[:k] + 0.01, **options).fit(DENSE, sample_weight=weights)
    X = sparse.csr_array(DENSE)
    fitted = KMeans(k, init=DENSE[:k] + 0.01, **options).fit(X, sample_weight=weights)
    assert_array_equal(fitted.labels_, expected.labels_)
    assert_allclose(fitted.cluster_centers_, expected.cluster_centers_, atol=1e-12)
    assert fitted.inertia_ == pytest.approx(expected.inertia_, rel=1e-10)
    assert_allclose(fitted.transform(X), fitted.transform(DENSE), atol=1e-7)
    assert_array_equal(expected.predict(X), expected.labels_)


@pytest.mark.parametrize("k", [4, 37])
@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}, {"feature_weights": np.arange(203)}])
def test_sparse_rows_draw_the_dense_seeds(options, k):
    rows = np.vstack([DENSE, DENSE[:50]])  # copies of a candidate get their exact cost
    estimator = KMeans(k, refine="none", max_iter=1, random_state=0, **options)
    expected = estimator.fit(rows).cluster_centers_
    assert_allclose(estimator.fit(sparse.csr_array(rows)).cluster_centers_, expected, atol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_ties_among_unit_rows_break_as_for_dense_rows(metric):
    units = documents(d=3001) * (
        np.random.default_rng(0).random((400, 3001)) < 0.03
    ) + 1e-3 * np.eye(400, 3001)
    units /= np.linalg.norm(units, axis=1, keepdims=True)
    model = Model.from_centers(units[:20], metric)
    assert_array_equal(model.predict(sparse.csr_array(units)), model.predict(units))


@pytest.mark.parametrize("indices", [np.int32, np.int64])
@pytest.mark.parametrize("dtype", [bool, np.int16, np.float32, np.float64])
@pytest.mark.parametrize("width", [256, 257, 70_000, 2**24])
def test_entries_are_sorted_as_by_scipy(width, dtype, indices):
    rng = np.random.default_rng(0)
    sizes = [0, *range(140), 255, 0]
    columns = [rng.choice(width - 1, size, replace=False) for size in sizes]
    columns = np.concatenate(
        [rng.permutation([*row[1:], width - 1][: len(row)]) for row in columns]
    )
    values = rng.integers(100, size=len(columns)).astype(dtype)
    X = sparse.csr_array((values, columns, np.cumsum([0, *sizes])), (len(sizes), width))
    X.indices, X.indptr = X.indices.astype(indices), X.indptr.astype(indices)
    found, expected = SparseColumns(X, "X", 2).sparse.sparse, X.sorted_indices()
    assert_array_equal(found[0], expected.data, strict=True)
    assert_array_equal(found[1], expected.indices)


@pytest.mark.parametrize("repeats", [1, 2])
def test_unsorted_entries_stay_as_they_were(repeats):
    X = shuffled_with_repeats(DENSE, repeats)
    before = X.copy()
    assert (
        KMeans(6, random_state=0).fit(X).model_ == KMeans(6, random_state=0).fit(X.tocoo()).model_
    )
    assert_array_equal(X.indices, before.indices)
    assert_array_equal(X.data, before.data)


def test_a_far_origin():
    X = sparse.csr_array(np.c_[np.add([0, 1, 2, 10, 11, 12], 1.8e12), np.zeros(6)])
    assert KMeans(2, random_state=0).fit(X).inertia_ == 4


def shuffled_with_repeats(dense, repeats=2):
    rng = np.random.default_rng(0)
    columns = [rng.permutation(np.tile(np.flatnonzero(row), repeats)) for row in dense]
    data = np.concatenate(
        [row[listed] / repeats for row, listed in zip(dense, columns, strict=True)]
    )
    return sparse.csr_array(
        (data, np.concatenate(columns), np.cumsum([0, *map(len, columns)])), dense.shape
    )


def wide_indices(dense):
    X = sparse.csr_array(dense)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


@pytest.mark.parametrize("make", [KMeans, MiniBatchKMeans])
@pytest.mark.parametrize(
    "form",
    [
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        sparse.lil_matrix,
        sparse.dok_array,
        sparse.bsr_array,
        shuffled_with_repeats,
        wide_indices,
    ],
)
def test_every_format_gives_one_result(form, make):
    X = form(DENSE)
    entries = X.nnz
    assert (
        make(6, random_state=0).fit(X).model_
        == make(6, random_state=0).fit(sparse.csr_array(DENSE)).model_
    )
    assert X.nnz == entries


@pytest.mark.parametrize("make", [KMeans, MiniBatchKMeans])
def test_a_matrix_far_too_large_to_make_dense(make):
    n, d = 200_000, 100_000
    X = sparse.csr_array(
        (np.ones(n, np.float32), np.arange(n) % 3 * 40_000, np.arange(n + 1)), (n, d)
    )
    fitted = make(3, scale="standard", random_state=0).fit(X)
    assert fitted.inertia_ == 0
    assert fitted.cluster_centers_.dtype == np.float32


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize(
    "damage",
    [
        lambda X: X.indices.put(5, 10**6),
        lambda X: X.indices.put(5, -1),
        lambda X: X.indptr.put(3, 10**6),
        lambda X: X.indptr.put(3, 0),
        lambda X: X.indptr.put(0, -1),
        lambda X: setattr(X, "indptr", X.indptr[:-1]),
        lambda X: setattr(X, "data", X.data[:-1]),
    ],
)
def test_a_malformed_matrix_is_refused(damage, form):
    fitted, X = KMeans(2).fit(DENSE), form(DENSE)
    damage(X)
    for call in (fitted.fit, fitted.predict):
        with pytest.raises(ValueError, match="malformed"):
            call(X)


@pytest.mark.parametrize("row", [255, 256, 257, 2047])
def test_threads_check_every_row_and_name_the_first_fault(row):
    X = sparse.csr_array(np.random.default_rng(0).random((2048, 150)))
    fitted = KMeans(2, n_threads=2, random_state=0).fit(X)
    swapped = X.copy()
    for part in (swapped.indices, swapped.data):
        part[150 * row : 150 * row + 2] = part[150 * row : 150 * row + 2][::-1].copy()
    assert_array_equal(fitted.transform(swapped), fitted.transform(X))
    X.indices[[150 * row, -1]] = 150
    with pytest.raises(ValueError, match=f"out of range in line {row}"):
        fitted.predict(X)
    X.indptr[row:] -= 2**30
    with pytest.raises(ValueError, match=f"indptr falls.* line {row - 1}"):
        fitted.predict(X)


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
@pytest.mark.parametrize("row", [0, 63, 64, 65, 199])
def test_one_row_out_of_order_among_empty_ones(row, index_type):
    rng = np.random.default_rng(row)
    dense = rng.random((200, 9)) * (rng.random((200, 9)) < 0.4) * (rng.random((200, 1)) < 0.6)
    dense[row, 2:7] = 1
    model, X = Model.from_centers(rng.random((4, 9))), sparse.csr_array(dense)
    X.indices, X.indptr = X.indices.astype(index_type), X.indptr.astype(index_type)
    second = X.indptr[row] + 1
    X.indices[second] = X.indices[second - 1]  # a repeat, whose values add up
    assert_allclose(model.transform(X), model.transform(X.toarray()))
    for outside in (9, -1):
        X.indices[second] = outside
        with pytest.raises(ValueError, match=f"out of range in line {row}$"):
            model.predict(X)


def test_bad_values_are_named_or_imputed():
    dense = DENSE.copy()
    dense[7, 11], dense[9] = np.nan, 0
    X = sparse.csr_array(dense)
    with pytest.raises(ValueError, match="NaN at row 7, column 11"):
        KMeans(2).fit(X)
    with pytest.raises(ValueError, match="row 9 of X is zero"):
        KMeans(2, metric="cosine", missing="impute").fit(X)
    options = {"init": DENSE[:3], "missing": "impute"}
    assert KMeans(3, **options).fit(X).inertia_ == pytest.approx(
        KMeans(3, **options).fit(dense).inertia_
    )


@pytest.mark.parametrize("name", ["KMedians", "KModes", "KPrototypes", "KernelKMeans", "Isodata"])
def test_other_estimators_say_that_they_need_dense_rows(name):
    with pytest.raises(TypeError, match=f"sparse, but {name} needs dense"):
        getattr(nearmean, name)(2).fit(sparse.csr_array(DENSE))


USED = DENSE[:, DENSE.any(axis=0)]


def spread_out(dense, width):
    """The same rows, among many empty columns."""
    places = np.sort(np.random.default_rng(0).choice(width, dense.shape[1], replace=False))
    X = sparse.csr_array(dense)
    return sparse.csr_array((X.data, places[X.indices], X.indptr), (len(dense), width)), places


@pytest.mark.parametrize("width", [3000, 2**18])
@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}, {"scale": "standard"}])
def test_empty_columns_change_nothing(width, options):
    X, places = spread_out(USED, width)
    options = {"random_state": 0, "tol": 0, **options}
    expected = KMeans(5, **options).fit(sparse.csr_array(USED))
    fitted = KMeans(5, **options).fit(X)
    assert_array_equal(fitted.labels_, expected.labels_)
    assert_allclose(fitted.cluster_centers_[:, places], expected.cluster_centers_, atol=1e-12)
    assert np.count_nonzero(np.delete(fitted.cluster_centers_, places, axis=1)) == 0
    assert fitted.inertia_ == pytest.approx(expected.inertia_, rel=1e-10)
    assert_array_equal(fitted.predict(X[:9].toarray()), fitted.labels_[:9])


def test_empty_columns_count_in_the_tolerance_and_in_messages():
    X, places = spread_out(USED, 3000)
    options = {"random_state": 0, "refine": "none"}
    iterations = [
        KMeans(5, tol=tol, **options).fit(sparse.csr_array(USED)).n_iter_
        for tol in (20, 20 * len(places) / 3000)
    ]
    assert iterations[0] < iterations[1] == KMeans(5, tol=20, **options).fit(X).n_iter_
    X.data[X.indptr[7]] = np.inf
    with pytest.raises(ValueError, match=f"row 7, column {X.indices[X.indptr[7]]}"):
        KMeans(5).fit(X)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("weighted", [False, True])
def test_columns_that_one_row_uses_get_their_means(dtype, metric, weighted):
    rng = np.random.default_rng(0)
    dense = np.zeros((60, 3000), dtype)
    dense[:, :10] = rng.random((60, 10)) * (rng.random((60, 10)) < 0.5)
    dense[:, 0] = 0.1
    dense[rng.integers(55, size=2990), np.arange(10, 3000)] = rng.normal(0, 0.1, 2990)
    dense[0] *= 30  # a cluster of its own, unless by cosine
    weights = rng.integers(4, size=60) + np.eye(60)[0] if weighted else np.ones(60)
    importance = rng.choice([0, 1, 4], 3000) if weighted else np.ones(3000)
    importance[0] = 1
    fitted = KMeans(6, metric=metric, feature_weights=importance, tol=0, random_state=0)
    fitted.fit(sparse.csr_array(dense), sample_weight=weights)

    digits = 1e-6 if dtype == np.float32 else 1e-12
    again = KMeans(6, metric=metric, feature_weights=importance, init=fitted.cluster_centers_)
    again.fit(dense, sample_weight=weights)
    assert_array_equal(fitted.labels_, again.labels_)
    assert_allclose(fitted.cluster_centers_, again.cluster_centers_, rtol=digits, atol=1e-15)
    assert fitted.inertia_ == pytest.approx(-fitted.score(dense, sample_weight=weights), rel=1e-11)
    if metric == "euclidean":
        assert_allclose(fitted.cluster_centers_[fitted.labels_[0]], dense[0], rtol=1e-13)
