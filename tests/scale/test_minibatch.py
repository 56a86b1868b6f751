import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.cluster import MiniBatchKMeans as SklearnMiniBatch
from sklearn.preprocessing import normalize

from nearmean import MiniBatchKMeans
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
    X.data[0] = np.inf
    with pytest.raises(ValueError, match=f"row 0, column {X.indices[0]}"):
        MiniBatchKMeans(4, metric=metric).partial_fit(X[:200])
