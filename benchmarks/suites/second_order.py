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
)
from mlpcore import Network, Stop, datasets, loss_and_gradient, train
from peers import with_torch
from suites.common import OURS, our_trainers

# Every regression of up to 12,000 rows.
TABLES = (
    "energy",
    "concrete",
    "airfoil",
    "abalone",
    "wine_quality",
    "kin8nm",
    "power_plant",
    "naval",
)
UNITS = 30
SEEDS = range(5)


def standardised(options: Namespace, name: str) -> tuple[np.ndarray, np.ndarray]:
    table = pd.read_csv(options.data / "tables" / f"{name}.csv")
    y = table.pop("target").to_numpy()[:, None]
    X = pd.get_dummies(table, drop_first=True).to_numpy(float)
    return np.ascontiguousarray(scale(X - X[0])), scale(y)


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
        assert losses[-1] < 2 * loss_and_gradient(network, X, Y)[0]  # theirs is not halved

    return Contender(run, partial(with_torch.threads_set, threads), least=4)


def to_loss(
    X: Any, Y: Any, sizes: list[int], stop: Stop, restarts: int, dtype: str = "float64"
) -> tuple[float, list[Any]]:
    """The median time over the seeds, and the results."""
    runs = [
        timed(
            partial(
                train,
                Network(sizes, "tanh", dtype=dtype, seed=seed),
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


def lbfgs(X: np.ndarray, Y: np.ndarray) -> tuple[float, float]:
    """scikit-learn's seconds and MSE, on the threads that a short trial finds best."""

    def fit(iterations: int) -> Any:
        return MLPRegressor(
            hidden_layer_sizes=(UNITS,),
            activation="tanh",
            solver="lbfgs",
            alpha=0,
            tol=0,
            max_iter=iterations,
            max_fun=10**6,
            random_state=0,
        ).fit(X, Y.ravel())

    trial = race({n: repeated(partial(fit, 60), blas_threads(n)) for n in THREADS}, rounds=1)
    with blas_threads(min(trial, key=trial.__getitem__))():
        seconds, peer = timed(partial(fit, 2000))
    return seconds, float(np.mean((peer.predict(X) - Y.ravel()) ** 2))


def damped_steps(network: Network, X: np.ndarray, Y: np.ndarray) -> tuple[float, float]:
    """Our seconds for one, and the peer's. With a held-out row, our iteration is only that step."""
    contenders = our_trainers(network, X, Y, direction="lm", validation=(X[:1], Y[:1]))
    contenders |= {("peer", n): torch_lm(network, X, Y, "cholesky", n) for n in THREADS}
    best = by_library(race(contenders, rounds=1))
    return best[OURS], best["peer"]


def run(report: Report, options: Namespace) -> None:
    ratios, gains = [], []
    with report.table(
        "Table",
        "Rows",
        "scikit-learn's 2,000 L-BFGS iterations",
        "Their MSE",
        "LM to that MSE",
        "Speed-up",
        "LM in float32",
        "One damped step",
        "torch-levenberg-marquardt's",
        "Speed-up",
    ) as row:
        for name in TABLES:
            X, Y = standardised(options, name)
            sizes = [X.shape[1], UNITS, 1]
            theirs, error = lbfgs(X, Y)
            ours, single = (
                to_loss(X, Y, sizes, Stop(loss=error / 2), 0, dtype)[0]
                for dtype in ("float64", "float32")
            )
            our_step, their_step = damped_steps(Network(sizes, "tanh"), X, Y)
            ratios.append(theirs / ours)
            gains.append(their_step / our_step)
            row(
                name,
                f"{len(X):,}",
                duration(theirs),
                f"{error:.1e}",
                duration(ours),
                times(ratios[-1]),
                duration(single),
                duration(our_step),
                duration(their_step),
                times(gains[-1]),
            )
    mean = geometric_mean(ratios)
    report.say(
        f"Geometric mean: {times(mean)} sooner. mlpcore's times are medians of {len(SEEDS)} seeds."
    )
    report.target("Time to scikit-learn's L-BFGS loss", times(mean), "20×", mean >= 20)
    report.target("A damped step, on the worst table", times(min(gains)), "5×", min(gains) >= 5)
    for name, (X, Y), sizes in (
        ("Two spirals", datasets.two_spirals(), [2, 16, 16, 1]),
        ("8-bit parity", datasets.parity(8), [8, 16, 1]),
    ):
        seconds, results = to_loss(X, Y, sizes, Stop(loss=0.12 / len(X), iterations=300), 50)
        assert all((result.network.predict(X).round() == Y).all() for result in results)
        report.say(
            f"{name}, every row right, with LM and restarts on {sizes}: {duration(seconds)}."
        )
        report.target(name, duration(seconds), "1 s", seconds < 1)
