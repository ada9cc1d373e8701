"""Tell a row of column names from a row of data."""

import re
from collections.abc import Sequence
from itertools import pairwise

from .names import fold
from .options import Options
from .rows import Row, is_number, is_value

_YEARS = range(1900, 2101)
_PERIOD = re.compile(r"\d{4}(?:[-/]\d\d?(?:[-/]\d\d?)?|[- ]?[QMH]\d\d?)|\d\d?/\d\d?/\d\d(?:\d\d)?")


def count_names(row: Row, below: Sequence[Row], columns: list[int], options: Options) -> int:
    """Count the words that stand above these columns of values."""
    return sum(
        cell not in options.absent and not is_value(cell) and not _is_code(cell, at, below)
        for at in columns
        for cell in [row.cell(at)]
    )


def _is_code(cell: str, position: int, below: Sequence[Row]) -> bool:
    """Tell whether a word is one more of the codes below it, as 7XKQM is above 3AB and 9C."""
    cells = [row.cell(position) for row in below]
    if not (cell in cells or _has(r"\d", cell)) or not _has(r"[^\W\d]", "".join(cells)):
        return False
    codes = [c for c in cells if not is_number(c) and _has(r"\d", c) and _has(r"[^\W\d]", c)]
    if not codes or cell in cells:
        return bool(codes)
    is_hash = all(len(code) == len(cell) > 5 for code in codes)
    return cell[0].isdecimal() or is_hash or _shape(cell) in map(_shape, codes)


def _has(pattern: str, cell: str) -> bool:
    return re.search(pattern, cell) is not None


def _shape(cell: str) -> str:
    """Such as "A9" for V57 and "a9" for code2."""
    return re.sub(r"\d+", "9", re.sub("[a-z]+", "a", re.sub("[A-Z]+", "A", cell)))


def is_header(first: Row, rest: list[Row], columns: list[int], options: Options) -> bool | None:
    """Decide whether `first` holds names, or return None where it could be names or data.

    `columns` are the positions of the columns that hold values.
    """
    expected = {fold(name) for name in options.types}
    if expected & {fold(cell) for cell in first.cells}:
        return True
    has_only_an_index = columns == [0] and not first.cells[0]
    if columns and not has_only_an_index:
        return _names_the_values(first, rest, columns, options)
    if len(expected) == len(first.cells) and all(re.fullmatch(r"column\d+", n) for n in expected):
        return False
    # In a table of text alone, categories come again further down, and names do not.
    recurring = sum(
        any(row.cell(position) == cell for row in rest)
        for position, cell in enumerate(first.cells)
        if cell
    )
    return 2 * recurring <= first.filled


def _names_the_values(
    first: Row, rest: list[Row], columns: list[int], options: Options
) -> bool | None:
    words = count_names(first, rest, columns, options)
    places = [at for at in columns if is_value(first.cell(at))]
    values = [first.cell(at) for at in places]
    if words and words >= len(values):
        return True
    below = [cell for row in rest for at in places if (cell := row.cell(at)) not in options.absent]
    if len(values) > 1 and below and all(map(_PERIOD.fullmatch, values)):
        return all(map(is_number, below))  # months or days above amounts
    if _is_series(values) and not (rest and _is_series([rest[0].cell(at) for at in places])):
        return True if words or _are_years_above_amounts(values, below) else None
    return None if words or _is_axis_above_decimals(values, below) else False


def _is_axis_above_decimals(cells: list[str], below: list[str]) -> bool:
    """Such as the wavelengths 400, 410 and 425 above readings that are never whole."""
    if len(cells) < 3 or len(below) < 2 * len(cells) or not all(map(str.isdecimal, cells)):
        return False
    rises = all((len(one), one) < (len(other), other) for one, other in pairwise(cells))
    return rises and not any(cell.lstrip("-").isdecimal() for cell in below)


def _is_series(cells: list[str]) -> bool:
    """Tell whether cells run as years or numbered columns do in a header."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 9 for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    steps = {after - before for before, after in pairwise(numbers)}
    if all(number in _YEARS for number in numbers):
        return min(steps) > 0 or steps == {-1}
    # Data rows such as 0,1 and 2,4,6 are common, so a series has to be longer than these.
    if numbers[0] == 0:
        return len(cells) > 2 and steps == {1}
    return len(cells) > 4 and len(steps) == 1 and min(steps) > 0


def _are_years_above_amounts(series: list[str], below: list[str]) -> bool:
    """Amounts show by their decimals, or by three rows or more that are all far from any year."""
    if not below or not all(int(cell) in _YEARS for cell in series):
        return False
    whole = [cell for cell in below if cell.isdecimal()]
    if 2 * len(whole) <= len(below):
        return True
    return len(below) >= 3 * len(series) and all(len(cell) != 4 for cell in whole)


def is_second_header(first: Row, rest: list[Row], columns: list[int], options: Options) -> bool:
    """Tell whether the row under the header holds units or further names."""
    second, *below = rest
    if any(map(is_value, second.cells)):
        return False
    # A column that is read as text may hold words, unless this is its only one.
    texts = {fold(name) for name, kind in options.types.items() if kind == "text"}
    strict = [
        at
        for at in columns
        if fold(first.cell(at)) not in texts
        or all(is_value(row.cell(at)) or row.cell(at) in options.absent for row in below)
    ]
    words = [at for at in strict if count_names(second, below, [at], options)]
    units = [at for at in words if fold(first.cell(at)) not in texts or _is_unit(second.cell(at))]
    # A single word is a stray cell, unless it is a unit beside dashes or blanks, as in "-,-,$".
    return len(units) > 1 or (len(columns) > 1 and any(_is_unit(second.cell(at)) for at in units))


def _is_unit(cell: str) -> bool:
    """Such as $, kg, years, m/s2 or [per cent], and unlike a code such as V57."""
    return re.fullmatch(r"[(\[].*[)\]]|\D{1,8}|[^\dA-Z]{1,6}[23]", cell) is not None
