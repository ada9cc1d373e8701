"""Test error and fit time beside default CatBoost, on tables with categories, dates and gaps.

The folder's index.csv has the columns `name`, `task`, `rows`, `categorical` and `dates`, and each
<name>.csv.gz has its label in `target`. The error is RMSE over the test target's deviation, 1 − AUC
for two classes, and log loss over the prior's for more.
"""

import functools
from argparse import Namespace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import train_test_split

import mlpcore
from harness import Report, duration, geometric_mean, timed

LARGER_ROWS = 1000


class Split(NamedTuple):
    X_train: pd.DataFrame
    X_test: pd.DataFrame
    y_train: pd.Series
    y_test: pd.Series
    classify: bool

    def error(self, model: Any, X_test: pd.DataFrame) -> float:
        y = self.y_test
        if not self.classify:
            return float(np.sqrt(np.mean((model.predict(X_test) - y) ** 2)) / y.std(ddof=0))
        probabilities, classes = model.predict_proba(X_test), model.classes_
        if len(classes) == 2:
            return 1 - roc_auc_score(y == classes[1], probabilities[:, 1])
        prior = np.tile(self.y_train.value_counts(normalize=True)[classes], (len(y), 1))
        return log_loss(y, probabilities, labels=classes) / log_loss(y, prior, labels=classes)


def index(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / "index.csv", index_col="name").fillna("").sort_values("rows")


def read(folder: Path, name: str, split: int) -> Split:
    entry = index(folder).loc[name]
    categories, dates = (list(filter(None, entry[k].split(";"))) for k in ("categorical", "dates"))
    X = pd.read_csv(
        folder / f"{name}.csv.gz", dtype=dict.fromkeys(categories, "category"), parse_dates=dates
    )
    y, classify = X.pop("target"), entry.task == "classification"
    parts = train_test_split(
        X, y, test_size=0.25, random_state=split, stratify=y if classify else None
    )
    return Split(*parts, classify)


def ours(rows: Split, effort: int) -> tuple[float, float]:
    kind = mlpcore.MLPClassifier if rows.classify else mlpcore.MLPRegressor
    model = kind(effort=effort, random_state=0)
    seconds, _ = timed(lambda: model.fit(rows.X_train, rows.y_train))
    return rows.error(model, rows.X_test), seconds


def dates_as_numbers(X: pd.DataFrame) -> pd.DataFrame:
    dates = X.select_dtypes("datetime")
    return X.assign(**{name: (X[name] - pd.Timestamp(0)).dt.total_seconds() for name in dates})


@functools.cache
def catboost(folder: Path, name: str, split: int, recorded: bool) -> tuple[float, float]:
    """Once for both suites, since it takes nearly all of their time."""
    if recorded:
        return pd.read_csv(folder / "peer_scores.csv", index_col="table").catboost[name], np.nan
    from catboost import CatBoostClassifier, CatBoostRegressor

    rows = read(folder, name, split)
    texts = list(rows.X_train.select_dtypes("category"))
    X_train, X_test = (
        dates_as_numbers(X).astype(dict.fromkeys(texts, object)).fillna(dict.fromkeys(texts, ""))
        for X in (rows.X_train, rows.X_test)
    )
    kind = CatBoostClassifier if rows.classify else CatBoostRegressor
    model = kind(cat_features=texts, random_seed=0, verbose=False, allow_writing_files=False)
    seconds, _ = timed(lambda: model.fit(X_train, rows.y_train))
    return rows.error(model, X_test), seconds


def compare(report: Report, options: Namespace, effort: int, error: float, time: float) -> None:
    """`error` and `time` are the targets, as shares of CatBoost's."""
    if options.recorded and options.split:
        raise SystemExit("CatBoost's recorded errors are for split 0")
    folder, records = options.data / "messy", []
    headings = ("Table", "Rows", f"effort={effort}: error, time", "CatBoost: error, time", "Ratio")
    with report.table(*headings) as row:
        for name, rows in index(folder).rows.items():
            mine = ours(read(folder, name, options.split), effort)
            theirs = catboost(folder, name, options.split, options.recorded)
            cells = (
                f"{e:.4f}" + ("" if np.isnan(s) else f", {duration(s)}") for e, s in (mine, theirs)
            )
            row(name, f"{rows:,}", *cells, f"{mine[0] / theirs[0]:.2f}")
            records.append((rows, mine[0] / theirs[0], mine[1], theirs[1]))
    rows, ratios, seconds, their_seconds = np.array(records).T
    summary = [
        ("Error, geometric mean", geometric_mean(ratios), error),
        (f"Worst error on over {LARGER_ROWS:,} rows", ratios[rows > LARGER_ROWS].max(), 1.15),
        (
            f"Time to fit all, which was {duration(seconds.sum())}",
            seconds.sum() / their_seconds.sum(),
            time,
        ),
    ]
    measured = [each for each in summary if not np.isnan(each[1])]
    with report.table("", "Over CatBoost's") as row:
        for name, figure, _ in measured:
            row(name, f"{figure:.3f}")
    for name, figure, most in measured:
        report.target(f"{name}, {effort=}", f"{figure:.3f}", f"at most {most}", figure <= most)


def run(report: Report, options: Namespace) -> None:
    compare(report, options, effort=1, error=0.93, time=0.1)
