"""What the pictures share: new axes, legends, and users' text as labels."""

from typing import Any

from matplotlib.axes import Axes


def new_axes(count: int) -> list[Axes]:
    from matplotlib import pyplot  # it picks a window system, which callers with axes do not need

    size = None if count == 1 else (4 * count, 3.4)
    return list(pyplot.subplots(1, count, figsize=size, layout="constrained", squeeze=False)[1][0])


def legend_beside(ax: Axes) -> None:
    ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)


def literal(label: Any) -> str:
    """Text that Matplotlib neither reads as a formula nor leaves out of a legend."""
    text = str(label).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text
