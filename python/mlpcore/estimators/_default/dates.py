"""What a date says besides its place in time: weekday, time of day, of month and of year."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore.estimators._default.inputs import Input, looked_up
from mlpcore.estimators._default.numbers import Number
from mlpcore.preprocessing.derived import Key, Lookup

_DAY = 86_400.0
_LEAP_CYCLE = np.arange("1970-01-01", "1974-01-01", dtype="datetime64[D]")  # for 1901 to 2099
_SLOTS_IN_A_DAY = 288
_MOST_DAYS = 20_000


class Calendar(NamedTuple):
    graded: list[Input]
    flags: list[Input]
    cycles: list[Key]  # the weekday, the hour and the season
    day: Key | None


def calendar_of(date: Number) -> Calendar:
    """Only cycles that the column goes through, since part of one is just a stretch of time."""
    column, days = date.column, (date.highest - date.lowest) / _DAY
    graded, flags, cycles = [], [], []
    if days >= 2 and len(np.unique(date.cells % _DAY // 3600)) > 2:  # two may be daylight saving
        turn = np.arange(_SLOTS_IN_A_DAY) / _SLOTS_IN_A_DAY
        graded += _table(_cycle(column, _DAY, _SLOTS_IN_A_DAY), [*_circle(turn), 2 * turn - 1])
        cycles.append(_cycle(column, _DAY, 24))
    if days >= 14:
        cycles.append(_cycle(column, 7 * _DAY, 7))
        flags += _table(cycles[-1], list(np.eye(7)))
    if days >= 60:
        parts = [2 * _share_of("M") - 1]
        if days >= 360:
            parts += _circle(_share_of("Y"))
            cycles.append(_cycle(column, 365.25 * _DAY, 24))
        graded += _table(_cycle(column, len(_LEAP_CYCLE) * _DAY, len(_LEAP_CYCLE)), parts)
    day = None
    if 2 <= days <= _MOST_DAYS:
        midnights = np.arange(date.lowest // _DAY, date.highest // _DAY + 2) * _DAY
        day = Key(column, 0.0, midnights) if (np.diff(midnights) > 0).all() else None
    return Calendar(graded, flags, cycles, day)


def _cycle(column: int, period: float, slots: int) -> Key:
    return Key(column, period, np.arange(1, slots) * (period / slots))


def _circle(turn: Array) -> list[Array]:
    return [np.sin(2 * np.pi * turn), np.cos(2 * np.pi * turn)]


def _share_of(unit: str) -> Array:
    """How much of its month or year has passed, for each day of the leap cycle."""
    whole = _LEAP_CYCLE.astype(f"datetime64[{unit}]")
    first, following = whole.astype(_LEAP_CYCLE.dtype), (whole + 1).astype(_LEAP_CYCLE.dtype)
    return np.asarray((_LEAP_CYCLE - first) / (following - first))


def _table(key: Key, parts: list[Array]) -> list[Input]:
    """An input for each part, which has a value for each of the key's bins. A gap gives 0."""
    values = np.pad(np.column_stack(parts), ((0, 1), (0, 0))).astype(np.float32)
    return looked_up(Lookup((key,), np.arange(1, len(values)), values))
