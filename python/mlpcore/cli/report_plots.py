"""The plots of the HTML report."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from sklearn import metrics

from mlpcore import plot
from mlpcore._base.arrays import Array
from mlpcore.cli.output import printable
from mlpcore.cli.saved import column_importances
from mlpcore.cli.scores import Ranking, Scores
from mlpcore.plot._axes import literal
from mlpcore.predictor import Predictor

_MOST_NAMES = 15  # of classes or columns, that one plot can show legibly
_MOST_TARGETS = 6
_GUIDE: dict[str, Any] = {"color": "grey", "linestyle": "--", "linewidth": 1}

Picture = tuple[str, Callable[[Axes], object]]  # a caption, and what draws it


def pictures(model: Predictor, scores: Scores | None) -> Iterator[Picture]:
    if scores and scores.labels:
        yield from _of_classes(scores)
    elif scores and model.target.task == "regression":
        yield from _of_values(scores)
    if (importances := column_importances(model)) is not None:
        part = f", for the first {_MOST_NAMES}" * (len(importances) > _MOST_NAMES)
        yield f"Importance of each column{part}", partial(_importances, importances)
    whose = "one of the saved model's networks" if len(model.networks) > 1 else "the saved model"
    yield f"Training of {whose}", partial(_training, model)


def _of_classes(scores: Scores) -> Iterator[Picture]:
    part = f", for the {_MOST_NAMES} commonest classes" * (len(scores.labels) > _MOST_NAMES)
    yield f"Confusion matrix of the held-out rows{part}", partial(_confusion, scores)
    if scores.ranking and np.isfinite(scores.model["roc_auc"]):
        label = repr(scores.ranking.label)
        yield f"ROC curve for {label}", partial(_roc, scores, scores.ranking)
        yield f"Precision and recall for {label}", partial(_precision, scores, scores.ranking)
        caption = f"Calibration: how often {label} is right, by its predicted probability"
        yield caption, partial(_calibration, scores.ranking, scores.weights)


def _of_values(scores: Scores) -> Iterator[Picture]:
    def draw(kind: str, truth: Array, predicted: Array, ax: Axes) -> None:
        metrics.PredictionErrorDisplay.from_predictions(
            truth, predicted, kind=kind, random_state=0, scatter_kwargs={"s": 12}, ax=ax
        )

    for at, name in enumerate(list(scores.by_target)[:_MOST_TARGETS]):
        if (known := ~np.isnan(scores.truth[:, at])).any():
            values = scores.truth[known, at], scores.predicted[known, at]
            yield f"Actual against predicted {name}", partial(draw, "actual_vs_predicted", *values)
    if not scores.by_target:
        values = scores.truth, scores.predicted
        yield "Actual against predicted values", partial(draw, "actual_vs_predicted", *values)
        yield "Residuals of the held-out rows", partial(draw, "residual_vs_predicted", *values)


def _short(name: str) -> str:
    name = printable(name)
    return literal(name if len(name) <= 20 else f"{name[:19]}…")


def _confusion(scores: Scores, ax: Axes) -> None:
    counts = np.bincount(scores.truth, minlength=len(scores.labels))
    chosen = np.sort(np.argsort(-counts, kind="stable")[:_MOST_NAMES])
    names = [_short(scores.labels[place]) for place in chosen]
    metrics.ConfusionMatrixDisplay.from_predictions(
        scores.truth,
        scores.predicted,
        labels=chosen,
        display_labels=names,
        xticks_rotation="vertical" if sum(map(len, names)) > 30 else "horizontal",
        values_format="d",
        cmap="Blues",
        colorbar=False,
        ax=ax,
    )


def _roc(scores: Scores, ranking: Ranking, ax: Axes) -> None:
    false, true, _ = metrics.roc_curve(
        ranking.is_positive, ranking.probability, sample_weight=scores.weights
    )
    ax.plot(false, true, label=f"model, ROC AUC {scores.model['roc_auc']:.3f}")
    ax.plot([0, 1], [0, 1], label="baseline", **_GUIDE)
    _finish(ax, "false positive rate", "true positive rate")


def _precision(scores: Scores, ranking: Ranking, ax: Axes) -> None:
    precision, recall, _ = metrics.precision_recall_curve(
        ranking.is_positive, ranking.probability, sample_weight=scores.weights
    )
    label = f"model, average precision {scores.model['average_precision']:.3f}"
    ax.plot(recall, precision, drawstyle="steps-post", label=label)
    ax.plot([0, 1], [scores.baseline["average_precision"]] * 2, label="baseline", **_GUIDE)
    chosen = scores.model["recall"], scores.model["precision"]
    ax.plot(*chosen, "o", label=f"threshold {ranking.threshold:g}")
    _finish(ax, "recall", "precision")


def _calibration(ranking: Ranking, weights: Array | None, ax: Axes) -> None:
    """Bins hold equal shares of the rarer class's probability. Most bins of equal width or of
    equal size would have none of its rows."""
    order = np.argsort(ranking.probability, kind="stable")
    chances, hits = ranking.probability[order], ranking.is_positive[order]
    weights = np.ones(len(order)) if weights is None else weights[order]
    rarer = chances if hits.mean() <= 0.5 else 1 - chances
    count = np.clip(min(hits.sum(), (~hits).sum()) // 5, 2, 10)  # five such rows to a bin
    mass = np.cumsum((rarer + 1e-12) * weights)
    bins = np.minimum(count * mass / mass[-1], count - 1).astype(np.intp)
    totals = np.bincount(bins, weights)
    predicted, seen = (np.bincount(bins, v * weights)[totals > 0] for v in (chances, hits))
    x, y = predicted / totals[totals > 0], seen / totals[totals > 0]
    ax.plot(x, y, "o-", label="model")
    ax.plot(*[[0, max(x.max(), y.max())]] * 2, label="perfect", **_GUIDE)
    _finish(ax, "mean predicted probability", "observed share")


def _finish(ax: Axes, xlabel: str, ylabel: str) -> None:
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.grid(alpha=0.3)
    ax.legend()


def _importances(importances: dict[str, float], ax: Axes) -> None:
    names = sorted(importances, key=importances.__getitem__, reverse=True)[:_MOST_NAMES][::-1]
    ax.barh(range(len(names)), [importances[n] for n in names], tick_label=list(map(_short, names)))
    ax.set(xlabel="share of importance")
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(PercentFormatter(1))


def _training(model: Predictor, ax: Axes) -> None:
    plot.history(model, ax)
    if kept := _kept_iteration(model):
        ax.axvline(kept, label=f"weights kept, at {kept:,}", **_GUIDE)
        ax.legend()


def _kept_iteration(model: Predictor) -> int:
    """The best by validation loss, or else by loss. Batches without validation keep the last."""
    report, losses = model.report, model.report.get("loss_curve_") or []
    in_batches = model.settings.get("batch_size") or report.get("solver_") in ("adam", "sgd")
    watched = report.get("validation_loss_curve_") or ([] if in_batches else losses)
    return int(np.nanargmin(watched)) + 1 if np.isfinite(watched).any() else len(losses)
