"""One column of a model, and how its cells become numbers."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mlpcore._base import checks
from mlpcore._base.arrays import Array
from mlpcore.preprocessing import cells

COLUMN_KINDS = ("number", "boolean", "date", "text")
FEW_CATEGORIES = 32  # up to here, a column is not taken for IDs, so even a value of one row counts


@dataclass(frozen=True)
class Column:
    """One input column. A text cell becomes its place in `categories`, or −1 if it has none."""

    name: str
    kind: str = "number"
    categories: tuple[str, ...] = ()
    # A checkpoint's digest covers the repr, so these stay out of it.
    empty: bool = field(default=False, repr=False)  # in training; then every cell counts as missing
    ids: bool = field(default=False, repr=False)  # most cells were too rare to be categories
    gap: str | None = field(default=None, repr=False)  # the category that a missing cell stands for

    def __post_init__(self) -> None:
        checks.choice("kind", self.kind, COLUMN_KINDS)
        if not all(isinstance(text, str) for text in (self.name, *self.categories)):
            raise TypeError("a column's name and categories must be text")
        if self.gap is not None and self.gap not in self.categories:
            raise ValueError(f"{self.gap!r} is not a category of column {self.name!r}")

    def read(self, values: cells.Cells, marks: Collection[str] = ()) -> Array:
        """As float64, with NaN for a missing cell. The `marks` count as missing too."""
        if self.empty:
            return np.full(cells.length(values), np.nan)
        if self.kind == "text":
            column = cells.coded(values)
            return column.spread(self.codes(column.distinct, marks), self._gap_code)
        try:
            return cells.numbers(values, self.kind, marks)
        except TypeError as error:
            raise TypeError(f"column {self.name!r} must hold {self.kind}s: {error}") from None
        except ValueError as error:
            raise ValueError(
                f"column {self.name!r} must hold {self.kind}s: {error}; mlpcore.tables.read_table "
                "reads a file's numbers and dates as the commands do"
            ) from None

    def read_cell(self, cell: Any, marks: Collection[str] = ()) -> float:
        """As `read`, but with no array for the usual cells: a number, or a known category."""
        if not self.empty:
            if self.kind == "number" and (isinstance(cell, float) or type(cell) is int):
                return float(cell)
            if type(cell) is str and cell in self.spellings:
                return self.spellings[cell]
        return float(self.read(np.fromiter([cell], object, 1), marks)[0])

    def codes(self, values: list[Any], marks: Collection[str] = ()) -> list[float]:
        """Each value's place among the categories, or −1 if it has none, or NaN if it is a gap."""
        known = self.spellings
        return [
            known[value]
            if type(value) is str and value in known
            else self._code(value, values, marks)
            for value in values
        ]

    @cached_property
    def spellings(self) -> dict[str, int]:
        """A version 1 file may hold categories with their padding, and those keep their codes."""
        tidy = {cells.spelling(name): code for code, name in enumerate(self.categories)}
        return tidy | {name: code for code, name in enumerate(self.categories)}

    @cached_property
    def holds_values(self) -> bool:
        """Whether the categories are plain numbers, truth values or dates: no words or codes."""

        def is_plain(name: str) -> bool:
            value = cells.value_of(name)
            is_number = isinstance(value, int | float) and not name.isalpha()
            return cells.spelling(value) == name if is_number else value is not None

        return all(map(is_plain, self.categories))

    @cached_property
    def _gap_code(self) -> float:
        return np.nan if self.gap is None else self.spellings[self.gap]

    @cached_property
    def _by_value(self) -> dict[Any, list[int]]:
        found: dict[Any, list[int]] = {}
        for code, name in enumerate(self.categories):
            if (value := cells.value_of(cells.spelling(name))) is not None:
                found.setdefault(value, []).append(code)
        fractions = [(key, codes) for key, codes in found.items() if isinstance(key, float)]
        return {cells.single(key): codes[:1] for key, codes in fractions} | found

    def _code(self, cell: Any, others: list[Any], marks: Collection[str]) -> float:
        if cells.is_missing(cell):
            return self._gap_code
        text, typed = cells.spelling(cell), not isinstance(cell, str)
        # A reader may have made 2134 of "02134", or True of "true". Text is taken as it is written,
        # unless the categories themselves were such values.
        value = cells.value_of(text) if typed or self.holds_values else None
        alike = self._by_value.get(value, []) if value is not None else []
        if len(alike) > 1 and not any(isinstance(other, str) for other in others):
            names = " or ".join(repr(self.categories[code]) for code in alike[:3])
            raise ValueError(
                f"column {self.name!r} holds {text}, which could be {names}; read it as text"
            )
        if text in self.spellings:
            return self.spellings[text]
        if not alike and isinstance(value, float):
            alike = self._by_value.get(cells.single(value), [])
        if alike:
            return alike[0]
        marked = typed and value is not None and value in map(cells.value_of, marks)
        return np.nan if marked or text in marks else -1


@dataclass(frozen=True, repr=False)
class NumberedColumns(Sequence[Column]):
    """The columns x0, x1, ... of a matrix, which may be too many to list."""

    width: int

    def __len__(self) -> int:
        return self.width

    def __getitem__(self, place: Any) -> Any:
        chosen = range(self.width)[place]
        return tuple(self[i] for i in chosen) if isinstance(chosen, range) else Column(f"x{chosen}")

    def __iter__(self) -> Iterator[Column]:
        return (Column(f"x{place}") for place in range(self.width))

    def __repr__(self) -> str:
        return repr(tuple(self))
