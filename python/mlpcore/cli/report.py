"""One self-contained HTML page about a training."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.resources import files
from pathlib import Path

import jinja2
import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import ConfusionMatrixDisplay, PredictionErrorDisplay

import mlpcore
from mlpcore import plot
from mlpcore._base.atomic import atomic_write
from mlpcore.cli.dataset import Dataset
from mlpcore.cli.output import heading, printable, shown
from mlpcore.cli.scores import Scores
from mlpcore.plot._axes import literal
from mlpcore.predictor import Predictor

_MOST_CLASSES = 15  # that a confusion matrix can show legibly


def write_report(
    path: Path, dataset: Dataset, model: Predictor, scores: Scores | None, summary: list[str]
) -> None:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"shown": shown, "heading": heading}
    template = environment.from_string((files(__package__) / "report.html").read_text("utf-8"))
    page = template.render(
        dataset=dataset,
        summary=summary,
        scores=scores,
        pictures=[(caption, _as_svg(draw)) for caption, draw in _pictures(model, scores)],
        version=mlpcore.__version__,
    )
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))


def _pictures(
    model: Predictor, scores: Scores | None
) -> Iterator[tuple[str, Callable[[Axes], object]]]:
    if scores and scores.labels:
        part = f", for the {_MOST_CLASSES} commonest classes" * (len(scores.labels) > _MOST_CLASSES)
        yield f"Confusion matrix of the held-out rows{part}", partial(_confusion, scores)
    elif scores:
        yield "Actual against predicted values", partial(_errors, scores, "actual_vs_predicted")
        yield "Residuals of the held-out rows", partial(_errors, scores, "residual_vs_predicted")
    whose = "one of the saved model's networks" if len(model.networks) > 1 else "the saved model"
    yield f"Training of {whose}", partial(plot.history, model)


def _confusion(scores: Scores, ax: Axes) -> None:
    counts = np.bincount(scores.truth, minlength=len(scores.labels))
    chosen = np.sort(np.argsort(-counts, kind="stable")[:_MOST_CLASSES])
    names = [printable(scores.labels[place]) for place in chosen]
    ConfusionMatrixDisplay.from_predictions(
        scores.truth,
        scores.predicted,
        labels=chosen,
        display_labels=[literal(n if len(n) <= 20 else f"{n[:19]}…") for n in names],
        xticks_rotation="vertical" if sum(map(len, names)) > 30 else "horizontal",
        values_format="d",
        cmap="Blues",
        colorbar=False,
        ax=ax,
    )


def _errors(scores: Scores, kind: str, ax: Axes) -> None:
    PredictionErrorDisplay.from_predictions(
        scores.truth, scores.predicted, kind=kind, random_state=0, scatter_kwargs={"s": 12}, ax=ax
    )


def _as_svg(draw: Callable[[Axes], object]) -> str:
    """In base 64. The browser sets the text, so letters that Matplotlib's font lacks do show."""
    figure, buffer = Figure((5.2, 4.2), layout="constrained"), io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(figure.subplots())
        figure.savefig(buffer, format="svg")
    return base64.b64encode(buffer.getvalue()).decode()
