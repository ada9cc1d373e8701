"""Each direction and step rule, and `loss_and_gradient`, on a small and a large problem."""

from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np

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


class Case:
    """One problem, with the time of a plain iteration on it as the unit of cost."""

    def __init__(self, report: Report, sizes: list[int], rows: int) -> None:
        self.report = report
        self.network = Network(sizes, output="sigmoid")
        X, noise = random_data(sizes, rows, "float64")
        same_sign = X[:, : sizes[-1]] * X[:, 1 : sizes[-1] + 1] > 0
        self.problem = (self.network, X, 0.8 * same_sign + 0.2 * noise)
        self.rows = rows
        self.gradient = self._plain_iteration()
        self.forward = self._plain_iteration(validation=self.problem[1:]) - self.gradient

    def _plain_iteration(self, **settings: Any) -> float:
        return min(race(our_trainers(*self.problem, step=Fixed(0.1), **settings)).values())

    def one_gradient(self) -> tuple[float, str, str]:
        """Our time, the peer's, and the outcome. NumPy's time includes its step."""
        ours = partial(mlpcore.loss_and_gradient, *self.problem)
        peers = {("NumPy", n): with_numpy.trainer(*self.problem, 0.1, n) for n in THREADS}
        stepped = peers["NumPy", 1].run(1)[0]
        for before, after, gradient in zip(self.network.weights, stepped, ours()[1], strict=True):
            np.testing.assert_allclose(after, before - 0.1 * gradient, rtol=0, atol=1e-12)
        calls = {(OURS, n): repeated(partial(ours, threads=n)) for n in THREADS}
        return _against("NumPy", by_library(race(calls | peers)))

    def iteration(self, direction: str, step: Any) -> tuple[float, str, str]:
        contenders = our_trainers(*self.problem, direction=direction, step=step)
        if direction == "rprop" or isinstance(step, Fixed):
            rate = step.rate if step else 0.01
            for n in THREADS:
                peer = with_torch.trainer(*self.problem, direction, rate, self.rows, n)
                contenders["PyTorch", n] = peer
            require_equal_progress(contenders, *self.problem)
            return _against("PyTorch", by_library(race(contenders, rounds=2)))
        seconds, outcome = min(race(contenders, rounds=2).values()), ""
        if isinstance(step, Parabolic):
            passes = (seconds - self.gradient) / self.forward
            outcome = f"a gradient and {passes:.1f} forward passes"
            self.report.at_most(f"Parabolic's forward passes, {self.rows:,} rows", passes, 2.5)
        elif direction == "lbfgs":
            outcome = f"{self._evaluations(direction):.2f} evaluations"
        return seconds, "", outcome

    def _evaluations(self, direction: str) -> float:
        counts: list[int] = []
        mlpcore.train(
            *self.problem,
            direction=direction,
            stop=Stop(iterations=200),
            callback=lambda progress: counts.append(progress.evaluations),
        )
        return counts[-1] / len(counts)


def _against(peer: str, best: dict[str, float]) -> tuple[float, str, str]:
    return best[OURS], f"{peer} {duration(best[peer])}", times(best[peer] / best[OURS])


def run(report: Report, options: Namespace) -> None:
    headings = ("Layers", "Rows", "Call", "Time", "In gradients", "Peer", "Speed-up or cost")
    with report.table(*headings) as row:
        for sizes, rows in SHAPES:
            case = Case(report, sizes, rows)
            calls = {"`loss_and_gradient`": case.one_gradient}
            for direction, step in METHODS:
                name = f"{direction}, {step.name}" if step else direction
                calls[name] = partial(case.iteration, direction, step)
            for name, measure in calls.items():
                seconds, peer, outcome = measure()
                cost = f"{seconds / case.gradient:.2f}"
                row(shape_name(sizes), f"{rows:,}", name, duration(seconds), cost, peer, outcome)
