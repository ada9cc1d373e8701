"""Cut delimited text into cells."""

import codecs
import math
from collections import deque
from itertools import islice
from typing import Any

import charset_normalizer
import pyarrow as pa
import pyarrow.csv

from .cells import Grid
from .delimiters import (
    ONE_COLUMN,
    SPACES,
    even_out,
    find_delimiter,
    head_rows,
    lines,
    ragged,
    records,
    usual_width,
)
from .errors import TableError, option
from .layout import find_layout, is_filler
from .options import Options

# In order of preference. A table has too few words to rank these by language, or to tell
# more code pages apart: French would pass for Czech.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# At 0.35 a column of euro signs is refused, and at 0.7 Cyrillic passes for Windows-1252. Only that
# code page has to look like prose: a column of ticks does not, but valid Unicode is no accident.
_MESS = 0.5


def read_delimited(data: bytes, options: Options) -> Grid:
    """Read CSV and its relatives. Every cell stays a string, and an empty one is null."""
    data = _as_utf8(data, options.encoding)
    skip = options.skip_rows or 0
    delimiter = options.delimiter or find_delimiter(data, skip)
    data = even_out(data, delimiter)
    names, rows = find_layout(head_rows(data, delimiter, skip), options, "line")
    width = usual_width(rows)
    if any(names[width:]):
        raise ragged(next(row for row in rows if len(row.cells) == width), len(names))

    skip = rows[0].number - 1
    columns = _parse(data, delimiter, skip, width)
    # Rows may end in a separator that the header lacks, but may not have values beyond it.
    if names and any(cells.null_count < len(cells) for cells in columns[len(names) :]):
        for row in records(data, delimiter, skip=skip):
            if not all(map(is_filler, row.cells[len(names) :])):
                raise ragged(row, len(names))

    def locate(index: int) -> str:
        parsed = (row for row in records(data, delimiter, skip=skip) if len(row.cells) == width)
        return f"line {next(islice(parsed, index, None)).number}"

    names = (names + [""] * width)[:width]
    return Grid(names, columns, locate, point_is_decimal=delimiter in (",", SPACES, ONE_COLUMN))


def _as_utf8(data: bytes, encoding: str | None) -> bytes:
    if encoding:
        try:
            data = data.decode(encoding).encode()
        except (LookupError, UnicodeError) as error:
            raise TableError(f"{error}; set another {option('encoding')}") from None
    else:
        fits = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
        text = min(fits, key=lambda fit: _ENCODINGS.index(fit.encoding), default=None)
        if text is None or (text.encoding == "cp1252" and text.chaos >= _MESS):
            raise TableError(
                f"this does not look like UTF-8, UTF-16 or Windows-1252; set {option('encoding')}"
            )
        data = data if text.encoding == "utf_8" else str(text).encode()
    return data.removeprefix(codecs.BOM_UTF8)


def _parse(data: bytes, delimiter: str, skip: int, width: int) -> list[Any]:
    """Split everything after the first `skip` lines into `width` columns."""
    start = sum(len(line.encode()) for line in islice(lines(data), skip))
    has_quotes = data.find(b'"', start) >= 0
    keys = [str(position) for position in range(width)]

    def skip_if_blank(row: Any) -> str:
        return "skip" if is_filler(row.text.replace(delimiter, "").strip()) else "error"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            # A row has to fit in a block, and small blocks are slow on wide tables.
            pyarrow.csv.ReadOptions(column_names=keys, block_size=max(1 << 22, width << 12)),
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
                raise ragged(row, width) from None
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
