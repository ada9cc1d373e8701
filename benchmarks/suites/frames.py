"""The default model predicting from a pandas frame, against default CatBoost."""

from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np
from catboost import CatBoostClassifier, CatBoostRegressor

import mlpcore
from harness import (
    THREADS,
    Report,
    by_library,
    duration,
    geometric_mean,
    race,
    repeated,
    row_count,
    times,
)
from suites.common import OURS, made_up_table

# Training rows, columns of numbers, columns of categories, and whether it classifies.
TABLES = [(2000, 8, 0, False), (20_000, 16, 0, True), (10_000, 8, 4, False)]
WANTED = {1: 5, 1_000_000: 1.5}
TEST_ROWS = 10_000


def fitted(X: Any, y: np.ndarray, rows: int, classify: bool) -> tuple[Any, Any]:
    """Both models, from the first rows. Ours must not be quick by being worse."""
    ours = (mlpcore.MLPClassifier if classify else mlpcore.MLPRegressor)(random_state=0)
    theirs = (CatBoostClassifier if classify else CatBoostRegressor)(
        cat_features=list(X.select_dtypes("category")),
        random_seed=0,
        verbose=False,
        allow_writing_files=False,
    )
    scores = [
        model.fit(X[:rows], y[:rows]).score(X[-TEST_ROWS:], y[-TEST_ROWS:])
        for model in (ours, theirs)
    ]
    assert scores[0] > scores[1] - 0.03, scores
    return ours, theirs


def run(report: Report, options: Namespace) -> None:
    rng = np.random.default_rng(options.seed)
    drawn = (*map(int, rng.integers((3000, 5, 1), (8000, 30, 6))), True)
    leads: dict[int, list[float]] = {rows: [] for rows in WANTED}
    headings = ("Model", "Numbers, categories", "Rows", "mlpcore", "CatBoost", "Speed-up")
    with report.table(*headings) as row:
        for training_rows, numbers, categories, classify in [*TABLES, drawn]:
            X, y = made_up_table(max(WANTED), numbers, categories, options.seed)
            ours, theirs = fitted(
                X, (y > 0).astype(int) if classify else y, training_rows, classify
            )
            name = f"{'Classifier' if classify else 'Regressor'} of {training_rows:,} rows"
            for rows in WANTED:
                frame = X[:rows].copy()
                contenders = {(OURS, 0): repeated(partial(ours.predict, frame))}
                # A second thread cannot slow CatBoost on many rows, but may on one.
                for n in THREADS if rows == 1 else THREADS[-1:]:
                    call = partial(theirs.predict, frame, thread_count=n)
                    contenders["CatBoost", n] = repeated(call)
                best = by_library(race(contenders, rounds=2))
                leads[rows].append(best["CatBoost"] / best[OURS])
                cells = (*map(duration, best.values()), times(leads[rows][-1]))
                row(name, f"{numbers}, {categories}", f"{rows:,}", *cells)
    for rows, wanted in WANTED.items():
        mean = geometric_mean(leads[rows])
        report.say(f"- On {row_count(rows)}, in geometric mean: {times(mean)}.")
        report.at_least(f"The default model on {row_count(rows)}, against CatBoost", mean, wanted)
