"""Bad input gets an error that names its cause, and changes nothing."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

from nearmean import KMeans, KMedians, KModes, KPrototypes, kmeans_plusplus
from support import blobs, mixed_frame

X = blobs(20, 3, 2)[0]
ESTIMATORS = [KMeans, KMedians, KModes, KPrototypes]
BAD_PARAMETERS = {
    "n_clusters": [0, -1, 2.5, "3", True, None, 21, 2**40],
    "init": [
        "kmeans",
        None,
        len,
        np.zeros((3, 3)),
        np.zeros((2, 4)),
        np.zeros(3),
        np.full((2, 3), np.nan),
    ],
    "n_init": [0, "many", 1.5, 10**12],
    "max_iter": [0, None, 1.0],
    "tol": [-1, np.nan, "0"],
    "refine": ["best", None, True],
    "random_state": [-1, "seed", 1.5],
    "n_threads": [0, -1, 1.5],
    "verbose": [-1, "yes"],
    "metric": ["manhattan", None],
    "scale": ["unit", True],
    "missing": ["drop", None],
    "gamma": [-1, np.inf, "scale", None],
    "categorical": ["x", [9], [True], None, 3],
    "feature_weights": [[1, 1], [1, -1, 1], [0, 0, 0], [1, np.nan, 1], {"z": 1}, {0: "a"}, 2],
    "feature_groups": [[0, 1], {"g": []}, {"g": [7]}, {"g": [0], "h": [0]}, {"g": "abc"}],
}


@pytest.mark.parametrize(
    ("make", "name"), [(make, name) for make in ESTIMATORS for name in make().get_params()]
)
def test_a_bad_parameter_is_named_and_the_fit_is_kept(make, name):
    fitted = make(2).fit(X)
    model = fitted.model_
    for value in BAD_PARAMETERS[name]:
        with pytest.raises(ValueError, match=name):
            fitted.set_params(**{name: value}).fit(X)
        assert fitted.model_ is model


@pytest.mark.parametrize("make", ESTIMATORS)
@pytest.mark.parametrize(
    ("data", "weights", "message"),
    [
        (np.empty((0, 3)), None, "0 sample"),
        (np.empty((5, 0)), None, "0 feature"),
        (np.zeros(5), None, "2D"),
        (np.zeros((5, 2, 2)), None, "2D"),
        (None, None, "2D"),
        ([[1, 2], [3]], None, "same length"),
        (X.astype(complex), None, "Complex"),
        (np.zeros((5, 2), "datetime64[D]"), None, "column 0.*datetime"),
        (X[:1], None, "n_samples=1 should be >= n_clusters=2"),
        (X, np.ones(3), "sample_weight has shape"),
        (X, np.zeros(20), "sample_weight is zero"),
        (X, [np.nan] * 20, "sample_weight.*row 0"),
        (X, ["a"] * 20, "sample_weight must hold numbers"),
    ],
)
def test_bad_data_changes_nothing(make, data, weights, message):
    fitted = make(2).fit(pd.DataFrame(X, columns=list("abc")))
    before = dict(vars(fitted))
    with pytest.raises(ValueError, match=message):
        fitted.fit(data, sample_weight=weights)
    assert vars(fitted).keys() == before.keys()
    assert all(vars(fitted)[name] is value for name, value in before.items())


def test_a_warning_raised_as_an_error_keeps_the_earlier_fit():
    fitted = KMeans(2).fit(X)
    model = fitted.model_
    with warnings.catch_warnings(action="error"), pytest.raises(UserWarning):
        fitted.fit(np.ones((5, 2)))
    assert fitted.model_ is model


def test_inputs_are_never_written():
    data, start, weights = X.copy(), X[:2].copy(), np.ones(20)
    data[3, 1] = np.nan
    before = data.copy()
    KMeans(2, init=start, scale="robust", missing="impute", metric="cosine").fit(
        data, sample_weight=weights
    )
    assert_array_equal(data, before)
    assert_array_equal(start, X[:2])
    assert_array_equal(weights, 1)


def test_text_is_refused_by_numeric_estimators():
    with pytest.raises(ValueError, match="column 'city'.*KPrototypes"):
        KMeans(2).fit(mixed_frame())


def test_a_lazy_frame_is_refused():
    with pytest.raises(TypeError, match="collect"), warnings.catch_warnings(action="ignore"):
        KMeans(2).fit(pl.DataFrame(X).lazy())


def test_repeated_column_names_are_refused():
    with pytest.raises(ValueError, match="'a'"):
        KMeans(2).fit(pd.DataFrame(X, columns=list("aba")))


def test_scoring_needs_a_fit_and_the_fitted_width():
    with pytest.raises(NotFittedError):
        KMeans().predict(X)
    with pytest.raises(ValueError, match="X has 2 features, but KMeans is expecting 3"):
        KMeans(2).fit(X).predict(X[:, :2])


def test_kmeans_plusplus_checks_its_input():
    with pytest.raises(ValueError, match="n_clusters=30"):
        kmeans_plusplus(X, 30)
    with pytest.raises(ValueError, match="NaN at row 1, column 0"):
        kmeans_plusplus([[0.0], [np.nan]], 1)
