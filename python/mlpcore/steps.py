"""Step rules: how far to go along a direction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from mlpcore._base.checks import choice, flag, number
from mlpcore.layout import Layout

SCHEDULES = ("constant", "linear", "cosine")


@dataclass(frozen=True)
class Fixed:
    """A rate that is set in advance, whatever the loss does.

    Parameters
    ----------
    rate : float, or one for each layer, optional
        By default a layer's rate is 1/n, where n counts a unit's inputs and its bias. That is a
        cautious bound, and slow.
    schedule : "constant", "linear" or "cosine"
        The last two rise from 0 to the rate, then fall to 0 at `Stop.iterations`.
    warmup : float
        The share of the run that the rise takes.
    """

    name: ClassVar[str] = "fixed"
    rate: float | Sequence[float] | None = None
    schedule: str = "constant"
    warmup: float = 0.1

    def __post_init__(self) -> None:
        choice("schedule", self.schedule, SCHEDULES)
        number("warmup", self.warmup, at_least=0, below=1)
        if isinstance(self.rate, list | tuple | np.ndarray) and np.ndim(self.rate) > 0:
            rates = tuple(number(f"rate[{r}]", rate, above=0) for r, rate in enumerate(self.rate))
            object.__setattr__(self, "rate", rates)
        elif self.rate is not None:
            number("rate", self.rate, above=0)

    def block_rates(self, layout: Layout) -> list[float]:
        """A rate for each of `layout.blocks`."""
        if self.rate is None:
            rates = [1 / (inputs + 1) for inputs, _ in layout.shapes]
        elif not isinstance(self.rate, Sequence):
            rates = [float(self.rate)] * len(layout.shapes)
        elif len(rates := list(self.rate)) != len(layout.shapes):
            raise ValueError(
                f"rate must have a value for each of {len(layout.shapes)} layers, got {self.rate}"
            )
        return [rates[block.layer] for block in layout.blocks]


@dataclass(frozen=True)
class Adaptive:
    """A rate that grows while the error falls and shrinks when it jumps.

    Parameters
    ----------
    rate : float
        The first rate.
    tolerance : float
        k_w: the error √J may grow by this factor in a step.
    decrease, increase : float
        ρ_d multiplies the rate after a step that breaks the bound, and ρ_i after any other.
    undo : bool
        Whether to take back a step that breaks the bound. It still counts as an iteration. The
        textbook keeps it, and long runs then blow up.
    """

    name: ClassVar[str] = "adaptive"
    rate: float = 0.1
    tolerance: float = 1.04
    decrease: float = 0.7
    increase: float = 1.05
    undo: bool = True

    def __post_init__(self) -> None:
        number("rate", self.rate, above=0)
        number("tolerance", self.tolerance, at_least=1)
        number("decrease", self.decrease, above=0, below=1)
        number("increase", self.increase, at_least=1)
        flag("undo", self.undo)


@dataclass(frozen=True)
class Parabolic:
    """Go to the lowest point of a parabola through three losses along the line.

    Parameters
    ----------
    rate : float
        The first trial step. Later searches start from the last accepted one.
    """

    name: ClassVar[str] = "parabolic"
    rate: float = 1.0

    def __post_init__(self) -> None:
        number("rate", self.rate, above=0)


@dataclass(frozen=True)
class Wolfe:
    """Take the first step that meets the strong Wolfe conditions.

    Parameters
    ----------
    decrease : float
        The loss must fall by this share of what the slope promised.
    curvature : float
        The size of the slope must fall to this share of what it was.
    """

    name: ClassVar[str] = "wolfe"
    decrease: float = 1e-4
    curvature: float = 0.9

    def __post_init__(self) -> None:
        number("decrease", self.decrease, above=0, below=1)
        number("curvature", self.curvature, above=self.decrease, below=1)


StepRule: TypeAlias = Fixed | Adaptive | Parabolic | Wolfe
STEP_RULES: dict[str, type[StepRule]] = {
    rule.name: rule for rule in (Fixed, Adaptive, Parabolic, Wolfe)
}
