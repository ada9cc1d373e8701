"""Dates as people write them: year, day or month first, with or without a time."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .cells import Cells, count, matches

_TIME = r"(?:(?:T|,? +)\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?i:[ap]m|z|utc|[-+]\d\d(?::?\d\d)?)?)?"
_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
_FORMS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    rf"{_DAY}[-/.]{_DAY}[-/.]\d{{4}}",
    rf"{_DAY}/{_DAY}/\d\d",
    rf"{_DAY}[- ]{_MONTH}[- ](?:\d\d)?\d\d",
    rf"{_MONTH} {_DAY},? \d{{4}}",
)
DATE = rf"(?:{'|'.join(_FORMS)}){_TIME}"
# Times and part numbers look like these too, so a column is dates only if all its cells fit.
_DD = r"(?:0[1-9]|[12]\d|3[01])"
SHORT_DATE = rf"(?:{_DD}[-.]{_DD}[-.]\d\d|\d\d[-/](?:0[1-9]|1[0-2])[-/]{_DD}){_TIME}"

_YEAR_LAST = r"^(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]"


def read_plain(cells: Cells) -> Cells | None:
    """Convert in one pass a column of ISO dates without zones, or else return None."""
    try:
        cells[:20].cast(pa.timestamp("us"))  # a cast that fails is slow, so fail on few cells
        return cells.cast(pa.timestamp("us"))
    except pa.ArrowInvalid:
        return None


def proves(cells: Cells, day_first: bool) -> Cells:
    """Mark the dates whose first or second number is too large to be a month."""
    day = r"(?:1[3-9]|2\d|3[01])"
    month = r"(?:0?[1-9]|1[0-2])"
    first, second = (day, month) if day_first else (month, day)
    return matches(cells, rf"{first}[-/.]{second}[-/.].*")


def is_ambiguous(cells: Cells) -> Cells:
    """Mark the dates that change when day and month are swapped. With dots, the day is first."""
    parts = pc.extract_regex(cells, r"^0?(?P<first>\d\d?)[-/]0?(?P<second>\d\d?)[-/]")
    return pc.not_equal(pc.struct_field(parts, "first"), pc.struct_field(parts, "second"))


def convert(cells: Cells, day_first: bool) -> Cells:
    """Convert dates with four-digit years, to UTC where a zone is given. Others become null."""
    written = text = pc.unique(cells)
    # A month or a quarter, as pandas writes a Period, stands for its first day.
    text = pc.replace_substring_regex(text, r"^(\d{4}-\d\d)$", r"\1-01")
    for quarter, month in enumerate(("01", "04", "07", "10"), 1):
        text = pc.replace_substring_regex(text, rf"^(\d{{4}})-?Q{quarter}$", rf"\1-{month}-01")
    text = pc.if_else(matches(text, DATE), text, None)
    order = r"\2-\1" if day_first else r"\1-\2"
    text = pc.replace_substring_regex(text, rf"{_YEAR_LAST}(\d{{4}})\b,?", rf"\3-{order}")

    # pandas' "mixed" parser reads 2024-13-01 as 13 January. So it gets only the cells that the
    # ISO parser cannot read: those with a month's name, or with a valid month and AM, PM or UTC.
    is_wordy = matches(text, rf".*{_MONTH}.*|\d{{4}}[-/.](?:0?[1-9]|1[0-2])[-/.].*(?i:m|utc)")
    parsed = _parse(text, "ISO8601")
    if count(is_wordy):
        parsed = pc.coalesce(parsed, _parse(pc.if_else(is_wordy, text, None), "mixed"))
    return parsed.take(pc.index_in(cells, written))


def _parse(text: Cells, form: str) -> Cells:
    moments = pd.to_datetime(text.to_pandas(), format=form, utc=True, errors="coerce")
    return pa.array(moments).cast(pa.timestamp("us"), safe=False)
