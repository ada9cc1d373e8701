"""A model's metrics beside those of a baseline that ignores the inputs."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from mlpcore._base.arrays import Array
from mlpcore.cli.output import Output, heading, listed, warn
from mlpcore.cli.reading import Frame
from mlpcore.predictor import Predictor
from mlpcore.preprocessing.cells import spelling

_LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True, eq=False)
class Scores:
    """With `labels`, `truth` and `predicted` are places in that list."""

    truth: Array
    predicted: Array
    model: dict[str, float]
    baseline: dict[str, float]
    baseline_rule: str
    labels: list[str] = field(default_factory=list)

    def records(self) -> list[dict[str, Any]]:
        return [
            {"metric": heading(name), "model": value, "baseline": self.baseline[name]}
            for name, value in self.model.items()
        ]

    def show(self, output: Output) -> dict[str, Any]:
        """Print the table, and return the same for JSON."""
        rows = len(self.truth)
        output.say(f"Scores on {rows:,} rows, beside always predicting {self.baseline_rule}:")
        output.table(self.records())
        return {"rows": rows, "model": self.model, "baseline": self.baseline}


def score(model: Predictor, X: Frame, y: Array, known: Array, threads: int | None) -> Scores:
    """Score the predictions for X. The baseline is made from the targets in `known`."""
    if model.target.task == "classification":
        return score_classes(model.classes_, model.predict_proba(X, threads), y, known)
    predicted = model.predict(X, threads)
    if model.target.task == "regression":
        return score_values(predicted, y, known)
    if not np.isin(y, (0, 1)).all():
        raise ValueError("a multi-label model's targets must all be 0 or 1")

    def measure(guess: Array) -> dict[str, float]:
        right = guess == y
        return {"accuracy": right.all(axis=1).mean(), "label_accuracy": right.mean()}

    usual = measure(known.mean(axis=0) > 0.5)
    return Scores(y, predicted, measure(predicted), usual, "each label's commoner value")


def score_values(predicted: Array, y: Array, known: Array) -> Scores:
    def measure(guess: Array) -> dict[str, float]:
        return {
            "rmse": metrics.root_mean_squared_error(y, guess),
            "mae": metrics.mean_absolute_error(y, guess),
            "r2": metrics.r2_score(y, guess) if len(y) > 1 else np.nan,
        }

    mean = np.broadcast_to(known.mean(axis=0), y.shape)
    return Scores(y, predicted, measure(predicted), measure(mean), "the mean")


def score_classes(classes: Array, probabilities: Array, y: Array, known: Array) -> Scores:
    places = {spelling(label): place for place, label in enumerate(classes.tolist())}

    def encode(values: Array) -> Array:
        codes, distinct = pd.factorize(values.ravel())
        names = map(spelling, distinct.tolist())
        return np.asarray(np.array([places.setdefault(n, len(places)) for n in names])[codes])

    truth, earlier = encode(y), encode(known)
    labels = list(places)
    if unseen := labels[len(classes) :]:
        warn(f"the model was not trained on the classes {listed(unseen)}; they count as errors")
    probabilities = np.pad(probabilities, [(0, 0), (0, len(unseen))])
    shares = np.bincount(earlier, minlength=len(labels)) / len(earlier)

    def measure(guess: Array, given_to_truth: Array) -> dict[str, float]:
        recall = metrics.recall_score(truth, guess, labels=np.unique(truth), average="macro")
        return {
            "accuracy": metrics.accuracy_score(truth, guess),
            "balanced_accuracy": recall,
            # scikit-learn's log_loss refuses a class that has no column.
            "log_loss": float(-np.log(given_to_truth.clip(_LEAST_PROBABILITY, 1)).mean()),
        }

    predicted, commonest = probabilities.argmax(axis=1), shares.argmax()
    return Scores(
        truth,
        predicted,
        measure(predicted, probabilities[np.arange(len(truth)), truth]),
        measure(np.full_like(truth, commonest), shares[truth]),
        f"the commonest class, {labels[commonest]!r}",
        labels,
    )
