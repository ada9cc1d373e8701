from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch

from harness import Contender, repeated
from mlpcore import Network

_ACTIVATIONS = {
    "sigmoid": torch.nn.Sigmoid,
    "relu": partial(torch.nn.ReLU, True),
    "tanh": torch.nn.Tanh,
}
OPTIMISERS: dict[str, Callable[..., Any]] = {
    "steepest": partial(torch.optim.SGD, fused=True),
    "momentum": partial(torch.optim.SGD, momentum=0.9, fused=True),
    "adam": partial(torch.optim.Adam, fused=True),
    "rprop": partial(torch.optim.Rprop, foreach=True),
}


@contextmanager
def threads_set(threads: int) -> Iterator[None]:
    torch.set_num_threads(threads)
    yield


def autocast() -> Any:
    return torch.autocast("cpu", torch.bfloat16)


def module(network: Network) -> torch.nn.Sequential:
    layers: list[torch.nn.Module] = []
    for W, b, activation in zip(network.weights, network.biases, network.activations, strict=True):
        linear = torch.nn.Linear(*W.shape, device="meta")
        linear.weight, linear.bias = (
            torch.nn.Parameter(torch.from_numpy(a.copy())) for a in (W.T, b)
        )
        layers += [linear, _ACTIVATIONS[activation]()] if activation in _ACTIVATIONS else [linear]
    return torch.nn.Sequential(*layers)


def trainer(
    network: Network,
    X: np.ndarray,
    Y: np.ndarray,
    direction: str,
    rate: float,
    batch: int,
    threads: int,
    bfloat16: bool = False,
) -> Contender:
    """With `bfloat16` it runs under autocast, on inputs that were rounded beforehand."""
    inputs = torch.from_numpy(X).bfloat16() if bfloat16 else torch.from_numpy(X)
    batches = list(zip(inputs.split(batch), torch.from_numpy(Y).split(batch), strict=True))
    precision = autocast() if bfloat16 else nullcontext()

    def run(epochs: int) -> Any:
        model = module(network)
        optimiser = OPTIMISERS[direction](model.parameters(), lr=rate)
        for _ in range(epochs):
            for x, y in batches:
                optimiser.zero_grad()
                with precision:
                    loss = torch.nn.functional.mse_loss(model(x), y, reduction="sum")
                (loss / (2 * len(x))).backward()
                optimiser.step()
        arrays = [parameter.detach().numpy() for parameter in model.parameters()]
        return [W.T for W in arrays[::2]], arrays[1::2]

    return Contender(run, partial(threads_set, threads), least=3)


def predictor(network: Network, X: np.ndarray, threads: int) -> Contender:
    model = module(network)

    @contextmanager
    def context() -> Iterator[None]:
        with threads_set(threads), torch.inference_mode():
            yield

    return repeated(lambda: model(torch.from_numpy(X)).numpy(), context)


def bfloat16_predictor(network: Network, X: np.ndarray, threads: int) -> Contender:
    """The inputs are rounded beforehand, and autocast stays open to keep its rounded weights."""
    model, inputs = module(network), torch.from_numpy(X).bfloat16()

    @contextmanager
    def context() -> Iterator[None]:
        with threads_set(threads), torch.no_grad(), autocast():
            yield

    return repeated(lambda: model(inputs).float().numpy(), context)
