"""Linear fits and correlations. None goes through BLAS, whose sums depend on its threads."""

from __future__ import annotations

from typing import Any

import numpy as np

from mlpcore._base import gaps
from mlpcore._base.arrays import Array
from mlpcore.layout import Layout
from mlpcore.network import Network
from mlpcore.stopping import Stop
from mlpcore.training import train

_MOST_SIGNALS = 10
_MOST_LM_PARAMETERS = 300


def some_of(rows: Array, most: int) -> Array:
    """At most so many, in order. The draw is fixed, and blind to any period in the rows."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))]


def signals_of(targets: Array, exclusive: bool) -> Array:
    """The targets as rows. Random mixtures of many still tell them apart."""
    targets, outputs = gaps.filled(targets), targets.shape[1]
    if outputs > _MOST_SIGNALS:
        mixtures = np.random.default_rng(0).normal(size=(_MOST_SIGNALS, outputs))
        return np.asarray(np.einsum("so,ro->sr", mixtures.astype(np.float32), targets), np.float64)
    return np.ascontiguousarray(targets.T[int(exclusive and outputs == 2) :], np.float64)


def relevance(inputs: Array, signals: Array) -> Array:
    """The share of the signals' variance that a parabola in each input explains."""

    def unit(values: Array, floor: float) -> Array:
        return np.asarray(values / (np.sqrt(np.einsum("ri,ri->i", values, values)) + floor))

    signals = (signals - signals.mean(axis=1, keepdims=True)).astype(np.float32)
    signals /= np.sqrt((signals**2).sum()) + 1e-20
    line = unit(inputs - inputs.mean(axis=0), 1e-4)
    bend = line**2 - (line**2).mean(axis=0)
    bend = unit(bend - line * np.einsum("ri,ri->i", bend, line), 1e-4)
    explained = [np.einsum("sr,ri->si", signals, shape) ** 2 for shape in (line, bend)]
    return np.asarray(np.sum(explained, axis=(0, 1)))


def linear_network(weights: Array, biases: Array) -> Network:
    return Network.from_arrays([weights.astype(np.float32)], [biases.astype(np.float32)])


def ridge(inputs: Array, targets: Array, weights: Array | None, exact: bool) -> Network:
    """If `exact` and small enough, it is solved to the end, with the penalty that the rows ask."""
    layout = Layout.checked([inputs.shape[1], targets.shape[1]], (), None, 1, "float32", None)
    start = Network.from_parameters(layout, np.zeros(layout.parameter_count))
    method: dict[str, Any] = {"direction": "lbfgs", "l2": 1 / len(inputs)}
    iterations = 100 if exact else 25
    if exact and layout.parameter_count <= _MOST_LM_PARAMETERS:
        method, iterations = {"direction": "lm", "l2": "auto"}, 8
    stop = Stop(iterations=iterations)
    return train(
        start, inputs, targets, **method, sample_weight=weights, stop=stop, threads=1
    ).network
