"""NumPy, and scikit-learn on top of it."""

from typing import Any

import numpy as np
from sklearn.neural_network import MLPRegressor

from harness import Contender, blas_threads, repeated
from mlpcore import Network
from mlpcore.cli.numpy_baseline import NumpyTrainer


def trainer(network: Network, X: np.ndarray, Y: np.ndarray, rate: float, threads: int) -> Contender:
    def run(steps: int) -> Any:
        baseline = NumpyTrainer(network, X, Y, rate)
        for _ in range(steps):
            baseline.step()
        return baseline.weights, baseline.biases

    return Contender(run, blas_threads(threads), least=3)


def predictor(network: Network, X: np.ndarray, threads: int) -> Contender:
    *hidden, last = zip(network.weights, network.biases, strict=True)

    def predict() -> np.ndarray:
        y = X
        for W, b in hidden:
            y = y @ W
            y += b
            np.maximum(y, 0, out=y)
        return y @ last[0] + last[1]

    return repeated(predict, blas_threads(threads))


def scikit_learn_from(network: Network, **settings: Any) -> MLPRegressor:
    """It starts from this network's weights and never stops early."""
    model = MLPRegressor(
        hidden_layer_sizes=network.sizes[1:-1],
        activation=network.activations[0],
        alpha=0,
        tol=0,
        n_iter_no_change=10**9,
        **settings,
    )
    layers = iter(zip(network.weights, network.biases, strict=True))
    model._init_coef = lambda *_: tuple(array.copy() for array in next(layers))
    return model


def scikit_learn_adam(
    network: Network, X: np.ndarray, Y: np.ndarray, rate: float, batch: int, threads: int
) -> Contender:
    def run(epochs: int) -> Any:
        model = scikit_learn_from(
            network, batch_size=batch, learning_rate_init=rate, max_iter=epochs, shuffle=False
        )
        model.fit(X, Y.squeeze())
        return model.coefs_, model.intercepts_

    return Contender(run, blas_threads(threads), least=3)
