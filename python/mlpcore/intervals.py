"""Prediction intervals: how far held-out targets lay from their predictions, row by row."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from mlpcore._base import checks
from mlpcore._base.arrays import Array
from mlpcore.network import Network


@dataclass(frozen=True, eq=False)
class Intervals:
    """All in the units of the networks' outputs.

    Attributes
    ----------
    spread : Network
        Gives the typical size of a row's error, from `spread_inputs`.
    inputs : array of integers
        Which of the model's inputs it reads.
    errors : array of shape (count, outputs)
        Held-out errors over their spread, ascending. Error i has (i + 1)/(count + 1) below it.
    """

    spread: Network
    inputs: Array
    errors: Array

    def around(self, inputs: Array, outputs: Array, coverage: float, threads: int | None) -> Array:
        """Of shape (rows, outputs, 2). `inputs` holds only the chosen ones."""
        coverage = checks.number("coverage", coverage, above=0, below=1)
        count = len(self.errors)
        # Rounding the rank outwards keeps the coverage at least as asked, however few the errors.
        outside = math.floor((count + 1) * (1 - coverage) / 2 + 1e-9)
        if outside < 1:
            raise ValueError(
                f"coverage={coverage} is more than this model's {count:,} held-out errors can "
                f"vouch for: the most is {math.floor(1e4 * (count - 1) / (count + 1)) / 1e4}"
            )
        ends = self.errors[[outside - 1, count - outside]].T
        spread = self.spread.predict(spread_inputs(inputs, outputs), threads)
        return np.asarray(outputs[:, :, None] + spread[:, :, None] * ends)


def spread_inputs(inputs: Array, outputs: Array) -> Array:
    """Noise often grows with the prediction itself, so that is an input too."""
    return np.hstack([inputs, np.arcsinh(outputs)], dtype=np.float32)
