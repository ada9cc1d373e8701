"""The caller's choices, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral

from .errors import TableError, option

KINDS = ("number", "text", "date", "boolean")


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
        for name in ("header", "day_first", "totals"):
            # In pandas header=0 means "has a header", so 0 must not pass for False.
            if not isinstance(value := getattr(self, name), bool | None):
                raise TableError(f"{name} must be True, False or None, not {value!r}")
        skip = self.skip_rows
        if skip is not None and not (isinstance(skip, Integral) and skip >= 0):
            raise TableError(f"{option('skip_rows')} must be a count from 0 up, not {skip!r}")
