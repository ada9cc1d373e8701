"""How cells become numbers, dates, booleans and text."""

from datetime import datetime

import pandas as pd
import pytest

from mlpcore.tables import TableError, read_table

JAN_31, FEB_1 = datetime(2024, 1, 31), datetime(2024, 2, 1)


@pytest.fixture
def column(read):
    """Read cells as the column "x" of a table, giving None for the missing ones."""

    def column(cells, **options):
        text = "id;x\n" + "".join(f"{n};{cell}\n" for n, cell in enumerate(cells))
        return [None if pd.isna(value) else value for value in read(text, **options)["x"]]

    return column


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "?", "NA", "", "-", "#DIV/0!", "+2"], [1, None, None, None, None, None, 2]),
        (["1e3", "3504.", ".5", "-inf"], [1000, 3504, 0.5, float("-inf")]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["1.234", "2.5"], [1.234, 2.5]),
        (["1,234", "1,234,567", "12,34,567"], [1234, 1234567, 1234567]),
        (["1'234.5", "1 000"], [1234.5, 1000]),
        (["\u22121.5", "(2.5)", "3.5-", "\uff14"], [-1.5, -2.5, -3.5, 4]),
        (["$1,200.50", "-$3", "4"], [1200.5, -3, 4]),
        (["2,5 kg", "3 kg"], [2.5, 3]),
        (["5%", "12.5%"], [0.05, 0.125]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["007", "12", "345"], ["007", "12", "345"]),
        (["038.9", "38.9", "250.01"], ["038.9", "38.9", "250.01"]),
        (["038", "38", "38.9"], ["038", "38", "38.9"]),
        (["003.0", "401", "V57.1"], ["003.0", "401", "V57.1"]),
        (["-03.5", "012.5", "0.5"], [-3.5, 12.5, 0.5]),
        (["13/05/55", "15/07/75"], [datetime(1955, 5, 13), datetime(1975, 7, 15)]),
        (["13-May-55", "31-Jan-24"], [datetime(1955, 5, 13), JAN_31]),
        (["31-01-24", "01-02-24"], [JAN_31, FEB_1]),
        (["99-12-31", "24-01-31"], [datetime(1999, 12, 31), JAN_31]),
        (["12345678901234567890", "1"], ["12345678901234567890", "1"]),
        (["None", "Na", "-", "NA", " a "], ["None", "Na", "-", None, "a"]),
        (["18.00.00", "10.05.00"], ["18.00.00", "10.05.00"]),
        (["TRUE", "false", "?"], [True, False, None]),
        (["yes", "no"], ["yes", "no"]),
        (["2024-01-31", "?"], [JAN_31, None]),
        (["31/01/2024", "1/2/2024"], [JAN_31, FEB_1]),
        (["1/31/24", "2/1/24 1:30 PM"], [JAN_31, datetime(2024, 2, 1, 13, 30)]),
        (["01.02.2024", "01.02.24 9:05"], [FEB_1, datetime(2024, 2, 1, 9, 5)]),
        (["2024/1/31", "1 Feb 2024", "January 31, 2024"], [JAN_31, FEB_1, JAN_31]),
        (["2024-02-01T01:00:00+01:00", "2024-01-31T00:00:00Z"], [FEB_1, JAN_31]),
    ],
)
def test_cells_are_read_without_options(column, cells, expected):
    assert column(cells) == expected


@pytest.mark.parametrize(
    ("cells", "message", "options", "last"),
    [
        (["5", "1.234"], "line 3, column 'x': '1.234'.*--decimal", {"decimal": ","}, 1234),
        (["5", "1,234"], "'1,234'.*--decimal", {"decimal": ","}, 1.234),
        (["01/02/2024"], "'01/02/2024'.*--day-first", {"day_first": True}, FEB_1),
        (["02/01/2024"], "--no-day-first", {"day_first": False}, FEB_1),
        (["24-01-30", "24-01-31"], "year first or last", {"year_first": True}, JAN_31),
        (["24/01/30", "24/01/31"], "--year-first", {"year_first": True}, JAN_31),
        (["31-01-24"], "--no-year-first", {"year_first": False}, JAN_31),
        (["1", "2", "oops"], "line 4.*'oops'.*--missing", {"missing": ["oops"]}, None),
        (["1", "2", "5more"], "--types 'x=text'", {"types": {"x": "text"}}, "5more"),
        ([*map(str, range(99)), "07"], "'07'.*code", {"types": {"x": "number"}}, 7),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(column, cells, message, options, last):
    with pytest.raises(TableError, match=message):
        column(cells)
    assert column(cells, **options)[-1] == last


@pytest.mark.parametrize(
    ("cells", "stray"),
    [
        (["1.5"] * 3021 + ["1.5x"] + ["2.5"] * 3000, "1.5x"),
        (["15"] * 3021 + ["0x1F"] + ["25"] * 3000, "0x1F"),
        (["unknown"] * 9 + ["1", "2", "3"], "unknown"),
        (["007", "1.5", "2.5", "x"], "x"),
        (["1.5", "2.5", "3,5"], "3,5"),
        (["1 kg", "2 kg", "300 g"], "300 g"),
        (["1%", "2%", "3"], "3"),
        (["2024-01-31", "2024-02-30"], "2024-02-30"),
        (["2024-01-31", "2024-13-01"], "2024-13-01"),
        (["2024-01-31", "2024-02-01", "today"], "today"),
        (["31/01/2024", "30/01/2024", "01/29/2024"], "01/29/2024"),
        (["true", "false", "maybe"], "maybe"),
    ],
)
def test_a_stray_cell_is_pointed_out(column, cells, stray):
    with pytest.raises(TableError, match=f"line {cells.index(stray) + 2}, column 'x': '{stray}'"):
        column(cells)


def test_a_year_just_ahead_is_doubtful_only_beside_the_last_century(column):
    soon = datetime.now().year + 3
    cell = f"13/05/{soon % 100}"
    assert column([cell]) == [datetime(soon, 5, 13)]
    with pytest.raises(TableError, match=f"could be in {soon - 100} or {soon}.*--latest-year"):
        column(["15/07/75", cell])
    assert column(["15/07/75", cell], latest_year=2020)[1] == datetime(soon - 100, 5, 13)


def test_line_numbers_count_titles_blank_rows_and_line_breaks(read):
    with pytest.raises(TableError, match="line 9, column 'b'"):
        read('A title\n\na,b\n"x\ny",1\n\n,\nz,2\nz,bad\n')


def test_other_columns_settle_a_doubt(read):
    table = read("a;b;c;d\n1.234;2,5;01/02/2024;31/01/2024\n")
    assert table.iloc[0].tolist() == [1234, 2.5, FEB_1, JAN_31]
    assert read("a,b\n1.234,5\n")["a"].tolist() == [1.234]


def test_a_late_cell_settles_a_doubt(column):
    assert column(["1.234"] * 3021 + ["2,5"] + ["1.234"] * 3000)[0] == 1234
    assert column(["2,5"] * 3021 + ["1.234"] + ["2,5"] * 3000)[3021] == 1234
    assert column(["12345"] * 3021 + ["01234"] + ["12345"] * 3000)[0] == "12345"
    assert column(["250.1"] * 3021 + ["038.9"] + ["250.1"] * 3000)[3021] == "038.9"


def test_identifiers_of_which_many_have_letters_are_text(column):
    cells = [*map(str, range(20)), *(f"PC {n}" for n in range(6))]
    assert column(cells) == cells


def test_a_few_codes_with_letters_make_a_column_text(column):
    cells = [*map(str, range(250, 400)), *(f"V{n}.1" for n in range(6))]
    assert column(cells) == cells


def test_a_numeric_marker_matches_by_value(column):
    assert column(["-200", "-200,0", "1,5"], missing=["-200"]) == [None, None, 1.5]


@pytest.mark.parametrize(
    ("cells", "mark"),
    [(["1,5", "-9,5"], "-9,5"), (["1.5", "9.99E+37"], "9.99e37"), (["1.5", "-999.0"], "-999.")],
)
def test_a_marker_that_reads_as_a_number_is_still_missing(column, cells, mark):
    assert column(cells, missing=[mark]) == [1.5, None]


def test_types_force_a_reading_and_keep_empty_columns(read):
    types = {" CODE": "text", "n": "number", "ok": "boolean", "gone": "date"}
    empty = {"e1": "number", "e2": "date", "e3": "boolean", "e4": "text"}
    table = read("code,n,ok,e1,e2,e3,e4,e5\n7.0,007,yes,,,,,\n", types=types | empty)
    assert list(table) == ["code", "n", "ok", *empty]
    assert table.iloc[0, :3].tolist() == ["7.0", 7, True]
    assert [dtype.kind for dtype in table.dtypes] == list("OibfMbO")
    assert table[list(empty)].isna().all(axis=None)


@pytest.mark.parametrize("text", ["a,b\n?,NA\n", "a,b\n\n?,\n,\n", "a\nNA\n"])
def test_a_row_of_missing_marks_is_still_a_row(read, text):
    table = read(text, types={"a": "number", "b": "text"})
    assert len(table) == 1
    assert table.isna().all(axis=None)


def test_numbered_names_in_types_mean_no_header(read):
    table = read("red,big\n", types={"column1": "text", "column2": "text"})
    assert table.to_dict("list") == {"column1": ["red"], "column2": ["big"]}


def test_infinity_can_be_marked_as_missing(tmp_path):
    (path := tmp_path / "table.csv").write_text("a,b\n1.5,2\ninf,3\n2.5,4\n")
    assert read_table(path, missing=["inf"])["a"].isna().tolist() == [False, True, False]


def test_units_are_refused_above_a_column_that_is_read_as_text(read):
    with pytest.raises(TableError, match="both look like headers"):
        read("a,b,price\n-,-,$\n1,2,3\n4,5,6\n", types={"price": "text"})


def test_a_second_header_is_refused_when_types_are_given(tmp_path):
    (path := tmp_path / "table.csv").write_text("a,b,c\nkg,cm,name\n1,2,x\n3,4,y\n5,6,x\n")
    with pytest.raises(TableError, match="both look like headers"):
        read_table(path, types={"c": "text"})
