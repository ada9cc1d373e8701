"""One run, from one starting point, advanced in bursts inside the core."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mlpcore import _core
from mlpcore._base.arrays import Array
from mlpcore._engine.examples import ExampleSource
from mlpcore._engine.method import Method
from mlpcore.losses import CallerLoss
from mlpcore.network import Network
from mlpcore.result import Cost, History, Progress, Result, RunSummary, State
from mlpcore.steps import Adaptive, Fixed
from mlpcore.stopping import Reason, Stop

# A burst is long enough to hide Python's overhead, and short enough for Ctrl-C and progress bars.
_BURST_SECONDS = 0.05
_NO_LIMIT = 2**63 - 1
_STATUS_REASONS = (None, Reason.STALLED, Reason.DIVERGED)  # the core's Trainer::Status

# It sees each iteration, and returns True to end the run.
Listener: TypeAlias = Callable[[Progress], Any]


class Snapshot(NamedTuple):
    """A run between two iterations."""

    state: State
    history: Array
    ended: Reason | None  # None after a limit, since a later call may raise that limit
    notes: dict[str, Any]


class Run:
    """The arguments are as in `Training`. `number` is 0 for its first run, and counts restarts."""

    def __init__(
        self,
        examples: ExampleSource,
        validation: ExampleSource | None,
        method: Method,
        stop: Stop,
        start: Network | State | Snapshot,
        seed: int,
        threads: int,
        number: int,
        monitor: Listener | None,
        measure: bool,
    ) -> None:
        self._method, self._stop, self._monitor, self._measure = method, stop, monitor, measure
        self._number, self.validated = number, validation is not None
        self.latest = (0.0, 0.0, 0.0, 0.0)  # loss, gradient norm, step and validation loss
        self.notes: dict[str, Any] = {}
        self._earlier: Array | None = None  # the history before a checkpoint
        self._earlier_iterations = 0
        self._ended: Reason | None = None
        if isinstance(start, Snapshot):
            self._earlier, self._earlier_iterations = start.history, start.history.shape[1] - 1
            self._ended, self.notes = start.ended, dict(start.notes)
            start = start.state
        self.iterations = self._earlier_iterations
        if isinstance(start, Network):
            network, scalars, vectors = start, {}, {}
        else:
            network, seed = start.network, start.seed
            scalars, vectors = dict(start.scalars), start.vectors
        if method.l2 is not None:
            scalars["l2"] = method.l2
        # A rate schedule ends with this call's last iteration, or later if it was first set to.
        end = scalars.get("iteration", 0) - self._earlier_iterations + (stop.iterations or 0)
        scalars["horizon"] = horizon = max(scalars.get("horizon", 0), end)

        self._layout, self._seed = network._layout, seed
        self.team = _core.Team(threads, True)
        settings = (network, method.criterion, method.passes, self.team)
        self._trainer = examples.objective(*settings).trainer(
            validation.objective(*settings) if validation else None,
            network._native,
            method.for_core(self._layout, seed, horizon),
            scalars,
            vectors,
        )

    def start(self) -> Reason | None:
        self._trainer.start(self._measure and self._earlier is None)
        self._read_latest()
        if self._earlier is not None:
            self.latest = tuple(self._earlier[:, -1])
        elif self._measure and not math.isfinite(self.latest[0] + self.latest[1]):
            self._ended = Reason.DIVERGED
        return self._reason()

    def advance(self, seconds: float, single: bool) -> Reason | None:
        stop, monitor = self._stop, self._monitor
        left = _NO_LIMIT if stop.iterations is None else stop.iterations - self.iterations
        status = self._trainer.advance(
            1 if single or monitor else left,
            min(seconds, _BURST_SECONDS),
            -math.inf if stop.loss is None else stop.loss,
            -math.inf if stop.gradient is None else stop.gradient,
            stop.patience or _NO_LIMIT,
        )
        self._ended = _STATUS_REASONS[status]
        self._read_latest()
        if monitor and not self._ended and self.report_to(monitor):
            self._ended = Reason.PATIENCE
        return self._reason()

    def _read_latest(self) -> None:
        latest = self._trainer.latest()
        self.iterations = self._earlier_iterations + latest[0]
        self._since_best = latest[1]
        self.latest = latest[2:]

    def _reason(self) -> Reason | None:
        return self._ended or self._stop.met(
            self.iterations, self._since_best, self.latest[0], self.latest[1]
        )

    def report_to(self, listener: Listener) -> bool:
        progress = Progress(
            self._number,
            self.iterations,
            *self.latest,
            self._layout,
            self._trainer,
            self.notes,
        )
        try:
            return bool(listener(progress))
        finally:
            progress._trainer = None

    def best_network(self) -> Network:
        return Network._wrap(self._layout, self._trainer.best_network())

    def history(self) -> Array:
        """The rows of `History`, then those of `Cost`."""
        table = self._trainer.history()
        if self._earlier is None:
            return table
        earlier = np.pad(self._earlier, ((0, 2), (0, 0)), constant_values=np.nan)
        return np.hstack([earlier, table[:, 1:]])

    def _state(self) -> State:
        network = Network._wrap(self._layout, self._trainer.network())
        return State(network, self._method.label, self._seed, *self._trainer.state())

    def snapshot(self) -> Snapshot:
        return Snapshot(self._state(), self.history()[:4], self._ended, dict(self.notes))

    def result(self, reason: Reason) -> Result:
        table, state = self.history(), self._state()
        history = History(table[0], table[1], table[2], table[3])
        loss = self._trainer.best_loss() if self._measure else self.latest[0]
        validation_loss = float(np.fmin.reduce(table[3])) if self.validated else math.nan
        summary = RunSummary(loss, validation_loss, self.iterations, reason)
        return Result(
            self.best_network(),
            loss,
            self.iterations,
            reason,
            self._message(reason),
            state.scalars["l2"],
            history,
            (summary,),
            state,
            Cost(table[4], table[5]),
        )

    def _message(self, reason: Reason) -> str:
        if reason is Reason.DIVERGED:
            return self._divergence_message()
        message = f"Stopped after {self.iterations} iterations: {CAUSES[reason]}."
        if reason is Reason.STALLED and isinstance(self._method.criterion, CallerLoss):
            message += " If that is too soon, check the derivative that the loss function returns."
        return message

    def _divergence_message(self) -> str:
        step = self._method.step
        if self.iterations == 0 and isinstance(self._method.criterion, CallerLoss):
            return (
                "Training diverged before the first step: the loss function gave a loss or a "
                "derivative that is not finite."
            )
        if self.iterations == 0:
            return (
                "Training diverged before the first step: the loss or its gradient overflows "
                f"{self._layout.dtype}. The data or the weights are too large; scale them."
            )
        if isinstance(step, Fixed) and self._method.direction.rules:
            cause = (
                f"The step is too large: lower its rate from {step.block_rates(self._layout)[0]:g}"
            )
        elif isinstance(step, Adaptive) and not step.undo:
            cause = "A step was too large and was kept: use Adaptive(undo=True)"
        else:
            cause = "The steps grew too large: scale the data, or try direction='lbfgs'"
        where = f"at iteration {self.iterations}, with a loss of {self.latest[0]:.3g}"
        return f"Training diverged {where}. {cause}."


CAUSES = {
    Reason.LOSS: "the loss reached its threshold",
    Reason.GRADIENT: "the gradient's norm reached its threshold",
    Reason.ITERATIONS: "that is the iteration limit",
    Reason.SECONDS: "the time limit has passed",
    Reason.PATIENCE: "the monitored loss had stopped improving",
    Reason.CALLBACK: "the callback asked to stop",
    Reason.STALLED: "stalled, as no step lowers the loss by more than its rounding",
}
