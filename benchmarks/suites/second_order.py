"""Time to a good fit: 30 tanh units, float64, standardised tables; and two hard classics."""

from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import scale

from harness import (
    THREADS,
    Contender,
    Report,
    blas_threads,
    by_library,
    duration,
    geometric_mean,
    race,
    repeated,
    timed,
    times,
    verdict,
)
from mlpcore import Network, Stop, datasets, loss_and_gradient, train
from peers import with_torch
from suites.common import OURS, our_trainers

TABLES = ("energy", "airfoil", "kin8nm", "naval")
SEEDS = range(5)


def standardised(options: Namespace, name: str) -> tuple[np.ndarray, np.ndarray]:
    table = pd.read_csv(options.data / "tables" / f"{name}.csv")
    y = table.pop("target").to_numpy()[:, None]
    return np.ascontiguousarray(scale(table.to_numpy() - table.to_numpy()[0])), scale(y)


def torch_lm(network: Network, X: np.ndarray, Y: np.ndarray, solve: str, threads: int) -> Contender:
    import torch_levenberg_marquardt as peer

    def run(iterations: int) -> None:
        module = peer.training.LevenbergMarquardtModule(
            with_torch.module(network), peer.loss.MSELoss(), solve_method=solve
        )
        losses = [
            float(module.training_step(torch.from_numpy(X), torch.from_numpy(Y))[1])
            for _ in range(iterations)
        ]
        assert losses[-1] < loss_and_gradient(network, X, Y)[0]

    return Contender(run, partial(with_torch.threads_set, threads), least=8)


def to_loss(X: Any, Y: Any, sizes: list[int], stop: Stop, restarts: int) -> tuple[float, list[Any]]:
    """The median time over the seeds, and the results."""
    runs = [
        timed(
            partial(
                train,
                Network(sizes, "tanh", seed=seed),
                X,
                Y,
                direction="lm",
                stop=stop,
                restarts=restarts,
                seed=seed,
            )
        )
        for seed in SEEDS
    ]
    return float(
        np.median([seconds if result.reason == "loss" else np.inf for seconds, result in runs])
    ), [result for _, result in runs]


def run(report: Report, options: Namespace) -> None:
    ratios = []
    with report.table(
        "Table",
        "scikit-learn's 2,000 L-BFGS iterations",
        "Their MSE",
        "LM to that MSE",
        "Speed-up",
        "An LM iteration",
        "torch-levenberg-marquardt's",
        "Speed-up",
    ) as row:
        for name in TABLES:
            X, Y = standardised(options, name)
            sizes = [X.shape[1], 30, 1]
            peer = MLPRegressor(
                hidden_layer_sizes=(30,),
                activation="tanh",
                solver="lbfgs",
                alpha=0,
                tol=0,
                max_iter=2000,
                max_fun=10**6,
                random_state=0,
            )
            theirs = min(
                race(
                    {
                        n: repeated(partial(peer.fit, X, Y.ravel()), blas_threads(n))
                        for n in THREADS
                    },
                    rounds=0,
                ).values()
            )
            error = np.mean((peer.predict(X) - Y.ravel()) ** 2)
            network = Network(sizes, "tanh")
            contenders = our_trainers(network, X, Y, direction="lm")
            contenders |= {("peer", n): torch_lm(network, X, Y, "cholesky", n) for n in THREADS}
            best = by_library(race(contenders, rounds=2))
            ours = to_loss(X, Y, sizes, Stop(loss=error / 2), 0)[0]
            ratios.append(theirs / ours)
            gain = best["peer"] / best[OURS]
            row(
                name,
                duration(theirs),
                f"{error:.1e}",
                duration(ours),
                times(theirs / ours),
                duration(best[OURS]),
                duration(best["peer"]),
                times(gain) + ("" if gain >= 5 else " **misses** 5×"),
            )
    mean = geometric_mean(ratios)
    report.say(
        f"Geometric mean: {times(mean)} sooner (target: {verdict('20×', mean >= 20)}). mlpcore's "
        f"times are medians of {len(SEEDS)} seeds."
    )
    for name, (X, Y), sizes in (
        ("Two spirals", datasets.two_spirals(), [2, 16, 16, 1]),
        ("8-bit parity", datasets.parity(8), [8, 16, 1]),
    ):
        seconds, results = to_loss(X, Y, sizes, Stop(loss=0.12 / len(X), iterations=300), 50)
        assert all((result.network.predict(X).round() == Y).all() for result in results)
        report.say(
            f"{name}, every row right, with LM and restarts on {sizes}: {duration(seconds)} "
            f"(target: {verdict('1 s', seconds < 1)})."
        )
