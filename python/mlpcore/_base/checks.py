"""Checks of single settings. Each error names the setting and its value."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def number(
    name: str,
    value: Any,
    *,
    above: float | None = None,
    at_least: float | None = None,
    below: float | None = None,
    at_most: float | None = None,
) -> float:
    if type(value) is not float and (isinstance(value, bool) or not isinstance(value, Real)):
        raise TypeError(f"{name} must be a number, got {value!r}")
    if not -1e308 <= value <= 1e308 if type(value) is int else not math.isfinite(value):
        raise ValueError(f"{name} must be finite, got {value!r}")
    result = float(value)
    if above is not None and result <= above:
        raise ValueError(f"{name} must be above {above:g}, got {value!r}")
    if at_least is not None and result < at_least:
        raise ValueError(f"{name} must be at least {at_least:g}, got {value!r}")
    if below is not None and result >= below:
        raise ValueError(f"{name} must be below {below:g}, got {value!r}")
    if at_most is not None and result > at_most:
        raise ValueError(f"{name} must be at most {at_most:g}, got {value!r}")
    return result


def integer(name: str, value: Any, at_least: int, at_most: float = 2**63 - 1) -> int:
    if type(value) is not int and (isinstance(value, bool) or not isinstance(value, Integral)):
        raise TypeError(f"{name} must be an integer, got {value!r}")
    result = int(value)
    if result < at_least:
        raise ValueError(f"{name} must be at least {at_least}, got {value!r}")
    if result > at_most:
        raise ValueError(f"{name} must be at most {at_most:,}, got {value!r}")
    return result


def seed(value: Any) -> int:
    return integer("seed", value, 0, 2**64 - 1)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def choice(name: str, value: Any, options: Collection[str]) -> str:
    if isinstance(value, str) and value in options:
        return str(value)
    listed = ", ".join(map(repr, options))
    if not isinstance(value, str):
        raise TypeError(f"{name} must be one of {listed}, got {value!r}")
    raise ValueError(f"{name} must be one of {listed}, got {value!r}{suggestion(value, options)}")


def suggestion(word: str, options: Collection[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word.lower(), options, n=1)
    return f"; did you mean {close[0]!r}?" if close else ""
