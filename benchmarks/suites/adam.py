"""One Adam step: ReLU, squared loss, float32. mlpcore shuffles the rows, and the peers need not."""

from argparse import Namespace
from typing import Any

from harness import (
    THREADS,
    Report,
    by_library,
    drawn_shapes,
    duration,
    peak_share,
    race,
    random_data,
    shape_name,
    times,
)
from mlpcore import Fixed, Network
from peers import with_jax, with_numpy, with_torch
from suites.common import (
    OURS,
    Goal,
    Lead,
    check_float64_cost,
    fastest_peer,
    our_trainers,
    require_equal_progress,
    summarise,
)

SHAPES = [
    ([16, 100, 26], 200),
    ([8, 32, 32, 1], 32),
    ([32, 256, 256, 256, 1], 256),
    ([784, 256, 128, 10], 128),
    ([8, 32, 32, 1], 1),
]
PEERS = ("scikit-learn", "PyTorch", "JAX")
RATE, BATCHES = 1e-4, 20
GOALS = {"avx512": (Goal(4), Goal(2.2)), "avx2": (Goal(3.5), Goal(1.8))}


def contenders_for(network: Network, X: Any, Y: Any, batch: int) -> dict[Any, Any]:
    contenders = our_trainers(network, X, Y, direction="adam", step=Fixed(RATE), batch_size=batch)
    for threads in THREADS:
        contenders["scikit-learn", threads] = with_numpy.scikit_learn_adam(
            network, X, Y, RATE, batch, threads
        )
        contenders["PyTorch", threads] = with_torch.trainer(
            network, X, Y, "adam", RATE, batch, threads
        )
    contenders["JAX", 0] = with_jax.trainer(network, X, Y, "adam", RATE, batch)
    return contenders


def float64_step(sizes: list[int], batch: int) -> float:
    network, (X, Y) = Network(sizes, "relu"), random_data(sizes, BATCHES * batch, "float64")
    ours = our_trainers(network, X, Y, direction="adam", step=Fixed(RATE), batch_size=batch)
    return min(race(ours).values()) / BATCHES


def run(report: Report, options: Namespace) -> None:
    drawn = [
        (sizes, batch)
        for (sizes, _), batch in zip(
            drawn_shapes(options.seed), (50, 100, 64, 128, 200), strict=True
        )
    ]
    leads, costs = [], []
    with report.table(
        "Layers",
        "Batch",
        "1 thread",
        "2 threads",
        *PEERS,
        "Speed-up",
        "Over scikit-learn",
        "float64 time",
    ) as row:
        for sizes, batch in SHAPES + drawn:
            network = Network(sizes, "relu", dtype="float32")
            X, Y = random_data(sizes, BATCHES * batch, "float32")
            # In one batch, the rows' order cannot matter.
            first = X[: max(batch, 2)], Y[: max(batch, 2)]
            require_equal_progress(contenders_for(network, *first, len(first[0])), network, *first)
            seconds = {
                key: t / BATCHES for key, t in race(contenders_for(network, X, Y, batch)).items()
            }
            best = by_library(seconds)
            ratio, over = fastest_peer(best)[1], best["scikit-learn"] / best[OURS]
            share = peak_share(sizes, batch, best[OURS], "float32", True)
            leads.append(Lead(sizes, ratio, share))
            costs.append(float64_step(sizes, batch) / best[OURS])
            row(
                shape_name(sizes),
                batch,
                *(duration(seconds[OURS, n]) for n in THREADS),
                *(duration(best[name]) for name in PEERS),
                times(ratio),
                times(over),
                times(costs[-1]),
            )
            report.speedups[f"{shape_name(sizes)}, batch {batch}"] = ratio
    summarise(report, "An Adam step", leads, GOALS)
    check_float64_cost(report, costs)
