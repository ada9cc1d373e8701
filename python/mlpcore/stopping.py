"""When training ends, and why."""

from dataclasses import dataclass
from enum import StrEnum

from mlpcore._base.checks import integer, number


class Reason(StrEnum):
    """Why a run ended. Each equals its name in lower case."""

    LOSS = "loss"
    GRADIENT = "gradient"
    ITERATIONS = "iterations"
    SECONDS = "seconds"
    PATIENCE = "patience"
    CALLBACK = "callback"
    STALLED = "stalled"
    DIVERGED = "diverged"


@dataclass(frozen=True)
class Stop:
    """Training ends at the first iteration that meets any of these. None turns one off.

    Parameters
    ----------
    loss : float, optional
        J is at most this. It also ends the restarts.
    gradient : float, optional
        The gradient's Euclidean norm is at most this.
    iterations : int, optional
        For each run. With batches, an iteration is an epoch.
    seconds : float, optional
        For all runs together.
    patience : int, optional
        This many iterations have passed since the best validation loss.
    """

    loss: float | None = None
    gradient: float | None = 1e-8
    iterations: int | None = 1000
    seconds: float | None = None
    patience: int | None = None

    def __post_init__(self) -> None:
        if self.loss is not None:
            number("loss", self.loss, at_least=0)
        if self.gradient is not None:
            number("gradient", self.gradient, at_least=0)
        if self.iterations is not None:
            integer("iterations", self.iterations, 0)
        if self.seconds is not None:
            number("seconds", self.seconds, at_least=0)
        if self.patience is not None:
            integer("patience", self.patience, 1)

    def met(
        self, iterations: int, since_best: int, loss: float, gradient_norm: float
    ) -> Reason | None:
        """The first criterion, time aside, that a run in this position meets."""
        if self.loss is not None and loss <= self.loss:
            return Reason.LOSS
        if self.gradient is not None and gradient_norm <= self.gradient:
            return Reason.GRADIENT
        if self.patience is not None and since_best >= self.patience:
            return Reason.PATIENCE
        if self.iterations is not None and iterations >= self.iterations:
            return Reason.ITERATIONS
        return None
