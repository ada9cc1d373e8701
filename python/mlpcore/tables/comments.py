"""Lines of comments above a text file's table, and the formats that only look like one."""

import re
from itertools import islice, takewhile

from .delimiters import even_out, find_delimiter
from .errors import TableError, option
from .header import count_names
from .options import Options
from .records import head_rows, lines, usual_width
from .rows import Row, find_value_columns, is_value

_MARK = r"(?:#+|%+|//)"
_COMMENT_OR_BLANK = re.compile(rf"\s*(?:{_MARK}|$)")
_SPACED_MARK = re.compile(rf"\s*{_MARK}\s")
_JSON = re.compile(rb'\s*(?:\[\s*)?\{\s*"[^"\n]{0,200}"\s*:')


def blank_comments(data: bytes, options: Options) -> bytes:
    """Empty the comment lines at the top, so that the other lines keep their numbers."""
    if _JSON.match(data):
        raise TableError(
            "this is JSON, which is not read; convert it to CSV or Parquet, as pandas.read_json "
            "and to_csv do"
        )
    leading = list(takewhile(_COMMENT_OR_BLANK.match, lines(data)))
    body = data[len("".join(leading).encode()) :]
    if re.match(rb"(?i)\s*@relation\s", body):
        raise TableError(
            "this is an ARFF file, which is not read; save it as CSV, or set "
            f"{option('skip_rows')} to the number of its @data line"
        )
    if not "".join(leading).strip() or not any(line.strip() for line in islice(lines(body), 1)):
        return data
    kept = _part_of_table(leading, body, options)
    return b"\n" * (len(leading) - len(kept)) + "".join(kept).encode() + body


def _part_of_table(leading: list[str], body: bytes, options: Options) -> list[str]:
    """Return the last of the marked lines if they are a header or data, such as "#id,size"."""
    delimiter = options.delimiter or find_delimiter(body, 0)
    head = "".join(islice(lines(body), 1000)).encode()
    rows = head_rows(even_out(head, delimiter), delimiter)
    if not rows:
        return leading
    width, columns = usual_width(rows), find_value_columns(rows, options.absent)
    if count_names(rows[0], rows[1:], columns, options):
        return []  # the table has a header of its own

    def split(line: str) -> Row:
        found = head_rows(even_out(line.encode(), delimiter), delimiter)
        return found[0] if found else Row(0, [])

    def is_a_row(line: str) -> bool:
        cells = split(line).cells
        if len(cells) != width or _SPACED_MARK.match(line):
            return False
        # "#1 Pizza" is a name where the cells beside it are values, as in the rows below.
        is_record = bool(columns) and all(is_value(cells[at]) for at in columns if at < width)
        return is_record or " " not in cells[0]

    if kept := list(takewhile(is_a_row, reversed(leading))):
        return kept[::-1]
    # NumPy's savetxt puts "# " before its header. In "# of rooms" the mark is part of a name.
    last = leading[-1]
    bare = _SPACED_MARK.sub("", last, count=1)
    names = split(bare).cells
    if not columns or len(names) != width or any(map(is_value, names)) or options.header is False:
        return []
    if " " in names[0]:
        return [last] if width > 1 else []
    return [bare]
