import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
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
