"""A network's shape, and where each layer lies in its flat vector of parameters."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from mlpcore import _core
from mlpcore._base import checks
from mlpcore._base.arrays import Array
from mlpcore.errors import TooLargeError

ACTIVATION_RANGES = _core.activation_ranges()
MAX_LAYERS = 10_000
MAX_WIDTH = 2**24


@dataclass(frozen=True)
class Layout:
    """Everything about a network but its parameters' values.

    Attributes
    ----------
    sizes : the number of inputs, then each layer's number of units.
    activations : one name for each layer.
    slope : the sigmoid's.
    dtype : "float32" or "float64".
    waves : None, or (inputs, count) as in `Network`.
    """

    sizes: tuple[int, ...]
    activations: tuple[str, ...]
    slope: float
    dtype: str
    waves: tuple[int, int] | None

    @classmethod
    def checked(
        cls, sizes: Any, activation: Any, output: Any, slope: Any, dtype: Any, waves: Any
    ) -> "Layout":
        widths = _widths(sizes)
        if waves is not None:
            if not isinstance(waves, Sequence) or len(waves) != 2:
                raise TypeError(f"waves must be None or (inputs, count), got {waves!r}")
            waves = (
                checks.integer("waves[0]", waves[0], 0, widths[0]),
                checks.integer("waves[1]", waves[1], 0, 1024),
            )
        names = _activations(activation, output, len(widths) - 1)
        if names[-1] == "softmax" and widths[-1] < 2:
            raise ValueError("output='softmax' needs at least 2 outputs, got 1; use 'sigmoid'")
        slope = checks.number("slope", slope, at_least=1e-30, at_most=1e30)
        layout = cls(widths, names, slope, _dtype_name(dtype), waves)
        if max(widths) > MAX_WIDTH or layout.parameter_count > _core.MAX_PARAMETERS:
            raise TooLargeError(
                f"sizes {list(widths)} are too large: the limits are {MAX_WIDTH:,} units in a "
                f"layer and {_core.MAX_PARAMETERS:,} parameters in all"
            )
        return layout

    @cached_property
    def numpy_dtype(self) -> np.dtype[Any]:
        return np.dtype(self.dtype)

    @cached_property
    def shapes(self) -> tuple[tuple[int, int], ...]:
        """Each layer's (inputs, outputs)."""
        extra = self.waves[0] * self.waves[1] if self.waves else 0
        return tuple(pairwise((self.sizes[0] + extra, *self.sizes[1:])))

    @cached_property
    def first_layer_offset(self) -> int:
        return self.sizes[0] + 2 * self.waves[0] * self.waves[1] if self.waves else 0

    @cached_property
    def parameter_count(self) -> int:
        return self.first_layer_offset + sum((n + 1) * m for n, m in self.shapes)

    def split(self, flat: Array) -> tuple[list[Array], list[Array]]:
        """Views of each layer's weights and of its biases."""
        weights, biases, offset = [], [], self.first_layer_offset
        for n, m in self.shapes:
            weights.append(flat[offset : offset + n * m].reshape(n, m))
            offset += (n + 1) * m
            biases.append(flat[offset - m : offset])
        return weights, biases


def _widths(sizes: Any) -> tuple[int, ...]:
    if isinstance(sizes, str) or not hasattr(sizes, "__len__"):
        raise TypeError(f"sizes must be a list of layer sizes such as [2, 4, 1], got {sizes!r}")
    if len(sizes) < 2:
        raise ValueError(f"sizes needs at least the inputs and the outputs, got {sizes!r}")
    if len(sizes) > MAX_LAYERS + 1:
        raise TooLargeError(f"sizes has {len(sizes) - 1:,} layers, and the limit is {MAX_LAYERS:,}")
    return tuple(checks.integer(f"sizes[{i}]", size, 1, np.inf) for i, size in enumerate(sizes))


def _activations(activation: Any, output: Any, layers: int) -> tuple[str, ...]:
    hidden_names = [name for name in ACTIVATION_RANGES if name != "softmax"]
    if isinstance(activation, str) or not isinstance(activation, Sequence):
        activation = [_named("activation", activation, hidden_names)] * (layers - 1)
    elif len(activation) == layers and output is None:
        *activation, output = activation
    elif len(activation) != layers - 1:
        raise ValueError(
            f"activation must have a name for each of {layers - 1} hidden layers, got "
            f"{activation!r}"
        )
    return (
        *(_named("activation", name, hidden_names) for name in activation),
        _named("output", "identity" if output is None else output, ACTIVATION_RANGES),
    )


def _named(role: str, name: Any, options: Collection[str]) -> str:
    """scikit-learn calls the sigmoid "logistic"."""
    is_logistic = isinstance(name, str) and name == "logistic"
    return "sigmoid" if is_logistic else checks.choice(role, name, options)


def _dtype_name(dtype: Any) -> str:
    try:
        name = np.dtype(dtype).name
    except TypeError:
        name = dtype
    return checks.choice("dtype", name, ("float32", "float64"))
