import numpy as np
import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nearmean import KernelKMeans, KModes, KPrototypes, Model
from sample_models import CASES, fitted

TYPES = {
    "double": np.float64,
    "float": np.float32,
    "int64": np.int64,
    "bool": bool,
    "string": object,
}


def run(model, X):
    graph = model.to_onnx()
    onnx.checker.check_model(graph, full_check=True)
    session = pytest.importorskip("onnxruntime").InferenceSession(graph.SerializeToString())
    feeds = {}
    for wanted in session.get_inputs():
        dtype = TYPES[wanted.type.removeprefix("tensor(").removesuffix(")")]
        values = X if wanted.name == "X" else X[[wanted.name]]
        feeds[wanted.name] = np.asarray(
            pd.DataFrame(values).fillna("") if dtype is object else values, dtype
        )
    return session.run(None, feeds)


@pytest.mark.parametrize("name", CASES)
def test_onnxruntime_gives_the_same_labels_and_distances(name):
    estimator, X = fitted(name)
    if isinstance(estimator, KernelKMeans):
        with pytest.raises(ValueError, match="kernel model"):
            estimator.model_.to_onnx()
        return
    labels, distances = run(estimator.model_, X)
    assert_array_equal(labels, estimator.labels_)
    assert_allclose(distances, estimator.transform(X), rtol=1e-5, atol=1e-12)


def test_new_categories_and_awkward_names():
    frame = pd.DataFrame(
        {"label": ["a", "b", None], "nearmean0": [0.0, 1, 2], "distances": [1, 2, 3]}
    )
    model = KPrototypes(3, categorical=["distances"]).fit(frame).model_
    new = frame.assign(label=["z", None, "a"], distances=[9, 1, 1])
    assert_allclose(run(model, new)[1], model.transform(new))


def test_a_far_origin_and_no_rows():
    model = Model.from_centers(1.8e12 + np.array([[1.0], [11.0]]))
    assert run(model, 1.8e12 + np.array([[5.0], [6.0], [7.0]]))[0].tolist() == [0, 0, 1]
    assert run(model, np.empty((0, 1)))[0].shape == (0,)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_a_bad_row_gets_no_label(metric):
    rows = np.array([[np.nan, 1], [1, np.inf], [0, 1]])
    assert run(Model.from_centers(np.eye(2), metric), rows)[0].tolist() == [-1, -1, 1]


def test_a_column_that_onnx_cannot_hold_is_named():
    with pytest.raises(ValueError, match="column 'c'"):
        KModes(2).fit(pd.DataFrame({"c": [1, "b"]})).model_.to_onnx()
