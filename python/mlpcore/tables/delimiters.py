"""Work out what separates a text file's fields, and even out the spacing around it."""

import re
from itertools import islice

import numpy as np

from .errors import TableError, option
from .records import head_rows, lines, usual_width
from .rows import HEAD_ROWS, Row, is_number, is_value

SPACES = " "  # any run of spaces and tabs
# Two control characters that text does not contain stand for separators that are not characters.
GUTTERS = "\x1e"  # two or more spaces, or a tab: aligned columns, whose cells may hold a space
ONE_COLUMN = "\x1f"
# Ties go to the earlier one: commas and spaces also occur inside values.
_CANDIDATES = ("\t", ";", "|", ",", SPACES)

_SPACED_NUMBERS = re.compile(r"[-+.,\d]+(?: +[-+.,\deE?]+)+")
_SPACED_THOUSANDS = re.compile(r"[-+]?\d{1,3}(?: \d{3})+(?:[.,]\d+)?")


def find_delimiter(data: bytes, skip: int) -> str:
    """Choose the separator that splits the most rows into the same number of fields."""
    written = (line for line in islice(lines(data), skip, None) if line.strip())
    head = "".join(islice(written, HEAD_ROWS)).encode(errors="surrogateescape")
    splits = {mark: head_rows(even_out(head, mark), mark) for mark in _CANDIDATES}
    has_labels = all(line.startswith('"') for line in lines(head))  # as R writes them
    fits = {mark: _fit(rows, mark, has_labels) for mark, rows in splits.items()}
    best = max(fits, key=fits.__getitem__)
    if _has_gutters(head, fits[best], best):
        return GUTTERS
    if not fits[best]:
        _refuse_unsplit_columns(head)
        return ONE_COLUMN
    # Aligned columns of numbers often have one tab, or decimal commas, on every line.
    if fits[SPACES] == fits[best] and all(map(_has_spaced_numbers, splits[best][-3:])):
        return SPACES
    return best


def _has_gutters(head: bytes, best_fit: float, best: str) -> bool:
    """Tell whether columns are set off by wide gaps, and single spaces lie within their cells."""
    if b"  " not in head:
        return False
    rows = head_rows(even_out(head, GUTTERS), GUTTERS)
    body = rows[len(rows) // 2 :]
    if len(rows) < 2 or (width := usual_width(body)) == 1:
        return False
    fit = sum(len(row.cells) == width for row in rows) / len(rows)
    phrases = [cell.split() for row in rows for cell in row.cells if " " in cell]
    if fit < 0.5 or not phrases or any(all(map(is_number, words)) for words in phrases):
        return False
    if fit == best_fit and best == SPACES:  # such as "Ada King" in every row, under "full name"
        return not any(is_value(word) for words in phrases for word in words)
    # A header that splits only at single spaces shows that those separate columns too.
    is_header_short = len(rows[0].cells) < width - 1 and len(rows[0].cells) > 1
    return fit > best_fit and not is_header_short


def _refuse_unsplit_columns(head: bytes) -> None:
    """Raise if what would be read as one column looks like several with spaces in their cells."""
    first, *rest = [line.strip() for line in lines(head)] or [""]
    rest = [line for line in rest if not line.startswith('"')]
    if " " not in first or len(rest) < 2:
        return
    is_padded = 2 * sum("  " in line for line in rest) >= len(rest)
    split = [line.split() for line in rest]
    has_numbers = any(all(is_number(words[end]) for words in split) for end in (0, -1))
    has_words = any(not is_value(word) for words in split for word in words)
    if is_padded or (has_numbers and has_words):
        raise TableError(
            "the columns seem to be separated by spaces, but some cells hold a space or are "
            "empty; put those in quotes, or leave two spaces between columns; "
            f"if it is one column, set {option('delimiter', 'tab')}"
        )


def _fit(rows: list[Row], delimiter: str, has_labels: bool) -> float:
    """Return the share of rows that `delimiter` splits alike, or 0 if it is not plausible."""
    body = rows[len(rows) // 2 :]
    if not body:
        return 0
    width, opening = usual_width(body), len(rows[0].cells)
    if width == 1 and delimiter != SPACES:
        width = opening  # a file cut short after its header is ragged, not one column
    if width == 1:
        return 0
    has_header = has_labels or any(
        len(row.cells) > 1 and not any(map(is_value, row.cells)) for row in rows
    )
    if delimiter in (",", SPACES) and width == 2 and opening == 1 and not has_header:
        return 0  # one column of "1,5" or "2024-01-31 10:00" under its name
    share = sum(len(row.cells) == width for row in rows) / len(rows)
    if delimiter == SPACES:
        # Any sentence splits at spaces, so ask for values or for rows of exactly equal length.
        has_values = any(is_value(cell) for row in body for cell in row.cells)
        is_table = (has_values and (has_header or opening > 1)) or (share == 1 and width > 2)
        return share if is_table and share >= 0.5 else 0
    return share


def _has_spaced_numbers(row: Row) -> bool:
    """Tell whether one cell holds most of the row's numbers, with spaces between them."""
    return any(
        _SPACED_NUMBERS.fullmatch(cell)
        and not _SPACED_THOUSANDS.fullmatch(cell)
        and len(cell.split()) > len(row.cells) / 2
        for cell in row.cells
    )


def even_out(data: bytes, delimiter: str) -> bytes:
    """Remove the spacing that a strict CSV parser would trip on. Lines keep their numbers."""
    if delimiter in (SPACES, GUTTERS):
        return _squeeze_spaces(data, delimiter)
    mark = re.escape(delimiter.encode())
    # The first test looks only at the start, to spare most files a search of all their text.
    if re.search(mark + b" ", data[: 1 << 16]) and re.search(mark + b' +"', data):
        # In `1, "a, b"` the quote opens a field only once the space before it is gone.
        return re.sub(rb'("[^"]*")|(?<=%b) +(?=")' % mark, rb"\1", data)
    return data


def _squeeze_spaces(data: bytes, delimiter: str) -> bytes:
    """Put one delimiter for each gap between fields, and none at the ends of lines."""
    text = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    gap = (text == ord(" ")) | (text == ord("\t"))
    if b'"' in data:
        gap &= ~np.logical_xor.accumulate(text == ord('"'))
    if delimiter == GUTTERS:
        gap &= np.roll(gap, 1) | np.roll(gap, -1) | (text == ord("\t"))
    keep = ~(gap & np.roll(gap, 1))
    text, gap = text[keep], gap[keep]
    text[gap] = ord(delimiter)
    line_end = (text == ord("\n")) | (text == ord("\r"))
    at_edge = gap & (np.roll(line_end, 1) | np.roll(line_end, -1))
    return bytes(text[~at_edge][1:-1])
