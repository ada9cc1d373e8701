"""Losses, and the outputs and targets that each one allows."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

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


Loss: TypeAlias = str | Huber | Quantile
LOSSES = ("squared", "cross_entropy", "absolute", "huber", "quantile", "poisson")
_NEEDED_OUTPUTS = {"cross_entropy": ("softmax", "sigmoid"), "poisson": ("exp", "softplus")}


class Criterion(NamedTuple):
    """A loss as the core knows it, with the range of the targets."""

    name: str
    parameter: float
    lowest: float
    highest: float


def criterion_for(loss: Any, layout: Layout) -> Criterion:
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
