"""Each direction and step rule, and `loss_and_gradient`, on a small and a large problem."""

from argparse import Namespace
from functools import partial

import mlpcore
from harness import (
    THREADS,
    Report,
    by_library,
    duration,
    race,
    random_data,
    repeated,
    shape_name,
    times,
    verdict,
)
from mlpcore import Adaptive, Fixed, Network, Parabolic, Stop, Wolfe
from peers import with_numpy, with_torch
from suites.common import OURS, our_trainers, require_equal_progress

METHODS = [
    ("steepest", Fixed(0.1)),
    ("steepest", Adaptive()),
    ("steepest", Parabolic()),
    ("steepest", Wolfe()),
    ("momentum", Fixed(0.1)),
    ("cg", None),
    ("lbfgs", None),
    ("rprop", None),
    ("adam", Fixed(0.01)),
]
SHAPES = [([13, 11, 3], 300), ([30, 50, 20, 5], 30_000)]


def run(report: Report, options: Namespace) -> None:
    with report.table(
        "Layers", "Rows", "Call", "Time", "In gradients", "Peer", "Speed-up or target"
    ) as row:
        for sizes, rows in SHAPES:
            network, X = Network(sizes, output="sigmoid"), random_data(sizes, rows, "float64")[0]
            Y = (X[:, : sizes[-1]] * X[:, 1 : sizes[-1] + 1] > 0) * 0.8 + 0.2 * random_data(
                sizes, rows, "float64"
            )[1]
            case = (shape_name(sizes), f"{rows:,}")
            gradient = min(race(our_trainers(network, X, Y, step=Fixed(0.1))).values())
            validated = min(
                race(our_trainers(network, X, Y, step=Fixed(0.1), validation=(X, Y))).values()
            )
            forward = validated / gradient - 1

            calls = {
                (OURS, n): repeated(partial(mlpcore.loss_and_gradient, network, X, Y, threads=n))
                for n in THREADS
            }
            calls |= {("NumPy", n): with_numpy.trainer(network, X, Y, 0.1, n) for n in THREADS}
            best = by_library(race(calls))
            row(
                *case,
                "`loss_and_gradient`",
                duration(best[OURS]),
                f"{best[OURS] / gradient:.2f}",
                f"NumPy {duration(best['NumPy'])}",
                times(best["NumPy"] / best[OURS]),
            )

            for direction, step in METHODS:
                contenders = our_trainers(network, X, Y, direction=direction, step=step)
                if direction == "rprop" or isinstance(step, Fixed):
                    rate = step.rate if step else 0.01
                    contenders |= {
                        ("PyTorch", n): with_torch.trainer(network, X, Y, direction, rate, rows, n)
                        for n in THREADS
                    }
                    require_equal_progress(contenders, network, X, Y)
                best = by_library(race(contenders, rounds=2))
                cost, peer, outcome = best[OURS] / gradient, "", ""
                if "PyTorch" in best:
                    peer, outcome = (
                        f"PyTorch {duration(best['PyTorch'])}",
                        times(best["PyTorch"] / best[OURS]),
                    )
                elif isinstance(step, Parabolic):
                    passes = (cost - 1) / forward
                    target = verdict("2.5", passes <= 2.5)
                    outcome = f"a gradient and {passes:.1f} forward passes; {target}"
                elif direction == "lbfgs":
                    counts: list[int] = []
                    mlpcore.train(
                        network,
                        X,
                        Y,
                        direction=direction,
                        stop=Stop(iterations=200),
                        callback=lambda p, counts=counts: counts.append(p.evaluations),
                    )
                    outcome = f"{counts[-1] / len(counts):.2f} evaluations"
                row(
                    *case,
                    f"{direction}, {step.name}" if step else direction,
                    duration(best[OURS]),
                    f"{cost:.2f}",
                    peer,
                    outcome,
                )
