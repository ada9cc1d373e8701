"""What held-out rows say about trained networks: how to calibrate them, and how to weigh them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import optimize, special

from mlpcore._base import gaps
from mlpcore._base.arrays import Array
from mlpcore.losses import Huber, Quantile
from mlpcore.network import Network
from mlpcore.training import loss_and_gradient

PROBABILITY_OUTPUTS = ("softmax", "sigmoid")
_SHARE_STEPS = 20  # the most picks in a blend, so the least share is a twentieth


def without_output(network: Network) -> Network:
    """The same network, giving logits."""
    layout = replace(network.layout, activations=(*network.activations[:-1], "identity"))
    return Network.from_parameters(layout, network.parameters)


def fit_calibration(
    logits: Array, targets: Array, weights: Array, output: str
) -> tuple[float, Array]:
    """A gain and a shift for the logits. Priors keep them near 1 and 0 when rows are few."""
    logits, weights = logits.astype(np.float64), weights[:, None] / weights.mean()
    shifts = logits.shape[1]
    start = np.append(1.0, np.zeros(shifts))
    stiffness = np.append(1.0, np.full(shifts, 10.0))

    def objective(point: Array) -> tuple[float, Array]:
        v = logits * point[0] + point[1:]
        if output == "softmax":
            logs = special.log_softmax(v, axis=1)
            losses, errors = -targets * logs, np.exp(logs) - targets
        else:
            losses, errors = np.logaddexp(0, v) - targets * v, special.expit(v) - targets
        errors *= weights
        gradient = np.append((errors * logits).sum(), errors.sum(axis=0))
        pull = stiffness * (point - start)
        return (losses * weights).sum() + (pull * (point - start)).sum() / 2, gradient + pull

    bounds = [(0.05, None)] + [(None, None)] * shifts
    best = optimize.minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6)
    return float(best.x[0]), best.x[1:]


def centred(outputs: Array, targets: Array, weights: Array, output: str) -> tuple[Array, Array]:
    """A shift of the last sums that gives the outputs the targets' mean, and those outputs.

    Epochs chosen by a few rows lean away from a long tail, which most such sets of rows lack.
    """
    error = gaps.mean(targets - outputs, weights)
    if output != "exp":
        return error, outputs + error
    factor = np.clip(1 + error / (gaps.mean(outputs, weights) + 1e-30), 0.5, 2)
    return np.log(factor), outputs * factor


def probabilities(logits: Array, output: str) -> Array:
    return np.asarray(special.softmax(logits, 1) if output == "softmax" else special.expit(logits))


def rescaled(network: Network, gain: float, shift: Array | float) -> Network:
    """With the last layer's sums multiplied by `gain`, and then shifted."""
    parameters = network.parameters.copy()
    weights, biases = network.layout.split(parameters)
    weights[-1] *= gain
    biases[-1][:] = biases[-1] * gain + shift
    return Network.from_parameters(network.layout, parameters)


def best_shares(
    outputs: Sequence[Array], targets: Array, weights: Array, output: str, loss: Any, pull: float
) -> list[float]:
    """The blend of several predictions with the least loss, pulled towards even when rows are few.

    It adds whichever helps most, one at a time and with repeats, and keeps the best of these sums.
    """
    if output == "softmax":
        blend_loss = _log_loss(outputs, targets, weights)
    else:
        blend_loss = _blend_loss(outputs, targets, weights, loss)

    def score(picks: Array) -> float:
        shares = picks / picks.sum()
        return float(
            np.log(max(blend_loss(shares), 1e-300)) + pull / len(targets) * (shares**2).sum()
        )

    steps, sums = np.eye(len(outputs)), [np.zeros(len(outputs))]
    for _ in range(_SHARE_STEPS):
        sums.append(min(sums[-1] + steps, key=score))
    best = min(sums[1:], key=score)
    return [float(share) for share in best / best.sum()]


def _log_loss(outputs: Sequence[Array], targets: Array, weights: Array) -> Callable[[Array], float]:
    """With a floor, so that one confident mistake does not settle the blend."""
    right = np.array([np.einsum("rc,rc->r", part, targets) for part in outputs], np.float64)
    right, weights = np.clip(right, 1e-6, 1), weights / weights.sum()
    return lambda shares: -float((np.log(np.einsum("a,ar->r", shares, right)) * weights).sum())


def _blend_loss(
    outputs: Sequence[Array], targets: Array, weights: Array, loss: Any
) -> Callable[[Array], float]:
    """Labels and counts are judged by squared error, which does not fear a zero."""
    X = np.column_stack([part.ravel() for part in outputs]).astype(np.float64)
    y = targets.ravel().astype(np.float64)
    weights = (weights / weights.mean()).repeat(targets.shape[1])
    if not (known := ~np.isnan(y)).all():
        X, y, weights = X[known], y[known], weights[known]
    if not (isinstance(loss, Huber | Quantile) or loss in ("absolute", "huber", "quantile")):
        errors = (X - y[:, None]).T.copy()
        products = np.einsum("ar,br->ab", errors * weights, errors)
        return lambda shares: float(np.einsum("a,ab,b", shares, products, shares))

    def robust(shares: Array) -> float:
        blend = Network.from_arrays([shares[:, None]], [[0.0]])  # so the core supplies the loss
        return loss_and_gradient(blend, X, y, loss, sample_weight=weights, threads=1)[0]

    return robust
