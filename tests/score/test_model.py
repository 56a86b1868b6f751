import tracemalloc
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from nearmean import KPrototypes, Model
from sample_models import CASES, fitted


@pytest.mark.parametrize("name", CASES)
def test_predict_one_agrees_with_the_fit(name):
    estimator, X = fitted(name)
    model, rows = estimator.model_, np.asarray(X)
    forms = [rows, np.asfortranarray(rows), rows[:, None], rows.tolist(), map(tuple, rows)]
    if isinstance(X, pd.DataFrame):
        flipped = X.iloc[:, ::-1]
        forms += [
            flipped.to_dict("records"),
            (row for _, row in flipped.iterrows()),
            flipped.itertuples(),
        ]
    for form in forms:
        labels = [model.predict_one(row) for row in form]
        assert labels == estimator.labels_.tolist()
        assert type(labels[0]) is int


@pytest.mark.parametrize(("numbers", "codes"), [(0, 30), (6, 4), (60, 20)])
def test_predict_one_screens_many_mixed_centres_exactly(numbers, codes):
    rng = np.random.default_rng(numbers)
    X = np.hstack([rng.integers(3, size=(900, codes)), rng.standard_normal((900, numbers))])
    options = {"categorical": range(codes), "gamma": 0.7, "scale": None, "max_iter": 2}
    estimator = KPrototypes(150, random_state=0, **options).fit(X)
    gaps = X[:, None] - estimator.cluster_centers_.astype(float)
    costs = 0.7 * (gaps[..., :codes] != 0).sum(axis=2) + np.square(gaps[..., codes:]).sum(axis=2)
    assert [estimator.model_.predict_one(row) for row in X] == costs.argmin(axis=1).tolist()


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("d", [41, 82, 127, 397, 398, 399, 401])
def test_predict_one_is_exact_at_every_width(d, metric):
    rng = np.random.default_rng(d)
    centers, rows = rng.integers(3, size=(77, d)), rng.integers(3, size=(60, d))
    costs = (np.abs(rows[:, None] - centers) ** (2 if metric == "euclidean" else 1)).sum(axis=2)
    model = Model.from_centers(centers, metric)
    assert [model.predict_one(row) for row in rows] == costs.argmin(axis=1).tolist()


@pytest.mark.parametrize(
    ("row", "error", "message"),
    [
        ([1], ValueError, "1 features.*expecting 2"),
        (np.zeros(3), ValueError, "3 features"),
        (np.zeros((2, 2)), ValueError, "one row"),
        (np.array(1.0), ValueError, "one row"),
        ({"a": 1}, ValueError, "no column 'b'"),
        (namedtuple("Row", "a c")(1, 2), ValueError, "no column 'b'"),
        ([1, "2"], ValueError, "text at row 0, column 'b'"),
        ([1, None], ValueError, "NaN at row 0, column 'b'"),
        (np.ma.masked_equal([1.0, 2.0], 2), ValueError, "NaN at row 0, column 'b'"),
        ([1, [2]], TypeError, "column 'b'"),
        (np.array([1j, 2]), TypeError, "column 'a'"),
        ("ab", TypeError, "array, list, tuple or dict"),
        ({1, 2}, TypeError, "array, list, tuple or dict"),
        (None, TypeError, "array, list, tuple or dict"),
    ],
)
def test_predict_one_refuses_bad_rows(row, error, message):
    with pytest.raises(error, match=message):
        Model.from_centers(pd.DataFrame({"a": [0, 1], "b": [0, 1]})).predict_one(row)


def test_a_dict_needs_a_model_with_names():
    with pytest.raises(ValueError, match="without column names"):
        Model.from_centers([[0]]).predict_one({"a": 1})


def test_predict_one_makes_no_python_object_for_an_array():
    model, row = Model.from_centers(np.eye(16)), np.ones(16)
    tracemalloc.start()
    model.predict_one(row)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak == 0


@pytest.mark.parametrize(
    ("metric", "centers", "row", "distances"),
    [
        ("euclidean", [[0, 0], [3, 0]], [3, 4], [5, 4]),
        ("manhattan", [[0, 0], [3, 0]], [3, 4], [7, 4]),
        ("cosine", [[2, 0], [0, 9]], [3, 4], [0.4, 0.2]),
        ("hamming", [["a", 1], ["b", 2]], ["c", 2], [2, 1]),
    ],
)
def test_from_centers(metric, centers, row, distances):
    model = Model.from_centers(centers, metric)
    assert (model.metric, model.n_clusters, model.n_features) == (metric, 2, 2)
    assert model.transform([row])[0] == pytest.approx(distances)
    assert model.predict_one(row) == 1


def test_from_centers_refuses_bad_centres():
    with pytest.raises(ValueError, match="centers contains NaN at row 1, column 0"):
        Model.from_centers([[0], [np.nan]])
    with pytest.raises(ValueError, match="centers has 0 sample"):
        Model.from_centers(np.empty((0, 2)))


def test_a_model_is_immutable():
    centers = np.eye(3)
    model = Model.from_centers(centers)
    centers[:] = model.centers[:] = 7
    model.__init__(Model.from_centers([[1]]))
    assert_array_equal(model.centers, np.eye(3))
    for name in ("centers", "n_clusters", "anything"):
        with pytest.raises(AttributeError):
            setattr(model, name, 1)


@pytest.mark.parametrize("d", [8, 5000])
def test_threads_share_a_model(d):
    X = np.random.default_rng(0).standard_normal((200, d))
    model = Model.from_centers(X[:20], "cosine")
    expected = model.predict(X).tolist()

    def score(_):
        return model.predict(X).tolist() == [model.predict_one(row) for row in X] == expected

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(score, range(8)))
