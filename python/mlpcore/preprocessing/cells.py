"""One column of pandas, Polars or NumPy, as numbers or as coded text."""

import datetime
from numbers import Real
from typing import Any

import numpy as np

from mlpcore._base.arrays import Array


def is_frame(X: Any) -> bool:
    # Asking the frame itself would compute its dtypes.
    return hasattr(type(X), "dtypes") and hasattr(X, "columns")


def frame_columns(X: Any) -> list[Any]:
    return list(X.get_columns()) if hasattr(X, "get_columns") else [cells for _, cells in X.items()]


def is_categorical(cells: Any) -> bool:
    return str(cells.dtype).lower().startswith(("categor", "enum", "dictionary"))


def is_text(cells: Any) -> bool:
    return is_categorical(cells) or str(cells.dtype).lower().startswith(("str", "large_str", "<u"))


def is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    if value is None:
        return True
    # NaN and NaT differ from themselves, and pandas's NA answers with itself.
    same = value == value
    return not same if isinstance(same, (bool, np.bool_)) else same is value


def category_name(value: Any) -> str:
    """7 and 7.0 are one category, since a gap is enough to turn a column of integers to floats."""
    if isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer():
        return str(int(value))  # type: ignore[call-overload]
    return str(value)


def factorize(cells: Any) -> tuple[Array, list[Any]]:
    """Each cell's place among the distinct values, or −1 for a null, and those values."""
    if hasattr(cells, "factorize"):
        codes, distinct = cells.factorize()
        return codes, distinct.tolist()
    if hasattr(cells, "rank") and is_text(cells):
        cells = cells.cast(str)
        codes = cells.rank("dense").fill_null(0).to_numpy().astype(np.intp) - 1
        return codes, cells.drop_nulls().unique().sort().to_list()
    values = cells.to_list() if hasattr(cells, "to_list") else cells.tolist()
    places = {value: place for place, value in enumerate(dict.fromkeys(values))}
    return np.fromiter(map(places.__getitem__, values), np.intp, len(values)), list(places)


def to_number(value: Any) -> float:
    """Dates count seconds from 1970, in UTC unless they have a zone."""
    if is_missing(value):
        return np.nan
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=value.tzinfo or datetime.UTC).timestamp()
    if isinstance(value, datetime.date):
        return to_number(datetime.datetime.combine(value, datetime.time()))
    if isinstance(value, datetime.time):
        return value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, (np.datetime64, np.timedelta64)):
        return float(_seconds(np.asarray(value)))
    return float(value)


def _seconds(times: Array) -> Array:
    return np.asarray((times - np.zeros((), times.dtype)) / np.timedelta64(1, "s"))


def plain_array(cells: Any) -> Array:
    """In a NumPy type where one fits, and otherwise as objects."""
    if getattr(cells.dtype, "tz", None) is not None:
        cells = cells.dt.tz_convert(None)
    return np.asarray(cells)


def numbers(cells: Any, dates: bool = False) -> Array:
    """As float64, with NaN for a missing cell. With `dates`, text is read as ISO 8601."""
    values = plain_array(cells)
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if values.dtype.kind in "Mm":
        return _seconds(values)
    if values.dtype.kind in "fiub":
        return values.astype(np.float64, copy=False)

    def read(value: Any) -> float:
        dated = dates and isinstance(value, str) and not is_missing(value)
        return to_number(datetime.datetime.fromisoformat(value) if dated else value)

    return np.fromiter(map(read, values.tolist()), np.float64, len(values))
