"""Formats, dialects and layouts: each way of saving a table gives the same table."""

import bz2
import csv
import gzip
import io
import lzma
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mlpcore.tables import TableError, match_columns, read_table

CLEAN = "city,price,rooms\nZürich,1250.5,3\nLa Coruña,980.25,2\nCrèvecœur,-2.5,10\n"
EXPECTED = {
    "city": ["Zürich", "La Coruña", "Crèvecœur"],
    "price": [1250.5, 980.25, -2.5],
    "rooms": [3, 2, 10],
}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
BODY = CLEAN.partition("\n")[2]
ROWS = [list(EXPECTED), *zip(*EXPECTED.values(), strict=True)]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet(columns):
    pyarrow.parquet.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1250", "1.250"),
    "thousands spaces": EUROPEAN.replace("1250", "1\u202f250"),
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"'),
    "aligned": " " + CLEAN.replace(",", " \t ").replace("La Coruña", '"La Coruña"'),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace("1250.5", '"1,250.5"').replace(",", ", ").replace(", 25", ",25"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "comments": '# Flats, by city\n#\n# a 5" nail; x; y; z\n\n#a,b,c\n' + CLEAN,
    "many comments": "% note\n" * 300 + CLEAN.replace(",", "\t"),
    "numpy's header": "# saved by a script\n# " + CLEAN,
    "aligned, with spaces in cells": pd.DataFrame(EXPECTED).to_string(index=False, col_space=11),
    "separate accents": CLEAN.replace("ü", "u\u0308"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Prices, by city\n\n" + CLEAN,
    "padded title": "Prices,,\nExported,2024-05-01,\n,,\n" + CLEAN,
    "group names": "Place,Flat,\n" + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "blank rows": "\n" + CLEAN.replace("3\n", "3\n\n  \n, ,\n") + ",,\n,\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator ends rows only": "city,price,rooms\n" + BODY.replace("\n", ",\n"),
    "separator ends header only": "city,price,rooms,\n" + BODY,
    "leftover commas": EUROPEAN.replace("\n", ";;,,\n") + ";;;;,,,\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "parquet": parquet(EXPECTED),
    "workbook": workbook(notes=[["Read me"]], data=ROWS),
    "offset workbook": workbook(data=[["Prices"], [], *([None, *row] for row in ROWS)]),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_table(read, way):
    pd.testing.assert_frame_equal(read(SAVED[way]), pd.DataFrame(EXPECTED), check_index_type=True)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (BODY, [list(row) for row in ROWS[1:]]),
        ("1,2,3\n", [[1, 2, 3]]),
        ("1,5;2,5\n3,5;4,5\n", [[1.5, 2.5], [3.5, 4.5]]),
        ('18.0   8  1\t"a b"\n15.5   6  2\t"c"\n', [[18, 8, 1, "a b"], [15.5, 6, 2, "c"]]),
        ("Sales by day\n1,2,3\n4,5,6\n", [[1, 2, 3], [4, 5, 6]]),
        ("7XKQM,1.5\n3AB,2\n9C,3\n", [["7XKQM", 1.5], ["3AB", 2], ["9C", 3]]),
        ("crew,1\n1st,0\ncrew,1\n2nd,1\n", [["crew", 1], ["1st", 0], ["crew", 1], ["2nd", 1]]),
        ("# made by hand\n1.5,2\n3.5,4\n", [[1.5, 2], [3.5, 4]]),
        ("#ff0000,1\nred,2\n", [["#ff0000", 1], ["red", 2]]),
        ("p,x\ne,x\np,b\n", [["p", "x"], ["e", "x"], ["p", "b"]]),
    ],
)
def test_columns_without_a_header_are_numbered(read, text, rows):
    table = read(text)
    assert list(table) == [f"column{n + 1}" for n in range(len(rows[0]))]
    assert table.to_numpy().tolist() == rows


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("price\n1,5\n2,25\n", {"price": [1.5, 2.25]}),
        ("full name\nAda King\nAl Poe\n", {"full name": ["Ada King", "Al Poe"]}),
        ("at\n2024-01-31 10:00\n", {"at": [datetime(2024, 1, 31, 10)]}),
        (",a\n0,x\n1,y\n", {"column1": [0, 1], "a": ["x", "y"]}),
        (",a,b\nr,x,y\n", {"column1": ["r"], "a": ["x"], "b": ["y"]}),
        ("0,1,2,y\n5,3,4,1\n", {"0": [5], "1": [3], "2": [4], "y": [1]}),
        ('a,b\n1,"x\ny"\n2,5" nail\n', {"a": [1, 2], "b": ["x\ny", '5" nail']}),
        (
            '"x" "y"\n"1" 2.5 "a b"\n"2" 3 "c"\n',
            {"column1": [1, 2], "x": [2.5, 3], "y": ["a b", "c"]},
        ),
        ('"x"\n"a" 2.5\n"b" 3\n', {"column1": ["a", "b"], "x": [2.5, 3]}),
        ('"x";"y"\n"a";"p";"q"\n', {"column1": ["a"], "x": ["p"], "y": ["q"]}),
        ("x\ty\nr\tu\t1\ns\tv\t2\n", {"column1": ["r", "s"], "x": ["u", "v"], "y": [1, 2]}),
        ("x,y\n1,5,0.5\n2,6,1.5\n", {"column1": [1, 2], "x": [5, 6], "y": [0.5, 1.5]}),
        ("a\tb\nr\tx\ty\ns\tz\tw\n", {"column1": ["r", "s"], "a": ["x", "z"], "b": ["y", "w"]}),
        ("#by me, today\na,b\nx,y\n", {"a": ["x"], "b": ["y"]}),
        ("#,name\n1,x\n2,y\n", {"#": [1, 2], "name": ["x", "y"]}),
        ("# of rooms,size\n1,5\n2,6\n", {"# of rooms": [1, 2], "size": [5, 6]}),
        ("# x y\n1.5 2\n3.5 4\n", {"x": [1.5, 3.5], "y": [2, 4]}),
        ("land,2019,2020\nPeru,7.5,4.1\n", {"land": ["Peru"], "2019": [7.5], "2020": [4.1]}),
        ("GDP\nland,2020,2019\nPeru,7.5,4.1\n", {"land": ["Peru"], "2020": [7.5], "2019": [4.1]}),
        ("id,2020-01,2020-02\n1,7,4\n", {"id": [1], "2020-01": [7], "2020-02": [4]}),
        ("name,code2\nx,3AB\ny,9C\n", {"name": ["x", "y"], "code2": ["3AB", "9C"]}),
        ("full name  age\nAda King   36\n", {"full name": ["Ada King"], "age": [36]}),
        ("a,tags\n1,x;y\n2,y;z\n", {"a": [1, 2], "tags": ["x;y", "y;z"]}),
    ],
)
def test_lookalike_layouts(read, text, expected):
    assert read(text).to_dict("list") == expected


@pytest.mark.parametrize(
    ("content", "message", "options", "shape"),
    [
        ("land,2019,2020\nPeru,7,4\n", "line 1 could be.*--header", {"header": True}, (1, 3)),
        ("1,oops,3\n4,5,6\n7,8,9\n", "line 1 could be", {"header": True}, (2, 3)),
        ("red,big\n", "no data rows.*--no-header", {"header": False}, (1, 2)),
        ("g,g\nw,h\n1,2\n3,4\n", "lines 1 and 2.*--skip-rows", {"skip_rows": 1}, (2, 2)),
        (CLEAN + "Total,2228.25,15\n", "line 5.*'Total'.*--totals", {"totals": True}, (3, 3)),
        (CLEAN + "Total,2228.25,15\n", "--no-totals", {"totals": False}, (4, 3)),
        (workbook(a=ROWS, b=ROWS[:2]), "'a', 'b'.*--sheet", {"sheet": " B"}, (1, 3)),
        (workbook(a=ROWS, b=ROWS[:2]), "--sheet", {"sheet": 2}, (3, 3)),
    ],
    ids=range(8),
)
def test_a_doubt_names_the_option_that_settles_it(read, content, message, options, shape):
    with pytest.raises(TableError, match=message):
        read(content)
    assert read(content, **options).shape == shape


BROKEN = {
    "line 5 has 2 field": CLEAN + "Oslo,3",
    "line 3 has 4 field": CLEAN.replace("980.25", "980,25"),
    "line 2 has 2 field": "a,b,c\n1,2\n",
    "line 2 has 3 field": "a,b\n1,2,3\n4,5,6\n",
    "line 502 has 1 field": "a,b\n" + "1,2\n" * 500 + "3\n",
    "line 2 has a quote": 'a,b\n1,"x\n2,y\n3,z\n',
    "line 3 has a quote": 'a,b\n1,x\n2,"y',
    "line 4 has a quote": 'a,b\n1,v\n1,w\n1,"x\n2,"y\n3,z\n',
    "2 columns are named 'a'": "a,a\n1,2\n",
    "holds no table": "",
    "separated by spaces": "pop name\n8.4 New York\n6.7 Rio de Janeiro\n0.7 Oslo\n1 A B C D\n",
    "some cells seem to hold a space": "name size\nNew York 8\nLa Paz 7\nSan Jose 3\n",
    "hold a space or be empty": "New York 8 1\nParis    2 0\nRome     3 1\nLa Paz 1 0\nOslo 7 1\n",
    "a cell that holds the separator": "name,size\nYork,8\nLa Paz, Bolivia,7\nOslo,3\n",
    "this is JSON": '{"a":1,"b":2}\n{"a":2,"b":3}\n',
    "packed with bzip2": bz2.compress(CLEAN.encode()),
    "packed with xz": lzma.compress(CLEAN.encode()),
    "names or data .*400": "sample,400,410,425\nA,0.15,0.25,0.35\nB,0.11,0.21,0.33\n",
    "year first or last": "day\n" + "".join(f"15/{month:02}/01\n" for month in range(1, 13)),
    "an ARFF file": "% Iris\n@RELATION iris\n@attribute a real\n@data\n1\n2\n",
    "some cells hold a space": "city size\nNew York 5\nRio de Janeiro 6\nLa Paz 7\nOslo 8\n",
    "lines 1 and 2 both look like headers": "a,b,price\n-,-,$\n1,2,3\n4,5,6\n",
    "no data rows": "a,b\n",
    "gzip file is damaged": SAVED["gzip"][:-9],
    "Parquet file is damaged": SAVED["parquet"][:-9],
    "not a workbook": SAVED["workbook"][:-99],
    "column 'a' holds list": parquet({"a": [[1]]}),
    "row 5, column 'price': 'soon'": workbook(data=[*ROWS, ["Oslo", "soon", 1]]),
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_file_is_refused_in_one_line(read, message):
    with pytest.raises(TableError, match=message) as refusal:
        read(BROKEN[message])
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "options",
    [
        {"decimal": ";"},
        {"delimiter": "::"},
        {"encoding": "klingon"},
        {"header": 0},
        {"skip_rows": -1},
        {"skip_rows": [0, 1]},
        {"missing": -999},
        {"latest_year": 24},
        {"types": {"price": "float"}},
    ],
)
def test_a_bad_option_is_named(read, options):
    with pytest.raises(TableError, match=next(iter(options))):
        read(CLEAN, **options)


def test_a_first_row_of_text_with_a_gap_is_not_a_title(read):
    table = read("red,big,\nred,big,old\nblue,big,new\nred,big,old\n")
    assert table["column1"].tolist() == ["red", "red", "blue", "red"]


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("cp1250", ["Łódź", "Kraków", "Gdańsk", "Wrocław", "Białystok"]),
        ("cp1250", ["Plzeň", "České Budějovice", "Havířov", "Děčín"]),
        ("cp1251", ["Москва", "Казань", "Омск"]),
        ("cp1252", ["Besançon", "Orléans", "Nîmes", "Sète"]),
        ("cp1252", ["Málaga", "La Coruña", "León"]),
        ("cp1252", ["Oslo"] * 20_000 + ["Tromsø"]),
        ("cp932", ["東京", "大阪", "名古屋"]),
    ],
    ids=range(7),
)
def test_a_code_page_is_recognised_and_named(read, caplog, encoding, towns):
    text = "town,state\n" + "".join(f"{town},open\n" for town in towns)
    assert read(text.encode(encoding), header=True)["town"].tolist() == towns
    [notice] = caplog.messages
    assert f"was read as {encoding}" in notice


def test_unicode_and_a_given_encoding_need_no_notice(read, caplog):
    assert read("a,b\nZürich,<meta charset=windows-1252>\n")["a"][0] == "Zürich"
    assert read(CLEAN.encode("cp1252"), encoding="cp1252").to_dict("list") == EXPECTED
    assert not caplog.messages


@pytest.mark.parametrize(("text", "gap"), [('x\n1\n""\n3\n', 1), ('x\n""\n1\n\n3\n', 0)])
def test_a_quoted_gap_in_a_single_column_is_a_row(read, text, gap):
    assert read(text)["x"].isna().tolist() == [row == gap for row in range(3)]


def test_a_parquet_row_of_nulls_is_a_row(read):
    assert len(read(parquet({"a": [1, None, 3], "b": ["x", None, "y"]}))) == 3


def test_a_period_is_its_first_day(tmp_path, run_python):
    months, quarters = pd.PeriodIndex(["2020-01", None], freq="M"), ["2020Q2", "2020Q3"]
    table = pd.DataFrame({"m": months, "q": pd.PeriodIndex(quarters, freq="Q")})
    table.to_parquet(tmp_path / "t.parquet")
    table.to_csv(tmp_path / "t.csv", index=False)
    for name in ("t.parquet", "t.csv"):
        found = read_table(tmp_path / name, types={"m": "date", "q": "date"})
        assert found.iloc[0].tolist() == [datetime(2020, 1, 1), datetime(2020, 4, 1)]
        assert pd.isna(found["m"][1])
    # In a new process, pandas has not yet told Arrow of the type.
    script = "from mlpcore.tables import read_table; print(read_table('t.parquet')['q'][1])"
    assert run_python(script) == "2020-07-01 00:00:00"


def test_utf8_need_not_look_like_prose(read):
    table = read("a,b\n" + "".join(f"✓,{n}\n" for n in range(40)))
    assert set(table["a"]) == {"✓"}


def test_without_the_extra_one_line_names_it(run_python):
    script = """
        import sys
        sys.modules["pyarrow"] = None
        try:
            import mlpcore.tables
        except ModuleNotFoundError as error:
            print(error)
    """
    assert "'cli' extra" in run_python(script)


def test_a_very_long_cell_is_read_and_the_csv_module_is_left_alone(read):
    limit = csv.field_size_limit()
    assert len(read("a,b\n1," + "x" * 200_000 + "\n")["b"][0]) == 200_000
    assert csv.field_size_limit() == limit < 200_000


def test_a_path_is_never_a_pattern(tmp_path):
    (tmp_path / "a1.csv").write_text("x\n1\n")
    (tmp_path / "a[1].csv").write_text("x\n2\n")
    assert read_table(tmp_path / "a[1].csv")["x"].tolist() == [2]
    with pytest.raises(TableError, match="local file"):
        read_table(tmp_path / "*.csv")


def test_a_workbook_keeps_its_stored_values(read):
    rows = [["x", "mixed", "day", "ok", "id"], [1.234, 1.234, date(2024, 2, 1), True, 7]]
    rows.append([2.0, "NA", datetime(2024, 3, 1, 12), False, 8])
    table = read(workbook(data=rows), types={"id": "text"})
    assert table.iloc[0].tolist() == [1.234, 1.234, datetime(2024, 2, 1), True, "7"]
    assert table["day"][1] == datetime(2024, 3, 1, 12)


def test_parquet_types_are_simplified(read):
    columns = {
        "small": pa.array([1], pa.int8()),
        "money": [Decimal("1.25")],
        "day": [date(2024, 2, 1)],
        "label": pa.array(["007"]).dictionary_encode(),
        "__index_level_0__": [5],
    }
    assert read(parquet(columns)).iloc[0].tolist() == [1, 1.25, datetime(2024, 2, 1), "007"]


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    rows=st.lists(
        st.tuples(
            st.integers(-(10**12), 10**12),
            st.floats(allow_nan=False, allow_infinity=False),
            st.text('ab ,;"\n', max_size=6).map("x{}x".format),
        ),
        min_size=1,
        max_size=6,
    ),
    delimiter=st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("n", "x", "note"), *rows])
    assert list(read_table(path, decimal=".").itertuples(index=False, name=None)) == rows


def test_names_match_exactly_first_and_then_loosely():
    found = match_columns(["age", "Price", "AGE", "gone"], [" price ", "Age", "age"])
    assert found == {"age": "age", "Price": " price ", "AGE": "Age"}


@pytest.mark.parametrize(("wanted", "found"), [(["ab"], ["Ab", "AB"]), (["Ab", "AB"], ["ab"])])
def test_an_ambiguous_name_is_refused(wanted, found):
    with pytest.raises(TableError, match="fits"):
        match_columns(wanted, found)


def test_a_first_record_that_looks_like_a_comment(read):
    assert read("#1 Pizza,3,4.5\nBob,2,3.5\nAl,1,2.5\n")["column2"].tolist() == [3, 2, 1]
