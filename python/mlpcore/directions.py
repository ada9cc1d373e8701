"""Directions: which way to go from the current weights."""

from dataclasses import dataclass
from typing import ClassVar

from mlpcore._base.checks import flag, integer, number
from mlpcore.steps import STEP_RULES, Fixed, Parabolic, StepRule, Wolfe


class Direction:
    """What every direction declares about itself."""

    name: ClassVar[str]
    rules: ClassVar[tuple[str, ...]] = tuple(STEP_RULES)  # those that are sound with it
    why_not: ClassVar[str] = ""  # and why the others are not
    default_step: ClassVar[StepRule] = Parabolic()
    batch_step: ClassVar[Fixed | None] = None  # None: it cannot work on batches


@dataclass(frozen=True)
class Steepest(Direction):
    """Steepest descent: s = −∇J."""

    name = "steepest"
    batch_step = Fixed()


@dataclass(frozen=True)
class Momentum(Direction):
    """v ← beta·v − ∇J, and s = v. With `nesterov`, s = beta·v − ∇J."""

    name = "momentum"
    batch_step = Fixed()
    beta: float = 0.9
    nesterov: bool = False

    def __post_init__(self) -> None:
        number("beta", self.beta, at_least=0, at_most=1)
        flag("nesterov", self.nesterov)


@dataclass(frozen=True)
class CG(Direction):
    """Polak-Ribière conjugate gradients.

    Parameters
    ----------
    restart : int, optional
        Go back to steepest descent after this many steps; by default, the number of weights.
    """

    name = "cg"
    rules = ("adaptive", "parabolic", "wolfe")
    why_not = "its directions can be of any length, so the rule must look at the loss"
    restart: int | None = None

    def __post_init__(self) -> None:
        if self.restart is not None:
            integer("restart", self.restart, 1)


@dataclass(frozen=True)
class LBFGS(Direction):
    """Limited-memory BFGS, which estimates curvature from the last `memory` steps."""

    name = "lbfgs"
    rules = CG.rules
    why_not = CG.why_not
    default_step = Wolfe()
    memory: int = 20

    def __post_init__(self) -> None:
        integer("memory", self.memory, 1, 1000)


@dataclass(frozen=True)
class Rprop(Direction):
    """iRprop⁻: each weight has a step length of its own, and only the gradient's sign counts.

    Parameters
    ----------
    initial, smallest, largest : float
        The first step length, and its bounds.
    increase, decrease : float
        Multiply it while the sign holds, and when it turns.
    """

    name = "rprop"
    rules = ()
    why_not = "it keeps a step length for each weight"
    default_step = Fixed(1.0)
    initial: float = 0.01
    increase: float = 1.2
    decrease: float = 0.5
    smallest: float = 1e-9
    largest: float = 50.0

    def __post_init__(self) -> None:
        number("smallest", self.smallest, above=0)
        number("initial", self.initial, at_least=self.smallest)
        number("largest", self.largest, at_least=self.initial)
        number("increase", self.increase, above=1)
        number("decrease", self.decrease, above=0, below=1)


@dataclass(frozen=True)
class LM(Direction):
    """Levenberg-Marquardt, for the squared loss and up to a few thousand weights.

    Parameters
    ----------
    damping : float
        The first damping, as a share of the largest diagonal element of JᵀJ.
    """

    name = "lm"
    rules = ()
    why_not = "its damping sets the step"
    default_step = Fixed(1.0)
    damping: float = 1e-3

    def __post_init__(self) -> None:
        number("damping", self.damping, above=0, at_most=1e12)


@dataclass(frozen=True)
class Adam(Direction):
    """Adam with decoupled weight decay. Its rate is the step rule's: `Fixed(0.001)` by default.

    Parameters
    ----------
    beta1, beta2 : float
        How slowly the running means of the gradient and of its square forget.
    epsilon : float
    weight_decay : float
        Each step shrinks the weights, but not the biases, by this times the rate.
    schedule, warmup
        Another way to give those of `Fixed`.
    """

    name = "adam"
    rules = ("fixed",)
    why_not = "its direction need not point downhill"
    default_step = Fixed(0.001)
    batch_step = Fixed(0.001)
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    weight_decay: float = 0.0
    schedule: str = "constant"
    warmup: float = 0.1

    def __post_init__(self) -> None:
        number("beta1", self.beta1, at_least=0, below=1)
        number("beta2", self.beta2, at_least=0, below=1)
        number("epsilon", self.epsilon, at_least=1e-30)
        number("weight_decay", self.weight_decay, at_least=0)
        Fixed(None, self.schedule, self.warmup)  # checks them


DIRECTIONS: dict[str, type[Direction]] = {
    direction.name: direction for direction in (Steepest, Momentum, CG, LBFGS, Rprop, LM, Adam)
}
