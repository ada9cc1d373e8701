"""Find the header and the first data row among a file's first rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from .cells import MISSING, PLACEHOLDERS
from .errors import TableError, either, option
from .names import fold, tidy
from .options import Options

HEAD_ROWS = 100

# Looser than the parsers: it only has to tell numbers, dates and booleans from names.
_VALUE = re.compile(r"(?i)\W{0,3}\d[\d\W]*(?:[^\W\d_][\d\W]*){0,3}|true|false|[-+]?inf")


@dataclass(frozen=True)
class Row:
    """A row that is not blank, with its cells stripped."""

    number: int  # of the line or sheet row where it starts, from 1
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(not is_filler(cell) for cell in self.cells)

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""


def is_filler(cell: str) -> bool:
    """Tell whether a cell is blank, or holds only another dialect's leftover separators."""
    return not cell.strip(",; \t")


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def find_layout(rows: Sequence[Row], options: Options, unit: str) -> tuple[list[str], list[Row]]:
    """Return the column names (none without a header) and the data rows among `rows`.

    `unit` is what the file's rows are called in messages.
    """
    if not rows:
        raise TableError("the file holds no table")
    absent = MISSING | PLACEHOLDERS | set(options.missing)
    value_columns = _value_columns(rows, absent)
    may_have_titles = options.skip_rows is None
    titles = _count_titles(rows, value_columns) if may_have_titles else 0
    if options.header is False:
        return [], list(rows[titles:])

    top = _likeliest_header(rows, value_columns, absent) if may_have_titles else None
    first, *rest = rows[titles if top is None else top :]
    words = _count_words(first, value_columns, absent)
    has_header = options.header or _is_header(first, rest, value_columns, words, options)
    if has_header is None:
        raise TableError(
            f"{unit} {first.number} could be column names or data ({first.cells[:5]}); "
            + either("header")
        )
    if not has_header:
        return [], list(rows[titles:])  # notes stand only above a header, so sparse rows are data
    if not rest:
        raise TableError(
            f"there are no data rows below the header in {unit} {first.number}; "
            f"if that is data, set {option('header', False)}"
        )
    texts = {fold(name) for name, kind in options.types.items() if kind == "text"}
    not_text = [at for at in value_columns if fold(first.cell(at)) not in texts]
    if _count_words(rest[0], not_text, absent) > 1 and not any(map(is_value, rest[0].cells)):
        raise TableError(
            f"{unit}s {first.number} and {rest[0].number} both look like headers; delete one, "
            f"or pass over the upper one with {option('skip_rows')}"
        )
    return ["" if is_filler(cell) else tidy(cell) for cell in first.cells], rest


def _count_words(row: Row, value_columns: list[int], absent: frozenset[str]) -> int:
    """Count the words that stand above columns of values."""
    cells = (row.cell(position) for position in value_columns)
    return sum(cell not in absent and not is_value(cell) for cell in cells)


def _likeliest_header(
    rows: Sequence[Row], value_columns: list[int], absent: frozenset[str]
) -> int | None:
    """Find the row, down to the first record, that is most like a header, if any can be one."""
    leading = rows[: _first_record(rows, value_columns) + 1]
    ranks = [(_count_words(row, value_columns, absent), row.filled) for row in leading]
    words, filled = best = max(ranks)
    return ranks.index(best) if filled > 1 and (words or not value_columns) else None


def _value_columns(rows: Sequence[Row], absent: frozenset[str]) -> list[int]:
    """Find the columns that mostly hold values, judging by rows far from any title."""
    body = rows[len(rows) // 2 :]
    positions = []
    for position in range(max(len(row.cells) for row in body)):
        present = [cell for row in body if (cell := row.cell(position)) not in absent]
        if present and 2 * sum(map(is_value, present)) >= len(present):
            positions.append(position)
    return positions


def _first_record(rows: Sequence[Row], value_columns: list[int]) -> int:
    """Find the first row that is too full, and has too many values, to be a title or a note."""
    width = max(row.filled for row in rows)
    # "Exported, 2024-05-01" has two cells, so a record needs more where the table has more.
    least = min(width, max(3, width // 2 + 1))
    for index, row in enumerate(rows):
        has_values = any(is_value(row.cell(position)) for position in value_columns)
        # Above row labels, a header leaves its first cell blank.
        filled = row.filled + (not value_columns and not row.cells[0] and row.filled > 1)
        if filled >= least and (has_values or not value_columns):
            return index
    return len(rows) - 1


def _count_titles(rows: Sequence[Row], value_columns: list[int]) -> int:
    """Count the leading rows that hold one phrase and cannot be sparse data."""
    last = rows[-1]
    for index, row in enumerate(rows):
        misfits = len(row.cells) < len(last.cells) or 0 in value_columns
        is_phrase = row.filled == 1 and row.cells[0] not in MISSING and not is_value(row.cells[0])
        if not (is_phrase and misfits and last.filled > 1 and len(row.cells[0].split()) > 1):
            return index
    return 0


def _is_header(
    first: Row, rest: list[Row], value_columns: list[int], words: int, options: Options
) -> bool | None:
    """Tell a header from a data row, or return None where it could be either."""
    expected = {fold(name) for name in options.types}
    if expected & {fold(cell) for cell in first.cells}:
        return True
    has_only_an_index = value_columns == [0] and not first.cells[0]
    if value_columns and not has_only_an_index:
        values = [cell for at in value_columns if is_value(cell := first.cell(at))]
        if words and words >= len(values):
            return True
        if _is_series(values) and not (rest and _is_series(rest[0].cells[-len(values) :])):
            return True if words else None
        return None if words else False
    if len(expected) == len(first.cells) and all(re.fullmatch(r"column\d+", n) for n in expected):
        return False
    # With nothing but words, a name is told from a category by not coming again below.
    recurring = sum(
        any(row.cell(position) == cell for row in rest)
        for position, cell in enumerate(first.cells)
        if cell
    )
    return 2 * recurring <= first.filled


def _is_series(cells: list[str]) -> bool:
    """Tell whether cells count up evenly, as years or numbered columns do in a header."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 9 for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    steps = {after - before for before, after in pairwise(numbers)}
    if numbers[0] >= 1900 and numbers[-1] <= 2100:
        return min(steps) > 0
    if numbers[0] == 0:
        return len(cells) > 2 and steps == {1}
    return len(cells) > 4 and len(steps) == 1 and min(steps) > 0
