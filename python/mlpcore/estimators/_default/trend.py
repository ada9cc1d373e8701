"""A regression's linear part. Some families learn only what it leaves, and it extrapolates.

Inside the training range, each fold's line counts for as much as the networks that stand on it.
Outside, a column whose effect is straight goes on at the line's slope, for every family alike.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlpcore._base import gaps
from mlpcore._base.arrays import Array
from mlpcore._base.parallel import mapped
from mlpcore.estimators._default import linear
from mlpcore.estimators._default.columns import Columns
from mlpcore.estimators._default.folds import Sheet, Side
from mlpcore.estimators._default.inputs import Input, assemble
from mlpcore.network import Network

_MOST_INPUTS = 128
_MOST_WORK = 2**26  # rows times the square of the inputs
_BINS = 8
# An effect is straight if the bins show bends of under this share of its variance. A square root
# has 0.04, and a square 0.07.
_MOST_BEND = 0.05
_LEAST_SHARE, _LEAST_ERRORS = 1e-3, 7.0  # of the targets' variance; standard errors of the slope


class Line(NamedTuple):
    inputs: list[Input]
    network: Network

    def outputs(self, sheet: Sheet, rows: Array | None = None) -> Array:
        encoded = assemble(self.inputs, sheet.table.shape[1]).rows(sheet.table)
        return self.network.predict(encoded if rows is None else encoded.take(rows), 1)  # type: ignore[arg-type]


class Trend(NamedTuple):
    lines: list[Line]  # one for each fold
    straight: set[int]  # columns
    beyond: Line | None

    @classmethod
    def of(cls, columns: Columns, trainings: Sequence[Side], threads: int) -> Trend | None:
        numbers = [(number.unsquashed(), number) for number in columns.numbers + columns.dates]
        if not numbers:
            return None
        inputs = [each for each, _ in numbers] + columns.flags
        inputs += [each for calendar in columns.calendars for each in calendar.graded]
        lines = mapped(lambda rows: _line(inputs, rows), trainings, threads)

        first, rows = lines[0], trainings[0].at_most(8192)
        errors = rows.targets - first.outputs(rows.sheet, rows.chosen)
        values, variance = rows.sheet.read(first.inputs, rows.chosen), gaps.variance(rows.targets)
        by_input = {id(each): number for each, number in numbers}
        straight, excesses, slopes = set(), [], []
        for each, cells, slope in zip(
            first.inputs, values.T, first.network.weights[0], strict=True
        ):
            number = by_input.get(id(each))
            if number is None or not (real := _is_straight(cells, slope, errors, variance)).any():
                continue
            if excess := number.excess():
                straight.add(number.column)
                excesses.append(excess)
                slopes.append(slope * real)
        beyond = None
        if straight:
            beyond = Line(
                excesses, linear.linear_network(np.array(slopes), np.zeros(len(variance)))
            )
        return cls(lines, straight, beyond)


def _line(inputs: list[Input], rows: Side) -> Line:
    rows = rows.at_most(max(4096, _MOST_WORK // len(inputs) ** 2))
    values, targets = rows.sheet.read(inputs, rows.chosen), rows.targets
    if len(inputs) > _MOST_INPUTS:
        relevance = linear.relevance(values, linear.signals_of(targets, False))
        best = np.sort(np.argsort(-relevance, kind="stable")[:_MOST_INPUTS])
        inputs, values = [inputs[place] for place in best], values.take(best, 1)
    return Line(inputs, linear.ridge(values, targets, rows.weights, exact=True))


def _is_straight(cells: Array, slope: Array, errors: Array, variance: Array) -> Array:
    """For each output: whether the input matters to it, and the line's errors show no bend."""
    known = ~np.isnan(errors)
    rows, noise, effect = known.sum(axis=0), gaps.variance(errors), slope**2 * cells.var()
    matters = (effect > _LEAST_SHARE * variance) & (effect * rows > _LEAST_ERRORS**2 * noise)
    if not matters.any():
        return np.asarray(matters)
    # Bins of equal width as well as of equal count, or a long tail would hide its bend in one.
    steps = np.arange(1, _BINS) / _BINS
    edges = np.append(
        np.sort(cells)[(steps * len(cells)).astype(int)], cells.min() + steps * np.ptp(cells)
    )
    bins = np.unique(edges).searchsorted(cells)
    counts = np.array([np.bincount(bins, column) for column in known.T])
    sums = np.array([np.bincount(bins, column) for column in np.nan_to_num(errors).T])
    squares = (sums**2 / np.maximum(counts, 1)).sum(axis=1)
    bend = (squares - noise * (np.count_nonzero(counts, axis=1) - 2)) / np.maximum(rows, 1)
    return np.asarray(matters & (bend < _MOST_BEND * effect))
