"""Running statistics of a stream's columns."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mlpcore._base.arrays import Array, pieces
from mlpcore.preprocessing.scaling import Extent, mean_and_deviation

_ROWS_FOR_STEP = 100
# In deviations. A lone cell between these is taken for a fault, and counts as if at the first.
# One beyond the second would overflow the training unless the scale followed it.
_OUTLYING = 30, 1e6
_ROWS_TO_TELL_OUTLIERS = 100
# A stream's first rows may show a sliver of a column's range. Weights that suit that sliver become
# far too steep for the whole, so a young stream's deviations are taken to be larger than they look.
_HALVING_ROWS = 100  # of that allowance
_ALLOWANCE = 3  # at most, for a column that jumps about, as independent rows do
_DRIFT_ROWS = 2000  # over which any other may drift


@dataclass(frozen=True, eq=False)
class Moments:
    """For each column, over the cells that were not missing."""

    cells: Array
    mean: Array
    deviation: Array
    lowest: Array
    highest: Array
    step: Array  # the usual distance from one row's cell to the next
    first: Array  # cell
    last: Array

    @classmethod
    def of(cls, table: Array, extent: Extent, weights: Array | None) -> Moments:
        count = np.full(table.shape[1], float(len(table)))
        if extent.has_missing.any():
            count -= sum(np.isnan(piece).sum(axis=0) for _, piece in pieces(table))
        mean, deviation = mean_and_deviation(table, extent, weights)
        steps = abs(np.diff(table[:_ROWS_FOR_STEP].astype(np.float64), axis=0))
        step = np.nansum(steps / np.maximum((steps == steps).sum(axis=0), 1), axis=0)
        first, last = np.where(np.isnan(ends := table[[0, -1]]), mean, ends)
        return cls(count, mean, deviation, extent.lowest, extent.highest, step, first, last)

    @classmethod
    def assumed(cls, count: Array, mean: Array, deviation: Array) -> Moments:
        return cls(
            count, mean, deviation, mean - deviation, mean + deviation, deviation, mean, mean
        )

    def including(self, table: Array, extent: Extent, weights: Array | None) -> Moments:
        """Two outlying cells in a row are a change of level, and count in full."""
        known = (self.cells >= _ROWS_TO_TELL_OUTLIERS) & (self.spread > 0)
        reach = np.where(known, _OUTLYING[0] * self.spread, np.inf)
        low, high = self.mean - reach, self.mean + reach
        if (extent.empty | ((extent.lowest >= low) & (extent.highest <= high))).all():
            return self.joined(Moments.of(table, extent, weights))
        seen = self
        for first, piece in pieces(table):
            distance = abs(np.vstack([seen.last, piece]) - self.mean)
            lone = ~(distance[:-1] > reach) & (distance[1:] < _OUTLYING[1] * self.spread)
            tamed = np.where(lone, np.clip(piece, low, high), piece)
            shares = None if weights is None else weights[first : first + len(piece)]
            later = Moments.of(tamed, Extent.of(tamed), shares)
            seen = seen.joined(
                replace(later, last=np.where(np.isnan(piece[-1]), later.last, piece[-1]))
            )
        return seen

    def joined(self, later: Moments) -> Moments:
        count = self.cells + later.cells
        share = later.cells / np.maximum(count, 1)
        shift = later.mean - self.mean
        # Without squares, which could overflow.
        within = np.hypot(np.sqrt(1 - share) * self.deviation, np.sqrt(share) * later.deviation)
        deviation = np.hypot(within, np.sqrt(share * (1 - share)) * shift)

        def end(outer: np.ufunc, own: Array, other: Array) -> Array:
            return np.where(share == 0, own, np.where(share == 1, other, outer(own, other)))

        lowest = end(np.minimum, self.lowest, later.lowest)
        highest = end(np.maximum, self.highest, later.highest)
        between = abs(later.first - self.last) * (share > 0) * (share < 1)
        steps = np.maximum([self.cells - 1, later.cells - 1, count - 1], [[0], [0], [1]])
        step = (
            steps[0] / steps[2] * self.step + steps[1] / steps[2] * later.step + between / steps[2]
        )
        last = np.where(share > 0, later.last, self.last)
        mean = self.mean + share * shift
        return Moments(count, mean, deviation, lowest, highest, step, self.first, last)

    @cached_property
    def expected_deviation(self) -> Array:
        """Over the rows to come as well. It is 0 for a column that has not varied."""
        count, spread = np.maximum(self.cells, 1), self.spread
        jumps = (count >= 8) & (self.step > spread / 2)
        ahead = _DRIFT_ROWS / count
        with np.errstate(over="ignore"):  # a drift goes on at its speed, or speeds up to its size
            drift = np.maximum(spread * ahead, np.minimum(self.size, spread * ahead**2))
        room = np.where(jumps, np.minimum(self.size, spread * _ALLOWANCE), np.minimum(drift, 1e300))
        return np.asarray(np.maximum(spread, room * 0.5 ** (count / _HALVING_ROWS)))

    @property
    def size(self) -> Array:
        """What to expect of a deviation, knowing nothing else."""
        return np.asarray(np.maximum(abs(self.mean), 1))

    @cached_property
    def spread(self) -> Array:
        """The deviation, or 0 where the cells differ only by rounding."""
        none = np.zeros(len(self.cells), dtype=bool)
        return np.where(Extent(self.lowest, self.highest, none, none).varies, self.deviation, 0)
