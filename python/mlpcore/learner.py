"""A network and an optimiser for the caller's own loop."""

from __future__ import annotations

import math
from typing import Any

from numpy.typing import ArrayLike

from mlpcore import _core
from mlpcore._base import checks
from mlpcore._base.arrays import Array
from mlpcore._base.machine import thread_count
from mlpcore._engine.caller_loss import examples_type
from mlpcore._engine.method import Method, check_resume
from mlpcore.directions import Direction
from mlpcore.losses import GIVEN, CallerLoss, Loss
from mlpcore.network import Network, layout_of
from mlpcore.result import State
from mlpcore.steps import Fixed


class Learner:
    """A network that changes, one `step` at a time. It can be pickled.

    A step gives the same bits as an iteration of `train` on the same rows. Threads that share a
    learner need a lock.

    Parameters
    ----------
    network : Network
        The starting weights, which are copied.
    direction : "adam", "momentum", "steepest" or their settings objects
    step : Fixed, optional
        By default, what suits the direction. To change the rate as you go, use `scale_rate`.
    loss, reduction, l2, dropout, precision, seed, threads
        As in `train`.
    resume : State, optional
        A `learner.state` or a `result.state`, to go on from.

    Examples
    --------
    >>> learner = Learner(Network([2, 8, 1], "tanh"), step=Fixed(0.01))
    >>> for _ in range(500):
    ...     loss = learner.step([[0, 1], [1, 1]], [1, 0])
    """

    def __init__(
        self,
        network: Network,
        direction: str | Direction = "adam",
        step: str | Fixed | None = None,
        loss: Loss = "squared",
        *,
        reduction: str = "mean",
        l2: float = 0.0,
        dropout: float = 0.0,
        precision: str | None = None,
        seed: int = 0,
        threads: int | None = None,
        resume: State | None = None,
    ) -> None:
        layout = layout_of(network)
        method = Method.for_learner(
            layout, direction, step, loss, reduction, l2, dropout, precision
        )
        if resume is not None:
            check_resume(resume, layout, method)
        self._begin(method, resume or network, checks.seed(seed), threads)

    @classmethod
    def _of(cls, method: Method, state: State, threads: int) -> Learner:
        learner = object.__new__(cls)
        learner._begin(method, state, state.seed, threads)
        return learner

    def _begin(
        self, method: Method, start: Network | State, seed: int, threads: int | None
    ) -> None:
        """With a batch size in the method, a `step` is an epoch of batches."""
        if isinstance(start, Network):
            start = State(start, method.label, seed, {}, {})
        self._method, self._seed, self._threads = method, start.seed, threads
        self._layout = layout = start.network.layout
        self._network: Network | None = start.network  # None until it is next asked for
        count = thread_count(threads)
        method.require_memory(layout, count)
        # An earlier training's best weights were the best on its own rows.
        scalars = {**start.scalars, "l2": method.l2 or 0, "since_best": 0, "diverged": 0}
        vectors = {name: values for name, values in start.vectors.items() if name != "best"}
        core = method.for_core(layout, start.seed, 0)
        self._native = native = _core.learner(
            start.network._native, core, method.passes, scalars, vectors, count
        )
        self._given = native.criterion(GIVEN.for_core(layout))
        criterion = method.criterion
        self._criterion = (
            None
            if isinstance(criterion, CallerLoss)
            else native.criterion(criterion.for_core(layout))
        )

    def step(
        self,
        X: ArrayLike,
        Y: ArrayLike | None = None,
        *,
        output_gradient: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """Update the weights once, from these rows. Bad input leaves them as they were.

        Parameters
        ----------
        X : array of shape (rows, inputs)
        Y : array of shape (rows, outputs), or (rows,) for one output
        output_gradient : array of that shape
            In place of Y: the derivative of each row's loss by its outputs. For the squared loss
            it would be `predict(X) - Y`. The rows are then averaged, unless `reduction="sum"`.
        sample_weight : array of shape (rows,), optional

        Returns
        -------
        float
            J before the update. With `output_gradient`, J is not known, and this is NaN.

        Raises
        ------
        FloatingPointError
            If J or its gradient is not finite. No update is made.
        """
        if (Y is None) == (output_gradient is None):
            raise TypeError("step needs either Y or output_gradient, and not both")
        targets, criterion = (output_gradient, self._given) if Y is None else (Y, self._criterion)
        loss = None
        try:
            if sample_weight is None and criterion is not None:
                loss = self._native.step_arrays(X, targets, criterion)
            if loss is None:
                loss = self._checked_step(X, targets, sample_weight, Y is None)
        finally:
            self._network = None
        if not math.isfinite(loss):
            raise FloatingPointError(
                "the loss or its gradient is not finite, so no step was taken: scale the data, or "
                "lower the rate"
            )
        return math.nan if Y is None else loss

    def _checked_step(self, X: Any, targets: Any, weights: Any, given: bool) -> float:
        criterion = GIVEN if given else self._method.criterion
        kind = examples_type(criterion)
        names = ("X", "output_gradient" if given else "Y")
        examples = kind(self._layout, X, targets, weights, names, reused=False)
        try:
            return self._native.step(examples.for_core(), examples.loss_for_core(criterion))
        except _core.BadData:
            examples.explain()
            raise

    def predict(self, X: ArrayLike) -> Array:
        """The outputs at the current weights, of shape (rows, outputs)."""
        return self.network.predict(X, self._threads, self._method.options.precision)

    def scale_rate(self, factor: float) -> None:
        """Multiply the rate by `factor` from the next step on."""
        self._native.scale_rate(checks.number("factor", factor, above=0))

    @property
    def network(self) -> Network:
        """The current weights. Later steps do not change this network."""
        network = self._network
        if network is None:
            network = self._network = Network._wrap(self._layout, self._native.network())
        return network

    @property
    def state(self) -> State:
        """The weights and the optimiser's memory, for `resume=` here or in `train`."""
        return State(self.network, self._method.label, self._seed, *self._native.state())

    def __getstate__(self) -> tuple[Any, ...]:
        return self._method, self.state, self._seed, self._threads

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._begin(*state)

    def __repr__(self) -> str:
        return f"Learner({self.network}, {self._method.direction}, {self._method.step})"
