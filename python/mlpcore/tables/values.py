"""Convert columns to values, settling what one leaves open from the others."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc

from . import dates, numbers
from .cells import Cells, Column, count, is_text, matches
from .errors import either, option, type_option
from .kinds import Draft, Votes, draft
from .names import match_columns
from .options import Options

_TRUE = r"(?i:true|yes|t|y|1|1\.0)"
_FALSE = r"(?i:false|no|f|n|0|0\.0)"


def read_values(columns: Sequence[Column], options: Options, point_is_decimal: bool) -> list[Cells]:
    """Convert each column to numbers, timestamps, booleans or text."""
    found = match_columns(options.types, (column.name for column in columns))
    forced = {name: options.types[wanted] for wanted, name in found.items()}

    # Arrow's kernels release the GIL, so columns convert side by side.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        drafts = list(pool.map(lambda c: draft(c, forced.get(c.name), options), columns))
        votes = frozenset(vote for each in drafts for vote in each.votes)
        return list(pool.map(lambda d: _finish(d, votes, options, point_is_decimal), drafts))


def _finish(each: Draft, votes: Votes, options: Options, point_is_decimal: bool) -> Cells:
    cells = each.cells
    if each.kind == "number":
        if is_text(cells):
            cells = _numbers(each, options.decimal or _decimal_mark(each, votes, point_is_decimal))
        return numbers.blank_out_values(cells, options.missing)
    if each.kind == "text" or not is_text(cells):
        return cells
    if each.kind == "date":
        day_first = options.day_first
        return _dates(each, _day_first(each, votes) if day_first is None else day_first)
    _refuse_strays(each, matches(cells, f"{_TRUE}|{_FALSE}"), "true or false")
    return matches(cells, _TRUE)


def _decimal_mark(each: Draft, file_votes: Votes, point_is_decimal: bool) -> str:
    if len(each.votes) > 1:
        return max(".,", key=lambda mark: count(numbers.proves(each.cells, mark)))
    marks = each.votes or file_votes & {".", ","}
    if len(marks) == 1:
        return "." if "." in marks else ","
    for mark in "," if point_is_decimal else ",.":
        if count(unclear := numbers.is_ambiguous(each.cells, mark)):
            raise each.column.refuse(
                unclear, f"could have decimals or thousands; {either('decimal', '.', ',')}"
            )
    return "."


def _day_first(each: Draft, file_votes: Votes) -> bool:
    if len(each.votes) > 1:
        return max((True, False), key=lambda order: count(dates.proves(each.cells, order)))
    orders = each.votes or file_votes & {True, False}
    if len(orders) == 1:
        return True in orders
    if count(unclear := dates.is_ambiguous(each.cells)):
        raise each.column.refuse(
            unclear, f"could have the day or the month first; {either('day_first')}"
        )
    return True


def _numbers(each: Draft, decimal: str) -> Cells:
    fits = matches(each.cells, numbers.pattern(decimal))
    if count(pc.invert(fits)):
        _refuse_strays(each, matches(each.cells, numbers.NUMBER), "a number")
        _refuse_strays(each, fits, f"a number with {option('decimal', decimal)}")
    values = numbers.convert(each.cells, decimal)
    return values if each.divisor == 1 else pc.divide(values, float(each.divisor))


def _dates(each: Draft, day_first: bool) -> Cells:
    values = dates.convert(each.cells, day_first)
    if count(swapped := dates.proves(each.cells, not day_first)):
        _refuse_strays(each, pc.invert(swapped), f"a date with {option('day_first', day_first)}")
    _refuse_strays(each, pc.or_(values.is_valid(), each.cells.is_null()), "a date")
    return values


def _refuse_strays(each: Draft, fits: Cells, expected: str) -> None:
    if strays := count(is_stray := pc.invert(fits)):
        others = f" (nor are {strays - 1} more)" if strays > 1 else ""
        raise each.column.refuse(
            is_stray,
            f"is not {expected}{others}; correct it, add it to {option('missing')}, "
            f"or set {type_option(each.column.name, 'text')}",
        )
