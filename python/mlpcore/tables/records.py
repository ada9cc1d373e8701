"""Walk delimited text row by row. It is slow, so it serves the first rows and error messages."""

import importlib.util
import io
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from .errors import TableError, option
from .limits import MAX_ROW_BYTES
from .rows import HEAD_ROWS, Row


def _private_csv() -> Any:
    """Load a second instance of csv's C module, whose limit on a field's size is ours alone."""
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_ROW_BYTES)
    return module


_csv = _private_csv()


def lines(data: bytes) -> Iterator[str]:
    """Walk the lines of UTF-8 text, each with its own line end."""
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", "surrogateescape", newline="")
    for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_BYTES + 1), ""), 1):
        if len(line) > MAX_ROW_BYTES:
            raise too_long(number)
        yield line


def refuse_long_lines(data: bytes) -> None:
    """Walk the lines only if some stretch of half the limit has no line feed."""
    half = MAX_ROW_BYTES // 2
    if any(data.find(b"\n", at, at + half) < 0 for at in range(0, len(data) - half, half)):
        deque(lines(data), maxlen=0)


def offset_of(data: bytes, skip: int) -> int:
    """Return the number of bytes in the first `skip` lines."""
    return sum(len(line.encode()) for line in islice(lines(data), skip))


def records(data: bytes, delimiter: str, *, skip: int = 0, strict: bool = False) -> Iterator[Row]:
    """Walk the records that follow the first `skip` lines, blank ones included."""
    reader = _csv.reader(islice(lines(data), skip, None), delimiter=delimiter, strict=strict)
    number = skip + 1
    try:
        for cells in reader:
            yield Row(number, [cell.strip() for cell in cells])
            number = skip + reader.line_num + 1
    except _csv.Error as error:
        if "field limit" in str(error):
            raise too_long(number) from None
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


def ragged(row: Row, width: int, spaced: bool = False) -> TableError:
    """Make the error for a row with too few or too many fields, which may be `spaced` apart."""
    if spaced:
        return TableError(
            f"line {row.number} has {len(row.cells)} field(s) where the table has {width}: "
            "the columns are separated by spaces, and some cells seem to hold a space or be "
            "empty; put those in quotes, or leave two spaces between columns and NA in gaps; "
            f"or set {option('delimiter')} or {option('skip_rows')}"
        )
    return TableError(
        f"line {row.number} has {len(row.cells)} field(s) where the table has {width}; "
        "repair or delete that line, put quotes around a cell that holds the separator, "
        f"or set {option('delimiter')} or {option('skip_rows')}"
    )


def too_long(number: int) -> TableError:
    return TableError(
        f"the row at line {number} is longer than the limit of {MAX_ROW_BYTES >> 20} MB; "
        "shorten it, or look there for a quote that is not closed"
    )
