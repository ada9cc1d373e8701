"""JAX. Compilation is not timed."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

from harness import Contender, repeated
from mlpcore import Network

jax.config.update("jax_enable_x64", True)
_ACTIVATIONS = {"sigmoid": jax.nn.sigmoid, "relu": jax.nn.relu, "identity": lambda v: v}


def _forward(activations: tuple[str, ...], parameters: Any, x: Any) -> Any:
    for W, b, name in zip(*parameters, activations, strict=True):
        x = _ACTIVATIONS[name](x @ W + b)
    return x


def _update(gradient: Any, direction: str, rate: float, state: Any, x: Any, y: Any) -> Any:
    p, m, v, t = state
    g = gradient(p, x, y)
    if direction == "adam":
        m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, m, g)
        v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
        g = jax.tree.map(
            lambda m, v: m / (1 - 0.9**t) / (jnp.sqrt(v / (1 - 0.999**t)) + 1e-8), m, v
        )
    return jax.tree.map(lambda p, g: p - rate * g, p, g), m, v, t + 1


def _loss(activations: tuple[str, ...], parameters: Any, x: Any, y: Any) -> Any:
    return ((_forward(activations, parameters, x) - y) ** 2).sum() / (2 * len(x))


def trainer(
    network: Network, X: np.ndarray, Y: np.ndarray, direction: str, rate: float, batch: int
) -> Contender:
    """The whole loop is one compiled scan."""
    start = jax.tree.map(jnp.asarray, (network.weights, network.biases))
    data = tuple(jnp.asarray(array.reshape(-1, batch, array.shape[1])) for array in (X, Y))
    gradient = jax.grad(partial(_loss, network.activations))

    def step(carry: Any, rows: Any) -> Any:
        return _update(gradient, direction, rate, carry, *rows), None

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


def stepper(network: Network, X: np.ndarray, Y: np.ndarray, rate: float, flat: bool) -> Contender:
    """A jitted Adam step that Python calls, on rows that JAX already holds.

    A call costs time for each array that it is given, so `flat` keeps the parameters in one.
    """
    layers = jax.tree.map(jnp.asarray, (network.weights, network.biases))
    start, unpack = ravel_pytree(layers) if flat else (layers, lambda parameters: parameters)
    gradient = jax.grad(lambda p, x, y: _loss(network.activations, unpack(p), x, y))
    step = jax.jit(partial(_update, gradient, "adam", rate), donate_argnums=0)
    x, y = jnp.asarray(X), jnp.asarray(Y)

    def run(steps: int) -> Any:
        parts = (jax.tree.map(make, start) for make in (jnp.copy, jnp.zeros_like, jnp.zeros_like))
        state = (*parts, jnp.ones((), X.dtype))
        for _ in range(steps):
            state = step(state, x, y)
        return jax.block_until_ready(unpack(state[0]))

    return Contender(run, least=100)


def predictor(network: Network, X: np.ndarray) -> Contender:
    parameters = jax.tree.map(jnp.asarray, (network.weights, network.biases))
    forward = jax.jit(partial(_forward, network.activations))
    return repeated(lambda: np.asarray(forward(parameters, X)))
