"""`Network.predict`: ReLU, from a NumPy array to a NumPy array."""

from argparse import Namespace
from functools import partial

from harness import (
    THREADS,
    Report,
    by_library,
    drawn_shapes,
    duration,
    is_narrow,
    peak_share,
    race,
    random_data,
    repeated,
    require_agreement,
    row_count,
    shape_name,
    times,
)
from mlpcore import Network
from peers import with_jax, with_numpy, with_onnx, with_torch
from suites.common import OURS, Goal, Lead, check_float64_cost, fastest_peer, summarise

SHAPES = [([16, 100, 26], 20_000), ([8, 32, 32, 1], 20_000), ([784, 256, 128, 10], 12_800)]
PEERS = ("ONNX Runtime", "NumPy", "PyTorch", "JAX")
GOALS = {"avx512": (Goal(2.3), Goal(1.5, 0.9)), "avx2": (Goal(2), Goal(1.2))}


def measure(
    sizes: list[int], rows: int, dtype: str, with_peers: bool
) -> dict[tuple[str, int], float]:
    network, X = Network(sizes, "relu", dtype=dtype), random_data(sizes, rows, dtype)[0]
    # The default thread count is the second.
    contenders = {
        (OURS, 1): repeated(partial(network.predict, X, 1)),
        (OURS, 2): repeated(partial(network.predict, X)),
    }
    if with_peers:
        for threads in THREADS:
            for name, peer in zip(PEERS, (with_onnx, with_numpy, with_torch), strict=False):
                contenders[name, threads] = peer.predictor(network, X, threads)
        contenders["JAX", 0] = with_jax.predictor(network, X)
    require_agreement(contenders, 1)
    return race(contenders, rounds=2)


def run(report: Report, options: Namespace) -> None:
    drawn = drawn_shapes(options.seed)
    cases = [(sizes, 1) for sizes, _ in SHAPES + drawn[:3]] + [
        ([16, 100, 26], 100),
        *SHAPES,
        ([8, 32, 32, 1], 10**6),
        *drawn,
    ]
    headings = (
        "Layers",
        "Rows",
        "1 thread",
        "2 threads",
        *PEERS,
        "Over ONNX Runtime",
        "Of peak",
        "float64 time",
    )
    leads, costs = [], []
    with report.table(*headings) as row:
        for sizes, rows in cases:
            seconds = measure(sizes, rows, "float32", True)
            best = by_library(seconds)
            ratio = best["ONNX Runtime"] / best[OURS]
            share = peak_share(sizes, rows, best[OURS], "float32", False)
            if rows > 1:
                leads.append(Lead(sizes, ratio, share))
            else:
                wanted = 8 if is_narrow(sizes) else 1.2
                report.at_least(f"One row of {shape_name(sizes)}", ratio, wanted)
            costs.append(min(measure(sizes, rows, "float64", False).values()) / best[OURS])
            row(
                shape_name(sizes),
                f"{rows:,}",
                *(duration(seconds[OURS, n]) for n in THREADS),
                *(duration(best[name]) for name in PEERS),
                times(ratio),
                f"{share:.0%}",
                times(costs[-1]),
            )
            report.speedups[f"{shape_name(sizes)}, {row_count(rows)}"] = fastest_peer(best)[1]
    summarise(report, "Many rows against ONNX Runtime", leads, GOALS)
    check_float64_cost(report, costs)
