"""Figures that go straight to files, with no window system."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from mlpcore import plot
from mlpcore._base.atomic import atomic_write
from mlpcore.cli.paths import check_outputs
from mlpcore.plot._axes import literal
from mlpcore.result import Result

_FORMATS = (".png", ".svg", ".pdf")


def check_picture_path(path: Path, *inputs: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise ValueError(f"--out must end in {' or '.join(_FORMATS)}, got {path}")
    check_outputs({"--out": path}, inputs)


def save_loss_curves(results: Mapping[str, Result], title: str, path: Path) -> None:
    figure = Figure((8, 4.5), layout="constrained")
    plot.compare(results, ax=figure.subplots()).set_title(literal(title))
    with atomic_write(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=120)
