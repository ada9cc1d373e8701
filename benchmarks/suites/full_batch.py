"""One full-batch iteration: sigmoid, squared loss, fixed step."""

from argparse import Namespace
from collections.abc import Collection

from harness import (
    THREADS,
    Report,
    by_library,
    drawn_shapes,
    duration,
    peak_share,
    race,
    random_data,
    row_count,
    shape_name,
    times,
)
from mlpcore import Fixed, Network
from peers import with_fann, with_jax, with_numpy, with_torch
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
    ([2, 4, 1], 4),
    ([4, 8, 3], 150),
    ([8, 20, 1], 1030),
    ([64, 32, 10], 1797),
    ([21, 16, 8, 3], 3600),
    ([16, 64, 64, 26], 20_000),
    ([8, 32, 32, 1], 200_000),
    ([784, 256, 128, 10], 10_000),
    ([5, 9, 2], 1),
    ([10, 24, 1], 1_000_000),
]
PEERS = ("NumPy", "PyTorch", "JAX", "FANN")
RATE = 0.1
GOALS = {"avx512": (Goal(7), Goal(1.5, 0.9)), "avx2": (Goal(4), Goal(share=0.85))}


def measure(
    sizes: list[int], rows: int, dtype: str, peers: Collection[str]
) -> dict[tuple[str, int], float]:
    network, (X, Y) = Network(sizes, output="sigmoid", dtype=dtype), random_data(sizes, rows, dtype)
    contenders = our_trainers(network, X, Y, step=Fixed(RATE))
    for threads in THREADS:
        contenders["NumPy", threads] = with_numpy.trainer(network, X, Y, RATE, threads)
        contenders["PyTorch", threads] = with_torch.trainer(
            network, X, Y, "steepest", RATE, rows, threads
        )
    contenders["JAX", 0] = with_jax.trainer(network, X, Y, "steepest", RATE, rows)
    if with_fann.suits(network, rows):
        contenders["FANN", 1] = with_fann.trainer(network, X, Y, RATE)
    contenders = {key: each for key, each in contenders.items() if key[0] in (OURS, *peers)}
    require_equal_progress(contenders, network, X, Y)
    return race(contenders, rounds=2)


def worth_racing_in_float64(best: dict[str, float]) -> list[str]:
    """Only the fastest is reported, and it is not one that was three times behind in float32."""
    able = [name for name in PEERS if name != "FANN"]
    return [name for name in able if best[name] < 3 * min(map(best.__getitem__, able))]


def run(report: Report, options: Namespace) -> None:
    leads, costs = [], []
    headings = (
        "Layers",
        "Rows",
        "1 thread",
        "2 threads",
        *PEERS,
        "Speed-up",
        "Of peak",
        "float64 time",
        "float64 speed-up",
    )
    with report.table(*headings) as row:
        for sizes, rows in SHAPES + drawn_shapes(options.seed):
            seconds = measure(sizes, rows, "float32", PEERS)
            best = by_library(seconds)
            ratio = fastest_peer(best)[1]
            share = peak_share(sizes, rows, best[OURS], "float32", True)
            double = by_library(measure(sizes, rows, "float64", worth_racing_in_float64(best)))
            leads.append(Lead(sizes, ratio, share))
            costs.append(double[OURS] / best[OURS])
            row(
                shape_name(sizes),
                f"{rows:,}",
                *(duration(seconds[OURS, n]) for n in THREADS),
                *(duration(best.get(name)) for name in PEERS),
                times(ratio),
                f"{share:.0%}",
                times(costs[-1]),
                times(fastest_peer(double)[1]),
            )
            report.speedups[f"{shape_name(sizes)}, {row_count(rows)}"] = ratio
    summarise(report, "A full-batch iteration", leads, GOALS)
    check_float64_cost(report, costs)
