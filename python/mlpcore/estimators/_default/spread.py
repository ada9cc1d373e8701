"""Prediction intervals from held-out errors: a small network learns where they are large."""

from __future__ import annotations

import numpy as np

from mlpcore._base import gaps
from mlpcore._base.arrays import Array
from mlpcore.directions import Adam
from mlpcore.estimators._default import linear
from mlpcore.intervals import Intervals, spread_inputs
from mlpcore.layout import Layout
from mlpcore.network import Network
from mlpcore.steps import Fixed
from mlpcore.stopping import Stop
from mlpcore.training import train

_MOST_INPUTS = 16
_WIDTH, _STEPS, _BATCH = 24, 600, 64
_MOST_ERRORS = 1999
# No row's spread is less than about this share of the mean, so no error counts as endless.
_FLOOR = 0.1


def fit_intervals(
    inputs: Array, places: Array, outputs: Array, targets: Array, weights: Array, ties: Array | None
) -> Intervals | None:
    """Two rows in five teach the network. The others stop it, and their errors give the bounds.

    `inputs` are those of the model's that have these `places`.
    """
    errors, generator = targets - outputs, np.random.default_rng(0)
    units = np.arange(len(errors)) if ties is None else ties
    taught = (generator.permutation(units.max() + 1) % 5 < 2)[units]
    sizes = abs(errors).astype(np.float64)
    mean = gaps.mean(sizes) + 1e-12
    sizes = (sizes / mean + _FLOOR).astype(np.float32)
    chosen = np.arange(0)
    if learns := min(taught.sum(), (~taught).sum()) >= 100:
        relevance = linear.relevance(
            inputs[taught], linear.signals_of(np.log(sizes[taught]), False)
        )
        chosen = np.sort(np.argsort(-relevance, kind="stable")[:_MOST_INPUTS])
    X = spread_inputs(inputs[:, chosen], outputs)

    layout = Layout.checked([X.shape[1], _WIDTH, len(mean)], "tanh", "exp", 1, "float32", None)
    parameters = Network(layout.sizes, "tanh", dtype="float32").parameters.copy()
    for last in layout.split(parameters):
        last[-1][:] = 0  # so it starts with one spread for all rows
    network = Network.from_parameters(layout, parameters)
    if learns:
        network = train(
            network,
            X[taught],
            sizes[taught],
            direction=Adam(weight_decay=0.1),
            step=Fixed(0.01, "linear"),
            loss="poisson",
            batch_size=_BATCH,
            validation=(X[~taught], sizes[~taught]),
            stop=Stop(
                gradient=None, iterations=int(np.clip(_STEPS * _BATCH // taught.sum(), 8, 40))
            ),
            threads=1,
        ).network
        errors, weights, X = errors[~taught], weights[~taught], X[~taught]
    if np.isnan(errors).all(axis=0).any():
        return None
    return Intervals(network, places[chosen], _quantiles(errors / network.predict(X, 1), weights))


def _quantiles(errors: Array, weights: Array) -> Array:
    """With equal weights and few enough errors, these are just the errors in order."""
    known = ~np.isnan(errors)
    count = min(known.sum(axis=0).min(), _MOST_ERRORS)
    columns = []
    for column, rows in zip(errors.T, known.sum(axis=0), strict=True):
        levels = np.linspace(0, 1, 2 * count + 1)[1::2]
        if count < rows:
            levels = np.linspace(0, 1, count + 2)[1:-1]
        order = np.argsort(column, kind="stable")[:rows]  # gaps come last
        below = weights[order].cumsum()
        columns.append(column[order[below.searchsorted(levels * below[-1])]])
    return np.column_stack(columns).astype(np.float64)
