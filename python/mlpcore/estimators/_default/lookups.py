"""The inputs that are learned from the targets: which to make, and their values in each fold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore._base.parallel import mapped
from mlpcore.estimators._default import linear
from mlpcore.estimators._default.columns import Columns
from mlpcore.estimators._default.folds import Fold
from mlpcore.estimators._default.inputs import Input, looked_up
from mlpcore.estimators._default.means import Evidence, Grouping, StandIn, fit_means
from mlpcore.estimators._default.pairs import Search
from mlpcore.preprocessing.derived import Key

_MOST_CHOSEN = 32
_MOST_CELLS = 4e6  # rows times signals times chosen look-ups, unless that leaves fewer than 4
_LEAST_ROWS = 100
_MOST_KEYS = 64  # of each sort, the most relevant
_ERAS = 16


class Choice(NamedTuple):
    of_categories: list[tuple[Key, ...]]
    of_values: list[tuple[Key, ...]]  # each has a number column, taken as a category


def merged(choices: Sequence[Choice]) -> tuple[Choice, list[list[bool]]]:
    """All that any fold chose, and for each fold, which of those it chose itself."""

    def name(keys: tuple[Key, ...]) -> frozenset[tuple[int, float, bytes]]:
        return frozenset((key.column, key.period, key.edges.tobytes()) for key in keys)

    of_categories = {name(keys): keys for choice in choices for keys in choice.of_categories}
    of_values = {name(keys): keys for choice in choices for keys in choice.of_values}
    own = [set(map(name, choice.of_categories + choice.of_values)) for choice in choices]
    return Choice(list(of_categories.values()), list(of_values.values())), [
        [each in names for each in (*of_categories, *of_values)] for names in own
    ]


def choose_keys(columns: Columns, fold: Fold, evidence: Evidence) -> Choice:
    """By one fold's training rows. To any row that took part, a lucky choice looks real."""
    many = columns.many + [each.day for each in columns.calendars if each.day]
    choice = Choice([(key,) for key in many], [])
    count = len(fold.training.chosen)
    if count < _LEAST_ROWS:
        return choice
    sheet = fold.training.sheet
    relevance = np.zeros(sheet.table.shape[1])
    np.maximum.at(relevance, [each.columns[0] for each in sheet.inputs], fold.relevance())
    few = columns.few + [key for calendar in columns.calendars for key in calendar.cycles]
    few = sorted(few, key=lambda key: -relevance[key.column])[:_MOST_KEYS]
    numbers = sorted(columns.numbers, key=lambda number: -relevance[number.column])
    values = [number.binned() for number in numbers[:_MOST_KEYS]]
    keys = many + few + values

    rows = fold.training.at_most(max(16_000, count // 20))
    table, sample = sheet.table[rows.chosen], evidence.take(rows.chosen)
    inputs = rows.values().take(fold.best_inputs(len(sheet.inputs), min(128, count // 4)), 1)
    signals = (sample.signals - sample.signals.mean(axis=1, keepdims=True)).T
    explained = linear.ridge(inputs, signals, None, exact=False).predict(inputs, 1).T
    search = Search([key.codes(table) for key in keys], sample, explained)
    for place in range(min(len(many), _MOST_KEYS)):
        search.take(place)

    places, most = list(range(len(keys))), _MOST_CELLS / evidence.signals.size
    most = int(np.clip(most, 4, _MOST_CHOSEN // np.sqrt(len(evidence.signals))))
    texts = len(many) + len(few)
    found = search.choose(places[: len(many)], places[len(many) : texts], most, among_old=True)
    choice.of_categories.extend(tuple(keys[place] for place in each) for each in found)
    found = search.choose(places[:texts], places[texts:], most, among_old=False)
    choice.of_values.extend(tuple(keys[place] for place in each) for each in found)
    return choice


def fit_lookups(
    chosen: Sequence[tuple[Key, ...]],
    columns: Columns,
    table: Array,
    evidence: Evidence,
    folds: Sequence[Evidence],
    threads: int,
) -> list[tuple[list[Input], list[StandIn]]]:
    """For each choice of keys, its inputs and their stand-in in each fold."""
    calendars = {id(each.day): each.cycles for each in columns.calendars if each.day}

    def fit(keys: tuple[Key, ...]) -> tuple[list[Input], list[StandIn]]:
        # A day still to come is unknown, and must get what its weekday and season usually get.
        # So a day's mean is of what those leave, and its count is not an input.
        days = [key for key in keys if id(key) in calendars]
        usual = [key for day in days for key in (_eras(day), *calendars[id(day)])]
        lookup, stand_ins = fit_means(
            keys,
            Grouping.of(*(key.codes(table) for key in keys)),
            evidence,
            folds,
            [key.codes(table) for key in usual],
        )
        return looked_up(lookup), stand_ins

    return mapped(fit, chosen, threads)


def _eras(day: Key) -> Key:
    return day._replace(edges=day.edges[:: len(day.edges) // _ERAS + 1])
