"""Writing CSV whose text is still that text when a spreadsheet opens it."""

from collections.abc import Collection
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mlpcore.tables import dates, numbers
from mlpcore.tables.cells import MISSING, blank_out, count, is_text, matches

_FORMULA = r"\s*[-=+@].*|[\t\r].*"
_NUMBER_OR_DATE = r"\s*[$€£(.]*\d[\d\s.,:/%e+)-]*(?:[ap]m)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_NAMED_DATE = rf"{_MONTH}[ -]?\d+|\d+[ -]{_MONTH}(?:[ -]\d+)?"
_REINTERPRETED = rf"(?is)^(?:{_FORMULA}|{_NUMBER_OR_DATE}|{_NAMED_DATE}|true|false)$"
# As a number this is shown exactly as it is written, so it needs no protection.
_PLAIN_NUMBER = r"^(?:0|-?[1-9]\d{0,10}|-?(?:0|[1-9]\d{0,4})\.\d{0,4}[1-9])$"


def write_csv(table: Any, file: BinaryIO, verbatim: bool, values: Collection[str] = ()) -> None:
    """Write an Arrow table. Unless `verbatim`, text at risk gets a leading apostrophe.

    The columns named in `values` spell numbers, dates or booleans, and are meant to become them.
    """
    table = pa.table(list(map(_without_midnight, table.columns)), names=table.column_names)
    if not verbatim:
        columns = [
            _protect(cells) if is_text(cells) and name not in values else cells
            for name, cells in zip(table.column_names, table.columns, strict=True)
        ]
        table = pa.table(columns, names=_protect(pa.array(table.column_names)).to_pylist())
    pyarrow.csv.write_csv(table, file)


def spells_values(cells: Any) -> bool:
    """Tell whether a column is all numbers, all dates or all booleans, and not codes."""
    if not is_text(cells):
        return True
    present = blank_out(pc.utf8_trim_whitespace(pc.unique(cells)), MISSING).drop_null()
    if count(matches(present, f"{numbers.CODE}|{numbers.DOTTED_CODE}")):
        return False
    forms = (numbers.NUMBER, dates.DATE, "(?i:true|false)")
    return any(count(matches(present, form)) == len(present) for form in forms)


def _without_midnight(cells: Any) -> Any:
    if not pa.types.is_timestamp(cells.type):
        return cells
    days = pc.floor_temporal(cells, unit="day")
    return cells.cast(pa.date32()) if days.equals(cells) else cells


def _protect(cells: Any) -> Any:
    texts = pc.unique(cells)
    at_risk = pc.and_not(
        pc.match_substring_regex(texts, _REINTERPRETED),
        pc.match_substring_regex(texts, _PLAIN_NUMBER),
    )
    protected = pc.if_else(at_risk, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
    return protected.take(pc.index_in(cells, texts))
