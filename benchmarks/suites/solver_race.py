"""Draws loss against time for every solver, from one starting point, for docs/solvers.md."""

from argparse import Namespace

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_friedman1
from sklearn.preprocessing import scale

from harness import Report, timed
from mlpcore import Adaptive, Fixed, Network, Stop, datasets, train

SOLVERS = {
    "steepest, Fixed": {"step": Fixed()},
    "steepest, Adaptive": {"step": Adaptive()},
    "steepest, Parabolic": {},
    **{name: {"direction": name} for name in ("momentum", "cg", "lbfgs", "rprop", "lm")},
    "adam, batches of 128": {"direction": "adam", "step": Fixed(0.003), "batch_size": 128},
}


def run(report: Report, options: Namespace) -> None:
    X, y = make_friedman1(2000, 5, random_state=0)
    problems = {
        "Smooth regression: 5-30-1, 2,000 rows": (
            Network([5, 30, 1], "tanh"),
            scale(X),
            scale(y),
            {},
        ),
        "Digits: 64-32-10, cross-entropy, l2 = 0.0001": (
            Network([64, 32, 10], "tanh", "softmax"),
            *datasets.bundled("digits"),
            {"loss": "cross_entropy", "l2": 1e-4},
        ),
    }
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    for axes, (title, (network, X, Y, objective)) in zip(
        figure.subplots(1, 2), problems.items(), strict=True
    ):
        for number, (name, solver) in enumerate(SOLVERS.items()):
            if name == "lm" and objective:
                continue
            stop = Stop(gradient=None, iterations=None, seconds=1)
            seconds, result = timed(
                lambda n=network, X=X, Y=Y, s=solver | objective, stop=stop: train(
                    n, X, Y, stop=stop, **s
                )
            )
            axes.loglog(
                np.linspace(0, seconds, result.iterations + 1)[1:],
                np.minimum.accumulate(result.history.loss)[1:],
                color=f"C{number}",
                label=name,
            )
        axes.set(title=title, xlabel="seconds", ylabel="lowest loss so far", xlim=(1e-3, 1))
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False
    )
    if options.update:
        figure.savefig(options.update.parent / "images" / "solvers.png", dpi=90)
