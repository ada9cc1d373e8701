"""Moving a network, and its optimiser's state, to new inputs and units. Its function stays."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore.layout import Layout
from mlpcore.network import Network
from mlpcore.result import State

# The vectors of a state that hold gradients to some power. Any other optimiser starts afresh.
_GRADIENTS = {"mean": 1, "velocity": 1, "square": 2}
_SCALE_FREE = {"relu", "leaky_relu", "identity"}


class Move(NamedTuple):
    """Old input = new input * `stretch` + `shift`. New output = old output * `gain` + `offset`.

    `added` more inputs follow the old ones, with weights of 0.
    """

    stretch: Array
    shift: Array
    gain: Array
    offset: Array
    added: int

    @classmethod
    def widening(cls, inputs: int, outputs: int, added: int) -> Move:
        return cls(np.ones(inputs), np.zeros(inputs), np.ones(outputs), np.zeros(outputs), added)

    def network(self, old: Network) -> Network:
        parameters = old.parameters.astype(np.float64)
        weights, biases = old.layout.split(parameters)
        first = weights[0][: len(self.stretch)]
        biases[0] += np.einsum("i,ij->j", self.shift, first)
        first *= self.stretch[:, None]
        if old.output == "exp":
            biases[-1] += np.log(self.gain)
        else:
            weights[-1] *= self.gain
            biases[-1][:] = biases[-1] * self.gain + self.offset
        parameters *= self._balance(old)
        return Network.from_parameters(*self._widened(old.layout, parameters, scales=1))

    def state(self, old: State, network: Network) -> State | None:
        """`network` is the moved one."""
        vectors = {name: vector for name, vector in old.vectors.items() if name != "best"}
        if not vectors.keys() <= _GRADIENTS.keys():
            return None
        moved = {
            name: self._gradient(old.network, vector, _GRADIENTS[name]).astype(network.dtype)
            for name, vector in vectors.items()
        }
        return old._replace(network=network, vectors=moved)

    def _balance(self, old: Network) -> Array:
        """Factors on the parameters that share out a growth of the first layer, which ReLU allows.

        Otherwise large hidden values would meet small weights, whose every step is then too long.
        """
        layout, factors = old.layout, np.ones(len(old.parameters))
        if layout.waves or not set(old.activations[:-1]) <= _SCALE_FREE:
            return factors
        sizes = np.linalg.norm(old.weights[0], axis=1)
        growth = np.linalg.norm(sizes * self.stretch) / (np.linalg.norm(sizes) + 1e-300)
        weights, biases = layout.split(factors)
        gain = 1 if old.output == "exp" else self.gain.max()
        each = max(1, (growth * gain) ** (1 / len(weights)))
        if growth > each and len(weights) > 1:
            so_far = each ** np.arange(1, len(weights)) / growth
            for matrix, factor in zip(weights, np.diff(np.log([1, *so_far, 1])), strict=True):
                matrix *= np.exp(factor)
            for vector, factor in zip(biases, so_far, strict=False):
                vector *= factor
        return factors

    def _gradient(self, network: Network, old: Array, power: int) -> Array:
        """As it would have been in the new units, taking squares to be uncorrelated.

        Where it would grow, it is left as it is: the steps that follow will correct it.
        """
        layout, gradient = network.layout, old / self._balance(network) ** power
        weights, biases = layout.split(gradient)
        first, stretched = weights[0][: len(self.stretch)], self.stretch > 0
        first += (-self.shift[:, None]) ** power * biases[0]
        first *= ((stretched / np.maximum(self.stretch, 1)) ** power)[:, None]
        # The errors shrink by the gain, and earlier layers get them through weights that do too.
        gain = np.minimum(self.gain, 1) ** power
        last = weights[-1] * gain, biases[-1] * gain
        gradient *= np.mean(gain if layout.activations[-1] == "exp" else gain**2)
        weights[-1][:], biases[-1][:] = last
        return self._widened(layout, gradient, scales=0)[1]

    def _widened(self, old: Layout, flat: Array, scales: float) -> tuple[Layout, Array]:
        if not self.added:
            return old, flat
        inputs = old.sizes[0]
        layout = replace(old, sizes=(inputs + self.added, *old.sizes[1:]))
        parts = []
        for block, wider in zip(old.blocks, layout.blocks, strict=True):
            part = flat[block.offset : block.end].reshape(block.shape)
            if wider.shape != block.shape:
                value = scales if block.name == "scales" else 0
                part = np.insert(part, [inputs] * self.added, value, axis=0)
            parts.append(part.ravel())
        return layout, np.concatenate(parts)
