"""Small tables that break other libraries."""

import datetime
import io
import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline

from nearmean import KMeans, KModes, KPrototypes
from support import groups, mixed_frame


def test_an_outlier_beside_a_category():
    frame = pd.DataFrame({"x": [*range(29), 100_000], "c": ["a", "b"] * 15})
    for seed in range(10):
        assert len(set(KPrototypes(6, random_state=seed).fit_predict(frame))) == 6


@pytest.mark.parametrize("make", [KModes, KPrototypes])
@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, pd.NaT, np.float32("nan")])
def test_missing_is_a_category_however_it_is_spelt(make, gap):
    frame = pd.DataFrame({"c": ["a", "a", gap, "b", "b"], "d": [1, 1, 1, "b", "b"]}, dtype=object)
    fitted = make(3, random_state=0).fit(frame)
    assert sorted(fitted.cluster_centers_.tolist(), key=str) == [["a", 1], ["b", "b"], [None, 1]]
    others = pd.DataFrame({"c": [None, np.nan, pd.NA], "d": 1}, dtype=object)
    for rows in (others, pl.DataFrame({"c": [None], "d": [1]}), pa.table({"c": [None], "d": [1]})):
        assert fitted.score(rows) == 0


def test_columns_are_matched_by_name():
    frame = mixed_frame()
    fitted = KPrototypes(3, random_state=0).fit(frame)
    assert_array_equal(fitted.predict(frame.iloc[:, ::-1].assign(extra=0)), fitted.labels_)
    assert (
        KPrototypes(3, init=frame.iloc[:3, ::-1]).fit(frame).model_
        == KPrototypes(3, init=frame[:3]).fit(frame).model_
    )
    with pytest.raises(ValueError, match="missing columns.*'salary'"):
        fitted.predict(frame.drop(columns="salary"))


def test_numbered_columns_are_matched_too():
    frame = pd.DataFrame(np.random.default_rng(0).random((50, 3)))
    fitted = KMeans(4).fit(frame)
    assert_array_equal(fitted.predict(frame[[2, 0, 1]]), fitted.labels_)


@pytest.mark.parametrize("levels", [[1, 2], [1, "b"]])
def test_a_category_of_another_type(levels):
    fitted = KModes(2, init=[[level] for level in levels]).fit(pd.DataFrame({"c": levels}))
    assert fitted.score(pd.DataFrame({"c": [1.0]})) == 0
    with pytest.raises(ValueError, match="column 'c'"):
        fitted.predict(pd.DataFrame({"c": ["1"]}))
    with pytest.raises(ValueError, match="column 'c'"):
        fitted.model_.predict_one({"c": "1"})


def test_a_number_where_text_was_fitted():
    with pytest.raises(ValueError, match="column 'c'"):
        KModes(2).fit(pd.DataFrame({"c": ["1", "2"]})).predict(pd.DataFrame({"c": [1]}))


def test_a_new_category_mismatches_every_centre():
    fitted = KModes(2, init=[["a", "x"], ["b", "y"]]).fit([["a", "x"], ["b", "y"]])
    assert fitted.transform([["new", "y"], [None, "new"]]).tolist() == [[2, 1], [2, 2]]
    assert fitted.predict([["new", "y"]]).tolist() == [1]


def test_centres_keep_the_column_order_and_types():
    rows = [("a", 1.0), ("a", 2.0), ("b", 8.0), ("b", 9.0)]
    pipeline = make_pipeline(KPrototypes(2, random_state=0)).fit(rows)
    assert sorted(pipeline[-1].cluster_centers_.tolist()) == [["a", 1.5], ["b", 8.5]]
    assert groups(pipeline.predict(rows)) == [[0, 1], [2, 3]]


@pytest.mark.parametrize("scale", ["standard", None])
def test_units_do_not_matter(scale):
    for seed in range(20):
        small, large = (
            KPrototypes(2, scale=scale, random_state=seed).fit_predict(
                [(x * unit, c) for x, c in itertools.product([1, 2, 3, 4], "ab")]
            )
            for unit in (0.01, 100)
        )
        assert groups(small) == groups(large)


def churn_csv():
    lines = [
        f"{i:04}-QX,{'FM'[i % 2]},{i % 70},{' ' if i % 40 == 0 else 19.5 * i}" for i in range(200)
    ]
    return io.StringIO("\n".join(["customerID,gender,tenure,TotalCharges", *lines]))


@pytest.mark.parametrize("make", [KModes, KPrototypes])
@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_identifiers_and_numbers_as_text_are_refused_together(make, read):
    frame = read(churn_csv())
    with pytest.raises(
        ValueError, match=r"(?s)'customerID'.*identifier.*'TotalCharges'.*numbers.*categorical="
    ):
        make(2).fit(frame)
    assert make(2, categorical=["customerID", "TotalCharges"]).fit(frame).n_features_in_ == 4
    removed = make(2, feature_weights={"customerID": 0, "TotalCharges": 0}, random_state=0).fit(
        frame
    )
    assert_array_equal(
        removed.labels_, make(2, random_state=0).fit_predict(frame[["gender", "tenure"]])
    )
    assert b"-QX" not in removed.model_.to_bytes()


@pytest.mark.parametrize(
    "values",
    [
        ["1,5", "2,25", "3"], ["1,200", "15,000.50", "900"], ["1.200,5", "3.400,0", "7"], ["1 200", "3\xa0400", "5"],
        ["1", "2", "?"], [" 4", " 5", " "], ["$3.50", "$4", "-$1"], ["5%", "7.5%", ""], ["", "", "1e3"],
        [f"{i}.5 mm" for i in range(15)],
        ["2024-01-05", "2024-02-06", "2023-11-30"], ["05/01/2024", "6/2/2024", "30/11/23"],
    ],
)  # fmt: skip
def test_text_that_spells_numbers_or_dates_is_refused(values):
    with pytest.raises(ValueError, match="column 'amount' is text"):
        KPrototypes(2).fit(pd.DataFrame({"x": range(30), "amount": (values * 10)[:30]}))


def test_few_numbers_as_text_are_ordinary_categories_for_kmodes():
    assert KModes(4).fit([["1"], ["2"], ["3"], ["more"]]).inertia_ == 0


@pytest.mark.parametrize("estimator", [KMeans, KModes, KPrototypes])
@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    "value",
    [datetime.date(2024, 1, 5), datetime.datetime(2024, 1, 5), datetime.timedelta(1), [1, 2]],
)
def test_unsupported_types_are_named(estimator, make, value):
    with pytest.raises((ValueError, TypeError), match="column 'when'"):
        estimator(2).fit(make({"x": [1.0, 2.0], "when": [value, value]}))


def test_a_file_read_with_the_wrong_separator():
    with pytest.raises(ValueError, match="';' as the separator"):
        KModes(2).fit(pd.read_csv(io.StringIO("a;b\n" + "x;y\nx;z\n" * 30)))
