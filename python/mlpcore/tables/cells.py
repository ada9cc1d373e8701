"""Cells that have been cut out of a file but not yet interpreted."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .errors import TableError

Cells: TypeAlias = Any  # an Arrow array, chunked or not

# Exact spellings, since "Na" is sodium and "Nan" is a name.
MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
# Among words these may be categories, so they are missing only among numbers, dates and booleans.
PLACEHOLDERS = frozenset({"-", "--", "\u2013", "\u2014", ".", "None", "none", "na", "n.a.", "NAN"})

# Enough cells to show a column's kind. Whatever is decided on them is checked on all cells.
SAMPLE_SIZE = 1000


@dataclass(frozen=True)
class Column:
    """A named column whose cells can be traced back to the file."""

    name: str
    cells: Cells
    locate: Callable[[int], str]

    def refuse(self, where: Cells, problem: str) -> TableError:
        """Make the error for the first cell that the mask `where` selects."""
        row = pc.index(where, True).as_py()
        value = str(self.cells[row].as_py())
        return TableError(f"{self.locate(row)}, column {self.name!r}: {value[:60]!r} {problem}")


@dataclass(frozen=True)
class Grid:
    """What each file format is reduced to: the data rows, as columns of equal length."""

    names: list[str]  # "" where the file gives none
    columns: list[Cells]  # strings, unless the format stores types
    locate: Callable[[int], str]  # a row's place in the file, such as "line 7"
    point_is_decimal: bool = False  # the format itself says that 1.234 is not a thousand
    has_null_records: bool = False  # a row of nulls is a record, and not a blank row
    encoding: str | None = None  # of a text file


def is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def matches(cells: Cells, pattern: str) -> Cells:
    """Mark the cells that match `pattern` from start to end. Missing cells stay missing."""
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def among(cells: Cells, values: Iterable[str]) -> Cells:
    return pc.is_in(cells, pa.array(list(values), cells.type))


def count(mask: Cells) -> int:
    return int(pc.sum(mask, min_count=0).as_py())


def blank_out(cells: Cells, markers: Iterable[str]) -> Cells:
    """Turn the cells that hold one of `markers` into missing ones."""
    marked = among(cells, markers)
    return pc.if_else(marked, pa.scalar(None, cells.type), cells) if count(marked) else cells


def sample(cells: Cells) -> Cells:
    """Take present cells from all along a column."""
    present = cells.drop_null()
    if len(present) <= SAMPLE_SIZE:
        return present
    # Take runs of cells: a slice is free, while picking single cells would join all chunks first.
    run = 20
    starts = np.linspace(0, len(present) - run, SAMPLE_SIZE // run, dtype=int)
    return pa.concat_arrays([part for at in starts for part in present.slice(at, run).chunks])
