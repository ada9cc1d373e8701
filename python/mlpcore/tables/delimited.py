"""Cut delimited text into cells."""

from collections import deque
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.csv

from .cells import Grid
from .comments import blank_comments
from .delimiters import GUTTERS, ONE_COLUMN, SPACES, even_out, find_delimiter
from .errors import TableError
from .layout import find_layout
from .limits import MAX_COLUMNS, MAX_ROW_BYTES
from .options import Options
from .records import head_rows, offset_of, ragged, records, refuse_long_lines, too_long, usual_width
from .row_labels import widen_header
from .rows import Row, is_filler
from .text import as_utf8


def read_delimited(data: bytes, options: Options) -> Grid:
    """Read CSV and its relatives. Every cell stays a string, and an empty one is null."""
    data, encoding = as_utf8(data, options.encoding)
    refuse_long_lines(data)
    if options.skip_rows is None:
        data = blank_comments(data, options)
    skip = options.skip_rows or 0
    delimiter = options.delimiter or find_delimiter(data, skip)
    data = even_out(data, delimiter)
    head = head_rows(data, delimiter, skip)
    if wide := next((row for row in head if len(row.cells) > MAX_COLUMNS), None):
        raise TableError(f"line {wide.number} has more fields than the limit of {MAX_COLUMNS:,}")
    spaced = delimiter in (SPACES, GUTTERS)
    head = widen_header(data, head, delimiter, options)
    try:
        names, rows = find_layout(head, options, "line")
    except TableError:
        # Cells that a space has shifted make values look like names.
        if spaced and len({len(row.cells) for row in head[len(head) // 2 :]}) > 1:
            width = usual_width(head)
            odd = next(row for row in head[len(head) // 2 :] if len(row.cells) != width)
            raise ragged(odd, width, spaced) from None
        raise
    width = usual_width(rows)
    if any(names[width:]):
        raise ragged(next(row for row in rows if len(row.cells) == width), len(names), spaced)

    skip = _lines_above(data, delimiter, rows[0], skip) if width == 1 else rows[0].number - 1
    columns = _parse(data, delimiter, skip, width)
    # Rows may end in a separator that the header lacks, but may not have values beyond it.
    if names and any(cells.null_count < len(cells) for cells in columns[len(names) :]):
        for row in records(data, delimiter, skip=skip):
            if not all(map(is_filler, row.cells[len(names) :])):
                raise ragged(row, len(names), spaced)

    def locate(index: int) -> str:
        parsed = (row for row in records(data, delimiter, skip=skip) if len(row.cells) == width)
        return f"line {next(islice(parsed, index, None)).number}"

    return Grid(
        (names + [""] * width)[:width],
        columns,
        locate,
        point_is_decimal=delimiter in (",", SPACES, GUTTERS, ONE_COLUMN),
        # Arrow passes over empty lines, so in a single column a null was written as "".
        has_null_records=width == 1,
        encoding=encoding,
    )


def _lines_above(data: bytes, delimiter: str, first: Row, skip: int) -> int:
    """Count the lines above a single column, whose first cells may be gaps written as ""."""
    start = None
    for row in records(data, delimiter, skip=skip):
        if row.number == first.number:
            break
        start = (start or row.number) if row.cells == [""] else None
    return (start or first.number) - 1


def _parse(data: bytes, delimiter: str, skip: int, width: int) -> list[Any]:
    """Split everything after the first `skip` lines into `width` columns."""
    start = offset_of(data, skip)
    has_quotes = data.find(b'"', start) >= 0
    keys = [str(position) for position in range(width)]

    def skip_if_blank(row: Any) -> str:
        return "skip" if is_filler(row.text.replace(delimiter, "").strip()) else "error"

    # A row has to fit in a block. Each block has a cost for each column, so wide tables get more.
    block_size = max(MAX_ROW_BYTES, min(width << 12, 1 << 30))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            pyarrow.csv.ReadOptions(column_names=keys, block_size=block_size),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=has_quotes,
                invalid_row_handler=skip_if_blank,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(keys, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid as error:
        # Arrow's threads do not know line numbers, so find the line with a slower reader.
        for row in records(data, delimiter, skip=skip):
            if len(row.cells) != width and row.filled:
                raise ragged(row, width, delimiter in (SPACES, GUTTERS)) from None
            if sum(len(cell.encode()) + 1 for cell in row.cells) > MAX_ROW_BYTES:
                raise too_long(row.number) from None
        raise TableError(f"the file is not a table: {str(error)[:200]!r}") from None

    # Arrow lets an unclosed quote swallow the rows that follow it.
    if has_quotes and (_ends_in_quote(data) or any(map(_has_line_break, table.columns))):
        deque(records(data, delimiter, skip=skip, strict=True), maxlen=0)
    return list(table.columns)


def _ends_in_quote(data: bytes) -> bool:
    return data.count(b'"', data.rfind(b"\n") + 1) % 2 == 1


def _has_line_break(cells: Any) -> bool:
    texts = (bytes(chunk.buffers()[2] or b"") for chunk in cells.chunks)
    return any(b"\n" in text or b"\r" in text for text in texts)
