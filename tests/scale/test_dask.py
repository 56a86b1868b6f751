import os

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

import nearmean
from nearmean.dask import KMeans, predict, transform
from support import blobs, column, groups, mixed_frame, separated

X = blobs(600, 4, 5)[0] * [1, 10, 0.1, 1]
CHUNKINGS = [(600, 4), (97, 4), ((0, 300, 0, 1, 299), (1, 3)), (30, 4)]


@pytest.mark.parametrize("chunks", CHUNKINGS)
def test_any_chunking_gives_the_single_machine_result(chunks):
    expected = nearmean.KMeans(6, init=X[:6]).fit(X)
    fitted = KMeans(6, init=X[:6]).fit(da.from_array(X, chunks))
    assert_allclose(fitted.cluster_centers_, expected.cluster_centers_, rtol=1e-12)
    assert_allclose(fitted.cost_history_, expected.cost_history_, rtol=1e-12)
    assert_array_equal(fitted.labels_.compute(), expected.labels_)


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "standard", "missing": "impute"},
        {"scale": "minmax", "feature_weights": [1, 0, 3, 1]},
        {"metric": "cosine", "tol": 0},
    ],
)
def test_options_and_weights_act_as_on_one_machine(options):
    rows = np.where(
        np.random.default_rng(0).random(X.shape) < 0.1 * ("missing" in options), np.nan, X
    )
    weights = np.r_[np.zeros(100), np.arange(500) % 4]
    expected = nearmean.KMeans(4, init=X[:4], **options).fit(rows, sample_weight=weights)
    lazy = da.from_array(rows, (100, 4))
    for given in (weights, da.from_array(weights, 250), da.from_array(weights, 101)):
        fitted = KMeans(4, init=X[:4], **options).fit(lazy, sample_weight=given)
        assert_allclose(fitted.cluster_centers_, expected.cluster_centers_, rtol=1e-10)
    assert fitted.score(lazy, sample_weight=weights) == pytest.approx(-expected.inertia_)


@pytest.mark.parametrize("max_iter", [1, 300])
def test_empty_clusters_are_refilled_as_on_one_machine(max_iter):
    start = np.vstack([X[:3], np.full((2, 4), 1e3)])
    expected = nearmean.KMeans(5, init=start, max_iter=max_iter).fit(X).cluster_centers_
    assert_allclose(
        KMeans(5, init=start, max_iter=max_iter).fit(da.from_array(X, (97, 4))).cluster_centers_,
        expected,
    )


def test_hard_numbers():
    assert (
        KMeans(2, random_state=0)
        .fit(da.from_array(column([0, 1, 2, 10, 11, 12]) + 1.8e12, 2))
        .inertia_
        == 4
    )
    with pytest.warns(ConvergenceWarning, match="3 distinct"):
        assert (
            KMeans(5, random_state=0).fit(da.from_array(column([0.1, 0.7, 2.3] * 7), 4)).inertia_
            == 0
        )


def test_seeding_finds_every_cluster_and_a_rare_one():
    rows, truth = separated(12, 3)
    rows, truth = (
        np.vstack([np.repeat(rows, 60, axis=0), [[1e4, 0, 0]]]),
        np.append(np.repeat(truth, 60), 12),
    )
    assert groups(
        KMeans(13, random_state=0).fit_predict(da.from_array(rows, (9000, 3))).compute()
    ) == groups(truth)


def test_dataframes_keep_their_names():
    frame = pd.DataFrame(X, columns=list("abcd"))
    lazy = dd.from_pandas(frame, npartitions=4)
    fitted = KMeans(3, init=X[:3], feature_weights={"b": 0.01}).fit(
        lazy[lazy.a > -99], sample_weight=abs(lazy.d)
    )
    expected = nearmean.KMeans(3, init=X[:3], feature_weights={"b": 0.01}).fit(
        frame, sample_weight=abs(frame.d)
    )
    assert fitted.feature_names_in_.tolist() == list("abcd")
    assert_array_equal(fitted.predict(lazy[list("dcba")]).compute(), expected.labels_)
    assert_allclose(fitted.transform(lazy).compute(), expected.transform(frame))


def test_scoring_is_lazy_and_takes_any_model():
    frame = mixed_frame()
    fitted = nearmean.KPrototypes(3, random_state=0).fit(frame)
    assert_array_equal(
        predict(fitted.model_, dd.from_pandas(frame, npartitions=3)).compute(), fitted.labels_
    )
    kernel = nearmean.KernelKMeans(3, random_state=0).fit(X)
    assert_allclose(transform(kernel, da.from_array(X, (250, 2))).compute(), kernel.transform(X))

    labels = predict(kernel, da.full((10, 4), np.nan, chunks=(5, 4)))
    with pytest.raises(ValueError, match=r"in block \d: X contains NaN at row 0"):
        labels.compute()
    with pytest.raises(ValueError, match="3 features"):
        predict(kernel, da.zeros((10, 3)))


def test_bad_input_keeps_the_earlier_fit():
    fitted = KMeans(2, random_state=0).fit(da.from_array(X))
    model, bad = fitted.model_, X.copy()
    bad[205, 2] = np.inf
    for rows, message in [
        (bad, "block 2: X contains infinity at row 5, column 2"),
        (X[:1], "n_samples=1"),
        (X[0], "2D"),
    ]:
        with pytest.raises(ValueError, match=message):
            fitted.fit(da.from_array(rows, 100))
    assert fitted.model_ is model
    with pytest.raises(TypeError, match="nearmean.dask"):
        nearmean.KMeans(2).fit(da.from_array(X))


def test_a_worker_killed_in_mid_fit_changes_nothing(tmp_path):
    rows = blobs(60_000, 8, 9, spread=3)[0]

    def read_block(block, block_id=None):
        if block_id == (1, 0):
            with open(tmp_path / "reads", "ab") as reads:
                reads.write(b"x")
                if reads.tell() == 3:
                    reads.flush()
                    os._exit(1)
        return block

    lazy = da.from_array(rows, (20_000, 8))
    estimator = KMeans(40, init=rows[:40], max_iter=4)
    expected = estimator.fit(lazy).model_
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
    )
    with cluster, Client(cluster):
        assert estimator.fit(lazy.persist()).model_ == expected
        assert estimator.fit(lazy.map_blocks(read_block, meta=rows[:0])).model_ == expected
    assert (tmp_path / "reads").stat().st_size > 3


def test_each_task_uses_one_thread_unless_told_otherwise(monkeypatch):
    asked, summarize = set(), nearmean.Model._summarize
    monkeypatch.setattr(
        nearmean.Model, "_summarize", lambda *given: asked.add(given[-1]) or summarize(*given)
    )
    KMeans(2).fit(da.from_array(X, 300))
    assert asked == {1}
