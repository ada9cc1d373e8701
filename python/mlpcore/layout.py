"""A network's shape, its stages, and where each block lies in its flat vector of parameters."""

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mlpcore import _core
from mlpcore._base import checks
from mlpcore._base.arrays import Array
from mlpcore.errors import TooLargeError

ACTIVATION_RANGES = _core.activation_ranges()
HIDDEN_ACTIVATIONS = [name for name in ACTIVATION_RANGES if name != "softmax"]
MAX_LAYERS = 10_000
MAX_WIDTH = 2**24


class Stage(NamedTuple):
    """One step of a network. Each kind has a file in cpp/model/stages."""

    kind: str
    reads: tuple[int, ...]  # 0 is the network's inputs, and n is what the nth stage writes
    sizes: tuple[int, ...] = ()
    activation: str = ""


class Block(NamedTuple):
    """A run of the parameters, as its stage declares it."""

    name: str
    layer: int  # the dense layer that it belongs to, or else the next one
    offset: int
    shape: tuple[int, ...]

    @property
    def end(self) -> int:
        return self.offset + math.prod(self.shape)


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
        with suppress(ValueError):  # the core refuses too many parameters
            if max(widths) <= MAX_WIDTH and layout.blocks:
                return layout
        raise TooLargeError(
            f"sizes {list(widths)} are too large: the limits are {MAX_WIDTH:,} units in a "
            f"layer and {_core.MAX_PARAMETERS:,} parameters in all"
        )

    @cached_property
    def numpy_dtype(self) -> np.dtype[Any]:
        return np.dtype(self.dtype)

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        stages = [Stage("scales", (0,)), Stage("waves", (0,), self.waves)] if self.waves else []
        reads = (1, 2) if self.waves else (0,)
        for size, activation in zip(self.sizes[1:], self.activations, strict=True):
            stages.append(Stage("dense", reads, (size,), activation))
            reads = (len(stages),)
        return tuple(stages)

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(map(Block._make, _core.parameter_blocks(self.sizes[0], self.stages)))

    @cached_property
    def shapes(self) -> tuple[tuple[int, ...], ...]:
        """Each layer's (inputs, outputs)."""
        return tuple(block.shape for block in self.blocks if block.name == "weights")

    @cached_property
    def parameter_count(self) -> int:
        return self.blocks[-1].end

    def views(self, flat: Array, name: str) -> list[Array]:
        """Of each block with this name, in a vector laid out as the parameters are."""
        return [flat[b.offset : b.end].reshape(b.shape) for b in self.blocks if b.name == name]

    def split(self, flat: Array) -> tuple[list[Array], list[Array]]:
        """Views of each layer's weights and of its biases."""
        return self.views(flat, "weights"), self.views(flat, "biases")

    def wave_views(self, flat: Array) -> tuple[Array, Array, Array] | None:
        """Views of the scales, the frequencies and the phases, if there are waves."""
        if self.waves is None:
            return None
        [scales], [waves] = self.views(flat, "scales"), self.views(flat, "waves")
        return scales, waves[:, 0], waves[:, 1]


def _widths(sizes: Any) -> tuple[int, ...]:
    if isinstance(sizes, str) or not hasattr(sizes, "__len__"):
        raise TypeError(f"sizes must be a list of layer sizes such as [2, 4, 1], got {sizes!r}")
    if len(sizes) < 2:
        raise ValueError(f"sizes needs at least the inputs and the outputs, got {sizes!r}")
    if len(sizes) > MAX_LAYERS + 1:
        raise TooLargeError(f"sizes has {len(sizes) - 1:,} layers, and the limit is {MAX_LAYERS:,}")
    return tuple(checks.integer(f"sizes[{i}]", size, 1, np.inf) for i, size in enumerate(sizes))


def _activations(activation: Any, output: Any, layers: int) -> tuple[str, ...]:
    if isinstance(activation, str) or not isinstance(activation, Sequence):
        activation = [_named("activation", activation, HIDDEN_ACTIVATIONS)] * (layers - 1)
    elif len(activation) == layers and output is None:
        *activation, output = activation
    elif len(activation) != layers - 1:
        raise ValueError(
            f"activation must have a name for each of {layers - 1} hidden layers, got "
            f"{activation!r}"
        )
    return (
        *(_named("activation", name, HIDDEN_ACTIVATIONS) for name in activation),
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
