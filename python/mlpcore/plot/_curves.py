"""What runs recorded, against the iteration or its cost."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from mlpcore._base import checks
from mlpcore._base.arrays import Array
from mlpcore.plot._axes import legend_inside, literal, new_axes
from mlpcore.predictor import Predictor
from mlpcore.result import History, Result

_TITLES = {
    "loss": "loss",
    "step": "step size",
    "gradient_norm": "gradient norm",
    "validation_loss": "validation loss",
}
_ACROSS = {"iterations": "iteration", "evaluations": "evaluations of the loss", "seconds": "time"}
_PANELS = ("loss", "step", "gradient_norm")
_DASHES = ("-", "--", ":")  # for when the ten colours run out


def history(run: Any, axes: Axes | Sequence[Axes] | None = None) -> list[Axes]:
    """Draw one run's loss and validation loss, its step size and its gradient norm.

    Parameters
    ----------
    run : Result, History, fitted estimator or Predictor
        The last two record only the losses.
    axes : Axes or a sequence of them, optional
        They get the panels in that order, so a single one gets the losses. By default, a new
        figure has all that the run recorded.

    Returns
    -------
    list of Axes
    """
    curves = _curves(run)
    panels = [name for name in _PANELS if name in curves]
    chosen = new_axes(len(panels)) if axes is None else list(np.ravel(np.array(axes, object)))
    if not 0 < len(chosen) <= len(panels):
        raise ValueError(f"axes must be at most one for each of {panels}, got {len(chosen)}")
    for ax, name in zip(chosen, panels, strict=False):
        ax.plot(*curves[name], label="training")
        if name == "loss" and "validation_loss" in curves:
            ax.plot(*curves["validation_loss"], label="validation")
            legend_inside(ax)
        _label_curves(ax, name, "iterations")
    return chosen


def compare(
    runs: Mapping[str, Any],
    quantity: str = "loss",
    ax: Axes | None = None,
    *,
    against: str = "iterations",
) -> Axes:
    """Draw one curve for each of several runs.

    Parameters
    ----------
    runs : mapping from a label to a Result, History, fitted estimator or Predictor
    quantity : "loss", "validation_loss", "step" or "gradient_norm"
    ax : Axes, optional
    against : "iterations", "evaluations" or "seconds"
        Iterations flatter a rule that tries several steps in each. The other two are a `Result`'s
        `cost`, so they need `Result`s.

    Returns
    -------
    Axes
    """
    checks.choice("quantity", quantity, _TITLES)
    checks.choice("against", against, _ACROSS)
    if not isinstance(runs, Mapping) or not runs:
        raise TypeError(f"runs must be a dict from labels to results, got {runs!r}")
    curves = {label: _curves(run) for label, run in runs.items()}
    if lacking := [label for label in runs if quantity not in curves[label]]:
        raise ValueError(f"the runs {lacking} did not record {quantity}")
    lacking = [label for label, run in runs.items() if not isinstance(run, Result)]
    if lacking and against != "iterations":
        raise ValueError(f"the runs {lacking} did not record {against}; a Result of train does")
    ax = ax or new_axes(1)[0]
    for number, label in enumerate(runs):
        dashes = _DASHES[number // 10 % len(_DASHES)]
        iterations, values = curves[label][quantity]
        across = iterations if against == "iterations" else getattr(runs[label].cost, against)
        ax.plot(across, values, linestyle=dashes, label=literal(label))
    legend_inside(ax)
    _label_curves(ax, quantity, against)
    if quantity == "loss" and ax.get_yscale() == "log":
        _limit_losses(ax, [curve["loss"][1] for curve in curves.values()])
    return ax


def _limit_losses(ax: Axes, runs: list[Array]) -> None:
    """A run that blew up, or that fell to rounding error, would flatten all the others."""
    starts = np.concatenate([losses[:1] for losses in runs])
    starts = starts[np.isfinite(starts) & (starts > 0)]
    if len(starts):
        losses = np.concatenate(runs)
        seen = losses[losses > 0].clip(1e-8 * starts.min(), 100 * starts.max())
        ax.set_autoscaley_on(False)
        ax.set_ylim(seen.min() / 1.5, seen.max() * 1.5)


def _curves(run: Any) -> dict[str, tuple[Array, Array]]:
    """The iterations and values of each quantity that a run recorded."""
    run = run.history if isinstance(run, Result) else run
    if isinstance(run, History):
        # No step leads to the start.
        first, found = 0, run._replace(step=np.r_[np.nan, run.step[1:]])._asdict()
    elif isinstance(run, Predictor) or hasattr(run, "to_predictor"):
        report = (run if isinstance(run, Predictor) else run.to_predictor()).report
        first, found = 1, {name: report.get(f"{name}_curve_") or [] for name in _TITLES}
    else:
        raise TypeError(f"a run must be a Result or a fitted estimator, got {type(run).__name__}")
    return {
        name: (np.arange(len(values)) + first, np.asarray(values, np.float64))
        for name, values in found.items()
        if name == "loss" or np.isfinite(values).any()
    }


def _label_curves(ax: Axes, quantity: str, against: str) -> None:
    ax.set(xlabel=_ACROSS[against], ylabel=_TITLES[quantity])
    if against == "seconds":
        ax.xaxis.set_major_formatter(EngFormatter("s"))
    whole = against != "seconds"
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=whole, steps=[1, 2, 5, 10]))
    values = np.concatenate([np.asarray(line.get_ydata(), np.float64) for line in ax.lines])
    values = values[np.isfinite(values) & (values > 0)]
    if len(values) and values.max() > 10 * values.min():
        ax.set_yscale("log", nonpositive="mask")
    ax.grid(alpha=0.3)
