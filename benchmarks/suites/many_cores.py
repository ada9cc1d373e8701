"""A model of 16 cores: the critical path through tasks that are timed here, one at a time.

It takes the cores to be alike, and to share no limit of memory bandwidth, cache or the GIL. Its
time for two cores stands beside the real one.
"""

import heapq
import math
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

import mlpcore
from harness import (
    Report,
    drawn_shapes,
    duration,
    geometric_mean,
    race,
    random_data,
    repeated,
    settle,
    shape_name,
    timed,
    times,
)
from mlpcore import Fixed, Network
from mlpcore._base.parallel import run_jobs
from mlpcore._engine.restarts import Training
from suites.common import OURS, made_up_table, our_trainers

CORES = 16
SHAPES = [([16, 64, 64, 26], 100_000), ([8, 32, 32, 1], 200_000), ([784, 256, 128, 10], 10_000)]
FIT_ROWS = 50_000
# How the core cuts a gradient: see cpp/model/costs.hpp and cpp/model/passes/tree_sum.cpp.
LEAF_ROWS, TASK_SECONDS, TASKS_FOR_A_THREAD, SLICE = 128, 100e-6, 8, 4096


class Times(NamedTuple):
    one: float
    two: float
    modelled_two: float
    modelled_many: float


def iterations(sizes: list[int], rows: int) -> dict[Any, Any]:
    network = Network(sizes, output="sigmoid", dtype="float32")
    return our_trainers(network, *random_data(sizes, rows, "float32"), step=Fixed(0.1))


def handing_out() -> float:
    """What it costs to give a worker a task and wait for it: all that a small job fails to gain."""
    one, two = race(iterations([8, 20, 1], 2000)).values()
    return max(0, two - one / 2)


def full_batch(sizes: list[int], rows: int, handing: float) -> Times:
    """Equal tasks, then the sum of their gradients in slices, then the update on one thread."""
    contenders = iterations(sizes, rows)
    np.testing.assert_equal(*(contender.run(2) for contender in contenders.values()))
    size = Network(sizes).parameters.size
    gradients = np.ones((TASKS_FOR_A_THREAD * CORES, size), "float32")
    one, two, serial, adding = race(
        {
            **contenders,
            "all that does not grow with the rows": iterations(sizes, 1)[OURS, 1],
            "adding": repeated(partial(gradients.sum, axis=0)),
        },
        rounds=2,
    ).values()

    def modelled(cores: int) -> float:
        wanted = np.clip(one / TASK_SECONDS, cores, TASKS_FOR_A_THREAD * cores)
        tasks = 2 ** min(math.ceil(math.log2(wanted)), int(math.log2(rows / LEAF_ROWS)))
        slices = math.ceil(size / SLICE)
        return (
            (one - serial) * math.ceil(tasks / cores) / tasks
            + adding * tasks / len(gradients) * math.ceil(slices / cores) / slices
            + handing * (cores - 1 + min(cores, slices) - 1)
            + serial
        )

    return Times(one, two, modelled(2), modelled(CORES))


class Clock:
    """Runs jobs one after another, and shows the time as if they had run side by side."""

    def __init__(self) -> None:
        self._saved = 0.0

    def now(self) -> float:
        return time.perf_counter() - self._saved

    def run_jobs(self, count: int, workers: int, job: Callable[[int], bool], cancel: Any) -> None:
        start, free_at = self.now(), [0.0] * workers
        for number in range(count):
            began = self.now()
            going = job(number)
            heapq.heapreplace(free_at, free_at[0] + self.now() - began)
            if not going:
                break
        self._saved += self.now() - start - max(free_at)


def modelled_time(call: Callable[[], Any]) -> tuple[float, Any]:
    """A job that is given several threads runs on two, so it gets no credit for any more."""
    clock, train = Clock(), Training.run

    def on_two_at_most(training: Training, threads: int, *rest: Any, **named: Any) -> Any:
        return train(training, min(threads, 2), *rest, **named)

    with ExitStack() as stack:
        stack.enter_context(patch.object(Training, "run", on_two_at_most))
        for name, module in list(sys.modules.items()):
            if name.startswith("mlpcore.") and vars(module).get("run_jobs") is run_jobs:
                stack.enter_context(patch.object(module, "run_jobs", clock.run_jobs))
        start = clock.now()
        answer = call()
        return clock.now() - start, answer


def default_fit(X: Any, y: np.ndarray, kind: Any) -> Times:
    kind(random_state=0).fit(X[:300], y[:300])  # for its imports
    seconds, answers = [], []
    for timer, threads in ((timed, 1), (timed, 2), (modelled_time, 2), (modelled_time, CORES)):
        settle()
        taken, model = timer(partial(kind(random_state=0, n_jobs=threads).fit, X, y))
        seconds.append(taken)
        answers.append(getattr(model, "predict_proba", model.predict)(X[:1000]))
        np.testing.assert_array_equal(answers[-1], answers[0])
    return Times(*seconds)


def run(report: Report, options: Namespace) -> None:
    handing = handing_out()
    numbers, y = made_up_table(FIT_ROWS, 16, 0, options.seed)
    mixed = made_up_table(FIT_ROWS, 8, 4, options.seed)
    gradients = {
        f"{shape_name(sizes)}, {rows:,} rows": partial(full_batch, sizes, rows, handing)
        for sizes, rows in [*SHAPES, (drawn_shapes(options.seed)[-1][0], 20_000)]
    }
    fits = {
        "classifier, 16 numbers": partial(default_fit, numbers, y > 0, mlpcore.MLPClassifier),
        "regressor, 8 numbers, 4 categories": partial(default_fit, *mixed, mlpcore.MLPRegressor),
    }
    headings = ("1 core", "2 cores", "2, modelled", f"{CORES}, modelled", "Modelled speed-up")
    with report.table("Work", *headings) as row:
        for work, cases, wanted in (
            ("Full batch", gradients, 13),
            (f"Default fit on {FIT_ROWS:,} rows", fits, 10),
        ):
            gains, errors = [], []
            for name, measure in cases.items():
                found = measure()
                gains.append(found.one / found.modelled_many)
                errors.append(abs(found.modelled_two / found.two - 1))
                row(f"{work}: {name}", *map(duration, found), times(gains[-1]))
            report.at_least(f"{work}, {CORES} cores by the model", geometric_mean(gains), wanted)
            worst = max(errors)
            report.target(f"{work}, the model's error on 2", f"{worst:.0%}", "15%", worst <= 0.15)
