"""Work out what separates a text file's fields, and even out the spacing around it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from .errors import TableError, option
from .layout import HEAD_ROWS, Row, is_value

SPACES = " "  # any run of spaces and tabs
ONE_COLUMN = "\x1f"  # a separator that text does not contain
# Ties go to the earlier one: commas and spaces also occur inside values.
_CANDIDATES = ("\t", ";", "|", ",", SPACES)

_SPACED_NUMBERS = re.compile(r"[-+.,\d]+(?: +[-+.,\deE?]+)+")
_SPACED_THOUSANDS = re.compile(r"[-+]?\d{1,3}(?: \d{3})+(?:[.,]\d+)?")


def lines(data: bytes) -> Iterator[str]:
    """Walk the lines of UTF-8 text, each with its own line end."""
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", "surrogateescape", newline="")


def records(data: bytes, delimiter: str, *, skip: int = 0, strict: bool = False) -> Iterator[Row]:
    """Walk the records that follow the first `skip` lines, blank ones included."""
    # Under a wrong guess at the delimiter, a wide table's whole line is one field.
    csv.field_size_limit(max(csv.field_size_limit(), min(len(data), 2**31 - 1)))
    reader = csv.reader(islice(lines(data), skip, None), delimiter=delimiter, strict=strict)
    number = skip + 1
    try:
        for cells in reader:
            yield Row(number, [cell.strip() for cell in cells])
            number = skip + reader.line_num + 1
    except csv.Error as error:
        raise TableError(
            f"line {number} has a quote that is not closed properly ({error}); "
            "the file may be cut short"
        ) from None


def head_rows(data: bytes, delimiter: str, skip: int = 0) -> list[Row]:
    """Return the first rows that are not blank."""
    rows = (row for row in records(data, delimiter, skip=skip) if row.filled)
    return list(islice(rows, HEAD_ROWS))


def usual_width(rows: Sequence[Row]) -> int:
    """Return the commonest number of fields, or the largest of equally common ones."""
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (counts[width], width))


def find_delimiter(data: bytes, skip: int) -> str:
    """Choose the separator that splits the most rows into the same number of fields."""
    written = (line for line in islice(lines(data), skip, None) if line.strip())
    head = "".join(islice(written, HEAD_ROWS)).encode(errors="surrogateescape")
    splits = {mark: head_rows(even_out(head, mark), mark) for mark in _CANDIDATES}
    fits = {mark: _fit(rows, mark) for mark, rows in splits.items()}
    best = max(fits, key=fits.__getitem__)
    if not fits[best]:
        return ONE_COLUMN
    # Aligned columns of numbers often have one tab, or decimal commas, on every line.
    if fits[SPACES] == fits[best] and all(map(_has_spaced_numbers, splits[best][-3:])):
        return SPACES
    return best


def _fit(rows: list[Row], delimiter: str) -> float:
    """Return the share of rows that `delimiter` splits alike, or 0 if it is not plausible."""
    body = rows[len(rows) // 2 :]
    if not body:
        return 0
    width, opening = usual_width(body), len(rows[0].cells)
    if width == 1 and delimiter != SPACES:
        width = opening  # a file cut short after its header is ragged, not one column
    if width == 1:
        return 0
    has_header = any(len(row.cells) > 1 and not any(map(is_value, row.cells)) for row in rows)
    if delimiter in (",", SPACES) and width == 2 and opening == 1 and not has_header:
        return 0  # one column of "1,5" or "2024-01-31 10:00" under its name
    share = sum(len(row.cells) == width for row in rows) / len(rows)
    if delimiter == SPACES:
        has_values = any(is_value(cell) for row in body for cell in row.cells)
        is_table = (has_values and (has_header or opening > 1)) or (share == 1 and width > 2)
        return share if is_table and share >= 0.5 else 0
    return share


def _has_spaced_numbers(row: Row) -> bool:
    return any(
        _SPACED_NUMBERS.fullmatch(cell)
        and not _SPACED_THOUSANDS.fullmatch(cell)
        and len(cell.split()) > len(row.cells) / 2
        for cell in row.cells
    )


def even_out(data: bytes, delimiter: str) -> bytes:
    """Remove the spacing that a strict CSV parser would trip on. Lines keep their numbers."""
    if delimiter == SPACES:
        return _squeeze_spaces(data)
    mark = re.escape(delimiter.encode())
    if re.search(mark + b" ", data[: 1 << 16]) and re.search(mark + b' +"', data):
        # In `1, "a, b"` the quote opens a field only once the space before it is gone.
        return re.sub(rb'("[^"]*")|(?<=%b) +(?=")' % mark, rb"\1", data)
    return data


def _squeeze_spaces(data: bytes) -> bytes:
    """Leave one space between fields and none at the ends of lines, except within quotes."""
    text = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    gap = (text == ord(" ")) | (text == ord("\t"))
    if b'"' in data:
        gap &= ~np.logical_xor.accumulate(text == ord('"'))
    keep = ~(gap & np.roll(gap, 1))
    text, gap = text[keep], gap[keep]
    text[gap] = ord(" ")
    line_end = (text == ord("\n")) | (text == ord("\r"))
    at_edge = gap & (np.roll(line_end, 1) | np.roll(line_end, -1))
    return bytes(text[~at_edge][1:-1])


def ragged(row: Row, width: int) -> TableError:
    """Make the error for a row with too few or too many fields."""
    return TableError(
        f"line {row.number} has {len(row.cells)} field(s) where the table has {width}; "
        f"repair or delete that line, or set {option('delimiter')} or {option('skip_rows')}"
    )
