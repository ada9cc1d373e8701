"""A plain network's first weights."""

import math

import numpy as np

from mlpcore._base import gaps
from mlpcore.estimators._data import Problem
from mlpcore.layout import Layout
from mlpcore.network import Network


def scikit_learns_start(layout: Layout, seed: int) -> Network:
    """Its rates and epochs are tuned to Glorot's range, even for ReLU, and less for the sigmoid."""
    parameters = Network(layout.sizes, "tanh", dtype=layout.dtype, seed=seed).parameters
    logistic = set(layout.activations[:-1]) == {"sigmoid"}
    return Network.from_parameters(layout, parameters / math.sqrt(3) if logistic else parameters)


def same_constant_afresh(constant: Network, seed: int) -> Network:
    parameters = scikit_learns_start(constant.layout, seed).parameters.copy()
    weights, biases = constant.layout.split(parameters)
    weights[-1][:], biases[-1][:] = 0, constant.biases[-1]
    return Network.from_parameters(constant.layout, parameters)


def start_near_a_constant(layout: Layout, seed: int, problem: Problem) -> Network:
    """Then held-out rows never choose a model that is worse than the best constant."""
    parameters = scikit_learns_start(layout, seed).parameters.copy()
    weights, biases = layout.split(parameters)
    weights[-1] *= 0.1
    mean = gaps.mean(problem.data.targets, problem.data.weights)
    biases[-1][:] = mean if problem.output == "identity" else np.log(mean + 1e-6)
    if problem.output == "sigmoid":
        biases[-1] -= np.log(np.maximum(1 - mean, 1e-6))
    return Network.from_parameters(layout, parameters)
