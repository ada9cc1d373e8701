"""Test error and fit time at default settings, over a folder of tables.

The folder has an index.csv with the columns `name`, `task` and `rows`, and a <name>.csv for each,
with the label in `target`. The error is the error rate, or RMSE over the test target's deviation,
and a score is the geometric mean of (error + 0.01).
"""

import time
from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import neural_network
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import mlpcore
from harness import Report, duration, geometric_mean

SMALL_ROWS = 12_000


def scikit_learn(classify: bool) -> Any:
    columns = make_column_transformer(
        (
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            make_column_selector(dtype_include="category"),
        ),
        remainder=make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
    )
    if classify:
        return make_pipeline(columns, neural_network.MLPClassifier(random_state=0))
    return TransformedTargetRegressor(
        make_pipeline(columns, neural_network.MLPRegressor(random_state=0)),
        transformer=StandardScaler(),
    )


def lightgbm(classify: bool) -> Any:
    from lightgbm import LGBMClassifier, LGBMRegressor

    return (LGBMClassifier if classify else LGBMRegressor)(random_state=0, verbose=-1)


def ours(classify: bool) -> Any:
    return (mlpcore.MLPClassifier if classify else mlpcore.MLPRegressor)(random_state=0)


MODELS = {"mlpcore": ours, "scikit-learn": scikit_learn, "LightGBM": lightgbm}


def divided(table: pd.DataFrame, split: int) -> list[Any]:
    X = table.drop(columns="target")
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    return train_test_split(X, table["target"], test_size=0.25, random_state=split)


def measure(model: Any, table: pd.DataFrame, classify: bool, split: int) -> dict[str, float]:
    X_train, X_test, y_train, y_test = divided(table, split)
    start = time.perf_counter()
    model.fit(X_train, y_train)
    seconds, predicted = time.perf_counter() - start, model.predict(X_test)
    if not classify:
        return {
            "error": np.sqrt(np.mean((predicted - y_test) ** 2)) / y_test.std(ddof=0),
            "seconds": seconds,
        }
    known = y_test.isin(model.classes_)
    loss = log_loss(y_test[known], model.predict_proba(X_test[known]), labels=model.classes_)
    return {"error": np.mean(predicted != y_test), "log_loss": loss, "seconds": seconds}


def run(report: Report, options: Namespace) -> None:
    folder, records = options.data / "tables", []
    with report.table("Table", "Rows", *(f"{name}: error, time" for name in MODELS)) as row:
        for entry in pd.read_csv(folder / "index.csv").sort_values("rows").itertuples():
            table = pd.read_csv(folder / f"{entry.name}.csv")
            classify = entry.task == "classification"
            figures = {
                name: measure(make(classify), table, classify, options.split)
                for name, make in MODELS.items()
            }
            row(
                entry.name,
                f"{len(table):,}",
                *(f"{f['error']:.4f}, {duration(f['seconds'])}" for f in figures.values()),
            )
            records += [
                {"table": entry.name, "rows": len(table), "model": name, **f}
                for name, f in figures.items()
            ]
    results = pd.DataFrame(records).pivot(index=["rows", "table"], columns="model")
    errors, seconds = results["error"], results["seconds"].sum()
    small = errors[errors.index.get_level_values("rows") <= SMALL_ROWS]
    score = (errors + 0.01).apply(geometric_mean)
    loss = results["log_loss"].dropna().apply(geometric_mean)
    worst = errors.div(errors["scikit-learn"], axis=0).max()
    summary = {
        f"Score on the {len(small)} tables up to {SMALL_ROWS:,} rows": (small + 0.01).apply(
            geometric_mean
        ),
        f"Score on all {len(errors)}": score,
        "Worst error over scikit-learn's": worst,
        "Log loss, geometric mean": loss,
        "Seconds to fit all": seconds,
    }
    with report.table("", *MODELS) as row:
        for name, values in summary.items():
            row(name, *(f"{values[model]:#.3g}".rstrip(".") for model in MODELS))
    targets = [
        ("score", score["mlpcore"], 0.115),
        ("worst error over scikit-learn's", worst["mlpcore"], 1.1),
        ("time over scikit-learn's", seconds["mlpcore"] / seconds["scikit-learn"], 0.5),
    ]
    for name, figure, most in targets:
        report.target(f"Clean tables, {name}", f"{figure:.4g}", f"at most {most}", figure <= most)
