"""90% prediction intervals beside conformalised LightGBM quantile models, on every regression.

LightGBM learns the 5% and 95% quantiles from four fifths of the training rows, and the last fifth
widens or narrows them to the coverage (Romano, Patterson and Candès, 2019). Widths are means, over
the test target's deviation.
"""

import math
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import mlpcore
from harness import Report, geometric_mean
from suites import accuracy, messy

COVERAGE = 0.9


def regressions(data: Path, split: int) -> Iterator[tuple[str, messy.Split]]:
    for name in messy.index(data / "tables").query("task == 'regression'").index:
        table = pd.read_csv(data / "tables" / f"{name}.csv")
        yield name, messy.Split(*accuracy.divided(table, split), classify=False)
    for name in messy.index(data / "messy").query("task == 'regression'").index:
        yield name, messy.read(data / "messy", name, split)


def ours(rows: messy.Split) -> np.ndarray:
    model = mlpcore.MLPRegressor(random_state=0).fit(rows.X_train, rows.y_train)
    return model.predict_interval(rows.X_test, COVERAGE).T


def lightgbm(rows: messy.Split) -> np.ndarray:
    from lightgbm import LGBMRegressor

    X_train, X_test = (
        messy.dates_as_numbers(X).set_axis(map(str, range(X.shape[1])), axis=1)
        for X in (rows.X_train, rows.X_test)
    )
    X, X_held, y, y_held = train_test_split(X_train, rows.y_train, test_size=0.2, random_state=0)
    low, high = (
        LGBMRegressor(objective="quantile", alpha=level, random_state=0, verbose=-1).fit(X, y)
        for level in ((1 - COVERAGE) / 2, (1 + COVERAGE) / 2)
    )
    misses = np.sort(np.maximum(low.predict(X_held) - y_held, y_held - high.predict(X_held)))
    margin = misses[math.ceil((len(misses) + 1) * COVERAGE) - 1]
    return np.array([low.predict(X_test) - margin, high.predict(X_test) + margin])


def run(report: Report, options: Namespace) -> None:
    records = []
    with report.table("Table", "mlpcore: coverage, width", "LightGBM: coverage, width") as row:
        for name, rows in regressions(options.data, options.split):
            y = rows.y_test.to_numpy()
            figures = [
                (np.mean((low <= y) & (y <= high)), np.mean(high - low) / y.std())
                for low, high in (ours(rows), lightgbm(rows))
            ]
            row(name, *(f"{covered:.1%}, {width:.3f}" for covered, width in figures))
            records.append(figures)
    covered, widths = np.array(records).T
    mine, ratios = covered[0].mean(), widths[0] / widths[1]
    ratio = geometric_mean(ratios)
    with report.table("", "mlpcore", "LightGBM") as row:
        row("Mean coverage", f"{mine:.1%}", f"{covered[1].mean():.1%}")
        row("Width, geometric mean", f"{ratio:.2f}", "1")
        row("Tables on which it is the narrower", (ratios < 1).sum(), (ratios >= 1).sum())
    report.target("Intervals' coverage", f"{mine:.1%}", "88% to 93%", 0.88 <= mine <= 0.93)
    report.target("Intervals' width over LightGBM's", f"{ratio:.2f}", "under 1", ratio < 1)
