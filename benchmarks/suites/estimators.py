"""The estimators, files and the command line, against scikit-learn with the same settings:
100 ReLU units, Adam, batches of 200, equal epochs and float32 input."""

import pickle
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets, neural_network

import mlpcore
from harness import (
    THREADS,
    Report,
    blas_threads,
    by_library,
    duration,
    race,
    repeated,
    row_count,
    times,
)
from suites.common import OURS

SETTINGS = {
    "hidden_layer_sizes": (100,),
    "solver": "adam",
    "batch_size": 200,
    "tol": 0,
    "n_iter_no_change": 10**6,
    "random_state": 0,
}


def race_and_report(
    report: Report,
    row: Callable[..., None],
    name: str,
    ours: Callable[[], Any],
    theirs: Callable[[], Any],
    wanted: float | None = None,
) -> None:
    contenders = {("peer", n): repeated(theirs, blas_threads(n)) for n in THREADS}
    best = by_library(race({(OURS, 0): repeated(ours), **contenders}, rounds=2))
    ratio = best["peer"] / best[OURS]
    row(name, duration(best[OURS]), duration(best["peer"]), times(ratio))
    if wanted:
        report.at_least(name, ratio, wanted)


def make_data(kind: str, rows: int) -> tuple[np.ndarray, np.ndarray]:
    if kind == "MLPClassifier":
        X, y = datasets.make_classification(
            rows,
            16,
            n_informative=12,
            n_classes=26,
            n_clusters_per_class=1,
            class_sep=2,
            random_state=0,
        )
    else:
        X, y = datasets.make_friedman1(rows, 16, noise=1, random_state=0)
        y = ((y - y.mean()) / y.std()).astype("float32")
    return ((X - X.mean(axis=0)) / X.std(axis=0)).astype("float32"), y


def fit_and_predict(compare: Callable[..., None], kind: str) -> list[str]:
    X, y = make_data(kind, 1_010_000)
    frame, scores = pd.DataFrame(X).add_prefix("x"), []
    for form, table in (("array", X), ("frame", frame)):
        for rows, epochs in (
            ((500, 200), (15_000, 40), (1_000_000, 2)) if form == "array" else ((15_000, 40),)
        ):
            models = [
                getattr(library, kind)(max_iter=epochs, **SETTINGS)
                for library in (mlpcore, neural_network)
            ]
            compare(
                f"{kind} `fit`, {form}, {row_count(rows)}",
                *(partial(m.fit, table[:rows], y[:rows]) for m in models),
                8,
            )
            ours, theirs = (model.score(table[-10_000:], y[-10_000:]) for model in models)
            assert ours > theirs - 0.03, (ours, theirs)
            scores.append(f"{ours:.3f} against {theirs:.3f}")
        for rows in (1, 1000, 1_000_000):
            compare(
                f"{kind} `predict`, {form}, {row_count(rows)}",
                *(partial(m.predict, table[:rows]) for m in models),
                20 if (form, rows) == ("array", 1) else 2,
            )
        for rows in (1, 2000):
            compare(
                f"{kind} `partial_fit`, {form}, {row_count(rows)}",
                *(partial(m.partial_fit, table[:rows], y[:rows]) for m in models),
                15 if (form, rows) == ("array", 1) else 2,
            )
    return scores


def files_and_commands(compare: Callable[..., None], folder: Path) -> None:
    X, y = make_data("MLPRegressor", 100_000)
    frame = pd.DataFrame(X).add_prefix("x")
    path = folder / "model.safetensors"
    pickled = folder / "model.pickle"
    ours, theirs = (
        library.MLPRegressor(max_iter=2, **SETTINGS).fit(frame, y)
        for library in (mlpcore, neural_network)
    )
    compare(
        "`save` (flushed to disk) against pickle (not)",
        partial(mlpcore.save, ours, path),
        lambda: pickled.write_bytes(pickle.dumps(theirs)),
    )
    compare(
        "`load` against pickle",
        partial(mlpcore.load, path),
        lambda: pickle.loads(pickled.read_bytes()),
    )
    assert np.array_equal(mlpcore.load(path).predict(X), ours.predict(X))

    frame.assign(y=y).to_csv(folder / "data.csv", index=False)
    python = partial(subprocess.run, check=True, cwd=folder, capture_output=True)
    read = (
        "import pandas, pickle; X = pandas.read_csv('data.csv', engine='pyarrow'); y = X.pop('y'); "
    )
    scripts = {
        "predict model.safetensors data.csv --out out.csv": (
            "model = pickle.load(open('model.pickle', 'rb')); "
            "pandas.Series(model.predict(X)).to_csv('out.csv')"
        ),
        "train data.csv --target y --out new --layers 100 --direction adam "
        "--max-iter 20 --holdout 0": (
            "from sklearn.neural_network import MLPRegressor as M; pickle.dumps(M(max_iter=20, "
            f"**{SETTINGS}).fit(X, y))"
        ),
    }
    for command, script in scripts.items():
        name = f"`mlpcore {command.split()[0]}`, 100,000 rows, against a script"
        compare(
            name,
            partial(python, [sys.executable, "-m", "mlpcore", *command.split()]),
            partial(python, [sys.executable, "-c", read + script]),
        )


def run(report: Report, options: Namespace) -> None:
    with (
        report.table("Call", "mlpcore", "scikit-learn", "Speed-up") as row,
        tempfile.TemporaryDirectory() as folder,
    ):
        compare = partial(race_and_report, report, row)
        scores = {
            kind: fit_and_predict(compare, kind) for kind in ("MLPClassifier", "MLPRegressor")
        }
        files_and_commands(compare, Path(folder))
    for kind, pairs in scores.items():
        report.say(f"- {kind}'s test scores after those fits: {'; '.join(pairs)}.")
