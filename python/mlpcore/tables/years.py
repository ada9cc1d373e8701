"""Two-digit years: which of a date's numbers is the year, and which century it is in."""

import re
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from .cells import Cells, Column, among, count, matches
from .errors import either, option
from .options import Options

_REST = r"(?P<rest>(?:[T, ].*)?)"
_YEAR_LAST = re.compile(
    rf"(?P<start>\d\d?(?:[-/.]\d\d?[-/.]|[- ][A-Za-z]+\.?[- ]))(?P<year>\d\d){_REST}"
)
_YEAR_FIRST = re.compile(r"(?P<start>)(?P<year>\d\d)(?P<rest>[-/.]\d\d?[-/.]\d\d?(?:[T, ].*)?)")
_YEAR_MONTH_DAY = r"\d\d[-/.](?:0[1-9]|1[0-2])[-/.](?:0[1-9]|[12]\d|3[01])(?:[T, ].*)?"

# Due dates and forecasts lie a few years ahead. Further on, a birth date is the likelier reading.
_YEARS_AHEAD = 10
# Days of the month soon spread over more than this range, and the years in one table seldom do.
_SPREAD_OF_DAYS = 20


def spell_out(column: Column, options: Options) -> Cells:
    """Write each two-digit year with four digits."""
    written = pc.unique(column.cells).drop_null()
    short = written.filter(matches(written, _YEAR_LAST.pattern)).to_pylist()
    if not short:
        return column.cells
    form = _YEAR_FIRST if _is_year_first(column, written, options) else _YEAR_LAST
    parts = {text: found for text in short if (found := form.fullmatch(text))}
    years = _full_years(column, {text: int(part["year"]) for text, part in parts.items()}, options)
    spelled = [
        f"{parts[text]['start']}{years[text]}{parts[text]['rest']}" if text in parts else text
        for text in written.to_pylist()
    ]
    return pa.array(spelled, pa.string()).take(pc.index_in(column.cells, written))


def _is_year_first(column: Column, written: Cells, options: Options) -> bool:
    if options.year_first is not None or options.day_first is not None:
        return bool(options.year_first)
    dated = written.filter(matches(written, r"\d.*"))
    if count(matches(dated, _YEAR_MONTH_DAY)) < len(dated):
        return False
    texts = dated.to_pylist()
    firsts, lasts = ([int(text[at : at + 2]) for text in texts] for at in (0, 6))
    if not all(1 <= first <= 31 for first in firsts):
        return True
    if firsts == lasts:
        return False
    first_spread, last_spread = max(firsts) - min(firsts), max(lasts) - min(lasts)
    if first_spread >= _SPREAD_OF_DAYS and first_spread > last_spread:
        return False
    # With slashes or dots the year nearly always comes last, so doubt takes some evidence:
    # a last number that varies as days do.
    is_doubtful = last_spread > first_spread or (last_spread == first_spread and len(texts) > 2)
    # The first of each month, as in 15/01/01 to 16/12/01, is not 15 and 16 January 2001.
    is_doubtful |= len(texts) > 2 and set(lasts) == {1} and first_spread < len(texts) / 2
    if is_doubtful or texts[0][2] == "-":
        raise column.refuse(
            among(column.cells, texts), f"could have the year first or last; {either('year_first')}"
        )
    return False


def _full_years(column: Column, short: dict[str, int], options: Options) -> dict[str, int]:
    this_year = date.today().year
    latest = options.latest_year or this_year + _YEARS_AHEAD
    years = {text: latest - (latest - year) % 100 for text, year in short.items()}
    ahead = [text for text, year in years.items() if year > this_year]
    if ahead and options.latest_year is None and min(years.values()) < 2000:
        year = years[ahead[0]]
        raise column.refuse(
            among(column.cells, ahead[:1]),
            f"could be in {year - 100} or {year}; set {option('latest_year')} "
            "to the latest year that the dates can have",
        )
    return years
