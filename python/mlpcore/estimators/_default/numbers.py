"""The views of a number column: scaled and squashed, by rank, unsquashed, and in bins."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from mlpcore._base.arrays import Array
from mlpcore.estimators._default.inputs import SQUASH, Input, squashed
from mlpcore.preprocessing import FeatureKind
from mlpcore.preprocessing.derived import Curve, Key

# A cell this many ranges outside the others is taken for a mistake. A trend goes on for half as
# far, and then returns to the edge.
_WILD = 20
_RANK_KNOTS = special.ndtr(np.linspace(-2.8, 2.8, 25))  # closer together in the tails
_NORMAL_QUARTILE_RANGE = 4 / 3
_BINS = 64
_MOST_VALUES = 4096


@dataclass(frozen=True)
class Number:
    """A column that varies."""

    column: int
    cells: Array  # a sample, ascending, without gaps
    lowest: float  # wild cells aside
    highest: float
    median: float
    spread: float

    @classmethod
    def of(cls, column: int, cells: Array, lowest: float, highest: float) -> Number:
        """`lowest` and `highest` are the whole column's, which the sample may lack."""
        cells = np.sort(cells[~np.isnan(cells)]).astype(np.float64)
        if not len(cells) or cells[0] == cells[-1]:
            cells = np.concatenate([[lowest], cells, [highest]])
        cells[[0, -1]] = lowest, highest
        few = max(1, len(cells) // 500)
        low, high = float(cells[few]), float(cells[-1 - few])
        if (reach := _WILD * (high - low)) > 0:
            tame = cells[(cells >= low - reach) & (cells <= high + reach)]
            lowest, highest = float(tame[0]), float(tame[-1])
        low, median, high = cells[(np.array([0.25, 0.5, 0.75]) * len(cells)).astype(int)].tolist()
        rounding = 1e-300 + 1e-15 * abs(median)
        if (spread := high - low) <= rounding:  # mostly one value: the others give the scale
            distances = abs(cells - median)
            others = distances[distances > rounding]
            spread = float(np.median(others) if len(others) else distances.max()) / 2
        # No cell may overflow once it is scaled.
        spread = max(spread, 1e-290 * float(cells[-1] - cells[0]))
        return cls(column, cells, lowest, highest, median, spread)

    @property
    def graded(self) -> bool:
        """Whether it has over two values."""
        return bool(((self.cells > self.lowest) & (self.cells < self.highest)).any())

    def scaled(self, clamped: bool = False) -> Input:
        source = self._clamp() if clamped else self.column
        return Input(source, FeatureKind.NUMBER, self.median, 1 / self.spread, self.median)

    def two_valued(self) -> Input:
        """0 for its commoner value, and ±1 for the other."""
        span = self.highest - self.lowest
        return Input(self.column, FeatureKind.NUMBER, self.median, 1 / span, self.median)

    def unsquashed(self) -> Input:
        """Level outside the range, and with a deviation of 1 inside."""
        span = self.highest - self.lowest
        shares = (np.clip(self.cells, self.lowest, self.highest) - self.lowest) / span
        mean, deviation = self.lowest + shares.mean() * span, shares.std() * span
        return Input(self._clamp(), FeatureKind.UNSQUASHED, mean, 1 / deviation, self.median)

    def excess(self) -> Input | None:
        """How far a cell lies outside the range, on the scale of `unsquashed`."""
        reach = _WILD / 2 * (self.highest - self.lowest)
        if not reach < 1e300:
            return None
        steps = reach * np.arange(3)
        knots = np.concatenate([self.lowest - steps[::-1], self.highest + steps])
        curve = Curve(self.column, knots, reach * np.array([0.0, -1, 0, 0, 1, 0]))
        return Input(curve, FeatureKind.UNSQUASHED, 0, self.unsquashed().scale)

    def ranked(self) -> tuple[float, Input]:
        """The normal score of a cell's rank, and how much that shows which `scaled` does not."""
        cells = self.cells
        knots = np.unique([cells[0], *cells[(_RANK_KNOTS * len(cells)).astype(int)], cells[-1]])
        ranks = (cells.searchsorted(knots) + cells.searchsorted(knots, "right")) / 2
        heights = special.ndtri(ranks / len(cells)) / _NORMAL_QUARTILE_RANGE
        middle = float(np.interp(self.median, knots, heights))
        some = cells[:: len(cells) // 1000 + 1]
        z = (some - self.median) / self.spread
        scores, seen = np.interp(some, knots, heights), squashed(z)
        scores, seen = scores - scores.mean(), seen - seen.mean()
        alike = (scores * seen).sum() / np.sqrt((scores**2).sum() * (seen**2).sum() + 1e-300)
        flattened = len(np.unique(some[abs(z) > 4 * SQUASH])) / max(len(some), 300)
        curve = Curve(self.column, knots, heights)
        gain = max(1 - alike, 5 * flattened)
        return gain, Input(curve, FeatureKind.UNSQUASHED, middle, 1, middle)

    def binned(self) -> Key:
        """A bin for each value where values repeat, as codes and prices do; else equal bins."""
        values = np.unique(self.cells)
        if len(values) > min(len(self.cells) / 3, _MOST_VALUES):
            values = np.unique(self.cells[np.linspace(0, len(self.cells) - 1, _BINS).astype(int)])
        # Between two values, a cell counts as the nearer.
        return Key(self.column, 0.0, np.unique(values[1:] / 2 + values[:-1] / 2))

    def _clamp(self) -> Curve:
        ends = np.array([self.lowest, self.highest])
        return Curve(self.column, ends, ends.copy())
