"""A step that the caller's Python loop takes, and a loss that is written in NumPy."""

from argparse import Namespace
from typing import Any

import numpy as np

from harness import (
    THREADS,
    Contender,
    Report,
    by_library,
    drawn_shapes,
    duration,
    geometric_mean,
    is_narrow,
    race,
    random_data,
    shape_name,
    times,
)
from mlpcore import Fixed, Learner, Network
from peers import with_jax, with_torch
from suites.common import OURS, our_trainers, require_equal_progress

STEPS = [([4, 16, 2], 1), ([8, 32, 32, 1], 32), ([17, 64, 64, 6], 64), ([784, 256, 128, 10], 128)]
SMALL_WORK = [([8, 32, 32, 1], 32), ([8, 32, 32, 1], 1000)]
LARGE_WORK = [([16, 64, 64, 26], 20_000), ([8, 32, 32, 1], 200_000), ([784, 256, 128, 10], 10_000)]
WANTED = {"PyTorch": 25, "JAX": 3}
RATE = 1e-4


def learner_steps(network: Network, X: np.ndarray, Y: np.ndarray, threads: int) -> Contender:
    def run(steps: int) -> Any:
        learner = Learner(network, "adam", Fixed(RATE), threads=threads)
        for _ in range(steps):
            learner.step(X, Y)
        return learner.network.weights, learner.network.biases

    return Contender(run, least=30)


def steps(report: Report, seed: int) -> None:
    drawn = [
        (sizes, rows) for (sizes, _), rows in zip(drawn_shapes(seed), (16, 50, 8), strict=False)
    ]
    leads: dict[str, list[float]] = {name: [] for name in WANTED}
    headings = ("Layers", "Rows", "`Learner.step`", *WANTED, *(f"Over {name}" for name in WANTED))
    with report.table(*headings) as row:
        for sizes, rows in STEPS + drawn:
            network = Network(sizes, "relu", dtype="float32")
            problem = (network, *random_data(sizes, rows, "float32"))
            contenders = {(OURS, n): learner_steps(*problem, n) for n in THREADS}
            for n in THREADS:
                contenders["PyTorch", n] = with_torch.trainer(*problem, "adam", RATE, rows, n)
            for flat in (False, True):
                contenders["JAX", flat] = with_jax.stepper(*problem, RATE, flat)
            require_equal_progress(contenders, *problem)
            best = by_library(race(contenders, rounds=2))
            ratios = {name: best[name] / best[OURS] for name in WANTED}
            row(
                shape_name(sizes), rows, *map(duration, best.values()), *map(times, ratios.values())
            )
            if is_narrow(sizes):
                for name, ratio in ratios.items():
                    leads[name].append(ratio)
    for name, wanted in WANTED.items():
        mean = geometric_mean(leads[name])
        report.say(f"- Against {name} on narrow networks, in geometric mean: {times(mean)}.")
        report.at_least(f"`Learner.step` against {name}, narrow", mean, wanted)
    report.say()


def squared(outputs: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    errors = outputs - targets
    return np.einsum("ij,ij->i", errors, errors) / 2, errors


def losses(report: Report, seed: int) -> None:
    large = [*LARGE_WORK, (drawn_shapes(seed)[1][0], 100_000)]
    with report.table("Layers", "Rows", "Built-in loss", "NumPy loss", "Ratio") as row:
        for sizes, rows in SMALL_WORK + large:
            network = Network(sizes, "relu", dtype="float32")
            problem = (network, *random_data(sizes, rows, "float32"))
            contenders = {
                (loss, threads): contender
                for loss in ("squared", squared)
                for (_, threads), contender in our_trainers(
                    *problem, direction="adam", step=Fixed(RATE), loss=loss
                ).items()
            }
            require_equal_progress(contenders, *problem)
            built_in, own = by_library(race(contenders, rounds=2)).values()
            name, ratio = shape_name(sizes), own / built_in
            row(name, f"{rows:,}", duration(built_in), duration(own), times(ratio))
            if (sizes, rows) in large:
                report.at_most(f"A NumPy loss on {name}, {rows:,} rows", ratio, 1.5)


def run(report: Report, options: Namespace) -> None:
    steps(report, options.seed)
    losses(report, options.seed)
