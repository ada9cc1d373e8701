"""One spelling of a cell, whichever way it comes in."""

import datetime
import io
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from mlpcore import MLPRegressor, UnknownCategoryWarning
from mlpcore.preprocessing.kinds import extended, fit_schema


def categories(values):
    return pd.DataFrame({"c": pd.Categorical(values)})


@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        ([0.1, 1 / 3], np.float32([0.1, 1 / 3])),
        (np.float32([0.1, 1 / 3]), [0.1, 1 / 3]),
        (np.float32([0.1, 0.7]), ["0.1", "0.70"]),
        ([0.1000000001, 0.1000000002], [0.1000000001, 0.1000000002]),
        ([False, True], [0, 1]),
        ([0, 1], [False, True]),
        ([False, True], ["false", "TRUE"]),
        (["FALSE", "TRUE"], [False, True]),
        ([7, 12], ["7.0", " 12"]),
        (["02134", "10001"], [2134.0, 10001.0]),
        (["038.9", "1.50"], [38.9, 1.5]),
        (["10:00", "11:30"], [datetime.time(10), datetime.time(11, 30)]),
        ([2**60, 2**60 + 1], [2**60, 2**60 + 1]),
        ([" Private", "State  "], ["Private\t", "\u00a0State"]),
        (["Zu\u0308rich", "New\u00a0York"], ["Zürich", "New York"]),
        (pd.to_datetime(["2020-01-01", "2021-01-01"]), ["2020-01-01", datetime.date(2021, 1, 1)]),
        (["2020-01-01", "2021-01-01"], pd.to_datetime(["2020-01-01", "2021-01-01"])),
    ],
)
def test_a_category_in_another_type_or_spelling(fitted, given):
    schema = fit_schema(categories(fitted))
    expected = schema.table(categories(fitted))
    assert sorted(expected.ravel()) == [0, 1]
    for X in (pd.DataFrame({"c": given}), {"c": given}, [[cell] for cell in given]):
        assert_array_equal(schema.table(X), expected)


def test_codes_are_not_confused():
    schema = fit_schema(categories(["007", "038.9", "38.9", "1.1"]))
    assert schema.table([["7"], ["1.10"], ["38.9"], [7]]).ravel().tolist() == [-1, -1, 3, 0]
    with pytest.raises(
        ValueError, match=r"38.9, which could be '038.9' or '38.9'; read it as text"
    ):
        schema.table([[38.9]])


def test_the_marks_of_training_hold_in_a_frame_from_pandas():
    clean = pd.DataFrame(
        {"x": [1, np.nan, np.nan], "n": [np.nan, 2, 3], "zip": ["007", None, None]}
    )
    clean = clean.assign(job=["-", None, "a"], ok=[True, False, None])
    schema = replace(fit_schema(clean), missing=("-999", "?"), placeholders=("-",))
    text = "x, n, zip, job, ok\n1, -,007, -, yes\n-999.0,2,-999, ?, FALSE\n-999,3,, a, ?\n"
    assert_array_equal(schema.table(pd.read_csv(io.StringIO(text))), schema.table(clean))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_mark_holds_in_an_array(dtype):
    model = MLPRegressor(2).fit([[1.0], [2.0], [np.nan]], [1, 2, 5]).to_predictor()
    model = replace(model, schema=replace(model.schema, missing=("-999.9",)))
    assert model.predict(X := np.array([[-999.9]], dtype)) == model.predict([[np.nan]])
    assert not np.isnan(X).any()


def test_a_column_of_mostly_unknown_categories_gets_a_warning():
    ids = ["twice"] * 2 + [f"id{number}" for number in range(38)]
    frame = pd.DataFrame({"job": ["a", "b"] * 20, "id": ids})
    model = MLPRegressor(2).fit(frame, range(40))
    model.predict(frame.assign(job=["a", "b", "new", "a"] * 10, id="new"))
    with pytest.warns(UnknownCategoryWarning, match=r"'job'.*knows \['a', 'b'\]"):
        model.predict(frame.assign(job=["A", "B"] * 20))


def test_a_schema_is_extended_without_moving_its_codes():
    schema = fit_schema(first := {"c": ["m", "z"], "late": [None, None], "x": [1, 2]})
    assert extended(schema, first) is schema
    wider = extended(schema, later := {"c": [" z", "a", 7], "late": [3, 4, None], "x": [1, 2, 3]})
    assert wider.columns[0].categories == ("m", "z", "7", "a")
    assert_array_equal(wider.table(later), [[1, 3, 1], [3, 4, 2], [2, np.nan, 3]])


def test_a_category_that_pandas_reads_as_a_gap():
    written = {"veneer": ["None", "Stone", "Brick"], "gappy": ["None", "Stone", ""]}
    frame = pd.read_csv(io.StringIO("veneer,gappy\nNone,None\nStone,Stone\nBrick,\n"))
    assert_array_equal(fit_schema(written).table(frame), [[1, np.nan], [2, 1], [0, np.nan]])


def test_codes_too_long_for_int64():
    codes = [10**21, 10**21 + 1]
    schema = fit_schema(categories(list(map(str, codes))))
    assert schema.table(pl.DataFrame({"c": pl.Series(codes, dtype=pl.Int128)})).tolist() == [
        [0],
        [1],
    ]


@pytest.mark.parametrize("library", [lambda frame: frame, pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("kept", [["id", "x"], ["id", "x", "count", "town", "ok", "nothing"]])
def test_a_row_alone_is_read_as_it_is_among_others(library, kept):
    frame = pd.DataFrame(
        {
            "id": [2**60, 2**60 + 1, 2**60 + 2],  # the same number, as floats
            "x": [0.5, np.nan, -999],
            "count": pd.array([1, None, 3], "Int64"),
            "town": ["Ely", None, "Rye "],
            "ok": [True, False, True],
            "nothing": np.nan,
        }
    )[kept]
    schema = replace(fit_schema(frame.astype({"id": "category"})), missing=("-999",))
    given = frame.assign(nothing=1.0).iloc[:, ::-1]
    rows = [schema.table(library(given[place : place + 1])) for place in range(3)]
    assert_array_equal(np.vstack(rows), schema.table(frame))
    assert [row[0, 0] for row in rows] == [0, 1, 2]
