"""One parabolic search, and the loss along its line."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from mlpcore import reference
from mlpcore._base import checks
from mlpcore.losses import Loss
from mlpcore.network import Network
from mlpcore.plot._axes import legend_inside, new_axes
from mlpcore.training import loss_and_gradient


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
    rate = checks.number("rate", rate, above=0)
    here = loss_and_gradient(network, X, Y, loss)
    start, gradient = here[0], here.parameters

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

    ax = ax or new_axes(1)[0]
    ax.plot(line, [loss_at(step) for step in line], label="loss along the line")
    ax.plot(line, np.polynomial.Polynomial.fit(steps, losses, 2)(line), "--", label="parabola")
    ax.plot(steps, losses, "o", color="black", label="three points")
    taken = f"step taken, α = {search.step:.3g}"
    ax.plot(search.step, loss_at(search.step), "*", color="C3", markersize=14, label=taken)
    ax.set(xlabel="step α", ylabel="loss")
    legend_inside(ax)
    return ax
