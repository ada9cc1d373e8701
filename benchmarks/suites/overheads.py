"""Small calls, awkward numbers, busy cores, importing and Ctrl-C."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np

import mlpcore
from harness import (
    Report,
    duration,
    race,
    random_data,
    repeated,
    shape_name,
    times,
)
from mlpcore import Fixed, Network, Stop
from peers import with_numpy
from suites.common import OURS, our_trainers


def xor_call(row: Callable[..., None]) -> None:
    network = Network([2, 4, 1], output="sigmoid")
    X, Y = mlpcore.datasets.xor()
    stop = Stop(iterations=10)
    best = race(
        {
            OURS: repeated(partial(mlpcore.train, network, X, Y, stop=stop)),
            "NumPy": with_numpy.trainer(network, X, Y, 0.1, 1),
        }
    )
    ratio = best[OURS] / best["NumPy"]
    row(
        "`train` on XOR for 10 iterations, the whole call",
        f"{duration(best[OURS])}, or {ratio:.2f} NumPy iterations",
        "2 NumPy iterations",
        ratio <= 2,
    )


def pure_python(row: Callable[..., None]) -> None:
    """It is the command's own figure, and the command checks that the losses agree."""
    command = [sys.executable, "-m", "mlpcore", "bench", "--threads", "2", "--json"]
    found = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    ratio = {run["implementation"]: run["ratio_to_mlpcore"] for run in found["runs"]}["pure Python"]
    row(
        f"`mlpcore bench`: an iteration on digits, 64-32-10, in {found['precision']} on "
        f"{found['threads']} threads, against pure Python on one",
        f"{times(ratio)} as fast",
        "1,000×",
        ratio >= 1000,
    )


def awkward_numbers(row: Callable[..., None]) -> None:
    sizes = [16, 32, 32, 4]
    network = Network(sizes, output="sigmoid", dtype="float32")
    X, Y = random_data(sizes, 5000, "float32")
    saturated = Network.from_parameters(network.layout, network.parameters * 150)
    cases = {
        "Usual": (network, X),
        "Saturated sigmoids": (saturated, X),
        "Denormal inputs": (network, X * np.float32(1e-41)),
    }
    best = race(
        {name: our_trainers(*case, Y, step=Fixed(1e-3))[OURS, 1] for name, case in cases.items()}
    )
    for name in list(cases)[1:]:
        row(
            name,
            f"{times(best[name] / best['Usual'])} the usual time",
            "1.2×",
            best[name] <= 1.2 * best["Usual"],
        )


def two_threads(row: Callable[..., None], busy: bool) -> None:
    with ExitStack() as stack:
        for _ in range(2 if busy else 0):
            spinner = subprocess.Popen([sys.executable, "-c", "while True: pass"])
            stack.callback(stack.enter_context(spinner).kill)
        for sizes, rows in [([8, 20, 1], 400), ([64, 32, 10], 1797), ([16, 64, 64, 26], 100_000)]:
            contenders = our_trainers(
                Network(sizes, dtype="float32"),
                *random_data(sizes, rows, "float32"),
                step=Fixed(0.01),
            )
            for contender in contenders.values():
                # Long enough to meet the other processes.
                contender.least = max(10, 10**8 // (rows * 16)) if busy else 10
            seconds = race(contenders, rounds=1 if busy else 5)
            gain = seconds[OURS, 1] / seconds[OURS, 2]
            least = 0.8 if busy else 1.8 if rows > 10**4 else 0.97
            row(
                f"Two threads on {shape_name(sizes)}, {rows:,} rows"
                + (", both cores busy" if busy else ""),
                f"{times(gain)} one thread",
                f"{least}×",
                gain >= least,
            )


def few_rows(row: Callable[..., None]) -> None:
    """Too few rows to divide, so the threads divide each layer."""
    sizes, rows = [300, 1024, 1024, 10], 32
    network = Network(sizes, "relu", dtype="float32")
    data = random_data(sizes, rows, "float32")
    seconds = race(our_trainers(network, *data, direction="adam", step=Fixed(1e-5)), rounds=5)
    gain = seconds[OURS, 1] / seconds[OURS, 2]
    row(
        f"Two threads on {shape_name(sizes)}, {rows} rows",
        f"{times(gain)} one thread",
        "0.97×",
        gain >= 0.97,
    )


def importing(row: Callable[..., None]) -> None:
    script = (
        "import numpy, time; start = time.perf_counter(); "
        "import mlpcore; print(time.perf_counter() - start)"
    )
    seconds = min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(7))
    row("`import mlpcore`, after NumPy", duration(seconds), "30 ms", seconds < 0.03)


def ctrl_c(row: Callable[..., None]) -> None:
    def delay(sizes: list[int], **settings: Any) -> float:
        network, (X, Y), sent = Network(sizes), random_data(sizes, 20_000, "float64"), []
        threading.Timer(
            2, lambda: (sent.append(time.perf_counter()), os.kill(os.getpid(), signal.SIGINT))
        ).start()
        try:
            mlpcore.train(network, X, Y, stop=Stop(gradient=None, iterations=None), **settings)
        except KeyboardInterrupt:
            return time.perf_counter() - sent[0]
        raise AssertionError("training ended by itself")

    # A background job starts with it ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    worst = max(delay([1000, 4000, 4000, 1]), delay([50, 100, 1], direction="lm"))
    row("Ctrl-C inside an iteration of many seconds", duration(worst), "0.5 s", worst < 0.5)


def run(report: Report, options: Namespace) -> None:
    with report.table("Case", "Result") as add:

        def row(name: str, figure: str, wanted: str, met: bool) -> None:
            add(name, figure)
            report.target(name, figure, wanted, met)

        for case in (
            xor_call,
            pure_python,
            awkward_numbers,
            partial(two_threads, busy=False),
            few_rows,
            partial(two_threads, busy=True),
            importing,
            ctrl_c,
        ):
            case(row)
