"""Backpropagation in NumPy with no allocation in the loop: a fair baseline for the core."""

import numpy as np
from numpy.typing import ArrayLike

from mlpcore.network import Network


class NumpyTrainer:
    """Steepest descent with a fixed rate on the squared loss, in the network's dtype.

    Parameters
    ----------
    network : Network
        The starting weights, which are copied. Every layer must be sigmoid.
    X : array of shape (rows, inputs)
    Y : array of shape (rows, outputs)
    rate : float
    """

    def __init__(self, network: Network, X: ArrayLike, Y: ArrayLike, rate: float) -> None:
        if set(network.activations) != {"sigmoid"} or network.layout.waves:
            raise ValueError(f"network must have only sigmoid layers, got {network}")
        dtype, inputs = network.dtype, np.ascontiguousarray(X, network.dtype)
        rows = len(inputs)
        self._rate, self._slope = rate, network.slope
        self._targets = np.ascontiguousarray(Y, dtype).reshape(rows, network.sizes[-1])
        self._parameters = network.parameters.copy()
        self._gradient = np.empty_like(self._parameters)
        self.weights, self.biases = network.layout.split(self._parameters)
        self._weight_gradients, self._bias_gradients = network.layout.split(self._gradient)
        self._values = [inputs, *(np.empty((rows, units), dtype) for units in network.sizes[1:])]
        self._deltas = [np.empty_like(values) for values in self._values[1:]]
        self._ones = np.ones(rows, dtype)  # BLAS adds up columns faster than `sum` does

    def step(self) -> float:
        """Take one step, and return J from before it."""
        self._forward()
        errors = np.subtract(self._values[-1], self._targets, out=self._deltas[-1])
        loss = float(np.vdot(errors, errors)) / (2 * len(errors))
        self._backward()
        self._gradient *= self._rate / len(errors)
        self._parameters -= self._gradient
        return loss

    def _forward(self) -> None:
        with np.errstate(over="ignore"):  # 1/(1 + inf) is the right answer
            for r, y in enumerate(self._values[1:]):
                np.matmul(self._values[r], self.weights[r], out=y)
                y += self.biases[r]
                y *= -self._slope
                np.exp(y, out=y)
                y += 1
                np.reciprocal(y, out=y)

    def _backward(self) -> None:
        for r in reversed(range(len(self.weights))):
            delta, y = self._deltas[r], self._values[r + 1]
            delta *= y
            delta *= np.subtract(1, y, out=y)  # y has served its last use
            if self._slope != 1:
                delta *= self._slope
            np.matmul(self._values[r].T, delta, out=self._weight_gradients[r])
            np.matmul(self._ones, delta, out=self._bias_gradients[r])
            if r > 0:
                np.matmul(delta, self.weights[r].T, out=self._deltas[r - 1])
