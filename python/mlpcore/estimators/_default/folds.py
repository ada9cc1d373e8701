"""The rows that each network trains on and is judged by, as the inputs that it reads."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mlpcore import _core
from mlpcore._base.arrays import Array
from mlpcore._engine.examples import Examples
from mlpcore.estimators._default import linear
from mlpcore.estimators._default.inputs import Input, assemble
from mlpcore.layout import Layout
from mlpcore.preprocessing import FeatureKind
from mlpcore.preprocessing.splits import Splitter

ROWS_TO_HOLD_OUT = 20  # with fewer, every row trains
# Below so many rows: so many folds, each of which holds out one of so many parts. On
# small tables ten folds had 3% less error than five. On large ones, more would hardly differ.
_FOLDS = ((2500, 10, 10), (10_000, 5, 8), (100_000, 4, 8), (math.inf, 1, 8))
_MOST_HELD_OUT = 20_000
_SAMPLE_CELLS = 2**21
_COPIED_CELLS = 2**22  # for one network, whose inputs are otherwise picked out in each pass


@dataclass(frozen=True, eq=False)
class Sheet:
    """All the rows of one table: the user's X, or X_val."""

    table: Array  # the dense columns
    tail: Any  # the inputs of a sparse table's rare columns, as CSR, or None
    targets: Array
    weights: Array | None
    inputs: Sequence[Input] = ()  # the dense ones
    # Their values. A table too large to copy has none, and is encoded again in each pass.
    values: Array | None = None

    def read(self, inputs: Sequence[Input], rows: Array | None = None) -> Array:
        """Any inputs, as they would be for new rows."""
        encoded = assemble(inputs, self.table.shape[1]).rows(self.table)
        return (encoded if rows is None else encoded.take(rows)).to_array(True, 1)

    def rows(self, view: Array) -> _core.Rows:
        """The inputs with these ascending places, which may end with the whole tail."""
        if view[-1] >= len(self.inputs):
            return self._with_tail(view[view < len(self.inputs)])
        if self.values is None:
            inputs = [self.inputs[place] for place in view]
            return assemble(inputs, self.table.shape[1]).rows(self.table)
        if view[-1] < len(view):
            return _core.Rows(self.values[:, : len(view)], None)
        if len(self.values) * len(view) <= _COPIED_CELLS:
            return _core.Rows(self.values.take(view, 1), None)
        picks = [Input(place, FeatureKind.UNSQUASHED) for place in view.tolist()]
        return assemble(picks, len(self.inputs)).rows(self.values)

    def _with_tail(self, dense: Array) -> _core.Rows:
        from scipy import sparse

        csr = sparse.hstack(
            [sparse.csr_matrix(self.rows(dense).to_array(True, 1)), self.tail], "csr"
        )
        return _core.Rows.sparse(csr.indptr, csr.indices, csr.data, csr.shape[1])


class Side(NamedTuple):
    """Some rows of a sheet."""

    sheet: Sheet
    chosen: Array

    @property
    def targets(self) -> Array:
        return np.asarray(self.sheet.targets[self.chosen])

    @property
    def weights(self) -> Array:
        weights = self.sheet.weights
        return np.ones(len(self.chosen)) if weights is None else weights[self.chosen]

    def at_most(self, rows: int) -> Side:
        return Side(self.sheet, linear.some_of(self.chosen, rows))

    def inputs(self, view: Array) -> _core.Rows:
        sheet = self.sheet
        if (
            sheet.values is not None
            and view[-1] < len(sheet.inputs)
            and 4 * len(self.chosen) < len(sheet.values)
        ):
            return _core.Rows(sheet.values[np.ix_(self.chosen, view)], None)  # few rows
        return sheet.rows(view).take(self.chosen)

    def examples(self, layout: Layout, view: Array, targets: Array) -> Examples:
        """`targets` are for all the sheet's rows."""
        weights = None if self.sheet.weights is None else self.weights
        return Examples(
            layout, self.inputs(view), _core.Rows(targets, None).take(self.chosen), weights
        )

    def values(self) -> Array:
        """Of all the dense inputs."""
        sheet = self.sheet
        if sheet.values is None:
            return sheet.read(sheet.inputs, self.chosen)
        return np.asarray(sheet.values[self.chosen])


@dataclass(eq=False)
class Fold:
    training: Side
    held_out: Side | None
    exclusive: bool  # whether the targets are classes
    readable: Array | None = None  # whether its networks may read each dense input; None for all
    _relevance: Array | None = None  # before Python 3.12, cached_property makes threads take turns

    def relevance(self) -> Array:
        """Of each dense input, by the training rows alone, and at least that of chance."""
        if self._relevance is None:
            rows = self.training.at_most(
                max(2000, _SAMPLE_CELLS // len(self.training.sheet.inputs))
            )
            signals = linear.signals_of(rows.targets, self.exclusive)
            self._relevance = linear.relevance(rows.values(), signals) + 1 / len(rows.chosen)
        return self._relevance

    def own_inputs(self, among: int) -> Array:
        """The places of those of the first inputs that it may read."""
        return np.arange(among) if self.readable is None else np.flatnonzero(self.readable[:among])

    def best_inputs(self, among: int, most: int) -> Array:
        """The places, ascending, of the most relevant of those."""
        own = self.own_inputs(among)
        if len(own) <= most:
            return own
        return np.sort(own[np.argsort(-self.relevance()[own], kind="stable")[:most]])


def held_out_masks(splitter: Splitter, seed: int) -> list[Array | None]:
    """For each fold, which rows it holds out."""
    rows = splitter.rows
    if rows < ROWS_TO_HOLD_OUT or splitter.units < 2:
        return [None]
    count, parts = next((count, parts) for most, count, parts in _FOLDS if rows < most)
    parts = max(parts, rows // _MOST_HELD_OUT)
    part = splitter.parts(parts, seed)
    return [part == number for number in range(min(count, splitter.units))]
