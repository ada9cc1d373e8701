"""What the pictures share: new axes, legends, and users' text as labels."""

from typing import Any

from matplotlib.axes import Axes

_LEGEND_ROWS = 12
_LEGEND_SHARE = 0.6  # of the width or height of the axes, at most


def new_axes(count: int) -> list[Axes]:
    from matplotlib import pyplot  # it picks a window system, which callers with axes do not need

    size = None if count == 1 else (4 * count, 3.4)
    return list(pyplot.subplots(1, count, figsize=size, layout="constrained", squeeze=False)[1][0])


def legend_inside(ax: Axes) -> None:
    """Where it hides least, and in type small enough to leave most of the picture free."""
    columns = 1 + (len(ax.get_legend_handles_labels()[1]) - 1) // _LEGEND_ROWS
    legend = ax.legend(loc="upper right", ncols=columns)
    box, room = legend.get_window_extent(), ax.get_window_extent()
    shrink = min(
        1, _LEGEND_SHARE * room.width / box.width, _LEGEND_SHARE * room.height / box.height
    )
    size = shrink * legend.get_texts()[0].get_fontproperties().get_size_in_points()
    ax.legend(loc="best", ncols=columns, fontsize=size)


def literal(label: Any) -> str:
    """Text that Matplotlib neither reads as a formula nor leaves out of a legend."""
    text = str(label).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text
