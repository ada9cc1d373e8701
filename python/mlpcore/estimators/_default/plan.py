"""What the default model will train: which networks, on which rows, and for how long."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore.estimators._data import Data, Problem
from mlpcore.estimators._default.families import Design, designs_for
from mlpcore.estimators._fitting import Fitting

_ROWS_TO_HOLD_OUT = 20  # with fewer, every row trains
_ROWS_FOR_FEWER_FOLDS = 10_000  # from here, an eighth of the rows is enough to judge by
_MOST_HELD_OUT = 20_000  # they are scored in every epoch, and this many measure a loss well
# Multiply-adds a second on one thread, for planning within `max_time`: half a modern core's.
_CAUTIOUS_SPEED = 20e9


class Fold(NamedTuple):
    training: Array
    held_out: Data | None


class Plan(NamedTuple):
    designs: list[Design]
    folds: list[Fold]
    hurried: bool  # `max_time` took something out of it
    cut_short: bool  # `max_iter` is too low for some family to converge


def make_plan(fitting: Fitting, problem: Problem, max_iter: int | None) -> Plan:
    folds = _make_folds(problem, np.random.default_rng(fitting.seed))
    designs = designs_for(problem, len(folds[0].training))
    return _within_limits(designs, folds, max_iter, fitting.budget / 2 * fitting.threads)


def _make_folds(problem: Problem, generator: np.random.Generator) -> list[Fold]:
    data, splitter = problem.data, problem.splitter
    if splitter is None or data.count < _ROWS_TO_HOLD_OUT:
        return [Fold(np.arange(data.count), problem.validation)] * 3
    if data.count < _ROWS_FOR_FEWER_FOLDS:
        count, parts = 5, 5
    else:
        count, parts = 4, max(8, data.count // _MOST_HELD_OUT)
    part = splitter.parts(parts, generator)
    held_out = [np.flatnonzero(part == number) for number in range(min(count, splitter.units))]
    return [Fold(np.delete(np.arange(data.count), rows), data.take(rows)) for rows in held_out]


def _within_limits(
    designs: list[Design], folds: list[Fold], max_iter: int | None, thread_seconds: float
) -> Plan:
    """Save time in advance, since a schedule that is cut off never reaches its low rates.

    It is saved on folds first, then on iterations, and last on rows.
    """
    iterations = [min(design.stop.iterations or 1, max_iter or 2**62) for design in designs]
    fold_work = sum(design.work * count for design, count in zip(designs, iterations, strict=True))
    affordable_folds = _CAUTIOUS_SPEED * thread_seconds / fold_work
    shortened = []
    for design, count in zip(designs, iterations, strict=True):
        affordable = count * min(1, affordable_folds)
        stop = replace(design.stop, iterations=max(min(count, 2), int(affordable)))
        rows = design.rows if affordable >= 2 else max(100, math.ceil(design.rows * affordable / 2))
        shortened.append(design._replace(stop=stop, rows=rows))
    fold_count = int(max(1, min(len(folds), affordable_folds)))
    hurried = affordable_folds < len(folds)
    cut_short = max_iter is not None and any(max_iter < d.enough_iterations for d in designs)
    return Plan(shortened, folds[:fold_count], hurried, cut_short)
