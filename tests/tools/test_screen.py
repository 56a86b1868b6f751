import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.stats import entropy
from sklearn.metrics import mutual_info_score
from sklearn.pipeline import make_pipeline

from nearmean import FeatureScreen, KPrototypes
from support import mixed_frame

KEPT = ["city", "age", "member", "salary", "plan"]


def messy_frame():
    frame = mixed_frame()
    rows = np.arange(len(frame))
    return frame.assign(
        sparse=np.where(rows % 4 == 0, rows, np.nan),
        blank=np.where(rows % 4 == 0, "x", " ?"),
        country="NL",
        noise=np.where(rows % 2, 300.3, 100.1 * 3),
        ticket=[f"T{row}" for row in rows],
        row=rows[::-1] + 1000,
        user_id=rows * 7919 % 100_003,
        months=np.where(rows == 3, np.nan, frame.age * -12),
        city_code=frame.city.map({"Oslo": 5, "Zürich": 1, "東京": 3}),
    )


@pytest.mark.parametrize("convert", [lambda f: f, pl.from_pandas, pa.Table.from_pandas])
def test_each_drop_has_its_reason(convert):
    frame = convert(messy_frame().astype({"plan": int}))
    screen = FeatureScreen().fit(frame)
    assert screen.dropped_ == {
        "sparse": "mostly missing (75%)",
        "blank": "mostly missing (75%)",
        "country": "constant",
        "noise": "constant",
        "ticket": "identifier",
        "row": "identifier",
        "user_id": "identifier",
        "months": "near copy of 'age' (similarity 1.000)",
        "city_code": "near copy of 'city' (similarity 1.000)",
    }
    kept = screen.transform(frame)
    assert type(kept) is type(frame)
    assert kept.shape == (300, 5)
    assert screen.get_feature_names_out().tolist() == KEPT
    assert screen.get_support(indices=True).tolist() == [0, 1, 2, 3, 4]


def test_in_a_pipeline_columns_are_matched_by_name():
    frame = messy_frame()
    pipeline = make_pipeline(FeatureScreen(), KPrototypes(3, random_state=0)).fit(frame)
    assert (
        pipeline.predict(frame[KEPT[::-1]]).tolist()
        == KPrototypes(3, random_state=0).fit_predict(frame[KEPT]).tolist()
    )


@pytest.mark.parametrize("gaps", [0, 0.01])
def test_a_wide_table_needs_no_square_matrix(gaps):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 4000))
    originals = {1: 0, 263: 261, 3000: 7, 3999: 3998}
    for copy, original in originals.items():
        X[:, copy] = 5 - 3 * X[:, original] + 0.3 * X[:, copy]
    X[rng.random(X.shape) < gaps] = np.nan
    tracemalloc.start()
    dropped = FeatureScreen().fit(X).dropped_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    frame = pd.DataFrame(X)
    assert dropped == {
        copy: f"near copy of {original} (similarity {abs(frame[copy].corr(frame[original])):.3f})"
        for copy, original in originals.items()
    }
    assert peak < 8 * 4000**2


@pytest.mark.parametrize("spoilt", [slice(12), slice(-12, None), slice(None, None, 170)])
def test_categories_are_copies_wherever_their_differences_lie(spoilt):
    rng = np.random.default_rng(0)
    first, other = rng.integers(4, size=(2, 2000))
    second = first.copy()
    second[spoilt] = other[spoilt]
    frame = pd.DataFrame({"a": first, "b": other, "c": second}).astype("category")
    similarity = mutual_info_score(first, second) / max(
        entropy(np.bincount(each)) for each in (first, second)
    )
    assert FeatureScreen(max_similarity=similarity + 1e-6).fit(frame).dropped_ == {}
    assert FeatureScreen(max_similarity=similarity).fit(frame).dropped_ == {
        "c": f"near copy of 'a' (similarity {similarity:.3f})"
    }


def test_amounts_read_as_text_are_not_identifiers():
    assert (
        FeatureScreen()
        .fit(pd.DataFrame({"total": [" ", *(f"{i * 1.5}" for i in range(99))]}))
        .dropped_
        == {}
    )


def test_information_value_by_hand():
    y = ["bad"] * 40 + ["good"] * 40
    frame = pd.DataFrame(
        {"useless": [0, 1] * 40, "useful": list("a" * 30 + "b" * 10 + "a" * 10 + "b" * 30)}
    )
    values = FeatureScreen().fit(frame, y).information_value_
    assert list(values.items()) == [("useful", pytest.approx(np.log(3))), ("useless", 0)]
    assert FeatureScreen().fit(frame, np.arange(80) % 3).information_value_ is None


def test_information_value_bins_numbers_and_stays_finite():
    rng = np.random.default_rng(0)
    y = rng.random(20_000) < 0.5
    X = np.column_stack(
        [rng.normal(0.5 * y), np.where(y & (rng.random(20_000) < 0.5), np.nan, rng.random(20_000))]
    )
    values = FeatureScreen().fit(X, y).information_value_
    assert values[0] == pytest.approx(0.25, abs=0.04)  # the squared shift between two unit normals
    assert 1 < values[1] < np.inf


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="max_missing"):
        FeatureScreen(max_missing=2).fit(np.eye(3))
    with pytest.raises(ValueError, match="y has 2 labels"):
        FeatureScreen().fit(np.eye(3), [0, 1])
    with pytest.raises(ValueError, match="every column.*constant"):
        FeatureScreen().fit(np.ones((5, 2)))
    with pytest.raises(ValueError, match="column 'when'"):
        FeatureScreen().fit(pd.DataFrame({"when": pd.date_range("2024", periods=3)}))
