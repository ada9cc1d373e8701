"""A classifier's regions in the plane."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from numpy.typing import ArrayLike

from mlpcore._base import checks
from mlpcore._base.arrays import Array
from mlpcore.files import as_model
from mlpcore.network import Network
from mlpcore.plot._axes import legend_inside, literal, new_axes
from mlpcore.predictor import Predictor
from mlpcore.preprocessing import frames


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
    resolution = checks.integer("resolution", resolution, 2, 2000)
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
    ax = ax or new_axes(1)[0]
    ax.contourf(across, up, codes, np.arange(len(classes) + 1) - 0.5, cmap=colours, alpha=0.25)
    for code, label in enumerate(classes):
        x0, x1 = points[truth == label].T
        ax.scatter(x0, x1, 22, color=colours(code), edgecolor="white", lw=0.5, label=literal(label))
    if isinstance(model, Predictor):
        names = model.schema.names
    else:
        names = frames.labels(frames.as_table(X)) or ["x0", "x1"]
    ax.set(xlabel=literal(names[0]), ylabel=literal(names[1]))
    legend_inside(ax)
    return ax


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
