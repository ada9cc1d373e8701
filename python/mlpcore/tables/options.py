"""The caller's choices, checked once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

from .cells import MISSING, PLACEHOLDERS
from .errors import TableError, option

KINDS = ("number", "text", "date", "boolean")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class Options:
    """The keywords of `read_table`."""

    types: Mapping[str, str]
    delimiter: str | None
    decimal: str | None
    encoding: str | None
    header: bool | None
    sheet: str | int | None
    day_first: bool | None
    missing: tuple[str, ...]
    skip_rows: int | None
    totals: bool | None
    year_first: bool | None
    latest_year: int | None

    @classmethod
    def of(
        cls, types: Mapping[str, str] | None, delimiter: str | None, missing: Any, **others: Any
    ) -> "Options":
        """Take the keywords as a caller may spell them."""
        if not isinstance(missing, Iterable):
            raise TableError(f"missing must be a list of marks, such as ['-999'], not {missing!r}")
        markers = [missing] if isinstance(missing, str) else missing
        return cls(
            types=types or {},
            delimiter=delimiter and _DELIMITER_NAMES.get(delimiter, delimiter),
            missing=tuple(str(marker).strip() for marker in markers),
            **others,
        )

    @cached_property
    def absent(self) -> frozenset[str]:
        """Every spelling of a missing value in a column of numbers, dates or booleans."""
        return MISSING | PLACEHOLDERS | set(self.missing)

    def __post_init__(self) -> None:
        for name, kind in self.types.items():
            if kind not in KINDS:
                raise TableError(
                    f"{option('types')} gives {kind!r} for {name!r}; use one of {', '.join(KINDS)}"
                )
        if self.decimal not in (None, ".", ","):
            raise TableError(f"{option('decimal')} must be '.' or ',', not {self.decimal!r}")
        mark = self.delimiter
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise TableError(
                f"{option('delimiter')} must be one ASCII character, 'tab' or 'space', not {mark!r}"
            )
        for name in ("header", "day_first", "year_first", "totals"):
            # In pandas header=0 means "has a header", so 0 must not pass for False.
            if not isinstance(value := getattr(self, name), bool | None):
                raise TableError(f"{name} must be True, False or None, not {value!r}")
        skip = self.skip_rows
        if skip is not None and not (isinstance(skip, Integral) and skip >= 0):
            raise TableError(f"{option('skip_rows')} must be a count from 0 up, not {skip!r}")
        year = self.latest_year
        if year is not None and not (isinstance(year, Integral) and 1800 <= year <= 2200):
            raise TableError(f"{option('latest_year')} must be from 1800 to 2200, not {year!r}")
