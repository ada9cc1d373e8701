"""Numbers as people write them: either decimal mark, thousands, signs and units."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .cells import Cells, count, matches, sample

_GROUP_MARKS = {".": ", '\u2019", ",": ". '\u2019"}
_CURRENCY = "[$€£¥₹₩₽]"
_UNIT_BEFORE = rf"[-+(]?(?P<before>{_CURRENCY}) ?[-\d.,].*"
_UNIT_AFTER = rf".*\d(?P<after> ?(?:%|{_CURRENCY})| [\pL°][\pL/²³]{{0,4}})\)?"


def pattern(decimal: str) -> str:
    """Return the regular expression of a number with the given decimal mark."""
    group = f"[{_GROUP_MARKS[decimal]}]"
    # The last form is the Indian one, 12,34,567.
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"[-+]?(?:(?:{digits})(?:[eE][-+]?\d+)?|(?i:inf|infinity))"


NUMBER = f"{pattern('.')}|{pattern(',')}"
# Leading zeros, or more digits than a number can keep.
CODE = r"0\d+|\d{19,}"
DOTTED_CODE = r"0\d+\.\d+"  # such as the diagnosis 038.9, which is not 38.9
LETTERED_CODE = r"[A-Z]{1,2}\d[\d.]*"  # such as V57.1
_PLAIN = r"(?i:-?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|infinity))"


def read_plain(cells: Cells, decimal: str) -> Cells | None:
    """Convert in one pass a column that is certainly plain numbers, or else return None."""
    probe = sample(cells)
    try:
        if count(matches(probe, r"-?\d+")) == len(probe):
            return None if _has_leading_zero(cells, b"") else cells.cast(pa.int64())
        # A cast that fails is slow, so fail on few cells.
        pc.replace_substring(probe, decimal, ".").cast(pa.float64())
        if not count(proves(probe, decimal)) or _has_leading_zero(cells, b".,eE"):
            return None
        if decimal == ",":
            if count(pc.match_substring(cells, ".")):
                return None
            cells = pc.replace_substring(cells, ",", ".")
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _has_leading_zero(cells: Cells, except_before: bytes) -> bool:
    """Tell whether a cell has more after a first 0. NumPy is faster at this than Arrow."""
    for chunk in cells.chunks:
        _, offsets, text = chunk.buffers()
        if len(chunk) and text is not None and text.size:
            bounds = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
            letters, starts = np.frombuffer(text, np.uint8), bounds[:-1]
            padded = (letters.take(starts, mode="clip") == ord("0")) & (bounds[1:] - starts > 1)
            seconds = letters[1:].take(starts.compress(padded))
            if seconds.tobytes().translate(None, except_before):
                return True
    return False


def proves(cells: Cells, decimal: str) -> Cells:
    """Mark the cells that are numbers with this decimal mark and not with the other."""
    other = "," if decimal == "." else "."
    return pc.and_not(matches(cells, pattern(decimal)), matches(cells, pattern(other)))


def is_ambiguous(cells: Cells, mark: str) -> Cells:
    """Mark the cells in which `mark` may set off either decimals or thousands."""
    return matches(cells, rf"[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}")


def undress(cells: Cells) -> tuple[Cells, int]:
    """Remove the column's unit and put signs in front. Return the cells and their divisor."""
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.replace_substring_regex(cells, r"\p{Zs}", " ")
        cells = pc.replace_substring_regex(cells, "[\u2212\u2013]", "-")
        if count(pc.match_substring_regex(cells, "[\uff10-\uff19]")):
            cells = pc.utf8_normalize(cells, "NFKC")  # full-width digits
    unit = _shared_unit(sample(cells))
    divisor = 1
    if unit == "%":
        # 5% is read as 0.05, as spreadsheets store it. A bare 5 among percentages could mean
        # 5 or 0.05, so it gets a "?" appended and is then refused as not a number.
        cells = pc.if_else(
            pc.ends_with(cells, "%"), cells, pc.binary_join_element_wise(cells, "?", "")
        )
        divisor = 100
    if unit:
        cells = pc.replace_substring_regex(cells, rf" ?\Q{unit}\E ?", "", max_replacements=1)
    if count(pc.or_(pc.ends_with(cells, ")"), pc.ends_with(cells, "-"))):
        cells = pc.replace_substring_regex(cells, r"^\(([\d., ]+)\)$|^([\d., ]+)-$", r"-\1\2")
    return cells, divisor


def _shared_unit(probe: Cells) -> str:
    """Return the unit that at least half of the cells have, or an empty string."""
    parts = pc.extract_regex(probe, f"^(?:{_UNIT_BEFORE}|{_UNIT_AFTER})$").drop_null().to_pylist()
    units = [(part["before"] + part["after"]).strip() for part in parts]
    unit: str = max(sorted(set(units)), key=units.count, default="")
    return unit if 2 * units.count(unit) >= len(probe) else ""


def convert(cells: Cells, decimal: str) -> Cells:
    """Convert cells that match `pattern(decimal)`, to integers where all of them are whole."""
    for mark in _GROUP_MARKS[decimal] + "+":
        if count(pc.match_substring(cells, mark)):
            cells = pc.replace_substring(cells, mark, "")
    if not count(pc.invert(matches(cells, r"-?\d{1,18}"))):
        return cells.cast(pa.int64())
    return pc.replace_substring(cells, decimal, ".").cast(pa.float64())


def blank_out_values(values: Cells, missing: tuple[str, ...]) -> Cells:
    """Apply markers such as -999 by value, so that they also catch -999.0."""
    markers = pa.array(missing, pa.string())
    markers = markers.filter(matches(markers, _PLAIN)).cast(pa.float64())
    if not len(markers):
        return values
    return pc.if_else(pc.is_in(values.cast(pa.float64(), safe=False), markers), None, values)
