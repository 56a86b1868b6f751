"""Sparse rows meet many centres in float32 first, and must still get the labels of dense rows."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from nearmean import KMeans, Model


def points(rng, n, d, density, signed=False):
    values = rng.normal(size=(n, d)) if signed else rng.random((n, d))
    return values * (rng.random((n, d)) < density)


def nearest(rows, centers):
    return cdist(rows, centers, "sqeuclidean").argmin(axis=1)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("density", [0.05, 1])
@pytest.mark.parametrize(("d", "k"), [(301, 9), (515, 17), (130, 53), (257, 101)])
def test_ties_too_near_for_float32(d, k, density, signed):
    rng = np.random.default_rng(k)
    centers = points(rng, k, d, density, signed)
    a, b = centers[rng.integers(k, size=(2, 500))]
    rows = (a + b) / 2 + (a - b) * rng.choice([-1, 1], (500, 1)) * 10 ** rng.uniform(
        -11, -6, (500, 1)
    )
    labels = Model.from_centers(centers).predict(sparse.csr_array(rows))
    assert_array_equal(labels, nearest(rows, centers))


@pytest.mark.parametrize("signed", ["rows", "centres"])
def test_products_that_cancel_are_not_trusted(signed):
    """The centres are equally long, and their large terms with a row add up to almost nothing."""
    rng = np.random.default_rng(0)
    centers, rows = np.zeros((20, 400)), np.zeros((300, 400))
    centers[:, :2] = rng.uniform(1, 2, (20, 1)) * [1, 3] + 1e-8 * rng.random((20, 2))
    centers[:, 2:22] = np.diag(np.sqrt(49 - np.square(centers).sum(axis=1)))
    rows[:, :2] = rng.uniform(10, 100, (300, 1)) * [3, 1]
    (rows if signed == "rows" else centers)[:, 1] *= -1
    labels = Model.from_centers(centers).predict(sparse.csr_array(rows))
    assert_array_equal(labels, nearest(rows, centers))


def test_products_that_overflow_float32_are_not_trusted():
    rng = np.random.default_rng(0)
    centers, rows = 1e14 * points(rng, 23, 40, 1), 1e25 * points(rng, 99, 40, 0.5)
    labels = Model.from_centers(centers).predict(sparse.csr_array(rows))
    assert_array_equal(labels, nearest(rows, centers))


@pytest.mark.parametrize("centre_size", [1e-60, 1e-8, 1, 1e14, 1e60])
@pytest.mark.parametrize("row_size", [1e-50, 1e-9, 1, 1e9, 1e27, 1e50])
def test_values_beyond_float32(row_size, centre_size):
    rng = np.random.default_rng(0)
    model = Model.from_centers(points(rng, 23, 200, 0.1, True) * centre_size)
    rows = points(rng, 99, 200, 0.1, True) * row_size * centre_size
    assert_array_equal(model.predict(sparse.csr_array(rows)), model.predict(rows))


@pytest.mark.parametrize("origin", [0, 30, 1e6])
def test_a_fit_takes_the_steps_of_dense_rows(origin):
    rows = points(np.random.default_rng(0), 2000, 150, 0.1)
    rows[:, 7] += origin
    estimator = KMeans(41, init=rows[:41], refine="none", max_iter=15, tol=0)
    expected = estimator.fit(rows).labels_
    assert_array_equal(estimator.fit(sparse.csr_array(rows)).labels_, expected)
