"""Data as users bring it gives the same result as clean data."""

import tracemalloc
from decimal import Decimal

import narwhals
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from nearmean import KMeans, KMedians, KModes, KPrototypes, Model, pairwise_distances
from support import groups, mixed_frame

CLEAN = np.random.default_rng(0).integers(100, size=(700, 11)).astype(np.float64)


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


def chunked(frame):
    table = pa.Table.from_pandas(frame)
    return pa.concat_tables([table.slice(0, 100), table.slice(100)])


FORMS = {
    **{name: lambda X, name=name: X.astype(name) for name in [*"bBhHiIqQgO", ">f8", ">i4"]},
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "padded rows": lambda X: np.hstack([X, X])[:, :11],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned,
    "masked": np.ma.masked_invalid,
    "list": lambda X: X.tolist(),
    "tuples": lambda X: tuple(map(tuple, X.astype(int).tolist())),
    "records": lambda X: pd.DataFrame(X).to_records(index=False),
    "pandas": pd.DataFrame,
    "pandas nullable": lambda X: pd.DataFrame(X).convert_dtypes(),
    "pandas arrow": lambda X: pd.DataFrame(X).convert_dtypes(dtype_backend="pyarrow"),
    "pandas mixed": lambda X: pd.DataFrame(X).astype({0: "i1", 3: "f4", 5: object}),
    "pandas decimal": lambda X: pd.DataFrame(X).map(Decimal),
    "polars": pl.DataFrame,
    "polars decimal": lambda X: pl.DataFrame(X).cast(pl.Decimal(10, 2)),
    "arrow": lambda X: chunked(pd.DataFrame(X)),
    "narwhals": lambda X: narwhals.from_native(pd.DataFrame(X)),
    "arrow batch": lambda X: pa.RecordBatch.from_pandas(pd.DataFrame(X)),
}  # fmt: skip


@pytest.mark.parametrize("form", ["fortran", "pandas", "polars", "strided"])
def test_float32_directions_in_any_form(form):
    rows = (CLEAN / 7).astype(np.float32)
    expected = KMeans(6, metric="cosine", random_state=0).fit(rows)
    given = FORMS[form](rows)
    fitted = KMeans(6, metric="cosine", random_state=0).fit(given)
    assert_array_equal(fitted.cluster_centers_, expected.cluster_centers_, strict=True)
    assert_array_equal(fitted.transform(given), expected.transform(rows))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("make", [KMeans, KMedians])
def test_numbers_in_any_form(make, form):
    expected = make(6, random_state=0).fit(CLEAN)
    given = FORMS[form](CLEAN)
    fitted = make(6, random_state=0).fit(given)
    assert_array_equal(fitted.cluster_centers_, expected.cluster_centers_, strict=True)
    assert_array_equal(fitted.labels_, expected.labels_)
    assert_array_equal(expected.predict(given), expected.labels_)


def test_every_half_float_keeps_its_value():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)[:, None]
    finite = halves[np.isfinite(halves[:, 0])]
    low = np.float64([[-(2**16)]])
    assert_array_equal(pairwise_distances(finite, low, "manhattan"), finite.astype(float) - low)
    assert pairwise_distances(finite[:9]).dtype == np.float32
    model = Model.from_centers(finite[::500])
    expected = model.predict(finite.astype(float))
    assert_array_equal(model.predict(finite), expected)
    assert_array_equal([model.predict_one(row) for row in finite[::99]], expected[::99])
    for bad in (np.nan, np.inf, -np.inf):
        with pytest.raises(ValueError, match="row 1, column 0"):
            model.predict(np.float16([[0], [bad]]))


def test_half_floats_and_booleans():
    for X in (CLEAN.astype(np.float16), CLEAN > 50):
        clean = X.astype(np.float64 if X.dtype == bool else np.float32)
        assert (
            KMeans(3, random_state=0).fit(X).model_ == KMeans(3, random_state=0).fit(clean).model_
        )


def test_a_table_too_large_to_cache_is_converted_block_by_block():
    X = np.random.default_rng(0).integers(256, size=(70_000, 130), dtype=np.uint8)
    first, *others = (
        KMeans(5, max_iter=3, refine="none", random_state=0).fit(form).model_
        for form in (X.astype(np.float64), X, np.asfortranarray(X))
    )
    assert others == [first, first]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("d", [3, 4, 7, 8, 16, 17, 33])
@pytest.mark.parametrize("n", [15, 16, 17, 1031])
def test_columns_are_turned_into_rows_whatever_their_size(n, d, dtype):
    X = np.random.default_rng(n * d).standard_normal((n, d)).astype(dtype)
    model = Model.from_centers(X[:9])
    frame = pl.DataFrame(X, orient="row")
    for form in (np.asfortranarray(X), frame, frame.to_arrow()):
        assert_array_equal(model.transform(form), model.transform(X), strict=True)


@pytest.mark.parametrize("n", [500, 40_000])
def test_a_frame_of_several_types_keeps_the_precision_of_each(n):
    rng = np.random.default_rng(0)
    rounding = np.where(rng.random(n) < 0.5, np.float32(1), np.nextafter(np.float32(1), 2))
    frame = pd.DataFrame({"noise": rounding, "count": rng.integers(2, size=n), "on": True})
    for form in (frame, pl.from_pandas(frame), pa.Table.from_pandas(frame)):
        labels = KMeans(2, scale="standard", random_state=0).fit_predict(form)
        assert groups(labels) == groups(frame["count"])


@pytest.mark.parametrize("shape", [(50, 3), (50, 70), (40_000, 3)])
def test_the_modes_of_a_frame_have_one_type_whatever_its_shape(shape):
    frame = pd.DataFrame(np.random.default_rng(0).integers(3, size=shape, dtype=np.uint8))
    assert KModes(2, random_state=0).fit(frame).cluster_centers_.dtype == np.int64


def test_a_wide_frame():
    X = np.tile(CLEAN, 8)
    fitted = KMeans(3, random_state=0).fit(pd.DataFrame(X).add_prefix("f"))
    assert_array_equal(fitted.labels_, KMeans(3, random_state=0).fit_predict(X))
    assert_array_equal(
        fitted.predict(pd.DataFrame(X).add_prefix("f").iloc[:, ::-1]), fitted.labels_
    )


def test_a_few_columns_of_a_large_frame_are_read_alone():
    frame = pd.DataFrame(np.random.default_rng(0).random((200, 20_000)).T, copy=False).add_prefix(
        "f"
    )
    fitted = KMeans(3, random_state=0).fit(frame[["f150", "f7"]])
    tracemalloc.start()
    labels = fitted.predict(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(labels, fitted.labels_)
    assert peak < frame.size  # an eighth of its bytes


def test_a_read_only_map_is_read_in_place(tmp_path):
    X = np.random.default_rng(0).random((40_000, 50), np.float32)
    np.save(tmp_path / "rows.npy", X)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    estimator = KMeans(4, max_iter=3, scale="standard", random_state=0)
    expected = estimator.fit(X).model_
    tracemalloc.start()
    estimator.fit(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert estimator.model_ == expected
    assert peak < X.nbytes / 10


def gappy_frame():
    frame = mixed_frame()
    frame.loc[::7, "city"] = None
    frame.loc[::11, "age"] = np.nan
    frame.loc[::13, "plan"] = np.nan
    return frame


TABLES = {
    "objects": lambda f: f.astype({"city": object}),
    "nullable": lambda f: f.convert_dtypes(),
    "pandas arrow": lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
    "unused levels": lambda f: f.assign(
        city=pd.Categorical(f.city, ["東京", "Rome", "Zürich", "Oslo"])
    ),
    "polars": lambda f: pl.from_pandas(f.astype({"plan": "Int64"})),
    "polars categorical": lambda f: pl.from_pandas(f.astype({"plan": "Int64"})).cast(
        {"city": pl.Categorical}
    ),
    "polars enum": lambda f: pl.from_pandas(f.astype({"plan": "Int64"})).cast(
        {"city": pl.Enum(["Zürich", "x", "東京", "Oslo"])}
    ),
    "arrow": chunked,
    "object array": lambda f: f.to_numpy(),
    "list": lambda f: f.to_numpy().tolist(),
}


@pytest.mark.parametrize("form", TABLES)
def test_mixed_tables_in_any_form(form):
    frame = gappy_frame()
    options = {"categorical": [4], "missing": "impute", "random_state": 0}
    expected = KPrototypes(4, **options).fit(frame)
    given = TABLES[form](frame)
    fitted = KPrototypes(4, **options).fit(given)
    assert_array_equal(fitted.labels_, expected.labels_)
    assert fitted.cluster_centers_.tolist() == expected.cluster_centers_.tolist()
    assert_array_equal(expected.predict(given), expected.labels_)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_booleans_and_large_integers_with_gaps(make):
    big = [2**60, 2**60 + 1, None, 2**60 + 1]
    frame = make(
        {
            "flag": [True, False, None, False],
            "key": pd.array(big, "Int64") if make is pd.DataFrame else big,
        }
    )
    fitted = KModes(3, random_state=0).fit(frame)
    assert sorted(fitted.cluster_centers_.tolist(), key=str) == [
        [False, 2**60 + 1],
        [None, None],
        [True, 2**60],
    ]


@pytest.mark.parametrize("n", [20, 3000])
def test_nulls_among_polars_floats_are_gaps(n):
    frame = pl.DataFrame({"a": [1.0, None, 5.0, 6.0] * n, "b": [0.0, 3.0, None, 9.0] * n})
    fitted = KMeans(1, missing="impute").fit(frame)
    assert fitted.cluster_centers_[0] == pytest.approx([4, 4])
    assert fitted.feature_names_in_.tolist() == ["a", "b"]


def test_masked_values_are_gaps():
    X = np.ma.masked_equal([[1.0], [3.0], [-999.0]], -999)
    with pytest.raises(ValueError, match="NaN at row 2"):
        KMeans(1).fit(X)
    assert KMeans(1, missing="impute").fit(X).cluster_centers_.tolist() == [[2]]


def test_binned_columns_and_nested_headers():
    frame = pd.DataFrame({("a", "x"): pd.cut([1, 2, 8, 9], [0, 5, 10]), ("a", "y"): [1, 1, 2, 2]})
    fitted = KModes(2, random_state=0).fit(frame)
    assert sorted(fitted.cluster_centers_.tolist()) == [["(0, 5]", 1], ["(5, 10]", 2]]
    assert fitted.score(frame.iloc[:, ::-1]) == 0


@pytest.mark.parametrize("form", FORMS)
def test_a_few_rows_in_any_form(form):
    model = Model.from_centers(CLEAN[:5])
    assert_array_equal(model.transform(FORMS[form](CLEAN[:120])), model.transform(CLEAN[:120]))


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("dtype", ["category", "datetime64[s]", "timedelta64[s]", "str", complex])
def test_a_tiny_frame_is_refused_for_any_column_that_is_not_numeric(dtype, width):
    frame, model = pd.DataFrame(CLEAN[:4, :width]), Model.from_centers(CLEAN[:2, :width])
    for given in (frame.astype(dtype), frame.astype({0: dtype})):
        with pytest.raises(ValueError, match="column '0'"):
            model.predict(given)


@pytest.mark.parametrize("kind", [pa.float32(), pa.float64()])
def test_a_slice_of_arrow_floats_keeps_its_gaps_and_its_precision(kind):
    table = pa.table({"a": pa.array([9, 1, None, 5], kind), "b": pa.array([9, 2, 4, None], kind)})
    centers = KMeans(1, missing="impute").fit(table.slice(1)).cluster_centers_
    assert_array_equal(centers, np.array([[3, 3]], kind.to_pandas_dtype()), strict=True)


def test_an_array_with_a_columns_attribute_is_still_an_array():
    rows = CLEAN.view(type("Labelled", (np.ndarray,), {"columns": ()}))
    model = Model.from_centers(CLEAN[:5])
    assert_array_equal(model.predict(rows), model.predict(CLEAN))


@pytest.mark.parametrize("odd", [3, 254, 255, 256, -1, 2.5, np.nan])
@pytest.mark.parametrize("listed", [[], [0, 2], [0, 1, 2]])
def test_categories_held_as_floats_keep_their_values(listed, odd):
    X = np.repeat([[0.0, 1, 7], [2, 5, odd]], 6, axis=0)
    fitted = KPrototypes(2, categorical=listed, missing="impute", random_state=0).fit(X)
    centers = fitted.cluster_centers_[fitted.labels_]
    expected = X if listed else np.nan_to_num(X, nan=7)
    assert_array_equal(centers.astype(float), expected)
    assert {type(value) for value in centers[:6].ravel().tolist()} == {float}


def by_columns(frame):
    return pd.concat([frame[name].copy() for name in frame], axis=1)


def with_column_inserted(frame):
    inserted = frame.drop(columns="d").copy()
    inserted.insert(3, "d", frame["d"])
    return inserted


PANDAS_LAYOUTS = {
    "by columns": by_columns,
    "inserted": with_column_inserted,
    "reversed twice": lambda frame: frame.iloc[:, ::-1].copy().iloc[:, ::-1],
    "picked": lambda frame: frame[list("kcdabefghij")].copy()[list(frame)],
    "types in turn": lambda frame: frame.astype(dict.fromkeys("acegik", np.int32)),
    "types in runs": lambda frame: frame.astype(dict.fromkeys("defg", np.uint8)).copy(),
    "first of its type last": lambda frame: frame.astype(dict.fromkeys("ab", np.int64)).copy(),
    "unusual types": lambda frame: frame.astype({"b": "Int64", "e": np.float16, "f": "g"}),
    "spaced rows": lambda frame: by_columns(frame.loc[frame.index.repeat(2)]).iloc[::2],
}


@pytest.mark.parametrize("layout", PANDAS_LAYOUTS)
@pytest.mark.parametrize("make", [KMeans, KModes])
def test_a_pandas_frame_however_it_holds_its_columns(make, layout):
    plain = pd.DataFrame(CLEAN, columns=list("abcdefghijk"))
    frame, expected = PANDAS_LAYOUTS[layout](plain), make(5, random_state=0).fit(plain)
    assert_array_equal(make(5, random_state=0).fit(frame).labels_, expected.labels_)
    assert_array_equal(expected.predict(frame), expected.labels_)
    assert_array_equal(expected.predict(frame.iloc[:, ::-1]), expected.labels_)


@pytest.mark.parametrize("labels", [[7, -3, 2**70], [7, -3, 12], ["7", "-3", "é"], [1.5, None, ()]])
def test_columns_are_matched_by_labels_of_any_type(labels):
    frame = pd.DataFrame(CLEAN[:, :3], columns=pd.Index(labels, object, tupleize_cols=False))
    fitted = KMeans(5, random_state=0).fit(frame)
    for order in ([0, 1, 2], [1, 0, 2], [2, 1, 0]):
        assert_array_equal(fitted.predict(frame.iloc[:, order]), fitted.labels_)
    with pytest.raises(ValueError, match="more than one column named"):
        fitted.predict(frame.iloc[:, [0, 1, 2, 1]])
    with pytest.raises(ValueError, match="missing columns"):
        fitted.predict(frame.set_axis(pd.Index([*labels[:2], "\ud800"], object), axis=1))


@pytest.mark.parametrize("convert", [lambda f: f, pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("dtype", ["str", "string", "category"])
def test_text_with_gaps_reads_alike_in_batches_of_any_size(convert, dtype):
    cells = np.random.default_rng(0).choice(np.array(["a", "b", "", "nan", None]), (2100, 3))
    frame = pd.DataFrame(cells, columns=list("xyz")).astype(dtype)
    fitted = KModes(4, random_state=0).fit(convert(frame))
    expected = (cells[:, None] != fitted.cluster_centers_).sum(axis=2)
    for n in (1, 200, 2000, 2100):
        assert_array_equal(fitted.transform(convert(frame[:n])), expected[:n])
