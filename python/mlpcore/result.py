"""What training reports, during a run and after it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mlpcore import _core
from mlpcore._base import checks, notebook
from mlpcore._base.arrays import Array
from mlpcore.layout import Layout
from mlpcore.network import Network
from mlpcore.stopping import Reason


class History(NamedTuple):
    """Arrays of iterations + 1 entries: entry 0 is the start, and entry t follows iteration t.

    With batches, `loss`, `gradient_norm` and `step` are means over the epoch. `step` is α: the
    first layer's for `Fixed`, and the damping for `lm`. `validation_loss` is NaN without validation
    rows, and leaves out the penalty.
    """

    loss: Array
    gradient_norm: Array
    step: Array
    validation_loss: Array


class Cost(NamedTuple):
    """What a run had spent by each entry of its `History`, or NaN if read from a checkpoint.

    `evaluations` counts the passes that measured J over all rows, with or without its gradient; an
    epoch is one. `seconds` is the time in the iterations, to a few microseconds.
    """

    evaluations: Array
    seconds: Array


class State(NamedTuple):
    """Where a run stopped. Give it to `train(resume=...)` to go on exactly as if it had not."""

    network: Network  # the last weights, which need not be the best
    method: str
    seed: int
    scalars: dict[str, float]
    vectors: dict[str, Array]

    def __repr__(self) -> str:
        iteration = int(self.scalars["iteration"])
        return f"State({self.network}, method={self.method!r}, {iteration=})"


class RunSummary(NamedTuple):
    """One run, at its best weights."""

    loss: float
    validation_loss: float
    iterations: int
    reason: Reason


@dataclass(frozen=True, eq=False)
class Result:
    """The best run of a call to `train`.

    Attributes
    ----------
    network : Network
        The best weights seen, by validation loss if there is one. Without it, batches and
        `l2="auto"` give the last weights.
    loss : float
        J at those weights.
    iterations : int
    reason : Reason
    message : str
        The reason in a sentence.
    l2 : float
        The penalty: the one given, or the one that `l2="auto"` chose.
    history : History
    runs : tuple of RunSummary
        One for the first run, and one for each restart.
    state : State
    cost : Cost
    """

    network: Network
    loss: float
    iterations: int
    reason: Reason
    message: str
    l2: float
    history: History = field(repr=False)
    runs: tuple[RunSummary, ...] = field(repr=False)
    state: State = field(repr=False)
    cost: Cost = field(repr=False)

    def _repr_html_(self) -> str:
        validation_loss = np.fmin.reduce(self.history.validation_loss)
        rows = [
            ("Network", self.network),
            ("Method", self.state.method),
            ("Loss", f"{self.loss:.4g}, from {self.history.loss[0]:.4g}"),
            ("Validation loss", np.isfinite(validation_loss) and f"{validation_loss:.4g}"),
            ("Penalty l2", self.l2 and f"{self.l2:.4g}"),
            ("Runs", len(self.runs) > 1 and f"{len(self.runs)}, of which this is the best"),
        ]
        shown = [row for row in rows if row[1]]
        return notebook.table(self.message, shown) + notebook.loss_curve(self.history.loss)


@dataclass(eq=False, slots=True)
class Progress:
    """What a callback is given after each iteration. It returns True to stop training.

    `run` is 0 for the first run and counts the restarts. The other numbers are as in `History`.
    """

    run: int
    iteration: int
    loss: float
    gradient_norm: float
    step: float
    validation_loss: float
    _layout: Layout = field(repr=False)
    _trainer: _core.Trainer | None = field(repr=False)
    _notes: dict[str, Any] = field(repr=False)

    def _live(self) -> _core.Trainer:
        if self._trainer is None:
            raise RuntimeError("this can be used only during the callback")
        return self._trainer

    @property
    def network(self) -> Network:
        """A copy of the current weights."""
        return Network._wrap(self._layout, self._live().network())

    @property
    def evaluations(self) -> int:
        """How many times this call has measured J over all rows, with or without its gradient."""
        return self._live().evaluations()

    def scale_rate(self, factor: float) -> None:
        """Multiply a `Fixed` rule's rates by `factor` from the next iteration on."""
        self._live().scale_rate(checks.number("factor", factor, above=0))
