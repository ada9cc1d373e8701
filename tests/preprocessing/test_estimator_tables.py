"""The estimators on data as it comes."""

import datetime
import tracemalloc
from collections import namedtuple
from contextlib import nullcontext

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from mlpcore import MLPClassifier, MLPRegressor, Stop
from mlpcore.preprocessing.kinds import fit_schema


def make_frame(rows=400):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "size": rng.normal(50, 10, rows),
            "colour": rng.choice(["red", "green", "007"], rows),
            "grade": pd.Categorical(rng.choice([10, 20, 30], rows)),
            "sold": pd.array(rng.random(rows) < 0.5, dtype="boolean"),
            "count": pd.array(rng.integers(0, 9, rows), dtype="Int64"),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
            "constant": 3.0,
            "empty": np.nan,
            "id": [f"row-{i}" for i in range(rows)],
        }
    )
    y = (
        frame["size"]
        + 20 * (frame["colour"] == "007")
        + 15 * (frame["grade"] == 20)
        + 10 * frame["sold"].astype(float)
        + (frame["day"].dt.year - 2020) * 4
    )
    for place, name in enumerate(["size", "colour", "grade", "sold", "count", "day"]):
        frame.loc[place, name] = None
    return frame, y.to_numpy()


FRAME, Y = make_frame()


@pytest.fixture(scope="module", params=[{}, {"hidden_layer_sizes": 6}], ids=["default", "plain"])
def model(request):
    with nullcontext() if request.param else pytest.warns(UserWarning, match="Unused input.*'id'"):
        return MLPRegressor(random_state=0, **request.param).fit(FRAME[:300], Y[:300])


def test_every_kind_of_column_is_used(model):
    columns = model.to_predictor().schema.columns
    assert [column.kind for column in columns] == [
        "number",
        "text",
        "text",
        "boolean",
        "number",
        "date",
        "number",
        "number",
        "text",
    ]
    assert (columns[2].categories, columns[-1].categories) == (("10", "20", "30"), ())
    assert model.score(FRAME[300:], Y[300:]) > 0.95
    assert model.feature_names_in_.tolist() == list(FRAME)


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame[frame.columns[::-1]].assign(extra=1),
        lambda frame: pl.from_pandas(frame.assign(grade=frame["grade"].astype(float))),
        lambda frame: pl.from_pandas(frame.assign(grade=frame["grade"].astype(float))).cast(
            {"colour": pl.Categorical, "day": pl.Date}
        ),
        lambda frame: frame.assign(
            day=frame["day"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
        ),
        lambda frame: frame.astype(object),
        lambda frame: frame.assign(day=frame["day"].dt.to_period("D")),
        lambda frame: pa.table(frame[frame.columns[::-1]]),
        lambda frame: pa.RecordBatch.from_pandas(frame[frame.columns[::-1]]),
        lambda frame: pl.from_pandas(frame.assign(grade=frame["grade"].astype(float))).lazy(),
        lambda frame: dd.from_pandas(frame[frame.columns[::-1]], npartitions=3),
        lambda frame: frame[frame.columns[::-1]].to_dict("records"),
        lambda frame: [row.dropna().to_dict() | {"empty": None} for _, row in frame.iterrows()],
        lambda frame: [row[::-1] for _, row in frame.iterrows()],
        lambda frame: frame[frame.columns[::-1]].to_records(index=False),
        lambda frame: frame.rename(columns=" {}".format),
        lambda frame: frame.set_axis(range(9), axis=1),
        lambda frame: frame.to_numpy(object).tolist(),
        lambda frame: {name: frame[name].tolist() for name in frame},
        lambda frame: list(zip(*(frame[name].array for name in frame), strict=True)),
        lambda frame: {**frame, "day": np.array([*frame["day"].to_numpy("M8[ns]")], object)},
    ],
)
def test_the_same_table_in_another_form(model, form):
    assert_array_equal(model.predict(form(FRAME)), model.predict(FRAME))


def test_numpys_true_is_not_a_gap():
    rows = [[flag, "a"] for flag in np.arange(20) % 2 == 0]
    schema = MLPClassifier(2).fit(rows, np.arange(20) % 2).to_predictor().schema
    assert schema.table(rows)[:2, 0].tolist() == [1, 0]


@pytest.mark.parametrize(
    "form",
    [
        pl.from_pandas,
        pa.table,
        lambda frame: pl.from_pandas(frame).lazy(),
        lambda frame: frame.to_dict("records"),
        lambda frame: frame.to_dict("list"),
    ],
)
def test_another_form_fits_as_pandas_does(form):
    frame = FRAME.drop(columns="grade")
    expected, found = (
        MLPRegressor(3, stop=Stop(iterations=3), random_state=0).fit(table, Y)
        for table in (frame, form(frame))
    )
    assert found.to_predictor().schema == expected.to_predictor().schema
    assert_array_equal(found.predict(frame), expected.predict(frame))


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("rows", [1, 5, 1200])
def test_a_table_of_any_length_is_read_alike(form, rows):
    frame = (
        make_frame(1200)[0].drop(columns="day").astype({"grade": str}).astype({"grade": "category"})
    )
    schema = fit_schema(frame)
    assert_array_equal(schema.table(form(frame[:rows])), schema.table(frame)[:rows])


@pytest.mark.parametrize("read", [pd.read_parquet, pl.read_parquet, pyarrow.parquet.read_table])
def test_a_period_is_the_date_of_its_start(read, tmp_path):
    months = pd.PeriodIndex(["2020-01", None, "2020-03"], freq="M")
    pd.DataFrame({"month": months}).to_parquet(tmp_path / "months")
    schema = fit_schema(frame := read(tmp_path / "months"))
    assert schema.columns[0].kind == "date"
    assert schema.table(frame)[:, 0] == pytest.approx(
        [1577836800, np.nan, 1583020800], abs=0, nan_ok=True
    )


@pytest.mark.parametrize("dtype", [float, object, "str", "category"])
@pytest.mark.parametrize("settings", [{}, {"hidden_layer_sizes": 2, "standardize": False}])
def test_a_column_that_was_empty_has_no_effect(dtype, settings):
    frame = pd.DataFrame({"x": np.arange(12.0), "note": pd.Series([None] * 12, dtype=dtype)})
    model = MLPRegressor(random_state=0, **settings).fit(frame, frame["x"])
    for note in ("late", 5.0):
        assert_array_equal(model.predict(frame.assign(note=note)), model.predict(frame))


def test_unseen_missing_and_far_values_give_finite_predictions(model):
    row = {
        "size": 1e12,
        "colour": "violet",
        "grade": 99,
        "sold": None,
        "count": "",
        "day": datetime.date(1900, 1, 1),
        "constant": 8,
        "empty": 1,
        "id": None,
    }
    assert np.isfinite(model.predict(row)).all()
    assert model.predict({**row, "day": "1900-01-01", "constant": 3}) == model.predict(row)


def test_columns_are_never_misread(model):
    with pytest.raises(ValueError, match=r"lacks the columns \['size'\].*did you mean 'Size'"):
        model.predict(FRAME.rename(columns={"size": "Size"}))
    with pytest.raises(ValueError, match="more than one column called 'size'"):
        model.predict(pd.concat([FRAME, FRAME["size"]], axis=1))
    with pytest.raises(ValueError, match=r"column 'size' must hold numbers.*'big'"):
        model.predict(FRAME.assign(size="big"))
    with pytest.raises(ValueError, match="infinity at row 0 of column 'size'"):
        model.predict(FRAME.assign(size=np.inf))


def test_rows_and_columns_beside_frames():
    x = np.arange(12.0)
    model = MLPRegressor(2).fit({"a": x, "b": x % 3}, x)
    expected = model.predict([[10, 1]])
    assert model.predict([namedtuple("Row", "b a")(1, 10)]) == expected
    assert model.predict([namedtuple("Row", "x y")(10, 1)]) == expected
    assert model.predict({"b": [1], "a": [10], "unused": [[1, 2]]}) == expected
    with pytest.raises(ValueError, match="equally long"):
        model.predict({"a": [1, 2], "b": [1]})
    model.fit(np.column_stack([x, x * np.nan]), x)
    assert model.predict([[1, "late"]]) == model.predict([[1, None]])


def test_integer_labels_are_not_names(rng):
    frame = pd.DataFrame(rng.normal(size=(50, 3)))
    model = MLPRegressor(2).fit(frame, frame[0])
    assert not hasattr(model, "feature_names_in_")
    # The same labels in another order can only mean the same columns.
    for same in (frame.set_axis([1, 2, 3], axis=1), frame.add_prefix("c"), frame[[2, 0, 1]]):
        assert_array_equal(model.predict(same), model.predict(frame.to_numpy()))


def test_one_stray_cell_does_not_make_categories():
    texts = [str(i / 2) for i in range(60)]
    model = MLPRegressor(2).fit(pd.DataFrame({"x": texts}), range(60))
    assert model.to_predictor().schema.columns[0].kind == "number"
    with pytest.raises(ValueError, match=r"'x' holds numbers, but also '\?'"):
        MLPRegressor(2).fit(pd.DataFrame({"x": [*texts, "?"]}), range(61))


def test_an_outlier_does_not_flatten_the_rest(rng):
    x = rng.normal(size=(300, 1))
    y = x[:, 0] > 0
    x[0] = 1e30
    assert MLPClassifier(random_state=0).fit(x, y).score(x, y) > 0.97


def test_missing_labels_are_refused():
    with pytest.raises(ValueError, match="missing labels"):
        MLPClassifier().fit(FRAME[:3], pd.Series(["a", None, "b"]))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("settings", [{}, {"hidden_layer_sizes": 8, "learning_rate_init": 0.02}])
def test_sparse_input_stays_sparse(settings, rng):
    rows, width = 3000, 20_000
    y = rng.integers(0, 2, rows)
    columns = np.column_stack([y * 5 + rng.integers(0, 5, rows), rng.integers(10, width, rows)])
    X = scipy.sparse.csr_array(
        (np.full(2 * rows, 7.0), columns.ravel(), np.arange(rows + 1) * 2), (rows, width)
    )
    tracemalloc.start()
    model = MLPClassifier(max_iter=4, random_state=0, **settings).fit(X[:2500], y[:2500])
    accuracy = model.score(X[2500:], y[2500:])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy > 0.97
    assert peak < rows * width * 4
    assert_allclose(model.predict_proba(X[:9].toarray()), model.predict_proba(X[:9]), atol=1e-5)


SPREAD = np.linspace(1, 2, 60)


@pytest.mark.parametrize(
    "constant",
    [
        SPREAD * 0.3 / SPREAD,
        (SPREAD + 0.3) - SPREAD,
        (SPREAD**17 + 0.3) - SPREAD**17,
        np.float32(0.1) * 3 * SPREAD.astype("f") / SPREAD.astype("f"),
        np.where(SPREAD > 1.5, 0.3, float(np.float32(0.3))),
        (SPREAD + 0.3) - SPREAD - 0.3,
        np.full(60, np.nan),
    ],
)
def test_a_column_that_varies_by_rounding_has_no_effect(constant):
    model = MLPRegressor(2, random_state=0).fit(np.column_stack([SPREAD, constant]), SPREAD)
    assert model.predict([[1.5, 0.31]]) == model.predict([[1.5, 0.3]])


@pytest.mark.parametrize(
    "x", [1e15 + np.arange(60) % 2, 1e12 + SPREAD, 1e-30 * SPREAD, 52.52 + 1e-6 * SPREAD]
)
def test_a_small_spread_is_not_taken_for_rounding(x):
    y = (x - x[0]) / np.ptp(x)
    assert MLPRegressor(2, random_state=0).fit(x[:, None], y).score(x[:, None], y) > 0.99


def test_a_plain_network_has_inputs_for_the_commonest_categories():
    stores = pd.DataFrame(
        {"store": [f"s{i:03}" for i in [*range(300), *range(300), *range(44, 300)]]}
    )
    model = MLPRegressor(1, stop=Stop(iterations=1)).fit(stores, range(len(stores))).to_predictor()
    assert len(model.schema.columns[0].categories) == 300
    assert model.encoding.center.tolist() == list(range(44, 300))
