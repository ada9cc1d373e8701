"""A model's metrics beside those of a baseline that ignores the inputs."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import metrics

from mlpcore._base import gaps
from mlpcore._base.arrays import Array
from mlpcore.cli.output import Output, heading, listed, warn
from mlpcore.cli.reading import Frame
from mlpcore.predictor import Predictor
from mlpcore.preprocessing.cells import spelling

_LEAST_PROBABILITY = 1e-15  # so that one confident error does not make the log loss infinite


class Answers(NamedTuple):
    """Some rows' targets, and their weights if they have any."""

    y: Array
    weights: Array | None = None


class Ranking(NamedTuple):
    """How a model of two classes rates the rows."""

    label: str  # of the positive class
    threshold: float
    is_positive: Array
    probability: Array


@dataclass(frozen=True, eq=False)
class Scores:
    """With `labels`, `truth` and `predicted` are places in that list."""

    truth: Array
    predicted: Array
    weights: Array | None
    model: dict[str, float]
    baseline: dict[str, float]
    baseline_rule: str
    labels: list[str] = field(default_factory=list)
    ranking: Ranking | None = None
    by_target: dict[str, dict[str, float]] = field(default_factory=dict)

    def records(self) -> list[dict[str, Any]]:
        return [
            {"metric": heading(name), "model": value, "baseline": self.baseline[name]}
            for name, value in self.model.items()
        ]

    def target_records(self) -> list[dict[str, Any]]:
        return [{"target": name, **values} for name, values in self.by_target.items()]

    @property
    def decision_rule(self) -> str | None:
        if self.ranking is None:
            return None
        label, threshold, *_ = self.ranking
        return f"The positive class is {label!r}, predicted above a probability of {threshold:g}."

    def show(self, output: Output) -> dict[str, Any]:
        """Print the tables, and return the same for JSON."""
        rows, kind = len(self.truth), "Scores" if self.weights is None else "Weighted scores"
        output.say(f"{kind} on {rows:,} rows, beside always predicting {self.baseline_rule}:")
        output.table(self.records())
        found = {"rows": rows, "model": self.model, "baseline": self.baseline}
        if self.by_target:
            output.table(self.target_records())
            found["by_target"] = self.by_target
        if self.ranking and self.decision_rule:
            output.say(self.decision_rule)
            found |= {"positive": self.ranking.label, "threshold": self.ranking.threshold}
        return found


def score(
    model: Predictor,
    X: Frame,
    answers: Answers,
    known: Answers,
    names: list[str],
    threads: int | None,
    positive: int = 1,
) -> Scores:
    """Score the predictions for X of the targets `names`. The baseline is made from `known`."""
    if model.target.task == "regression":
        return score_values(model.predict(X, threads), answers, known, names)
    probabilities = model.predict_proba(X, threads)
    if model.target.task == "multilabel":
        return _score_labels(probabilities, answers, known, names)
    threshold = model.target.threshold
    return score_classes(model.classes_, probabilities, answers, known, positive, threshold)


def score_values(predicted: Array, answers: Answers, known: Answers, names: list[str]) -> Scores:
    """Each target is scored on the rows that have it, and the whole is the mean of those scores."""
    y, weights = answers
    truths = y.reshape(len(y), -1).T

    def measure(guesses: Array) -> list[dict[str, float]]:
        columns = zip(truths, guesses.reshape(len(y), -1).T, strict=True)
        return [_errors(truth, guess, weights) for truth, guess in columns]

    def overall(scores: list[dict[str, float]]) -> dict[str, float]:
        return {str(name): float(value) for name, value in pd.DataFrame(scores).mean().items()}

    each = measure(predicted)
    baseline = overall(measure(np.broadcast_to(gaps.mean(known.y, known.weights), y.shape)))
    by_target = dict(zip(names, each, strict=True)) if len(names) > 1 else {}
    return Scores(y, predicted, weights, overall(each), baseline, "the mean", by_target=by_target)


def _errors(truth: Array, guess: Array, weights: Array | None) -> dict[str, float]:
    rows = ~np.isnan(truth) & (True if weights is None else weights > 0)
    pair = truth[rows], guess[rows]
    weights = None if weights is None else weights[rows]
    return {
        name: metric(*pair, sample_weight=weights) if rows.sum() >= least else np.nan
        for name, metric, least in (
            ("rmse", metrics.root_mean_squared_error, 1),
            ("mae", metrics.mean_absolute_error, 1),
            ("r2", metrics.r2_score, 2),
        )
    }


def _score_labels(
    probabilities: Array, answers: Answers, known: Answers, names: list[str]
) -> Scores:
    y, weights = answers
    if not np.isin(y, (0, 1)).all():
        raise ValueError("a multi-label model's targets must all be 0 or 1")

    def measure(guess: Array) -> dict[str, float]:
        right = guess == y
        return {
            "accuracy": np.average(right.all(axis=1), weights=weights),
            "label_accuracy": np.average(right.mean(axis=1), weights=weights),
        }

    predicted = probabilities > 0.5
    each = {
        name: {"accuracy": np.average(predicted[:, at] == y[:, at], weights=weights)}
        | _ranking_metrics(y[:, at] == 1, probabilities[:, at], weights)
        for at, name in enumerate(names)
    }
    usual = measure(np.average(known.y, axis=0, weights=known.weights) > 0.5)
    rule = "each label's commoner value"
    return Scores(y, predicted, weights, measure(predicted), usual, rule, by_target=each)


def score_classes(
    classes: Array,
    probabilities: Array,
    answers: Answers,
    known: Answers,
    positive: int = 1,
    threshold: float = 0.5,
) -> Scores:
    """Of two classes, the second is predicted where its probability is above `threshold`."""
    places = {spelling(label): place for place, label in enumerate(classes.tolist())}

    def encode(values: Array) -> Array:
        codes, distinct = pd.factorize(values.ravel())
        names = map(spelling, distinct.tolist())
        return np.asarray(np.array([places.setdefault(n, len(places)) for n in names])[codes])

    truth, earlier, weights = encode(answers.y), encode(known.y), answers.weights
    labels, is_binary = list(places), len(classes) == 2
    if unseen := labels[len(classes) :]:
        warn(f"the model was not trained on the classes {listed(unseen)}; they count as errors")
    probabilities = np.pad(probabilities, [(0, 0), (0, len(unseen))])
    totals = np.bincount(earlier, known.weights, len(labels))

    def measure(guess: Array, chances: Array) -> dict[str, float]:
        options = {"sample_weight": weights, "zero_division": np.nan}
        present, given = np.unique(truth), chances[np.arange(len(truth)), truth]
        found = {
            "accuracy": metrics.accuracy_score(truth, guess, sample_weight=weights),
            "balanced_accuracy": metrics.recall_score(
                truth, guess, labels=present, average="macro", **options
            ),
            # scikit-learn's log_loss refuses a class that has no column.
            "log_loss": np.average(-np.log(given.clip(_LEAST_PROBABILITY, 1)), weights=weights),
        }
        if is_binary:
            found |= _ranking_metrics(truth == positive, chances[:, positive], weights)
            for name in ("precision", "recall"):
                metric = getattr(metrics, f"{name}_score")
                found[name] = metric(truth == positive, guess == positive, **options)
        return found

    predicted, commonest, ranking = probabilities.argmax(axis=1), totals.argmax(), None
    if is_binary:
        predicted = (probabilities[:, 1] > threshold).astype(np.intp)
        cut = round(threshold if positive else 1 - threshold, 12)
        ranking = Ranking(labels[positive], cut, truth == positive, probabilities[:, positive])
    shares = np.broadcast_to(totals / totals.sum(), probabilities.shape)
    return Scores(
        truth,
        predicted,
        weights,
        measure(predicted, probabilities),
        measure(np.full_like(truth, commonest), shares),
        f"the commonest class, {labels[commonest]!r}",
        labels,
        ranking,
    )


def _ranking_metrics(is_positive: Array, chances: Array, weights: Array | None) -> dict[str, float]:
    """Neither means anything unless the rows have both classes."""
    has_both = 0 < np.average(is_positive, weights=weights) < 1
    return {
        name: metric(is_positive, chances, sample_weight=weights) if has_both else np.nan
        for name, metric in (
            ("roc_auc", metrics.roc_auc_score),
            ("average_precision", metrics.average_precision_score),
        )
    }
