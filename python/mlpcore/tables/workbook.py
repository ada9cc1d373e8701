"""Cut a workbook's sheet into cells."""

import io
from itertools import islice
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from .cells import Cells, Grid
from .errors import TableError, option
from .layout import HEAD_ROWS, Row, find_layout
from .names import match_columns
from .options import Options


def read_workbook(data: bytes, options: Options) -> Grid:
    """Read the chosen sheet, or the only one that holds a table."""
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            values = _choose_sheet(book, options.sheet).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise TableError(f"the file is damaged or is not a workbook: {error}") from None

    numbered = islice(enumerate(values, 1), options.skip_rows, None)
    rows = (Row(number, [_spell(value).strip() for value in row]) for number, row in numbered)
    head = list(islice((row for row in rows if row.filled), HEAD_ROWS))
    names, body = find_layout(head, options, "row")
    first = body[0].number
    columns = [_column(cells, options.decimal) for cells in zip(*values[first - 1 :], strict=True)]
    return Grid(names or [""] * len(columns), columns, lambda index: f"row {first + index}")


def _choose_sheet(book: CalamineWorkbook, wanted: str | int | None) -> Any:
    names = book.sheet_names
    if wanted is not None:
        by_number = {str(number): name for number, name in enumerate(names, 1)}
        name = (by_number | match_columns([str(wanted)], names)).get(str(wanted))
        if name is None:
            raise TableError(f"no sheet is {wanted!r}; set {option('sheet')} to one of {names}")
        return book.get_sheet_by_name(name, load_merged_cells=False)

    shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in shown]
    used = [sheet for sheet in sheets if sheet.height]
    # A single row or column beside a real table is a sheet of notes.
    tables = [sheet for sheet in used if sheet.height > 1 and sheet.width > 1] or used
    if not tables:
        raise TableError("the file holds no table")
    if len(tables) > 1:
        choices = [sheet.name for sheet in tables]
        raise TableError(f"the sheets {choices} all hold data; choose one with {option('sheet')}")
    return tables[0]


def _column(values: tuple[Any, ...], decimal: str | None) -> Cells:
    """Keep a column of stored numbers as it is, and spell out any other."""
    present = [None if value == "" else value for value in values]
    if all(value is None or type(value) in (int, float) for value in present):
        if all(value is None or _is_whole(value) for value in present):
            return pa.chunked_array([[v if v is None else int(v) for v in present]], pa.int64())
        return pa.chunked_array([present], pa.float64())
    return pa.chunked_array([[_spell(value, decimal) or None for value in values]], pa.string())


def _is_whole(number: float) -> bool:
    return abs(number) < 2**53 and number == int(number)


def _spell(value: Any, decimal: str | None = None) -> str:
    if not isinstance(value, float):
        return str(value)
    if _is_whole(value):
        return str(int(value))
    text = repr(value)
    # A fourth decimal keeps a stored 1.234 from looking like a thousand.
    if text[-4:-3] == ".":
        text += "0"
    return text.replace(".", decimal or ".")
