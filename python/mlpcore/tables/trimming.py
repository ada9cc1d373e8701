"""Name a grid's columns, and take away the rows and columns that are not data."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .cells import Cells, Column, Grid, count, is_text, matches
from .errors import TableError, option
from .names import match_columns
from .options import Options

_TOTAL = re.compile(r"(?i)\s*(?:grand )?(?:totals?|totale|sum|summe|gesamt|average|mean):?\s*")


def trim(grid: Grid, options: Options) -> tuple[list[Column], int]:
    """Return the columns that hold data or that `types` asks for, without blank rows.

    Also count the rows of empty cells that stood between rows of data.
    """
    names = [name or f"column{number}" for number, name in enumerate(grid.names, 1)]
    asked_for = set(match_columns(options.types, names).values())
    kept = [
        (name, cells)
        for name, written, cells in zip(names, grid.names, grid.columns, strict=True)
        if name in asked_for or not _is_empty(cells, r"\s*" if written else r"[\s,;]*")
    ]
    for name, times in Counter(name for name, _ in kept).items():
        if times > 1:
            raise TableError(
                f"{times} columns are named {name!r}; rename them, or if that row is not "
                f"the header, set {option('header', False)} or {option('skip_rows')}"
            )

    filled = _filled_rows([cells for _, cells in kept])
    if grid.has_null_records and kept:
        filled |= kept[0][1].is_null().to_numpy()
    if options.totals:
        filled[np.flatnonzero(filled)[-1:]] = False
    if not filled.any():
        raise TableError("the table has no data rows")

    def locate(index: int) -> str:
        return grid.locate(int(np.flatnonzero(filled)[index]))

    mask = None if filled.all() else pa.array(filled)
    columns = [
        Column(n, cells if mask is None else cells.filter(mask), locate) for n, cells in kept
    ]
    if options.totals is None:
        for column in columns:
            _refuse_totals(column)
    return columns, int(np.count_nonzero(~np.trim_zeros(filled))) if mask is not None else 0


def _is_empty(cells: Cells, blank: str) -> bool:
    if not is_text(cells):
        return bool(cells.null_count == len(cells))
    # The first few cells nearly always settle it.
    return not any(count(pc.invert(matches(part, blank))) for part in (cells[:20], cells))


def _filled_rows(columns: list[Cells]) -> NDArray[np.bool_]:
    """Mark the rows that hold anything, be it only a mark for a missing value."""
    filled = np.zeros(len(columns[0]) if columns else 0, dtype=bool)
    for cells in columns:
        if filled.all():
            break
        undecided = cells.filter(pa.array(~filled)) if filled.any() else cells
        if is_text(cells):
            holds = pc.not_equal(pc.utf8_trim_whitespace(undecided), "").fill_null(False)
        else:
            holds = undecided.is_valid()
        filled[~filled] = holds.to_numpy()
    return filled


def _refuse_totals(column: Column) -> None:
    """Raise if the last cell, and no other, labels its row as a summary."""
    cells = column.cells
    if len(cells) > 2 and is_text(cells) and _TOTAL.fullmatch(cells[-1].as_py() or ""):
        same = pc.equal(cells, cells[-1])
        if count(same) == 1:
            raise column.refuse(
                same,
                f"looks like the label of a totals row; set {option('totals', True)} "
                f"to drop the row or {option('totals', False)} to keep it",
            )
