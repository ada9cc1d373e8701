"""Losses, and the outputs and targets that each one allows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import ArrayLike

from mlpcore._base.arrays import Array
from mlpcore._base.checks import choice, number
from mlpcore.layout import ACTIVATION_RANGES, Layout


@dataclass(frozen=True)
class Huber:
    """½e² for errors up to `delta`, and linear beyond."""

    delta: float = 1.0

    def __post_init__(self) -> None:
        number("delta", self.delta, above=0)


@dataclass(frozen=True)
class Quantile:
    """The pinball loss, whose minimum is this quantile of the targets."""

    quantile: float = 0.5

    def __post_init__(self) -> None:
        number("quantile", self.quantile, above=0, below=1)


# From outputs and targets: each row's loss, and its derivative by the outputs.
LossFunction: TypeAlias = Callable[[Array, Array], tuple[ArrayLike, ArrayLike]]
Loss: TypeAlias = str | Huber | Quantile | LossFunction
LOSSES = ("squared", "cross_entropy", "absolute", "huber", "quantile", "poisson")
_NEEDED_OUTPUTS = {"cross_entropy": ("softmax", "sigmoid"), "poisson": ("exp", "softplus")}


class Criterion(NamedTuple):
    """A loss as the core knows it, with the range of the targets."""

    name: str
    parameter: float
    lowest: float
    highest: float

    def allows_gaps(self, layout: Layout) -> bool:
        """Whether a target may be NaN: in a regression with several outputs, it is left out."""
        regression = self.name in LOSSES and layout.activations[-1] != "softmax"
        return regression and layout.sizes[-1] > 1

    def for_core(self, layout: Layout) -> tuple[str, float, float, float, bool]:
        return *self, self.allows_gaps(layout)


# Its "targets" are the derivatives of some other loss by the outputs.
GIVEN = Criterion("given", 0, -math.inf, math.inf)


class CallerLoss:
    name = "caller"

    def __init__(self, function: LossFunction) -> None:
        self.function = function

    def __repr__(self) -> str:
        """The same in every process, since a checkpoint compares it."""
        return getattr(self.function, "__qualname__", type(self.function).__qualname__)


def criterion_for(loss: Any, layout: Layout) -> Criterion | CallerLoss:
    if callable(loss) and not isinstance(loss, type):
        return CallerLoss(loss)
    output = layout.activations[-1]
    if isinstance(loss, Huber):
        name, parameter = "huber", loss.delta
    elif isinstance(loss, Quantile):
        name, parameter = "quantile", loss.quantile
    else:
        name = choice("loss", loss, LOSSES)
        parameter = Huber.delta if name == "huber" else Quantile.quantile
    if name in _NEEDED_OUTPUTS and output not in (needed := _NEEDED_OUTPUTS[name]):
        raise ValueError(
            f"loss={name!r} needs a network with output={needed[0]!r} or {needed[1]!r}, got "
            f"{output!r}"
        )
    if name == "cross_entropy":
        name, parameter = f"{output}_cross_entropy", layout.slope
    return Criterion(name, parameter, *ACTIVATION_RANGES[output])
