import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import pdist

from nearmean import Isodata
from support import blobs, column, groups, separated


@pytest.mark.parametrize("start", [1, 60])
@pytest.mark.parametrize(("k", "d"), [(1, 2), (2, 30), (5, 1), (9, 30), (16, 8), (30, 2)])
def test_defaults_find_k_from_a_start_too_low_or_too_high(k, d, start):
    X, truth = separated(k, d)
    fitted = Isodata(start, random_state=0).fit(X * 1000)
    assert fitted.n_clusters_ == fitted.model_.n_clusters == k
    assert groups(fitted.labels_) == groups(truth)
    assert_array_equal(fitted.predict(X * 1000), fitted.labels_)


@pytest.mark.parametrize(
    ("limits", "centers"),
    [
        ({"max_spread": 2, "min_separation": 1, "min_size": 0}, [1, 11, 50]),
        ({"max_spread": 100, "min_separation": 15, "min_size": 0}, [6, 50]),
        ({"max_spread": 100, "min_separation": 0, "min_size": 2}, [1, 20.75]),
    ],
)
def test_each_limit_by_hand(limits, centers):
    start = column([0]) if limits["max_spread"] == 2 else column([1, 11, 50])
    fitted = Isodata(
        len(start), init=start, max_iter=1 if limits["min_size"] else 300, **limits
    ).fit(column([0, 1, 2, 10, 11, 12, 50]))
    assert sorted(fitted.cluster_centers_.ravel()) == pytest.approx(centers)


@pytest.mark.parametrize("seed", range(10))
def test_contradictory_limits_end_with_size_and_separation_met(seed):
    rng = np.random.default_rng(seed)
    size, spread, separation = rng.integers(30), rng.random() / 2, 3 * rng.random()
    fitted = Isodata(
        5, min_size=size, max_spread=spread, min_separation=separation, random_state=seed
    ).fit(blobs(300, 2, 3)[0])
    assert np.bincount(fitted.labels_).min() >= size
    assert pdist(fitted.cluster_centers_).min(initial=np.inf) >= separation


def test_a_given_spread_is_not_undone_by_the_other_defaults():
    assert (
        Isodata(1, max_spread=0.5, max_clusters=6, random_state=0)
        .fit(separated(1, 2)[0])
        .n_clusters_
        == 6
    )


@pytest.mark.parametrize("name", ["min_size", "max_spread", "min_separation", "max_clusters"])
def test_a_bad_limit_is_named(name):
    with pytest.raises(ValueError, match=name):
        Isodata(2, **{name: -1}).fit(np.eye(4))
