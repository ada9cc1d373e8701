"""The two entry points to the engine: one gradient, and a whole training."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from numpy.typing import ArrayLike

from mlpcore import _core
from mlpcore._base import checks
from mlpcore._base.arrays import Array, digest, is_dask
from mlpcore._base.machine import require_memory, thread_count
from mlpcore._engine.caller_loss import examples_type
from mlpcore._engine.examples import TRAINING_NAMES, VALIDATION_NAMES, Examples, ExampleSource
from mlpcore._engine.method import Method, Passes, check_resume, check_stop, is_summed
from mlpcore._engine.restarts import Training
from mlpcore.directions import Direction
from mlpcore.errors import DivergenceWarning
from mlpcore.layout import Layout
from mlpcore.losses import Loss, criterion_for
from mlpcore.network import Network, layout_of
from mlpcore.result import Progress, Result, State
from mlpcore.steps import StepRule
from mlpcore.stopping import Reason, Stop

_DEFAULT_STOP = Stop()


class LossAndGradient(tuple[float, list[Array], list[Array]]):
    parameters: Array
    wave_parameters: tuple[Array, Array, Array] | None


def loss_and_gradient(
    network: Network,
    X: ArrayLike,
    Y: ArrayLike,
    loss: Loss = "squared",
    *,
    reduction: str = "mean",
    l2: float = 0.0,
    sample_weight: ArrayLike | None = None,
    threads: int | None = None,
) -> LossAndGradient:
    """J, and its gradient by backpropagation. The arguments are as in `train`.

    Returns
    -------
    J : float
    weight_gradients : list of arrays shaped like `network.weights`
    bias_gradients : list of arrays shaped like `network.biases`

    This tuple also has the gradient by every parameter as `.parameters`, laid out as
    `network.parameters` is, and as `.wave_parameters` the part that is not in a layer.
    """
    layout = layout_of(network)
    criterion = criterion_for(loss, layout)
    kind = examples_type(criterion)
    examples = kind(layout, X, Y, sample_weight, reused=False)
    threads = thread_count(threads, layout.parameter_count * examples.count)
    require_memory(
        layout.parameter_count * layout.numpy_dtype.itemsize * 6 * threads, "the gradient"
    )
    team = _core.Team(threads, False)
    objective = examples.objective(network, criterion, Passes(is_summed(reduction)), team)
    try:
        value, gradient = objective.evaluate(
            network._native, checks.number("l2", l2, at_least=0), True
        )
    except _core.BadData:
        examples.explain()
        raise
    result = LossAndGradient((value, *layout.split(gradient)))
    result.parameters, result.wave_parameters = gradient, layout.wave_views(gradient)
    return result


def train(
    network: Network,
    X: ArrayLike,
    Y: ArrayLike,
    *,
    direction: str | Direction = "steepest",
    step: str | StepRule | None = None,
    loss: Loss = "squared",
    reduction: str = "mean",
    l2: float | str = 0.0,
    sample_weight: ArrayLike | None = None,
    batch_size: int | None = None,
    dropout: float = 0.0,
    precision: str | None = None,
    validation: tuple[ArrayLike, ArrayLike] | None = None,
    stop: Stop = _DEFAULT_STOP,
    restarts: int = 0,
    seed: int = 0,
    threads: int | None = None,
    callback: Callable[[Progress], bool | None] | None = None,
    progress: bool = False,
    resume: State | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Result:
    """Train from a network's weights, and return a new network with the record of its training.

    Parameters
    ----------
    network : Network
    X : array of shape (rows, inputs)
        Dense, sparse, memory-mapped or Dask.
    Y : array of shape (rows, outputs), or (rows,) for one output
        In a regression with several outputs, NaN is a gap that is left out of the loss.
    direction : str or a settings object
        "steepest", "momentum", "cg", "lbfgs", "rprop", "lm" or "adam".
    step : Fixed, Adaptive, Parabolic or Wolfe, optional
        By default, what suits the direction. "lm" and "rprop" take no rule.
    loss : str, Huber, Quantile or a function
        "squared", "cross_entropy", "absolute", "huber", "quantile" or "poisson". A function takes
        the outputs and the targets of some rows, and returns each row's loss and its derivative
        by the outputs.
    reduction : "mean" or "sum"
        How the rows' losses make up J.
    l2 : float or "auto"
        Adds ½·l2·‖W‖², biases left out. "auto" is Bayesian regularisation, for "lm".
    sample_weight : array of shape (rows,), optional
        A weight of 2 is a repeated row, and 0 a dropped one.
    batch_size : int, optional
        Step after this many shuffled rows. An iteration is then an epoch.
    dropout : float
        With batches, the share of hidden values that each step clears at random.
    precision : "bfloat16", optional
        Wide layers of a float32 network then multiply in bfloat16, where the CPU can.
    validation : (X, Y), optional
        Rows that choose the best weights and the best run, and that `Stop.patience` watches.
    stop : Stop
    restarts : int
        Further runs from random weights. They end early once a run reaches `stop.loss`.
    seed : int
        For the restarts' weights and for shuffling.
    threads : int, optional
        By default, all that this process may use. The result does not depend on it.
    callback : callable, optional
        Given a `Progress` after each iteration. Returning True stops training, restarts included.
    progress : bool
        Show a progress bar.
    resume : State, optional
        An earlier `result.state`, to continue from for `stop.iterations` more.
    checkpoint : path, optional
        Save there as training goes, and carry on from there if the file exists.

    Returns
    -------
    Result
    """
    layout = layout_of(network)
    method = Method.checked(
        layout, direction, step, loss, reduction, l2, batch_size, dropout, precision
    )
    check_stop(stop, method, validation is not None)
    restarts, seed = checks.integer("restarts", restarts, 0), checks.seed(seed)
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function, got {callback!r}")
    if resume is not None:
        check_resume(resume, layout, method)
    if validation is not None and not (
        isinstance(validation, tuple | list) and len(validation) == 2
    ):
        raise TypeError(f"validation must be a pair (X, Y), got {type(validation).__name__}")

    with ExitStack() as stack:
        examples = _examples(stack, layout, method, X, Y, sample_weight, TRAINING_NAMES)
        if method.batch_size and not isinstance(examples, Examples):
            raise ValueError(
                f"Dask arrays are trained on all rows at once, got batch_size={batch_size}"
            )
        validation_examples = None
        if validation is not None:
            validation_examples = _examples(
                stack, layout, method, *validation, None, VALIDATION_NAMES
            )
        only_steps = not restarts and validation is None  # then tiny steps need no second thread
        work = method.step_work(layout, examples.count) if only_steps else math.inf
        store = on_burst = None
        if checkpoint is not None:
            from mlpcore._engine.checkpoint import Checkpoint

            start = digest((resume.network if resume else network).parameters)
            data = examples.digest() + (validation_examples.digest() if validation_examples else "")
            settings = {
                "network": layout,
                "starting weights": start,
                "seed": seed,
                **method._asdict(),
            }
            store = stack.enter_context(Checkpoint(checkpoint, data, settings))
        if checks.flag("progress", progress):
            from mlpcore._engine.progress_bar import progress_bar

            on_burst = stack.enter_context(
                progress_bar(stop.iterations and stop.iterations * (restarts + 1))
            )
        training = Training(
            examples, validation_examples, method, stop, resume or network, seed, restarts
        )
        result = training.run(thread_count(threads, work), math.inf, callback, on_burst, store)
    if result.reason is Reason.DIVERGED:
        warnings.warn(
            f"{result.message} The best weights so far are returned.",
            DivergenceWarning,
            stacklevel=2,
        )
    return result


def _examples(
    stack: ExitStack,
    layout: Layout,
    method: Method,
    X: Any,
    Y: Any,
    weights: Any,
    names: tuple[str, str],
) -> ExampleSource:
    if not (is_dask(X) or is_dask(Y)):
        kind = examples_type(method.criterion)
        return kind(layout, X, Y, weights, names)
    from mlpcore._engine.cluster import ClusterExamples, cluster_client

    return ClusterExamples(stack.enter_context(cluster_client()), layout, X, Y, weights, names)
