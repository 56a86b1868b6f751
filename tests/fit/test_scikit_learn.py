"""The estimators as members of scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from nearmean import (
    FeatureScreen,
    Isodata,
    KernelKMeans,
    KMeans,
    KMedians,
    KModes,
    KPrototypes,
    MiniBatchKMeans,
)
from support import blobs, mixed_frame


def expected_failures(estimator):
    reason = "the check shuffles the rows, which changes a random start"
    failures = dict.fromkeys(
        [
            "check_sample_weight_equivalence_on_dense_data",
            "check_sample_weight_equivalence_on_sparse_data",
        ],
        reason,
    )
    if isinstance(estimator, KModes):
        failures["check_clustering"] = "continuous blobs share no categories"
    return failures


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [
        KMeans(),
        KMeans(2, scale="robust", missing="impute"),
        KMedians(),
        KModes(),
        KPrototypes(),
        FeatureScreen(),
        MiniBatchKMeans(),
        KernelKMeans(),
        Isodata(),
    ],
    expected_failed_checks=expected_failures,
    xfail_strict=False,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipeline():
    X, _ = blobs(300, 3, 4, spread=8)
    pipeline = make_pipeline(StandardScaler(), KMeans(random_state=0))
    assert GridSearchCV(pipeline, {"kmeans__n_clusters": [1, 4]}, cv=3).fit(X).best_params_ == {
        "kmeans__n_clusters": 4
    }


@pytest.mark.parametrize(
    ("library", "frame_type"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)]
)
def test_set_output(library, frame_type):
    result = KPrototypes(2).set_output(transform=library).fit_transform(mixed_frame())
    assert isinstance(result, frame_type)
    assert list(result.columns) == ["kprototypes0", "kprototypes1"]


def test_clone_and_pickle():
    frame = mixed_frame()
    fitted = KPrototypes(3, feature_weights={"age": 2}, random_state=0).fit(frame)
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(frame), fitted.labels_)
    assert clone(fitted).fit(frame).model_ == fitted.model_


def test_refitting_on_an_array_forgets_the_names():
    fitted = KMeans(2).fit(pd.DataFrame(np.eye(3), columns=list("abc")))
    assert fitted.feature_names_in_.tolist() == ["a", "b", "c"]
    assert not hasattr(fitted.fit(np.eye(3)), "feature_names_in_")
