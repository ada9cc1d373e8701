"""HTML for notebooks. It takes the page's colours, and needs no plotting library."""

from collections.abc import Sequence

import numpy as np

from mlpcore._base.arrays import Array

_WIDTH, _HEIGHT = 360, 90


def table(caption: str, rows: Sequence[Sequence[object]], headings: Sequence[str] = ()) -> str:
    from html import escape  # its table of entities takes a millisecond to import

    def line(cells: Sequence[object], tag: str) -> str:
        texts = (f'<{tag} style="text-align:left">{escape(str(cell))}</{tag}>' for cell in cells)
        return f"<tr>{''.join(texts)}</tr>"

    head = f"<thead>{line(headings, 'th')}</thead>" if headings else ""
    body = "".join(line(row, "td") for row in rows)
    return f"<p><b>{escape(caption)}</b></p><table>{head}<tbody>{body}</tbody></table>"


def loss_curve(losses: Array) -> str:
    """A small picture on a logarithmic scale, or nothing if there is no curve."""
    iterations = np.flatnonzero(np.isfinite(losses) & (losses > 0))
    if len(iterations) < 2:
        return ""
    iterations = iterations[
        np.linspace(0, len(iterations) - 1, min(len(iterations), _WIDTH), dtype=int)
    ]
    heights = np.log(losses[iterations])
    across = 1 + (_WIDTH - 2) * iterations / iterations[-1]
    down = 1 + (_HEIGHT - 2) * (heights.max() - heights) / (np.ptp(heights) or 1)
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=True))
    return (
        f'<svg width="{_WIDTH}" height="{_HEIGHT}" role="img" aria-label="The loss">'
        f'<polyline points="{points}" fill="none" stroke="currentColor"/></svg>'
        "<p><small>The loss at each iteration, on a logarithmic scale</small></p>"
    )
