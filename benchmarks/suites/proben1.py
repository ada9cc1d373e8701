"""Prechelt's PROBEN1 table (1994) by its own method: Rprop, softsign units, weights from ±0.01, and
the test error at the best validation error. The error is 100 times the mean squared error."""

from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd

from harness import Report, duration, timed
from mlpcore import Network, Rprop, Stop, train

RUNS = 60


def read_problem(path: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """The training, validation and test rows."""
    lines = path.read_text().splitlines()
    header = {name: int(value) for name, value in (line.split("=") for line in lines[:7])}
    inputs = header["bool_in"] + header["real_in"]
    parts = np.split(
        np.loadtxt(lines[7:]),
        np.cumsum([header["training_examples"], header["validation_examples"]]),
    )
    return [(part[:, :inputs], part[:, inputs:]) for part in parts]


def test_errors(path: Path, hidden: str, output: str) -> list[float]:
    (X, Y), validation, (X_test, Y_test) = read_problem(path)
    sizes = [X.shape[1], *(int(units) for units in hidden.split("+") if units != "0"), Y.shape[1]]
    layout = Network(
        sizes, "softsign", "softsign" if output == "s" else "identity", dtype="float32"
    ).layout
    errors = []
    for rng in map(np.random.default_rng, range(RUNS)):
        network = Network.from_parameters(layout, rng.uniform(-0.01, 0.01, layout.parameter_count))
        direction = Rprop(initial=rng.uniform(0.005, 0.02))
        stop = Stop(gradient=None, iterations=3000, patience=300)
        result = train(network, X, Y, direction=direction, validation=validation, stop=stop)
        errors.append(100 * np.mean((result.network.predict(X_test) - Y_test) ** 2))
    return errors


def run(report: Report, options: Namespace) -> None:
    folder, met = options.data / "proben1", []
    with report.table(
        "Problem", "Published", "mlpcore", "Within one deviation", f"Time for {RUNS} runs"
    ) as row:
        for entry in pd.read_csv(folder / "published.csv").itertuples():
            seconds, errors = timed(
                lambda entry=entry: test_errors(
                    folder / f"{entry.problem}.dt", entry.hidden, entry.output
                )
            )
            met.append(np.mean(errors) <= entry.test_sqerr_mean + entry.test_sqerr_sd)
            row(
                entry.problem,
                f"{entry.test_sqerr_mean} ± {entry.test_sqerr_sd}",
                f"{np.mean(errors):.2f} ± {np.std(errors):.2f}",
                "yes" if met[-1] else "no",
                duration(seconds),
            )
    count = f"{sum(met)} of {len(met)}"
    report.say(f"On {count} problems the error is at most one deviation above the published one.")
    report.target("PROBEN1 problems matched", count, "10", sum(met) >= 10)
