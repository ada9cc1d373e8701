"""What a cell means: its one spelling as text, and its value as a number."""

import datetime
import re
import unicodedata
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mlpcore._base.arrays import Array

# Fixed-width exports pad with NUL, and text pasted from the web with special spaces.
PADDING = " \t\r\n\0\u00a0\u2009\u200b\u202f\u3000\ufeff"

_TRUTHS = dict.fromkeys(("true", "yes", "t", "y"), 1) | dict.fromkeys(("false", "no", "f", "n"), 0)
_DECIMAL = re.compile(r"[-+]?(?:(\d{1,100})|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)", re.IGNORECASE)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class Coded(NamedTuple):
    """A column as each cell's place among the distinct values, or −1 for a null."""

    places: Array
    distinct: list[Any]
    categorical: bool = False  # the user gave it the category type

    def spread(self, values: Any, null: float = np.nan) -> Array:
        """From a number for each distinct value to one for each cell."""
        return np.array([*values, null], np.float64).take(self.places)


Cells: TypeAlias = Array | Coded


def length(cells: Cells) -> int:
    return len(cells.places if isinstance(cells, Coded) else cells)


def coded(cells: Any) -> Coded:
    if isinstance(cells, Coded):
        return cells
    array = np.asarray(cells)
    if array.dtype.kind in "fMm":  # whose NaN and NaT a dict would keep apart
        distinct, places = np.unique(array, return_inverse=True)
        return Coded(places, list(distinct))
    values = array.tolist()
    known = {value: place for place, value in enumerate(dict.fromkeys(values))}
    return Coded(np.fromiter(map(known.__getitem__, values), np.intp, len(values)), list(known))


def is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip(PADDING).strip()
    if value is None:
        return True
    # NaN and NaT differ from themselves, and pandas's NA answers with itself.
    same = value == value
    return not same if isinstance(same, (bool, np.bool_)) else same is value


def spelling(value: Any) -> str:
    """A cell as the name of a category. Cells that look alike have one spelling."""
    if isinstance(value, Real) and not isinstance(value, bool):
        if isinstance(value, Integral) or float(value).is_integer():
            return str(int(value))  # type: ignore[call-overload]  # a gap turns 7 into 7.0
        if len(text := str(float(value))) > 15 and single(float(value)) == float(value):
            return str(np.float32(value))  # 0.1, not 0.10000000149
        return text
    text = str(value).strip(PADDING)
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\u00a0", " ")


def value_of(text: str) -> int | float | datetime.datetime | datetime.time | None:
    """The number, truth value, date or time that a table reader makes of this text, if any."""
    if number := _DECIMAL.fullmatch(text):
        return int(text) if number[1] else float(text)
    if text.lower() in ("true", "false"):
        return _TRUTHS[text.lower()]
    try:
        if text[2:3] == ":":
            return datetime.time.fromisoformat(text)
        return _in_utc(datetime.datetime.fromisoformat(text)) if _ISO_DATE.match(text) else None
    except ValueError:
        return None


def single(number: float) -> float:
    """Rounded to float32, if it is within that range."""
    return float(np.float32(number)) if abs(number) < 1e38 else number


def numbers(cells: Cells, kind: str, marks: Collection[str] = ()) -> Array:
    """As float64, with NaN for a missing cell or one of the `marks`. Dates count seconds."""
    if isinstance(cells, Coded) or (
        kind == "date" and cells.dtype.kind in "OUT" and len(cells) > 1
    ):
        column = coded(cells)
        return column.spread(_number(value, kind, marks) for value in column.distinct)
    if cells.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if cells.dtype.kind == "M" and kind != "date" and not np.isnat(cells).all():
        raise TypeError("it holds dates, but did not in training")
    if cells.dtype.kind in "Mm":
        return _seconds(cells)
    if cells.dtype.kind in "fiub":
        return cells.astype(np.float64, copy=False)
    return np.array([_number(value, kind, marks) for value in cells.tolist()], np.float64)


def _number(value: Any, kind: str, marks: Collection[str]) -> float:
    if type(value) is float:
        return value
    if is_missing(value):
        return np.nan
    if isinstance(value, str):
        if (text := value.strip(PADDING)) in marks:
            return np.nan
        if kind != "date":
            return float(_TRUTHS.get(text.lower(), text) if kind == "boolean" else text)
        value = datetime.datetime.fromisoformat(text)
    value = getattr(value, "start_time", value)  # of a pandas Period
    if kind != "date" and isinstance(value, datetime.date | np.datetime64):
        raise TypeError("it holds dates, but did not in training")
    if isinstance(value, datetime.datetime):
        return _in_utc(value).timestamp()
    if isinstance(value, datetime.date):
        return _in_utc(datetime.datetime.combine(value, datetime.time())).timestamp()
    if isinstance(value, datetime.time):
        return value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, (np.datetime64, np.timedelta64)):
        return float(_seconds(np.asarray(value)))
    return float(value)


def _in_utc(moment: datetime.datetime) -> datetime.datetime:
    """One without a zone is taken to be in UTC."""
    return moment if moment.tzinfo else moment.replace(tzinfo=datetime.UTC)


def _seconds(times: Array) -> Array:
    if np.datetime_data(times.dtype)[0] in "YM" and times.dtype.kind == "M":
        times = times.astype("M8[D]")  # months and years have no fixed length
    return np.asarray((times - np.zeros((), times.dtype)) / np.timedelta64(1, "s"))
