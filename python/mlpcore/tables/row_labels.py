"""R's write.table starts each row with a label, for which the header has no field."""

from itertools import islice, pairwise

from .delimiters import SPACES
from .errors import TableError
from .layout import find_layout
from .options import Options
from .records import lines, usual_width
from .rows import Row, find_value_columns, is_number


def widen_header(data: bytes, rows: list[Row], delimiter: str, options: Options) -> list[Row]:
    """If the header lacks the first field, return the rows with an empty one put in its place."""
    width = usual_width(rows) if rows else 0
    short = [place for place, row in enumerate(rows) if len(row.cells) == width - 1]
    if not short or options.header is False:
        return rows
    above, (header, *body) = rows[: short[-1]], rows[short[-1] :]
    labels = [row.cells[0] for row in body]
    # Rows that all end in a separator also have one field more than their header.
    if not any(row.cell(width - 1) for row in body) or len(set(labels) - {""}) < len(body):
        return rows
    is_quoted = next(islice(lines(data), body[0].number - 1, None)).startswith('"')
    if not is_quoted and not _fit_only_labels(body, delimiter, options):
        return rows
    widened = [*above, Row(header.number, ["", *header.cells]), *body]
    try:
        names, records = find_layout(widened, options, "line")
    except TableError:
        return rows
    return widened if names and records == body else rows


def _fit_only_labels(body: list[Row], delimiter: str, options: Options) -> bool:
    """Rule out a title, and cells split by an unquoted decimal comma or space."""
    labels = [row.cells[0] for row in body]
    columns = find_value_columns(body, options.absent)
    if len(body[0].cells) < 3 or not (columns or delimiter == "\t"):
        return False
    if delimiter == SPACES and not {0, 1}.intersection(columns):
        return False  # such as "New York" and "La Paz"
    if any(is_number(label) and not label.isdecimal() for label in labels):
        return False
    if delimiter != ",":
        return True
    counts_rows = labels == [str(number) for number in range(1, len(body) + 1)]
    return not all(
        any(
            whole.lstrip("-").isdecimal() and fraction.isdecimal()
            for whole, fraction in pairwise(row.cells[counts_rows:])
        )
        for row in body
    )
