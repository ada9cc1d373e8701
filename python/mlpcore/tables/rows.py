"""A file's first rows as plain strings, from which its layout is worked out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

# Enough that titles and notes are a minority, and few enough to examine in pure Python.
HEAD_ROWS = 100

# Looser than the parsers: it only has to tell numbers, dates and booleans from names.
# Three letters leave room for an exponent, a unit or a month.
_VALUE = re.compile(r"(?i)\W{0,3}\d[\d\W]*(?:[^\W\d_][\d\W]*){0,3}|true|false|[-+]?inf")
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class Row:
    """A row with its cells stripped."""

    number: int  # of the line or sheet row where it starts, from 1
    cells: list[str]

    @cached_property
    def filled(self) -> int:
        return sum(not is_filler(cell) for cell in self.cells)

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""


def is_filler(cell: str) -> bool:
    """Tell whether a cell is blank, or holds only another dialect's leftover separators."""
    return not cell.strip(",; \t")


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def find_value_columns(rows: Sequence[Row], absent: frozenset[str]) -> list[int]:
    """Find the columns that mostly hold values. The later half of the rows is free of titles."""
    body = rows[len(rows) // 2 :]
    positions = []
    for position in range(max(len(row.cells) for row in body)):
        present = [cell for row in body if (cell := row.cell(position)) not in absent]
        if present and 2 * sum(map(is_value, present)) >= len(present):
            positions.append(position)
    return positions
