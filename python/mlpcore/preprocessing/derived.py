"""Columns that an encoding computes from the table's own. The core applies them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mlpcore._base.arrays import Array

KEY_CODES = 2**31


class Key(NamedTuple):
    """Turns a cell into a code, which is 0 for a missing one.

    With `edges` it is 1 + the number of them that are at most the cell, which is first taken
    modulo `period` unless that is 0. Without, the cell is a category's place, and the code 2 more.
    """

    column: int
    period: float = 0.0
    edges: Array = np.empty(0)

    def codes(self, table: Array) -> Array:
        cells: Array = table[:, self.column].astype(np.float64)
        missing = np.isnan(cells)
        if len(self.edges):
            cells = cells % self.period if self.period else cells
            cells = np.searchsorted(self.edges, cells, "right") - 1
        return np.where(missing, 0, cells + 2).astype(np.int64)


class Lookup(NamedTuple):
    """A row of float32 `values` for each of the ascending `codes`, and a last for any other code.

    Two keys make the code first * KEY_CODES + second.
    """

    keys: tuple[Key, ...]
    codes: Array
    values: Array


class Curve(NamedTuple):
    """Straight lines between the points (knots, heights), and level beyond them. NaN stays NaN."""

    column: int
    knots: Array
    heights: Array

    def slopes(self, cells: Array) -> Array:
        between = np.diff(self.heights) / np.diff(self.knots)
        # The last knot belongs to the last line, as the first does to the first.
        places = np.searchsorted(self.knots, cells, "right") - (cells == self.knots[-1])
        return np.asarray(np.pad(between, 1).take(places))
