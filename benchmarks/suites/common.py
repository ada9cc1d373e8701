"""mlpcore as a contender, and the comparison of trained weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from harness import THREADS, Contender, require_agreement
from mlpcore import Network, Stop, loss_and_gradient, train

OURS = "mlpcore"


def our_trainers(
    network: Network, X: np.ndarray, Y: np.ndarray, **settings: Any
) -> dict[Any, Contender]:
    """The times include `train`'s set-up, and its pass over the data before the first step."""

    def on(threads: int) -> Contender:
        def run(iterations: int) -> Any:
            result = train(
                network,
                X,
                Y,
                threads=threads,
                stop=Stop(gradient=None, iterations=iterations),
                **settings,
            )
            assert result.iterations == iterations, result.message
            return result.state.network.weights, result.state.network.biases

        return Contender(run, least=30)

    return {(OURS, threads): on(threads) for threads in THREADS}


def require_equal_progress(
    contenders: Mapping[Any, Contender], network: Network, X: np.ndarray, Y: np.ndarray
) -> None:
    """Three steps must lower the loss by the same amount, to 2%."""

    def loss(weights: Any, biases: Any) -> float:
        arrays = ([np.asarray(array, np.float64) for array in part] for part in (weights, biases))
        return loss_and_gradient(Network.from_arrays(*arrays, network.activations), X, Y)[0]

    start = loss(network.weights, network.biases)
    require_agreement(contenders, 3, lambda trained: start - loss(*trained), tolerance=0.02)


def fastest_peer(best: Mapping[str, float]) -> tuple[str, float]:
    """Its name, and its time over ours."""
    name = min((name for name in best if name != OURS), key=best.__getitem__)
    return name, best[name] / best[OURS]
