"""One self-contained HTML page about a training."""

import base64
import io
import warnings
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import mlpcore
from mlpcore._base.atomic import atomic_write
from mlpcore.cli.dataset import Dataset
from mlpcore.cli.output import heading, shown
from mlpcore.cli.overview import describe_columns
from mlpcore.cli.report_plots import pictures
from mlpcore.cli.scores import Scores
from mlpcore.predictor import Predictor


def write_report(
    path: Path, dataset: Dataset, model: Predictor, scores: Scores | None, summary: list[str]
) -> None:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"shown": shown, "heading": heading}
    template = environment.from_string((files(__package__) / "report.html").read_text("utf-8"))
    page = template.render(
        dataset=dataset,
        columns=describe_columns(dataset),
        summary=summary,
        scores=scores,
        pictures=[(caption, _as_svg(draw)) for caption, draw in pictures(model, scores)],
        version=mlpcore.__version__,
    )
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))


def _as_svg(draw: Callable[[Axes], object]) -> str:
    """In base 64. The browser sets the text, so letters that Matplotlib's font lacks do show."""
    figure, buffer = Figure((5.2, 4.2), layout="constrained"), io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(figure.subplots())
        figure.savefig(buffer, format="svg")
    return base64.b64encode(buffer.getvalue()).decode()
