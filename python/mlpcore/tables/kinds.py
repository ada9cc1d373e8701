"""Decide whether a column holds numbers, dates, booleans or text."""

import unicodedata
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from mlpcore.preprocessing.cells import PADDING

from . import dates, numbers, years
from .cells import MISSING, PLACEHOLDERS, Cells, Column, blank_out, count, is_text, matches, sample
from .errors import type_option
from .options import Options

# What a column's cells prove about the file: its decimal mark ("." or ","), or whether the day
# comes first (True or False). Other columns go by this where their own cells leave it open.
Votes = frozenset[str | bool]

# Typing slips and words such as "unknown" are of few kinds or are rare. Beyond both bounds the
# column is text, like ticket numbers of which many have letters.
_KINDS_OF_STRAYS = 5
_SHARE_OF_STRAYS = 0.1
# About a tenth of evenly spread codes start with a zero. Under half of that, among numbers of
# several lengths, the zeros may be slips.
_RARE_CODES = 0.05

_STORED_KINDS = {
    pa.int64(): "number",
    pa.float64(): "number",
    pa.bool_(): "boolean",
    pa.timestamp("us"): "date",
}


@dataclass(frozen=True)
class Draft:
    """A column whose kind is known, but whose reading may depend on the other columns."""

    column: Column
    kind: str
    cells: Cells  # final values, or else strings that are still to be converted
    votes: Votes = frozenset()
    divisor: int = 1


def draft(column: Column, kind: str | None, options: Options) -> Draft:
    """Find a column's kind, unless it is given, and convert it where that takes no context."""
    cells = column.cells
    if not is_text(cells):
        stored = _STORED_KINDS[cells.type]
        if kind in (None, stored):
            return Draft(column, stored, cells)
        cells = cells.cast(pa.string())

    may_be_plain = kind in (None, "number")
    is_unmarked = not options.missing  # the caller's marks, such as -9,5, may pass for numbers
    if may_be_plain and is_unmarked and (plain := _plain_draft(column, cells, options.decimal)):
        return plain
    cells = blank_out(pc.utf8_trim(cells, PADDING), MISSING.union(options.missing))
    if may_be_plain and (plain := _plain_draft(column, cells, options.decimal)):
        return plain

    kind = kind or _guess(replace(column, cells=cells))
    if kind == "text":
        return Draft(column, kind, _tidy_text(cells))
    cells = blank_out(cells, PLACEHOLDERS)
    if kind == "number":
        cells, divisor = numbers.undress(cells)
        marks = [mark for mark in ".," if count(numbers.proves(sample(cells), mark))]
        marks = marks or [mark for mark in ".," if count(numbers.proves(cells, mark))]
        return Draft(column, kind, cells, frozenset(marks), divisor)
    if kind == "date":
        if (moments := dates.read_plain(cells)) is not None:
            return Draft(column, kind, moments)
        cells = years.spell_out(replace(column, cells=cells), options)
        written = pc.unique(cells)
        orders = [order for order in (True, False) if count(dates.proves(written, order))]
        return Draft(column, kind, cells, frozenset(orders))
    return Draft(column, kind, cells)


def _plain_draft(column: Column, cells: Cells, decimal: str | None) -> Draft | None:
    for mark in decimal or ".,":
        if (values := numbers.read_plain(cells, mark)) is not None:
            votes = frozenset([mark] if values.type == pa.float64() else [])
            return Draft(column, "number", values, votes)
    return None


def _guess(column: Column) -> str:
    probe = sample(blank_out(column.cells, PLACEHOLDERS))
    if not len(probe):
        return "number" if column.cells.null_count == len(column.cells) else "text"
    if _prevails(probe, matches(probe, "(?i:true|false)"), by_variety=False):
        return "boolean"
    if _prevails(probe, matches(probe, dates.DATE)):
        return "date"
    if count(matches(probe, f"{dates.DATE}|{dates.SHORT_DATE}")) == len(probe):
        return "date"
    if _holds_codes(column, probe):
        return "text"
    bare, _ = numbers.undress(probe)
    return "number" if _prevails(probe, matches(bare, numbers.NUMBER)) else "text"


def _prevails(probe: Cells, fits: Cells, *, by_variety: bool = True) -> bool:
    """Tell whether the cells that do not fit are strays, and not a sign of free text."""
    fitting, others = probe.filter(fits), probe.filter(pc.invert(fits))
    variety = len(pc.unique(others))
    if variety > _KINDS_OF_STRAYS and len(others) > _SHARE_OF_STRAYS * len(probe):
        return False
    # A column of many different numbers stays numbers even if most of its cells say "unknown".
    return len(fitting) >= len(others) or (by_variety and len(pc.unique(fitting)) > 2 * variety)


def _holds_codes(column: Column, probe: Cells) -> bool:
    """Tell whether digits are labels, such as postcodes, that reading as numbers would change."""
    if count(matches(probe, r"[0-9A-Za-z.]+")) < len(probe):
        return False
    if not count(matches(probe, r"[\d.]+")):
        return False
    if count(matches(probe, numbers.LETTERED_CODE)):
        lettered = column.cells.filter(matches(column.cells, numbers.LETTERED_CODE))
        if len(pc.unique(lettered)) > _KINDS_OF_STRAYS:
            return True
    form = numbers.CODE
    if count(pc.match_substring(probe, ".")):
        has_words = count(matches(probe, rf"[\d.]+|{numbers.LETTERED_CODE}")) < len(probe)
        form = numbers.DOTTED_CODE if has_words else rf"0\d+|{numbers.DOTTED_CODE}"
    is_code = matches(column.cells, form)
    codes = count(is_code)
    lengths = pc.unique(pc.binary_length(probe))
    if 0 < codes < _RARE_CODES * len(probe) and len(lengths) > 1:
        raise column.refuse(
            is_code,
            f"looks like a code among numbers; set {type_option(column.name, 'text')} "
            f"or {type_option(column.name, 'number')}",
        )
    return codes > 0


def _tidy_text(cells: Cells) -> Cells:
    """Spell accents and spaces in one way, so that labels which look equal are equal."""
    if pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        return cells
    written = pc.unique(cells).drop_null()
    tidied = [unicodedata.normalize("NFC", t).replace("\u00a0", " ") for t in written.to_pylist()]
    return pa.array(tidied, pa.string()).take(pc.index_in(cells, written))
