"""The whole loop is one compiled scan, and compilation is not timed."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from harness import Contender, repeated
from mlpcore import Network

jax.config.update("jax_enable_x64", True)
_ACTIVATIONS = {"sigmoid": jax.nn.sigmoid, "relu": jax.nn.relu, "identity": lambda v: v}


def _forward(activations: tuple[str, ...], parameters: Any, x: Any) -> Any:
    for W, b, name in zip(*parameters, activations, strict=True):
        x = _ACTIVATIONS[name](x @ W + b)
    return x


def trainer(
    network: Network, X: np.ndarray, Y: np.ndarray, direction: str, rate: float, batch: int
) -> Contender:
    start = jax.tree.map(jnp.asarray, (network.weights, network.biases))
    data = tuple(jnp.asarray(array.reshape(-1, batch, array.shape[1])) for array in (X, Y))
    gradient = jax.grad(
        lambda p, x, y: ((_forward(network.activations, p, x) - y) ** 2).sum() / (2 * batch)
    )

    def step(carry: Any, rows: Any) -> Any:
        p, m, v, t = carry
        g = gradient(p, *rows)
        if direction == "adam":
            m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
            v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
            g = jax.tree.map(
                lambda m, v: m / (1 - 0.9**t) / (jnp.sqrt(v / (1 - 0.999**t)) + 1e-8), m, v
            )
        return (jax.tree.map(lambda p, g: p - rate * g, p, g), m, v, t + 1), None

    @partial(jax.jit, static_argnums=2)
    def loop(parameters: Any, data: Any, epochs: int) -> Any:
        def epoch(carry: Any, _: Any) -> Any:
            if batch == len(X):
                return step(carry, (data[0][0], data[1][0]))
            return jax.lax.scan(step, carry, data)

        zeros = jax.tree.map(jnp.zeros_like, parameters) if direction == "adam" else None
        return jax.lax.scan(
            epoch, (parameters, zeros, zeros, jnp.ones((), X.dtype)), length=epochs
        )[0][0]

    def run(epochs: int) -> Any:
        return jax.block_until_ready(loop(start, data, epochs))

    run.compiles = True
    return Contender(run, least=3)


def predictor(network: Network, X: np.ndarray) -> Contender:
    parameters = jax.tree.map(jnp.asarray, (network.weights, network.biases))
    forward = jax.jit(partial(_forward, network.activations))
    return repeated(lambda: np.asarray(forward(parameters, X)))
