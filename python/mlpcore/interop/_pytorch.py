"""Between a `Network` and a `torch.nn.Sequential`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from mlpcore._base.arrays import Array
from mlpcore.network import Network


class Exp(nn.Module):  # type: ignore[misc]
    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return values.exp()


class Sine(nn.Module):  # type: ignore[misc]
    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return values.sin()


# Each activation's module, and the settings with which it is the same function.
_ACTIVATIONS: dict[str, tuple[Any, dict[str, Any]]] = {
    "sigmoid": (nn.Sigmoid, {}),
    "tanh": (nn.Tanh, {}),
    "relu": (nn.ReLU, {}),
    "leaky_relu": (nn.LeakyReLU, {"negative_slope": 0.01}),
    "elu": (nn.ELU, {"alpha": 1.0}),
    "gelu": (nn.GELU, {"approximate": "none"}),
    "silu": (nn.SiLU, {}),
    "softplus": (nn.Softplus, {"beta": 1.0, "threshold": 20.0}),
    "softsign": (nn.Softsign, {}),
    "exp": (Exp, {}),
    "sine": (Sine, {}),
    "softmax": (nn.Softmax, {"dim": -1}),
}
_CONVERTED = (nn.Linear, nn.BatchNorm1d, *(kind for kind, _ in _ACTIVATIONS.values()))
_LEFT_OUT = (nn.Identity, nn.Dropout, nn.AlphaDropout, nn.Dropout1d)


@dataclass
class _Layer:
    weights: Array
    biases: Array
    activation: str = "identity"


class _Builder:
    """Gathers modules into dense layers, in float64."""

    def __init__(self, inputs: int) -> None:
        self.layers: list[_Layer] = []
        self._width = inputs
        # A normalisation that follows no Linear waits for the next one, as x * scale + shift.
        self._waiting: tuple[Array, Array] | None = None

    def linear(self, place: str, weights: Array, biases: Array) -> None:
        self._require_width(place, len(weights))
        if self._waiting:
            scale, shift = self._waiting
            weights, biases = scale[:, None] * weights, biases + shift @ weights
        self.layers.append(_Layer(weights, biases))
        self._width, self._waiting = len(biases), None

    def normalise(self, place: str, scale: Array, shift: Array) -> None:
        self._require_width(place, len(scale))
        if self._ends_linear():
            last = self.layers[-1]
            last.weights, last.biases = last.weights * scale, last.biases * scale + shift
        else:
            first_scale, first_shift = self._waiting or (1.0, 0.0)
            self._waiting = first_scale * scale, first_shift * scale + shift

    def activate(self, activation: str) -> None:
        if not self._ends_linear():
            self.linear("", np.eye(self._width), np.zeros(self._width))
        self.layers[-1].activation = activation

    def finished(self) -> list[_Layer]:
        if self._waiting:
            self.activate("identity")
        return self.layers

    def _ends_linear(self) -> bool:
        return bool(self.layers) and self.layers[-1].activation == "identity"

    def _require_width(self, place: str, inputs: int) -> None:
        if inputs != self._width:
            raise ValueError(f"{place} takes {inputs} inputs, but is given {self._width}")


def as_network(model: Any) -> Network:
    if not isinstance(model, nn.Module):
        raise TypeError(f"model must be a torch.nn.Sequential, got {type(model).__name__}")
    modules = list(_modules(model, "model"))
    linear = [module for _, module in modules if _is(module, nn.Linear)]
    if not linear:
        raise ValueError("model has no Linear layer")
    builder = _Builder(linear[0].in_features)
    for place, module in modules:
        if builder.layers and builder.layers[-1].activation == "softmax":
            raise ValueError(f"{place} follows a Softmax, which can only be the last layer")
        if _is(module, nn.Linear):
            weights = _values(module.weight).T
            biases = np.zeros(weights.shape[1]) if module.bias is None else _values(module.bias)
            builder.linear(place, weights, biases)
        elif _is(module, nn.BatchNorm1d):
            builder.normalise(place, *_scale_and_shift(place, module))
        else:
            builder.activate(_activation(place, module))
    layers = builder.finished()
    dtype = "float64" if linear[0].weight.dtype == torch.float64 else "float32"
    return Network.from_arrays(
        [layer.weights.astype(dtype) for layer in layers],
        [layer.biases.astype(dtype) for layer in layers],
        [layer.activation for layer in layers],
    )


def _is(module: nn.Module, kind: Any) -> bool:
    """A subclass counts, unless it computes something of its own."""
    return isinstance(module, kind) and getattr(module.forward, "__func__", None) is kind.forward


def _modules(module: nn.Module, path: str) -> Iterator[tuple[str, nn.Module]]:
    """Those that compute something in evaluation mode, in order, each with its place and name."""
    place = f"{path} ({type(module).__name__})"
    if module._forward_hooks or module._forward_pre_hooks:
        raise ValueError(
            f"{place} has a forward hook, which may change what it computes; remove it first. "
            "Pruning, the old weight_norm, and lazy layers that have never run all have one"
        )
    if _is(module, nn.Sequential):
        for number, child in enumerate(module):
            yield from _modules(child, f"{path}[{number}]")
    elif any(_is(module, kind) for kind in _CONVERTED):
        yield place, module
    elif not any(_is(module, kind) for kind in _LEFT_OUT):
        known = ", ".join(kind.__name__ for kind in _CONVERTED if kind not in (Exp, Sine))
        raise ValueError(
            f"{place} cannot be converted: from_torch takes a Sequential of {known} and Dropout, "
            "each with PyTorch's own forward"
        )


def _values(tensor: torch.Tensor) -> Array:
    if not tensor.is_floating_point():
        raise TypeError(f"model must have real weights, got {tensor.dtype}")
    return np.asarray(tensor.detach().cpu().double().numpy())


def _scale_and_shift(place: str, norm: nn.BatchNorm1d) -> tuple[Array, Array]:
    if norm.running_mean is None:
        raise ValueError(
            f"{place} has no running statistics, so a row's output depends on its batch"
        )
    scale = 1 / np.sqrt(_values(norm.running_var) + norm.eps)
    if norm.weight is not None:
        scale *= _values(norm.weight)
    bias = 0.0 if norm.bias is None else _values(norm.bias)
    return scale, bias - _values(norm.running_mean) * scale


def _activation(place: str, module: nn.Module) -> str:
    name = next(name for name, (kind, _) in _ACTIVATIONS.items() if _is(module, kind))
    for setting, wanted in _ACTIVATIONS[name][1].items():
        value = getattr(module, setting)
        also_the_columns = setting == "dim" and value in (1, None)
        if value != wanted and not also_the_columns:
            raise ValueError(f"{place} has {setting}={value!r}, but mlpcore's has only {wanted!r}")
    return name


def as_sequential(network: Any) -> nn.Sequential:
    if not isinstance(network, Network):
        raise TypeError(
            f"network must be a Network, got {type(network).__name__}; an estimator has "
            "preprocessing too, which export_onnx keeps"
        )
    if sum(array.size for array in network.weights + network.biases) != network.parameters.size:
        raise ValueError(f"to_torch takes dense layers alone, but there is more to {network}")
    modules = []
    for weights, biases, name in zip(
        network.weights, network.biases, network.activations, strict=True
    ):
        slope = network.slope if name == "sigmoid" else 1.0
        linear = nn.Linear(*weights.shape, device="meta")  # draws nothing from PyTorch's generator
        linear.weight = nn.Parameter(torch.from_numpy(np.ascontiguousarray(slope * weights.T)))
        linear.bias = nn.Parameter(torch.from_numpy(slope * biases))
        modules.append(linear)
        if name != "identity":
            kind, settings = _ACTIVATIONS[name]
            modules.append(kind(**settings))
    return nn.Sequential(*modules)
