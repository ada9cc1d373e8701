"""Find the header and the first data row among a file's first rows."""

from collections.abc import Sequence

from .cells import MISSING
from .errors import TableError, either, option
from .header import count_names, is_header, is_second_header
from .names import tidy
from .options import Options
from .rows import Row, find_value_columns, is_filler, is_value


def find_layout(rows: Sequence[Row], options: Options, unit: str) -> tuple[list[str], list[Row]]:
    """Return the column names (none without a header) and the data rows among `rows`.

    `unit` is what the file's rows are called in messages.
    """
    if not rows:
        raise TableError("the file holds no table")
    value_columns = find_value_columns(rows, options.absent)
    may_have_titles = options.skip_rows is None
    titles = _count_titles(rows, value_columns) if may_have_titles else 0
    if options.header is False:
        return [], list(rows[titles:])

    top = _likeliest_header(rows, value_columns, options) if may_have_titles else None
    first, *rest = rows[titles if top is None else top :]
    has_header = options.header or is_header(first, rest, value_columns, options)
    if has_header is None:
        raise TableError(
            f"{unit} {first.number} could be column names or data ({first.cells[:5]}); "
            + either("header")
        )
    if not has_header:
        # Without a header, a row with few cells is taken for data with gaps, and not for a note.
        return [], list(rows[titles:])
    if not rest:
        raise TableError(
            f"there are no data rows below the header in {unit} {first.number}; "
            f"if that is data, set {option('header', False)}"
        )
    if is_second_header(first, rest, value_columns, options):
        raise TableError(
            f"{unit}s {first.number} and {rest[0].number} both look like headers "
            f"({list(filter(None, rest[0].cells))[:5]}); delete the one that holds units or notes, "
            f"or pass over the upper one with {option('skip_rows')}"
        )
    return ["" if is_filler(cell) else tidy(cell) for cell in first.cells], rest


def _likeliest_header(rows: Sequence[Row], columns: list[int], options: Options) -> int | None:
    """Find the row with the most names, down to the first record. None if no row has any."""
    leading = rows[: _first_record(rows, columns) + 1]
    ranks = [
        (count_names(row, rows[place + 1 :], columns, options), row.filled)
        for place, row in enumerate(leading)
    ]
    words, filled = best = max(ranks)
    if filled > 1 and (words or not columns):
        return ranks.index(best)
    # A header of years has no words above the values, so it passes for the first record.
    place = len(leading) - 1
    is_named = (
        place and columns and is_header(rows[place], list(rows[place + 1 :]), columns, options)
    )
    return place if is_named and rows[place].filled > 1 else None


def _first_record(rows: Sequence[Row], value_columns: list[int]) -> int:
    """Find the first row that is too full, and has too many values, to be a title or a note."""
    width = max(row.filled for row in rows)
    # A record fills over half of the columns, and at least three, since a note such as
    # "Exported, 2024-05-01" fills two.
    least = min(width, max(3, width // 2 + 1))
    for index, row in enumerate(rows):
        has_values = any(is_value(row.cell(position)) for position in value_columns)
        # In a table of text, count the blank cell that a header has above row labels.
        filled = row.filled + (not value_columns and not row.cells[0] and row.filled > 1)
        if filled >= least and (has_values or not value_columns):
            return index
    return len(rows) - 1


def _count_titles(rows: Sequence[Row], value_columns: list[int]) -> int:
    """Count the leading rows that hold a single phrase where a data row could not."""
    last = rows[-1]
    for index, row in enumerate(rows):
        misfits = len(row.cells) < len(last.cells) or 0 in value_columns
        is_phrase = row.filled == 1 and row.cells[0] not in MISSING and not is_value(row.cells[0])
        if not (is_phrase and misfits and last.filled > 1 and len(row.cells[0].split()) > 1):
            return index
    return 0
