"""The mathematics in plain NumPy, to check the core against."""

import numpy as np
from scipy.special import ndtr

from mlpcore import Network, Stop, loss_and_gradient


def softmax(v, a):
    powers = np.exp(v - v.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


ACTIVATIONS = {
    "identity": lambda v, a: v,
    "sigmoid": lambda v, a: np.exp(-np.logaddexp(0, -a * v)),
    "tanh": lambda v, a: np.tanh(v),
    "relu": lambda v, a: np.maximum(v, 0),
    "leaky_relu": lambda v, a: np.where(v > 0, v, 0.01 * v),
    "silu": lambda v, a: v * np.exp(-np.logaddexp(0, -v)),
    "gelu": lambda v, a: v * ndtr(v),
    "elu": lambda v, a: np.where(v > 0, v, np.expm1(np.minimum(v, 0))),
    "softplus": lambda v, a: np.logaddexp(0, v),
    "softsign": lambda v, a: v / (1 + abs(v)),
    "exp": lambda v, a: np.exp(v),
    "sine": lambda v, a: np.sin(v),
    "softmax": softmax,
}


def forward(network, X):
    """Every layer's output, in float64."""
    y, outputs = np.asarray(X, np.float64), []
    if network.wave_parameters:
        scales, frequencies, phases = network.wave_parameters
        waves = np.sin(y[:, : len(phases), None] * frequencies + phases)
        y = np.hstack([y * scales, waves.reshape(len(y), -1)])
    for W, b, name in zip(network.weights, network.biases, network.activations, strict=True):
        y = ACTIVATIONS[name](y @ W + b, network.slope)
        outputs.append(y)
    return outputs


def flat_gradient(network, X, Y, **settings):
    result = loss_and_gradient(network, X, Y, **settings)
    return result[0], result.parameters


def finite_differences(function, network, h=1e-6):
    """The central difference of function(network) by each parameter."""

    def at(shift):
        return function(Network.from_parameters(network.layout, network.parameters + shift))

    return np.array(
        [(at(step) - at(-step)) / (2 * h) for step in h * np.eye(network.parameters.size)]
    )


def exactly(iterations):
    return Stop(iterations=iterations, gradient=None)
