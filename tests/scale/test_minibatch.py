import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.cluster import MiniBatchKMeans as SklearnMiniBatch
from sklearn.preprocessing import normalize

from nearmean import KMeans, MiniBatchKMeans, Model
from support import blobs, column, groups, separated, squared_distances


def stream(estimator, X, size):
    for start in range(0, X.shape[0], size):
        estimator.partial_fit(X[start : start + size])
    return estimator


def test_fit_costs_no_more_than_scikit_learns():
    X = blobs(30_000, 10, 40)[0]
    fits = [MiniBatchKMeans(25, random_state=seed).fit(X) for seed in range(3)]
    theirs = [SklearnMiniBatch(25, random_state=seed).fit(X).inertia_ for seed in range(3)]
    assert np.mean([fit.inertia_ for fit in fits]) <= np.mean(theirs)
    costs = squared_distances(X, fits[0].cluster_centers_)
    assert_array_equal(fits[0].labels_, costs.argmin(axis=1))
    assert fits[0].inertia_ == pytest.approx(costs.min(axis=1).sum())


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_small_table_is_fitted_in_whole_passes(form):
    X = blobs(1500, 6, 30, spread=2)[0]
    fit = MiniBatchKMeans(12, tol=0, refine="none", random_state=0).fit(form(X))
    means = [X[fit.labels_ == cluster].mean(axis=0) for cluster in range(12)]
    assert_allclose(fit.cluster_centers_, means)
    assert fit.n_steps_ == fit.n_iter_ > 2
    assert fit.set_params(max_iter=2).fit(form(X)).n_iter_ == 2


def test_a_centre_is_the_running_mean_of_its_rows():
    estimator = MiniBatchKMeans(2, init=column([0, 100]))
    estimator.partial_fit(column([1, 3, 101])).partial_fit(column([8, 105]), sample_weight=[2, 3])
    assert estimator.cluster_centers_.ravel().tolist() == [5, 104]
    assert (estimator.labels_.tolist(), estimator.inertia_, estimator.n_steps_) == ([0, 1], 21, 2)


@pytest.mark.parametrize("size", [1, 7, 100])
@pytest.mark.parametrize("options", [{}, {"scale": "standard"}])
def test_a_stream_sorted_by_cluster(size, options):
    X, truth = separated(6, 3, gap=15)
    order = np.argsort(truth)
    estimator = stream(MiniBatchKMeans(6, random_state=0, **options), X[order], size)
    assert groups(estimator.predict(X)) == groups(truth)


def test_fit_keeps_the_centres_of_a_long_tail():
    X = np.random.default_rng(0).pareto(2.5, (60_000, 2))
    whole = KMeans(30, random_state=0).fit(X).inertia_
    for seed in range(8):
        assert MiniBatchKMeans(30, random_state=seed).fit(X).inertia_ < 1.15 * whole


def test_fit_on_sorted_rows_and_dead_centres():
    X, truth = separated(8, 2)
    X, truth = np.repeat(X[np.argsort(truth)], 20, axis=0), np.repeat(np.sort(truth), 20)
    for init in ("k-means++", np.full((8, 2), 1e6)):
        assert groups(MiniBatchKMeans(8, init=init, random_state=0).fit_predict(X)) == groups(truth)


@pytest.mark.parametrize("seed", range(5))
def test_no_cluster_is_empty(seed):
    X = column(np.arange(20) ** 2)
    assert len(set(MiniBatchKMeans(15, batch_size=4, random_state=seed).fit_predict(X))) == 15
    assert len(set(stream(MiniBatchKMeans(15, random_state=seed), X, 3).predict(X))) == 15


def test_empty_and_refused_batches_change_nothing():
    X = blobs(50, 2, 3)[0]
    estimator = MiniBatchKMeans(3, scale="standard").partial_fit(X[:0]).partial_fit([])
    assert not hasattr(estimator, "model_")
    before = pickle.dumps(estimator.partial_fit(X))
    estimator.partial_fit(X[:0]).partial_fit([]).partial_fit(X, sample_weight=np.zeros(50))
    for batch, message in [
        (np.vstack([X, [[0, np.inf]]]), "infinity at row 50"),
        (X[:, :1], "1 features"),
    ]:
        with pytest.raises(ValueError, match=message):
            estimator.partial_fit(batch)
    assert pickle.dumps(estimator) == before
    with pytest.raises(ValueError, match="n_clusters"):
        estimator.set_params(n_clusters=4).partial_fit(X)


@pytest.mark.parametrize("seed", [0, None])
def test_a_pickle_resumes_to_the_same_result(seed):
    X = blobs(2000, 4, 30, spread=5)[0]
    X = X[np.argsort(X[:, 0])]
    original = stream(MiniBatchKMeans(12, scale="minmax", random_state=seed), X[:700], 50)
    resumed = pickle.loads(pickle.dumps(original))
    assert stream(resumed, X[700:], 50).model_ == stream(original, X[700:], 50).model_


def test_a_pickle_of_the_first_release_resumes():
    estimator = MiniBatchKMeans.__new__(MiniBatchKMeans)
    estimator.__setstate__(
        vars(MiniBatchKMeans(2))
        | {"model_": Model.from_centers(column([2, 101])), "_seed": 0, "_scaler": None}
        | {"_state": (np.array([2.0, 101.0]), np.array([2.0, 1.0]), 0.0, 1)}
    )
    estimator.partial_fit(column([8, 105]), sample_weight=[2, 3])
    assert (estimator.cluster_centers_.ravel().tolist(), estimator.n_steps_) == ([5, 104], 2)


def test_scaling_and_fills_follow_all_rows_so_far():
    X = blobs(300, 3, 2)[0] * [1, 100, 0.01]
    X[5::9, 1] = np.nan
    estimator = stream(MiniBatchKMeans(1, scale="standard", missing="impute"), X, 1)
    filled = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
    assert_allclose(
        estimator.transform(X)[:, 0],
        np.linalg.norm((filled - estimator.cluster_centers_) / filled.std(axis=0), axis=1),
    )
    with pytest.raises(ValueError, match="robust"):
        MiniBatchKMeans(1, scale="robust").partial_fit(X)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_batches_may_be_sparse_or_frames_in_any_column_order(metric):
    X = blobs(400, 5, 3, spread=4)[0]
    options = {"metric": metric, "init": X[:3], "random_state": 0}
    expected = stream(MiniBatchKMeans(3, **options), X, 200).cluster_centers_
    assert_allclose(
        stream(MiniBatchKMeans(3, **options), sparse.csr_array(X), 200).cluster_centers_, expected
    )
    frame = pd.DataFrame(X, columns=list("abcde"))
    assert_allclose(
        MiniBatchKMeans(3, **options)
        .partial_fit(frame[:200])
        .partial_fit(frame.iloc[200:, ::-1])
        .cluster_centers_,
        expected,
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_stream_of_hashed_words(metric):
    """Its first batch is fitted without the empty columns."""
    rng = np.random.default_rng(0)
    topics = rng.integers(4, size=600)
    words = rng.permutation(2**15)[:4000].reshape(4, 1000)
    columns = words[topics[:, None], (1000 ** rng.random((600, 40))).astype(int) - 1]
    X = sparse.csr_array(
        (np.ones(columns.size), columns.ravel(), 40 * np.arange(601)), (600, 2**15)
    )
    X = normalize(X.sqrt())
    stream = MiniBatchKMeans(4, metric=metric, random_state=0)
    for first in (0, 200, 400):
        batch = X[first : first + 200]
        assert groups(stream.partial_fit(batch).labels_) == groups(topics[first : first + 200])
        assert stream.inertia_ == pytest.approx(-stream.score(batch))
    assert groups(stream.predict(X)) == groups(topics)
    assert groups(stream.fit(X).labels_) == groups(topics)
    X.data[0] = np.inf
    with pytest.raises(ValueError, match=f"row 0, column {X.indices[0]}"):
        MiniBatchKMeans(4, metric=metric).partial_fit(X[:200])


def texts(n, d, seed, dtype=np.float64):
    """Rows of a few words each, with common words and four topics."""
    rng = np.random.default_rng(seed)
    words = (d ** rng.random((n, 12))).astype(int) - 1
    words[:, 6:] = (words[:, 6:] + rng.integers(4, size=(n, 1)) * d // 4) % d
    X = sparse.csr_array(
        (rng.random(words.size) + 0.5, words.ravel(), 12 * np.arange(n + 1)), (n, d)
    )
    X.sum_duplicates()
    return X.astype(dtype)


SPARSE_OPTIONS = [
    {},
    {"metric": "cosine"},
    {"feature_weights": np.arange(300) % 5},
    {"feature_weights": np.arange(300) % 5 + 1, "metric": "cosine"},
    {"feature_weights": np.full(300, 1e-200)},
]


@pytest.mark.parametrize("options", SPARSE_OPTIONS)
@pytest.mark.parametrize(("k", "size"), [(3, 50), (21, 40), (9, 1)])
def test_a_sparse_stream_moves_and_reseats_as_a_dense_one(options, k, size):
    X, weights = texts(6 * size + 30, 300, k), np.random.default_rng(0).integers(4, size=size) + 0.5
    init = np.random.default_rng(1).random((k, 300)) / 3
    dense, thin, mixed = (
        MiniBatchKMeans(k, init=init, random_state=0, **options) for _ in range(3)
    )
    for step, first in enumerate(range(0, X.shape[0] - size, size)):
        batch = X[first : first + size]
        dense.partial_fit(batch.toarray(), sample_weight=weights)
        thin.partial_fit(batch, sample_weight=weights)
        mixed.partial_fit(batch.toarray() if step % 3 == 1 else batch, sample_weight=weights)
    assert_allclose(thin.cluster_centers_, dense.cluster_centers_, atol=1e-12)
    assert_allclose(mixed.cluster_centers_, dense.cluster_centers_, atol=1e-12)


@pytest.mark.parametrize(
    "options", [*SPARSE_OPTIONS, {"scale": "standard"}, {"refine": "thorough"}]
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", ["words", "ties", "copies", "far", "tiny"])
def test_a_sparse_batch_has_the_labels_and_cost_of_the_model(options, dtype, kind):
    X = texts(240, 300, 0)
    if kind == "ties":
        X = sparse.csr_array(
            np.eye(300)[np.random.default_rng(0).integers(1, 40, size=240) * 5 - 1]
        )
    elif kind == "copies":
        X = X[np.arange(240) % 6]
    elif kind == "far":
        X = sparse.csr_array(X.toarray() + 1e6 * (np.arange(300) == 1))
    elif kind == "tiny":
        X = X * 1e-43  # where float32 keeps few digits
    X, estimator = X.astype(dtype), MiniBatchKMeans(7, random_state=0, **options)
    for first in range(0, 240, 40):
        batch = X[first : first + 40]
        estimator.partial_fit(batch)
        assert_array_equal(estimator.labels_, estimator.predict(batch.toarray()))
        assert estimator.inertia_ == pytest.approx(-estimator.score(batch.toarray()), 1e-11, 1e-300)


@pytest.mark.parametrize("unit", [1, 1e-42])
def test_sparse_labels_follow_the_centres_as_float32_rounds_them(unit):
    """Rows of no weight lie all over the gap between two centres, less than a rounding apart."""
    rng = np.random.default_rng(0)
    rows = 3 + rng.random((6, 20)) + np.repeat([0, 1], 3)[:, None] * (np.arange(20) % 2 * 2 - 1)
    rows = (rows * unit).astype(np.float32)
    estimator = MiniBatchKMeans(2, init=rows[[0, 3]]).partial_fit(sparse.csr_array(rows))
    a, b = estimator.cluster_centers_.astype(float)
    step = 1e-9 if unit == 1 else 1e-5
    probes = (a + b) / 2 + step * (np.arange(-100, 100)[:, None] + 0.5) * (b - a)
    estimator.partial_fit(
        sparse.csr_array(np.vstack([rows, probes])), sample_weight=np.arange(206) < 6
    )
    assert estimator.labels_[6:].tolist() == [0] * 100 + [1] * 100


def test_rows_at_right_angles_to_every_centre_go_where_the_model_puts_them():
    """Their costs differ only in rounding."""
    X = texts(200, 300, 0)
    X.resize((200, 400))
    strangers = sparse.hstack([sparse.csr_array((50, 300)), texts(50, 100, 1)], "csr")
    batch, weights = sparse.vstack([X, strangers]), np.arange(250) < 200
    estimator = MiniBatchKMeans(9, metric="cosine", random_state=0)
    labels = estimator.partial_fit(batch, sample_weight=weights).labels_
    assert_array_equal(labels, estimator.predict(batch.toarray()))


def test_a_sparse_stream_is_a_value():
    """Copies, pickles, refused batches, looks at the model and threads all leave its course alone."""
    X = texts(6000, 5000, 0)
    original = stream(MiniBatchKMeans(30, random_state=0, n_threads=1), X[:2000], 1000)
    twins = [copy.copy(original), pickle.loads(pickle.dumps(original.set_params(n_threads=2)))]
    early = original.model_
    assert original.model_ is early
    for bad in (np.nan, 1e300):
        with pytest.raises(ValueError, match="at row"):
            original.partial_fit(X[:50] * bad)
    assert original.model_ == early
    last = stream(original, X[2000:], 2000).model_
    assert last != early
    assert all(stream(twin, X[2000:], 2000).model_ == last for twin in twins)


def test_partial_fit_goes_on_from_fit():
    X = column([0, 2, 100, 102])
    estimator = MiniBatchKMeans(2, init=X[1:3]).fit(X).partial_fit(sparse.csr_array([[4.0]]))
    assert_allclose(estimator.cluster_centers_.ravel(), [2, 101])
    assert_allclose(estimator.fit(X).cluster_centers_.ravel(), [1, 101])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_batch_that_a_float32_centre_cannot_hold_is_refused(form):
    estimator = MiniBatchKMeans(1).partial_fit(form(np.ones((2, 2), np.float32)))
    with pytest.raises(ValueError, match="row 0, column 1"):
        estimator.partial_fit(form([[1, 1e100]]))
    assert estimator.cluster_centers_.tolist() == [[1, 1]]
