"""What the default model will train: which families, how often, and for how long."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlpcore.estimators._default import families
from mlpcore.estimators._default.families import Aim, Design, Family
from mlpcore.estimators._default.features import Features
from mlpcore.estimators._fitting import Fitting

# Multiply-adds a second on one thread, for planning within `max_time`: half a modern core's.
_CAUTIOUS_SPEED = 20e9
_ROWS_FOR_FEWER_RUNS = 100_000
_ROWS_TO_RACE_ON = 400  # held out
_VARIANTS_FOR_EFFORT = 2  # a variant costs about half of the usual families together


class Plan(NamedTuple):
    families: list[Family]
    usual: int  # so many of them, at the front, need no extra effort
    runs: int  # for each family; where there is one fold, they differ by their seeds
    race: int  # the first runs, which show which families deserve the others
    share: float  # of each run's iterations that `max_time` affords
    max_iter: int | None
    hurried: bool  # `max_time` took something out
    cut_short: bool  # `max_iter` is too low for some family to converge

    def limited(self, design: Design) -> Design:
        """Save time in advance, since a schedule that is cut off never cools down."""
        count = _iterations(design, self.max_iter)
        affordable = count * self.share
        stop = replace(design.stop, iterations=max(min(count, 2), int(affordable)))
        rows = design.rows
        if self.share < 1 and affordable < 2:
            rows = max(100, math.ceil(rows * affordable / 2))
        return design._replace(stop=stop, rows=rows)


def make_plan(
    fitting: Fitting, features: Features, aim: Aim, effort: int, max_iter: int | None
) -> Plan:
    """`max_time` saves on the extra effort first, then on runs, on iterations and last on rows."""
    first = features.folds[0]
    runs = len(features.folds)
    if runs == 1:
        runs = 3 if len(first.training.chosen) < _ROWS_FOR_FEWER_RUNS else 2
    race = 1
    if first.held_out:
        race = min(
            math.ceil(_ROWS_TO_RACE_ON / len(first.held_out.chosen)),
            math.ceil(len(features.folds) / 2),
        )
    chosen = [family for family in families.FAMILIES if family.suits(features)]
    usual, generator = len(chosen), np.random.default_rng(fitting.seed)
    for number in range(_VARIANTS_FOR_EFFORT * (effort - 1)):
        variant = families.variant(number, generator)
        chosen.append(variant if variant.suits(features) else replace(variant, by_value=False))
    if fitting.budget == math.inf and max_iter is None:
        return Plan(chosen, usual, runs, race, 1, None, False, False)

    designs = [family.design(features, first, aim, 0) for family in chosen]
    work = np.cumsum([design.work * _iterations(design, max_iter) for design in designs])
    affordable_runs = _CAUTIOUS_SPEED * fitting.budget / 2 * fitting.threads / work
    count = max(usual, int((affordable_runs >= runs).sum()))
    affordable = float(affordable_runs[count - 1])
    kept = int(max(1, min(runs, affordable)))
    return Plan(
        chosen[:count],
        usual,
        kept,
        min(race, kept),
        min(1, affordable),
        max_iter,
        bool(affordable_runs[-1] < runs),
        max_iter is not None and any(max_iter < design.enough_iterations for design in designs),
    )


def _iterations(design: Design, max_iter: int | None) -> int:
    return min(design.stop.iterations or 1, max_iter or 2**62)
