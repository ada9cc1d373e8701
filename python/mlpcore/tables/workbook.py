"""Cut a workbook's sheet into cells."""

import io
from itertools import islice
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from .cells import Cells, Grid
from .errors import TableError, option
from .layout import find_layout
from .names import match_columns
from .options import Options
from .rows import HEAD_ROWS, Row
from .workbook_size import check_archive, check_sheet, not_a_workbook


def read_workbook(data: bytes, options: Options) -> Grid:
    """Read the chosen sheet, or the only one that holds a table."""
    check_archive(data)
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            values = _filled_rows(_choose_sheet(data, book, options.sheet), options.skip_rows)
    except CalamineError as error:
        raise not_a_workbook(error) from None

    rows = (Row(number, [_spell(cell).strip() for cell in row]) for number, row in values.items())
    head = list(islice((row for row in rows if row.filled), HEAD_ROWS))
    names, body = find_layout(head, options, "row")
    numbers = [number for number in values if number >= body[0].number]
    records = (values[number] for number in numbers)
    columns = [_column(cells, options.decimal) for cells in zip(*records, strict=True)]
    return Grid(names or [""] * len(columns), columns, lambda index: f"row {numbers[index]}")


def _filled_rows(sheet: Any, skip: int | None) -> dict[int, list[Any]]:
    """Return the rows that are not empty, by their numbers in the sheet."""
    try:
        values = sheet.to_python(skip_empty_area=False)
    except BaseException as error:
        # A panic in the library's Rust code arrives as a BaseException that cannot be imported.
        is_panic = type(error).__name__ == "PanicException"
        if not (is_panic or isinstance(error, OverflowError | ValueError)):
            raise
        raise TableError(
            f"sheet {sheet.name!r} has a cell that is formatted as a date or a time, but whose "
            f"number is too large for one ({error}); correct it, or format it as a number"
        ) from None
    numbered = islice(enumerate(values, 1), skip, None)
    return {number: row for number, row in numbered if row.count("") < len(row)}


def _choose_sheet(data: bytes, book: CalamineWorkbook, wanted: str | int | None) -> Any:
    def load(name: str) -> Any:
        check_sheet(data, name)
        return book.get_sheet_by_name(name, load_merged_cells=False)

    names = book.sheet_names
    if wanted is not None:
        by_number = {str(number): name for number, name in enumerate(names, 1)}
        name = (by_number | match_columns([str(wanted)], names)).get(str(wanted))
        if name is None:
            raise TableError(f"no sheet is {wanted!r}; set {option('sheet')} to one of {names}")
        return load(name)

    shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = map(load, shown)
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
    # As text, 1.234 could also mean 1,234. Written as 1.2340, it cannot.
    if text[-4:-3] == ".":
        text += "0"
    return text.replace(".", decimal or ".")
