"""Training rows in the networks' terms."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlpcore import _core
from mlpcore._arrays import COPY_LIMIT, Array, is_sparse
from mlpcore._examples import Examples
from mlpcore.layout import Layout
from mlpcore.network import Network
from mlpcore.preprocessing import Encoding


@dataclass(frozen=True)
class Sample:
    """Rows as the user gave them: a table of numbers, checked targets and weights."""

    table: Any
    y: Array
    weights: Array | None

    def take(self, chosen: Array) -> Sample:
        return Sample(
            self.table[chosen],
            self.y[chosen],
            None if self.weights is None else self.weights[chosen],
        )


@dataclass(frozen=True)
class Data:
    """Encoded rows. A selection of them shares the memory of the whole."""

    all_inputs: _core.Rows
    all_targets: Array
    all_weights: Array | None
    chosen: Array | None = None

    @classmethod
    def encode(
        cls,
        encoding: Encoding,
        table: Any,
        targets: Array,
        weights: Array | None,
        dtype: str,
        threads: int,
    ) -> Data:
        if is_sparse(table) and not encoding.keeps_zeros:
            table = table.toarray()
        inputs = encoding.rows(table)
        # A larger table is encoded again in each pass, so that it is never copied.
        if not is_sparse(table) and inputs.shape[0] * inputs.shape[1] <= 2 * COPY_LIMIT:
            inputs = _core.Rows(inputs.to_array(dtype == "float32", threads), None)
        return cls(inputs, np.ascontiguousarray(targets, dtype), weights)

    def take(self, chosen: Array) -> Data:
        return Data(
            self.all_inputs,
            self.all_targets,
            self.all_weights,
            chosen if self.chosen is None else self.chosen[chosen],
        )

    @property
    def count(self) -> int:
        return len(self.all_targets if self.chosen is None else self.chosen)

    @property
    def inputs(self) -> _core.Rows:
        return self.all_inputs if self.chosen is None else self.all_inputs.take(self.chosen)

    @property
    def targets(self) -> Array:
        return self.all_targets if self.chosen is None else self.all_targets[self.chosen]

    @property
    def weights(self) -> Array | None:
        return (
            self.all_weights
            if self.chosen is None or self.all_weights is None
            else self.all_weights[self.chosen]
        )

    def examples(self, layout: Layout) -> Examples:
        targets = _core.Rows(self.all_targets, None)
        return Examples(
            layout,
            self.inputs,
            targets if self.chosen is None else targets.take(self.chosen),
            self.weights,
        )

    def outputs(self, network: Network, threads: int) -> Array:
        return network.predict(self.inputs, threads)  # type: ignore[arg-type]


def deal(count: int, strata: Array | None, generator: np.random.Generator) -> Array:
    """The rows in random order, but grouped by class, so that every k-th makes a fair sample."""
    order = generator.permutation(count)
    return order if strata is None else order[np.argsort(strata[order], kind="stable")]
