"""How the default model's fit grows with rows, columns and categories, on made-up tables.

Two thirds of the columns are numbers, half of them skewed, and a third are categories. Time is
taken on one fit, and the peak of memory that it adds by watching the process.
"""

import multiprocessing
import threading
import warnings
from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import psutil

import mlpcore
from harness import Report, duration, timed, times

TEST_ROWS = 20_000


class Size(NamedTuple):
    rows: int = 100_000
    columns: int = 30
    categories: int = 10_000  # of the largest column

    def __str__(self) -> str:
        return f"{self.rows:,} × {self.columns}, {self.categories:,} categories"


def table(size: Size) -> tuple[pd.DataFrame, np.ndarray]:
    rng, rows, third = np.random.default_rng(0), size.rows + TEST_ROWS, size.columns // 3
    normal, logs = rng.normal(size=(2, third, rows))
    counts = [size.categories, 300, 40] + [2 + number % 7 for number in range(third - 3)]
    codes = [rng.integers(count, size=rows) for count in counts]
    y = np.sin(2 * normal[0]) + normal[1] * normal[2] / 2 + logs[0] / 2 + rng.normal(size=rows) / 2
    y += sum(
        rng.normal(size=count)[code] / 2 for count, code in zip(counts[:5], codes, strict=False)
    )
    normal[3, rng.random(rows) < 0.1] = np.nan
    columns = [*normal, *np.exp(logs), *map(pd.Categorical, codes)]
    return pd.DataFrame({f"x{place}": cells for place, cells in enumerate(columns)}), y


def fit(size: Size, peer: bool) -> tuple[float, float, float]:
    """Seconds, megabytes and RMSE."""
    model: Any = mlpcore.MLPRegressor(random_state=0)
    if peer:
        from lightgbm import LGBMRegressor

        model = LGBMRegressor(random_state=0, verbose=-1)
    X, y = table(size)
    X_train, process, done = X[: size.rows], psutil.Process(), threading.Event()
    memory = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.02):
            memory.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    seconds, _ = timed(lambda: model.fit(X_train, y[: size.rows]))
    done.set()
    with warnings.catch_warnings(action="ignore", category=mlpcore.UnknownCategoryWarning):
        errors = model.predict(X[size.rows :]) - y[size.rows :]
    return seconds, (max(memory) - memory[0]) / 1e6, float(np.sqrt(np.mean(errors**2)))


def measure(size: Size, peer: bool = False) -> tuple[float, float, float]:
    """In a process of its own, which has no freed memory to use again."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(fit, (size, peer))


def run(report: Report, options: Namespace) -> None:
    base, million = Size(), Size(rows=1_000_000)
    figures = {}
    with report.table("Table", "Fit", "Memory", "RMSE", "Growth in time, memory") as row:
        for size in (base, million, Size(columns=300), Size(categories=100_000)):
            seconds, memory, error = figures[size] = measure(size)
            growth = seconds / figures[base][0], memory / figures[base][1]
            cell = ", ".join(map(times, growth))
            if size != base:
                report.target(f"Growth to {size}", cell, "at most 11×", max(growth) <= 11)
            row(size, duration(seconds), f"{memory:.0f} MB", f"{error:.3f}", cell * (size != base))
        seconds, memory, error = measure(million, peer=True)
        row(f"LightGBM, {million}", duration(seconds), f"{memory:.0f} MB", f"{error:.3f}", "")
    ratio = figures[million][0] / seconds
    report.target("A million rows, over LightGBM's time", times(ratio), "at most 3×", ratio <= 3)
