"""Test error and fit time at default settings, over a folder of tables.

The folder has an index.csv with the columns `name` and `task`, and a <name>.csv for each, with the
label in `target`. The error is the error rate, or RMSE over the test target's deviation, and a
score is the geometric mean of (error + 0.01).
"""

import argparse
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import neural_network
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import mlpcore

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


MODELS = {"mlpcore": ours, "scikit-learn": scikit_learn, "lightgbm": lightgbm}


def measure(model: Any, table: pd.DataFrame, classify: bool, split: int) -> dict[str, float]:
    X = table.drop(columns="target")
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude=["number", "bool"]), "category"))
    X_train, X_test, y_train, y_test = train_test_split(
        X, table["target"], test_size=0.25, random_state=split
    )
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


def geometric_mean(values: pd.DataFrame) -> pd.Series:
    return np.exp(np.log(values).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", type=int, default=0, help="0 is reported; tune on others")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)

    records = []
    for entry in pd.read_csv(options.folder / "index.csv").itertuples():
        table, classify = (
            pd.read_csv(options.folder / f"{entry.name}.csv"),
            entry.task == "classification",
        )
        for name in options.models:
            figures = measure(MODELS[name](classify), table, classify, options.split)
            records.append({"table": entry.name, "rows": len(table), "model": name, **figures})
    results = pd.DataFrame(records).pivot(index=["rows", "table"], columns="model")
    print(results.round(4).to_string())

    errors = results["error"] + 0.01
    small = errors[errors.index.get_level_values("rows") <= SMALL_ROWS]
    summary = {
        f"score, {len(small)} small tables": geometric_mean(small),
        "the same without naval": geometric_mean(
            small.drop("naval", level="table", errors="ignore")
        ),
        f"score, all {len(errors)}": geometric_mean(errors),
        "log loss": geometric_mean(results["log_loss"]),
        "seconds, small tables": results["seconds"].loc[small.index].sum(),
        "seconds, all": results["seconds"].sum(),
    }
    if "scikit-learn" in errors:
        summary["worst error over scikit-learn's"] = (
            results["error"].div(results["error"]["scikit-learn"], axis=0).max()
        )
    print(pd.DataFrame(summary).T.round(4).to_string())


if __name__ == "__main__":
    main()
