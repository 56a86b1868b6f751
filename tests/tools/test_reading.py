"""describe and plot_clusters."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

from nearmean import KMeans, KPrototypes, Model, describe, plot_clusters
from sample_models import CASES, fitted
from support import blobs

TABLE = {"kind": ["a", "a", "a", "b"], "size": [1.0, 2.0, 3.0, 10.0], "flat": [5, 5, 5, 5]}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_describe_by_hand(make):
    frame = make(TABLE)
    estimator = KPrototypes(2, scale=None, init=[["a", 0, 5], ["b", 9, 5]]).fit(frame)
    summary = describe(estimator, frame)
    assert type(summary) is type(frame)
    assert pa.table(summary).to_pydict() == {
        "cluster": [0, 1],
        "size": [3, 1],
        "share": [0.75, 0.25],
        "cost": [2, 0],
        "distinctive": [
            "kind = a (100% vs 75%); size low (2 vs 4)",
            "kind = b (100% vs 25%); size high (10 vs 4)",
        ],
        "kind": ["a", "b"],
        "size_center": [2, 10],
        "flat": [5, 5],
    }


def test_describe_a_cluster_without_rows():
    summary = describe(Model.from_centers([[0], [9]]), [[1], [2]], sample_weight=[1, 3])
    assert summary[["size", "cost"]].to_numpy().tolist() == [[2, 13], [0, 0]]


@pytest.mark.parametrize("name", CASES)
def test_every_kind_of_model_can_be_described_and_drawn(name):
    estimator, X = fitted(name)
    assert describe(estimator, X)["cost"].sum() == pytest.approx(estimator.inertia_)
    ax = plot_clusters(estimator, X, max_points=15)
    ax.figure.canvas.draw()
    rows, centers = (np.asarray(points.get_offsets()) for points in ax.collections)
    assert (len(rows), len(centers)) == (15, estimator.model_.n_clusters)
    assert np.isfinite(rows).all()


def test_a_plane_in_many_dimensions_is_drawn_undistorted():
    X = blobs(200, 2, 4, spread=5)[0] @ np.linalg.qr(np.random.default_rng(0).random((9, 2)))[0].T
    estimator = KMeans(4).fit(X)
    assert_allclose(
        pdist(plot_clusters(estimator, X).collections[1].get_offsets()),
        pdist(estimator.cluster_centers_),
    )


@pytest.mark.parametrize("names", [[r"$\bad{$"], ["cost in $ or $_", "<b>"]])
def test_few_features_keep_their_units_and_their_names_stay_text(names):
    frame = pd.DataFrame(blobs(50, len(names), 2)[0], columns=names)
    estimator = KMeans(2, scale="standard").fit(frame)
    ax = plot_clusters(estimator, frame)
    ax.figure.canvas.draw()
    assert ax.get_xlabel() == names[0]
    assert_allclose(ax.collections[1].get_offsets()[:, : len(names)], estimator.cluster_centers_)
