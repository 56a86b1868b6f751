"""Many wide rows and many centres, which meet through sketches."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from nearmean import KMeans, Model

N, K = 5003, 131


def low_rank(d, seed=0, noise=0.04):
    """Ten strong directions. The noise outside them still decides many labels."""
    rng = np.random.default_rng(seed)
    strong = rng.standard_normal((N, 10)) / np.arange(1, 11) @ rng.standard_normal((10, d))
    return strong + noise * d**0.5 * rng.standard_normal((N, d)) / 3


CHANGES = {
    "plain": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "column order": np.asfortranarray,
    "ties": lambda X: (X * 0.7).round(),
    "far origin": lambda X: X + 1e6,
    "tiny": lambda X: X * 1e-30,
    "no noise": lambda X: low_rank(X.shape[1], noise=0),
    "noise later": lambda X: np.vstack([X[:-300], np.random.default_rng(1).random(X[:300].shape)]),
}


def nearest(X, centers):
    return cdist(X, centers, "sqeuclidean").argmin(axis=1)


@pytest.mark.parametrize("d", [97, 260])
@pytest.mark.parametrize("change", CHANGES)
def test_a_fit_and_its_model_obey_the_rule(change, d):
    X = CHANGES[change](low_rank(d))
    fitted = KMeans(K, init=X[:K], max_iter=6, tol=0).fit(X)
    assert_array_equal(fitted.labels_, nearest(X, fitted.cluster_centers_))
    assert_array_equal(fitted.predict(X), fitted.labels_)


def test_rows_far_from_every_centre():
    X = low_rank(200)
    model = Model.from_centers(X[:K].copy())
    X[1::97] *= 1e3
    X[2::485] *= 1e12
    X[3::401] = np.median(model.centers, axis=0)
    assert_array_equal(model.predict(X), [model.predict_one(row) for row in X])
    assert_array_equal(model.predict(X)[1::97], nearest(X[1::97], model.centers))


@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}, {"scale": "standard"}])
def test_a_refined_fit_agrees_with_rows_scored_one_by_one(options):
    X = low_rank(300, seed=2) * np.linspace(1, 3, 300)
    fitted = KMeans(K, random_state=0, **options).fit(X)
    assert_array_equal(fitted.labels_, [fitted.model_.predict_one(row) for row in X])


def test_the_threads_change_no_bit():
    X = low_rank(300, seed=3)
    assert len({KMeans(K, random_state=0, n_threads=n).fit(X).model_ for n in (1, 2, 7)}) == 1


@pytest.mark.parametrize("row", [104, 105])  # the first is one that sketches are tried on
def test_a_bad_value_is_named(row):
    X = low_rank(200)
    model = Model.from_centers(X[:K].copy())
    X[row, 7] = np.nan
    with pytest.raises(ValueError, match=f"row {row}"):
        model.predict(X)
