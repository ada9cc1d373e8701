"""The multilayer perceptron."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import astuple
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from mlpcore import _core
from mlpcore._base import checks, notebook
from mlpcore._base.arrays import Array, Matrix, is_dask, numeric, require_equal_rows, require_within
from mlpcore._base.machine import require_memory, thread_count
from mlpcore.layout import Layout

_T = TypeVar("_T")


class Gradients(tuple[list[Array], list[Array], Array]):
    parameters: Array
    wave_parameters: tuple[Array, Array, Array] | None


class Network:
    """A multilayer perceptron. It never changes, so any number of threads may share it.

    Parameters
    ----------
    sizes : sequence of int
        The number of inputs, then the number of units in each layer.
    activation : str or sequence of str
        For the hidden layers, or one for each: "sigmoid" (or "logistic"), "tanh", "relu",
        "leaky_relu", "silu", "gelu", "elu", "softplus", "softsign", "exp", "sine" or
        "identity".
    output : str, default "identity"
        The last layer's activation: any of those, or "softmax".
    slope : float
        The a of the sigmoid 1/(1 + exp(−a v)).
    dtype : "float64" or "float32"
    seed : int
        Chooses the small random weights and biases.
    waves : (int, int), optional
        (n, k) adds a first stage that learns a scale for every input, and k more features
        sin(w x + c) for each of the first n inputs. It helps on tables.
    """

    __slots__ = ("__weakref__", "_layout", "_native")
    _layout: Layout
    _native: _core.Network

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str | Sequence[str] = "sigmoid",
        output: str | None = None,
        slope: float = 1.0,
        dtype: DTypeLike = "float64",
        seed: int = 0,
        *,
        waves: tuple[int, int] | None = None,
    ) -> None:
        self._layout = Layout.checked(sizes, activation, output, slope, dtype, waves)
        self._native = _make_native(self._layout, checks.seed(seed), None)

    @classmethod
    def from_arrays(
        cls,
        weights: Sequence[ArrayLike],
        biases: Sequence[ArrayLike],
        activation: str | Sequence[str] = "sigmoid",
        output: str | None = None,
        slope: float = 1.0,
    ) -> Network:
        """A network with copies of the given parameters; float32 if they all are.

        `weights[r]` has shape (inputs, units) and `biases[r]` has shape (units,).
        """
        matrices = [numeric(f"weights[{r}]", matrix) for r, matrix in enumerate(weights)]
        vectors = [numeric(f"biases[{r}]", vector) for r, vector in enumerate(biases)]
        if not matrices or len(matrices) != len(vectors):
            raise ValueError(
                f"weights and biases must have one array for each layer, got {len(matrices)} and "
                f"{len(vectors)}"
            )
        single = all(array.dtype == np.float32 for array in matrices + vectors)
        dtype = np.dtype("float32" if single else "float64")
        sizes = list(matrices[0].shape[:1])
        for r, (matrix, vector) in enumerate(zip(matrices, vectors, strict=True)):
            if matrix.ndim != 2 or matrix.shape[0] != sizes[-1]:
                inputs = sizes[-1] if r else "inputs"
                raise ValueError(
                    f"weights[{r}] must have shape ({inputs}, units), got {matrix.shape}"
                )
            if vector.shape != matrix.shape[1:]:
                raise ValueError(
                    f"biases[{r}] must have shape {matrix.shape[1:]}, got {vector.shape}"
                )
            require_within(f"weights[{r}]", matrix, dtype)
            require_within(f"biases[{r}]", vector, dtype)
            sizes.append(matrix.shape[1])
        flat = np.concatenate(
            [a.ravel() for pair in zip(matrices, vectors, strict=True) for a in pair]
        )
        return cls.from_parameters(
            Layout.checked(sizes, activation, output, slope, dtype, None), flat
        )

    @classmethod
    def from_parameters(cls, layout: Layout, parameters: ArrayLike) -> Network:
        """The network that has this `layout` and a copy of these `parameters`."""
        return cls._wrap(layout, _make_native(layout, 0, parameters))

    @classmethod
    def _wrap(cls, layout: Layout, native: _core.Network) -> Network:
        network = object.__new__(cls)
        network._layout, network._native = layout, native
        return network

    @property
    def layout(self) -> Layout:
        return self._layout

    @property
    def sizes(self) -> tuple[int, ...]:
        return self._layout.sizes

    @property
    def activations(self) -> tuple[str, ...]:
        """One for each layer, the output included."""
        return self._layout.activations

    @property
    def output(self) -> str:
        return self._layout.activations[-1]

    @property
    def slope(self) -> float:
        return self._layout.slope

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._layout.numpy_dtype

    @property
    def parameters(self) -> Array:
        """All of them in one read-only vector: layer by layer, weights and then biases."""
        return self._native.parameters()

    @property
    def weights(self) -> list[Array]:
        """Read-only; `weights[r]` has shape (inputs, units)."""
        return self._layout.views(self.parameters, "weights")

    @property
    def biases(self) -> list[Array]:
        """Read-only; `biases[r]` has shape (units,)."""
        return self._layout.views(self.parameters, "biases")

    @property
    def wave_parameters(self) -> tuple[Array, Array, Array] | None:
        """With `waves=(n, k)`: the scales (inputs,), frequencies (n, k) and phases (n, k).

        The first layer's input is then x * scales, followed by the n * k values
        sin(x[:n, None] * frequencies + phases) in row order.
        """
        return self._layout.wave_views(self.parameters)

    def predict(
        self, X: ArrayLike, threads: int | None = None, precision: str | None = None
    ) -> Array:
        """The outputs, of shape (rows, outputs), for X of shape (rows, inputs).

        A Dask array gives a Dask array. With `precision="bfloat16"`, wide layers of a float32
        network multiply in bfloat16, where the CPU can.
        """
        if precision is None:
            outputs = self._native.predict_small(X, None, threads)
            if outputs is not None:
                return outputs
        bfloat16 = uses_bfloat16(precision, self._layout)
        if is_dask(X):
            from mlpcore._base.chunks import predict_lazily

            return predict_lazily(self, X, precision)
        return self._outputs(X, threads, False, bfloat16)[0]

    def layer_outputs(self, X: ArrayLike, threads: int | None = None) -> list[Array]:
        """Each layer's outputs, of shape (rows, units). The last is `predict(X)`."""
        return self._outputs(X, threads, True, False)

    def input_jacobian(self, X: ArrayLike, threads: int | None = None) -> Array:
        """The derivative of each output by each input, of shape (rows, outputs, inputs)."""
        return self._apply(X, self.sizes[0] * self.sizes[-1], threads, self._native.input_jacobian)

    def backward(
        self, X: ArrayLike, output_gradient: ArrayLike, threads: int | None = None
    ) -> Gradients:
        """Carry the derivative of any function of the outputs back through the network.

        Parameters
        ----------
        X : array of shape (rows, inputs)
        output_gradient : array of shape (rows, outputs), or (rows,) for one output

        Returns
        -------
        weight_gradients, bias_gradients : lists shaped like `weights` and `biases`
            Summed over the rows.
        input_gradient : array of shape (rows, inputs)

        This tuple also has `.parameters` and `.wave_parameters`, as `loss_and_gradient`'s does.
        """
        slopes = Matrix("output_gradient", output_gradient, self.sizes[-1], "output", self.dtype)

        def compute(rows: _core.Rows, count: int) -> tuple[Array, Array]:
            require_equal_rows(("X", slopes.name), rows.shape[0], slopes.rows.shape[0])
            try:
                return self._native.backward(rows, slopes.rows, count)
            except _core.BadData:
                slopes.explain()
                raise

        gradient, input_gradient = self._apply(X, self.sizes[0], threads, compute)
        result = Gradients((*self._layout.split(gradient), input_gradient))
        result.parameters, result.wave_parameters = gradient, self._layout.wave_views(gradient)
        return result

    def _outputs(self, X: Any, threads: int | None, every: bool, bfloat16: bool) -> list[Array]:
        size = sum(self.sizes[1:]) if every else self.sizes[-1]
        return self._apply(
            X, size, threads, lambda rows, n: self._native.layer_outputs(rows, every, bfloat16, n)
        )

    def _apply(
        self, X: Any, row_size: int, threads: int | None, compute: Callable[[_core.Rows, int], _T]
    ) -> _T:
        matrix = Matrix("X", X, self.sizes[0], "input", self.dtype)
        require_memory(matrix.rows.shape[0] * row_size * self.dtype.itemsize, "the result")
        try:
            return compute(matrix.rows, thread_count(threads))
        except _core.BadData:
            matrix.explain()
            raise

    def __getstate__(self) -> tuple[Any, ...]:
        return (*astuple(self._layout), self.parameters)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._layout = Layout(*state[:-1])
        self._native = _make_native(self._layout, 0, state[-1])

    def _repr_html_(self) -> str:
        layers = zip(self.weights, self.activations, strict=True)
        rows = [
            (number, *weights.shape, name, f"{weights.size + weights.shape[1]:,}")
            for number, (weights, name) in enumerate(layers, 1)
        ]
        caption = f"{self!r}: {self.parameters.size:,} parameters"
        return notebook.table(
            caption, rows, ("Layer", "Inputs", "Units", "Activation", "Parameters")
        )

    def __repr__(self) -> str:
        *hidden, output = self.activations
        activation = hidden[0] if len(set(hidden)) == 1 else hidden
        extras = f", slope={self.slope}" if self.slope != 1 else ""
        extras += f", waves={self._layout.waves}" if self._layout.waves else ""
        return (
            f"Network({list(self.sizes)}, {activation=}, {output=}, dtype='{self.dtype}'{extras})"
        )


def layout_of(network: Any) -> Layout:
    if not isinstance(network, Network):
        raise TypeError(f"network must be a Network, got {type(network).__name__}")
    return network._layout


def uses_bfloat16(precision: Any, layout: Layout) -> bool:
    """A network's own dtype is another way to write None."""
    if (
        precision is None
        or checks.choice("precision", precision, ("bfloat16", "float32", "float64")) == layout.dtype
    ):
        return False
    if (precision, layout.dtype) != ("bfloat16", "float32"):
        needed = "float32" if precision == "bfloat16" else precision
        raise ValueError(
            f"precision={precision!r} needs a network with dtype={needed!r}, got {layout.dtype!r}"
        )
    return True


def _make_native(layout: Layout, seed: int, parameters: ArrayLike | None) -> _core.Network:
    size = layout.parameter_count * layout.numpy_dtype.itemsize
    require_memory(size, f"a network of {layout.parameter_count:,} parameters")
    make = _core.network32 if layout.dtype == "float32" else _core.network64
    return make(layout.sizes[0], layout.stages, layout.slope, seed, parameters)
