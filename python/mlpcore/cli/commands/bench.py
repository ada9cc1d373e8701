"""`mlpcore bench`: one training in pure Python, in NumPy and in the core."""

import time
from collections.abc import Callable
from itertools import islice
from typing import Annotated

import numpy as np
from threadpoolctl import threadpool_limits
from typer import Option

from mlpcore import datasets, reference
from mlpcore._base.arrays import Array
from mlpcore._base.machine import INSTRUCTION_SET, thread_count
from mlpcore.cli.numpy_baseline import NumpyTrainer
from mlpcore.cli.options import Threads
from mlpcore.cli.output import Output, counted
from mlpcore.network import Network
from mlpcore.steps import Fixed
from mlpcore.stopping import Stop
from mlpcore.training import train

EXAMPLES = ("", "--threads 1 --json")

_RATE = 0.5
_PYTHON_ITERATIONS = 3
_REPEATS = 3
_TOLERANCE = 1e-9


def bench(
    output: Output,
    iterations: Annotated[int, Option(min=3, help="For NumPy and for the core.")] = 300,
    rows: Annotated[int | None, Option(min=1, show_default="all", help="Digits to use.")] = None,
    threads: Threads = None,
) -> None:
    """Time the same training in pure Python, in NumPy and in the core."""
    X, Y = (np.ascontiguousarray(array[:rows]) for array in datasets.bundled("digits"))
    network, threads = Network([64, 32, 10], "sigmoid", "sigmoid"), thread_count(threads)
    lists = reference.Network.like(network), X.tolist(), Y.tolist()
    output.say(
        f"Instruction set {INSTRUCTION_SET}, precision {network.dtype}, "
        f"{counted(threads, 'thread')} for mlpcore and NumPy, and one for pure Python."
    )
    output.say(f"{len(X):,} digits, 64-32-10 sigmoid, squared loss, fixed step...")

    # Each gives the loss before every one of its steps.
    def in_python() -> Array:
        steps = islice(reference.fixed(*lists, Fixed(_RATE)), _PYTHON_ITERATIONS)
        return np.array([loss for _, loss in steps])

    def in_numpy() -> Array:
        trainer = NumpyTrainer(network, X, Y, _RATE)
        return np.array([trainer.step() for _ in range(iterations)])

    def in_core() -> Array:
        stop = Stop(gradient=None, iterations=iterations)
        return train(network, X, Y, step=Fixed(_RATE), stop=stop, threads=threads).history.loss[:-1]

    # The core goes first, as BLAS threads keep spinning for a while after their work.
    runs = {"mlpcore": _timed(in_core, _REPEATS)}
    with threadpool_limits(threads, "blas"):
        runs["NumPy"] = _timed(in_numpy, _REPEATS)
    runs["pure Python"] = _timed(in_python, 1)

    expected, core_seconds = runs["mlpcore"]
    gaps = [abs(losses / expected[: len(losses)] - 1) for losses, _ in runs.values()]
    difference = np.concatenate(gaps).max()
    if not difference <= _TOLERANCE:
        raise ValueError(f"the losses differ by {difference:.1e}, so times would mean nothing")
    output.say(f"The losses agree: the largest relative difference is {difference:.1e}.")
    records = [
        {
            "implementation": name,
            "precision": network.dtype.name,
            "threads": 1 if name == "pure Python" else threads,
            "iterations": len(losses),
            "ms_per_iteration": 1000 * seconds,
            "ratio_to_mlpcore": seconds / core_seconds,
        }
        for name, (losses, seconds) in runs.items()
    ]
    output.table(records)
    output.document(
        instruction_set=INSTRUCTION_SET,
        precision=network.dtype.name,
        threads=threads,
        loss_difference=difference,
        runs=records,
    )


def _timed(run: Callable[[], Array], repeats: int) -> tuple[Array, float]:
    """The losses, and the seconds for one iteration in the quickest repeat."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        losses = run()
        times.append(time.perf_counter() - began)
    return losses, min(times) / len(losses)
