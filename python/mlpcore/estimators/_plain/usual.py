"""Telling quickly that rows call for no change of a model's inputs or scaling."""

from dataclasses import replace

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore.estimators._plain.following import Memory
from mlpcore.estimators._plain.moments import Moments
from mlpcore.estimators._plain.new_inputs import text_columns
from mlpcore.predictor import Predictor
from mlpcore.preprocessing import FeatureKind
from mlpcore.preprocessing.scaling import Extent

_MARGIN = 2  # deviations beyond the range so far
_MOST_CELLS = 2**18  # two megabytes of rows wait to be counted
_ROWS_OF_A_CALL = 32  # about so many stand for all its rows
_SETTLED_ROWS = 1000  # from here, a large call counts only as the rows that stand for it


class UsualRows:
    """It holds such rows back, since counting many at once costs little more than counting one."""

    def __init__(self, model: Predictor, memory: Memory) -> None:
        seen, encoding = memory.inputs, model.encoding
        assert seen is not None
        lowest, highest = _bounds(seen, seen.expected_deviation)
        for place in np.flatnonzero(text_columns(model.schema)):
            own = (encoding.source == place) & (encoding.kind == FeatureKind.CATEGORY)
            codes = np.sort(encoding.center[own])
            lowest[place], highest[place] = 0, np.count_nonzero(codes == np.arange(len(codes))) - 1
        flagged = encoding.source[encoding.kind == FeatureKind.MISSING]
        takes_gaps = np.isin(np.arange(encoding.columns), flagged)
        self._columns, self._has_targets = encoding.columns, memory.targets is not None
        if memory.targets is not None:
            low, high = _bounds(memory.targets, memory.targets.spread)
            low = np.maximum(low, 0) if model.networks[0].output == "exp" else low
            lowest, highest = np.append(lowest, low), np.append(highest, high)
            takes_gaps = np.append(takes_gaps, np.full(len(low), len(low) > 1))
        self._lowest, self._highest, self._takes_gaps = lowest[None], highest[None], takes_gaps
        # An eighth more rows cannot move the statistics far, unless they are out of bounds.
        rows = seen.cells.max()
        self._room = min(int(rows / 8), _MOST_CELLS // len(lowest), 4096)
        self._left = rows / 8 if rows < _SETTLED_ROWS else np.inf
        self._rows = np.empty((0, len(lowest)))
        self._strides: list[int] = []  # how many rows each of them stands for
        self._admitted = 0, 1

    def admit(self, table: Array, y: Array) -> bool:
        """Whether the rows are usual, and there is room to `keep` them."""
        count, columns = len(self._strides), self._columns
        if (stride := len(table) // _ROWS_OF_A_CALL or 1) > 1:
            ends = [
                Extent.of(part) for part in (table, y.reshape(len(y), -1))[: 1 + self._has_targets]
            ]
            lowest, highest, gaps, empty = map(np.concatenate, zip(*ends, strict=True))
            within = empty | ((lowest >= self._lowest) & (highest <= self._highest))
            if not within.all() or (gaps & ~self._takes_gaps).any():
                return False
            chosen = slice(count // _ROWS_OF_A_CALL % stride, None, stride)
            table, y = table[chosen], y[chosen]
        end = count + len(table)
        if end > self._room or len(table) * stride > self._left:
            return False
        if end > len(self._rows):
            self._rows = np.resize(self._rows, (self._room, self._rows.shape[1]))
        rows, self._admitted = self._rows[count:end], (len(table), stride)
        rows[:, :columns] = table
        if self._has_targets:
            rows[:, columns:] = y.reshape(len(y), -1)
        above, below = rows >= self._lowest, rows <= self._highest
        if np.count_nonzero(above) + np.count_nonzero(below) == 2 * rows.size:
            return True
        return bool(((above & below) | (np.isnan(rows) & self._takes_gaps)).all())

    def keep(self) -> None:
        """Count the rows that were admitted last."""
        count, stride = self._admitted
        self._strides += [stride] * count
        self._left -= count * stride

    def added_to(self, memory: Memory) -> Memory:
        if not self._strides:
            return memory
        strides = np.array(self._strides, np.float64)

        def joined(seen: Moments | None, rows: Array) -> Moments | None:
            if seen is None:
                return None
            later = Moments.of(rows, Extent.of(rows), strides)
            return seen.joined(replace(later, cells=later.cells * strides.mean()))

        table, y = np.hsplit(self._rows[: len(strides)], [self._columns])
        return memory._replace(
            inputs=joined(memory.inputs, table), targets=joined(memory.targets, y)
        )

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_rows": self._rows[: len(self._strides)]}


def _bounds(seen: Moments, deviation: Array) -> tuple[Array, Array]:
    return seen.lowest - _MARGIN * deviation, seen.highest + _MARGIN * deviation
