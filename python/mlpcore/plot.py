"""Pictures of training and of trained models. Each function takes and returns Matplotlib axes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mlpcore import _checks, reference
from mlpcore._arrays import Array
from mlpcore._extras import needs_extra
from mlpcore.files import as_model
from mlpcore.losses import Loss
from mlpcore.network import Network
from mlpcore.predictor import Predictor
from mlpcore.preprocessing import cells
from mlpcore.result import History, Result
from mlpcore.training import loss_and_gradient

with needs_extra("plot"):
    from matplotlib import colormaps
    from matplotlib.axes import Axes
    from matplotlib.colors import ListedColormap
    from matplotlib.ticker import MaxNLocator

__all__ = ["compare", "decision_boundary", "history", "line_search"]

_TITLES = {
    "loss": "loss",
    "step": "step size",
    "gradient_norm": "gradient norm",
    "validation_loss": "validation loss",
}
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
    chosen = _new_axes(len(panels)) if axes is None else list(np.ravel(np.array(axes, object)))
    if not 0 < len(chosen) <= len(panels):
        raise ValueError(f"axes must be at most one for each of {panels}, got {len(chosen)}")
    for ax, name in zip(chosen, panels, strict=False):
        ax.plot(*curves[name], label="training")
        if name == "loss" and "validation_loss" in curves:
            ax.plot(*curves["validation_loss"], label="validation")
            ax.legend()
        _label_curves(ax, name)
    return chosen


def compare(runs: Mapping[str, Any], quantity: str = "loss", ax: Axes | None = None) -> Axes:
    """Draw one curve for each of several runs.

    Parameters
    ----------
    runs : mapping from a label to a Result, History, fitted estimator or Predictor
    quantity : "loss", "validation_loss", "step" or "gradient_norm"
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    _checks.choice("quantity", quantity, _TITLES)
    if not isinstance(runs, Mapping) or not runs:
        raise TypeError(f"runs must be a dict from labels to results, got {runs!r}")
    curves = {label: _curves(run) for label, run in runs.items()}
    if lacking := [label for label in runs if quantity not in curves[label]]:
        raise ValueError(f"the runs {lacking} did not record {quantity}")
    ax = ax or _new_axes(1)[0]
    for number, label in enumerate(runs):
        dashes = _DASHES[number // 10 % len(_DASHES)]
        ax.plot(*curves[label][quantity], linestyle=dashes, label=literal(label))
    _legend_beside(ax)
    _label_curves(ax, quantity)
    if quantity == "loss" and ax.get_yscale() == "log":
        # A run that blew up, or that fell to rounding error, would flatten all the others.
        starts = np.concatenate([curve["loss"][1][:1] for curve in curves.values()])
        starts = starts[np.isfinite(starts) & (starts > 0)]
        if len(starts):
            losses = np.concatenate([curve["loss"][1] for curve in curves.values()])
            seen = losses[losses > 0].clip(1e-8 * starts.min(), 100 * starts.max())
            ax.set_autoscaley_on(False)
            ax.set_ylim(seen.min() / 1.5, seen.max() * 1.5)
    return ax


def decision_boundary(
    model: Any, X: Any, y: ArrayLike | None = None, ax: Axes | None = None, resolution: int = 300
) -> Axes:
    """Colour the plane by the class that a model of two inputs predicts, and draw the rows on it.

    Parameters
    ----------
    model : Network, fitted MLPClassifier or its Predictor
        A network's class is its largest output. With one output, it is whether that lies above
        the middle of the range of `y`, or above 0.5 without `y`.
    X : array or frame of shape (rows, 2)
    y : array, optional
        Each row's label or, for a network, its targets. By default, its predicted class.
    ax : Axes, optional
    resolution : int
        The number of grid points along each side.

    Returns
    -------
    Axes
    """
    model = as_model(model)
    resolution = _checks.integer("resolution", resolution, 2, 2000)
    points = np.asarray(X if isinstance(model, Network) else _plane_rows(model, X), np.float64)
    if points.ndim != 2 or points.shape[1] != 2 or not len(points):
        raise ValueError(f"X must have shape (rows, 2), got {points.shape}")
    truth = None if y is None else np.asarray(y)
    if truth is not None and len(truth) != len(points):
        raise ValueError(f"y must have {len(points)} rows like X, got {len(truth)}")

    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    margin = np.where(high > low, 0.1 * (high - low), 1)
    across, up = np.linspace(low - margin, high + margin, resolution).T
    queries = np.vstack([np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2), points])
    if isinstance(model, Network):
        predicted, truth = _network_classes(model.predict(queries), truth)
    else:
        predicted = model.predict(queries)
    regions, own = np.split(predicted, [resolution**2])
    truth = own if truth is None else truth.ravel()

    classes = np.union1d(regions, truth)
    palette = colormaps["tab10" if len(classes) <= 10 else "tab20"]
    colours = ListedColormap([palette(code % palette.N) for code in range(len(classes))])
    codes = np.searchsorted(classes, regions).reshape(resolution, resolution)
    ax = ax or _new_axes(1)[0]
    ax.contourf(across, up, codes, np.arange(len(classes) + 1) - 0.5, cmap=colours, alpha=0.25)
    for code, label in enumerate(classes):
        x0, x1 = points[truth == label].T
        ax.scatter(x0, x1, 22, color=colours(code), edgecolor="white", lw=0.5, label=literal(label))
    if isinstance(model, Predictor):
        names = model.schema.names
    else:
        names = list(X.columns) if cells.is_frame(X) else ["x0", "x1"]
    ax.set(xlabel=literal(names[0]), ylabel=literal(names[1]))
    _legend_beside(ax)
    return ax


def line_search(
    network: Network,
    X: ArrayLike,
    Y: ArrayLike,
    rate: float = 1.0,
    loss: Loss = "squared",
    ax: Axes | None = None,
) -> Axes:
    """Draw one `Parabolic` search down the gradient: the loss, three points and their parabola.

    Parameters
    ----------
    network, X, Y, loss
        As in `train`.
    rate : float
        The first trial step. If the search moves its trials, the last three are drawn.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    rate = _checks.number("rate", rate, above=0)
    start, weight_gradients, bias_gradients = loss_and_gradient(network, X, Y, loss)
    gradient = np.zeros_like(network.parameters)
    weights, biases = network.layout.split(gradient)
    for part, values in zip(weights + biases, weight_gradients + bias_gradients, strict=True):
        part[:] = values

    def loss_at(step: float) -> float:
        moved = Network.from_parameters(network.layout, network.parameters - step * gradient)
        return loss_and_gradient(moved, X, Y, loss)[0]

    slope = float(gradient @ gradient)
    shortest = float(np.finfo(network.dtype).eps) * start / slope if slope else np.inf
    search = reference.parabolic_search(loss_at, start, rate, shortest)
    if not search.step:
        raise ValueError("there is no search to draw: no step down the gradient lowers the loss")
    steps, losses = np.array(search.points).T
    line = np.linspace(0, 1.25 * max(steps[-1], search.step), 80)

    ax = ax or _new_axes(1)[0]
    ax.plot(line, [loss_at(step) for step in line], label="loss along the line")
    ax.plot(line, np.polynomial.Polynomial.fit(steps, losses, 2)(line), "--", label="parabola")
    ax.plot(steps, losses, "o", color="black", label="three points")
    taken = f"step taken, α = {search.step:.3g}"
    ax.plot(search.step, loss_at(search.step), "*", color="C3", markersize=14, label=taken)
    ax.set(xlabel="step α", ylabel="loss")
    ax.legend()
    return ax


def literal(label: Any) -> str:
    """Text that Matplotlib neither reads as a formula nor leaves out of a legend."""
    text = str(label).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def _new_axes(count: int) -> list[Axes]:
    from matplotlib import pyplot  # it picks a window system, which callers with axes do not need

    size = None if count == 1 else (4 * count, 3.4)
    return list(pyplot.subplots(1, count, figsize=size, layout="constrained", squeeze=False)[1][0])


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


def _label_curves(ax: Axes, quantity: str) -> None:
    ax.set(xlabel="iteration", ylabel=_TITLES[quantity])
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    values = np.concatenate([np.asarray(line.get_ydata(), np.float64) for line in ax.lines])
    values = values[np.isfinite(values) & (values > 0)]
    if len(values) and values.max() > 10 * values.min():
        ax.set_yscale("log", nonpositive="mask")
    ax.grid(alpha=0.3)


def _legend_beside(ax: Axes) -> None:
    ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)


def _plane_rows(model: Predictor, X: Any) -> Any:
    kinds = [column.kind for column in model.schema.columns]
    if model.target.task != "classification" or kinds != ["number", "number"]:
        raise ValueError(
            "model must be a classifier of two number columns, "
            f"got a {model.target.task} model of {', '.join(kinds)}"
        )
    return model.schema.table(X)


def _network_classes(outputs: Array, targets: Array | None) -> tuple[Array, Array | None]:
    if outputs.shape[1] > 1:
        is_one_hot = targets is not None and targets.shape[1:] == outputs.shape[1:]
        return outputs.argmax(1), np.argmax(np.asarray(targets), 1) if is_one_hot else targets
    if targets is None:
        return (outputs.ravel() > 0.5).astype(int), None
    middle = (float(targets.min()) + float(targets.max())) / 2
    return (outputs.ravel() > middle).astype(int), (targets > middle).astype(int)
