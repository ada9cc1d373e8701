"""Training rows in the networks' terms."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mlpcore import _core
from mlpcore._base.arrays import COPY_LIMIT, Array, digest, is_sparse
from mlpcore._engine.examples import Examples, require_some_weight
from mlpcore.layout import Layout
from mlpcore.network import Network
from mlpcore.predictor import Target
from mlpcore.preprocessing import Encoding, Schema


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

    def without_weightless(self) -> Sample:
        if self.weights is None:
            return self
        require_some_weight(float(self.weights.sum()))
        return self if self.weights.all() else self.take(np.flatnonzero(self.weights))

    def split(self, fraction: float, stratify: bool, seed: int) -> tuple[Sample, Sample]:
        """Rows to train on, and a `fraction` of them to validate on."""
        rows = len(self.y)
        count = math.ceil(fraction * rows)
        if not 0 < count < rows:
            raise ValueError(f"validation_fraction={fraction} of {rows} rows leaves one side empty")
        order = deal(rows, self.y if stratify else None, np.random.default_rng(seed))
        held = np.zeros(rows, dtype=bool)
        held[order[((np.arange(count) + 0.5) * rows / count).astype(np.intp)]] = True
        return self.take(np.flatnonzero(~held)), self.take(np.flatnonzero(held))


class Table(NamedTuple):
    """All that the user gave, read and checked."""

    schema: Schema
    target: Target
    training: Sample
    validation: Sample | None

    def digest(self) -> str:
        arrays: list[Any] = [np.array([repr(self.schema)])]
        for rows in filter(None, (self.training, self.validation)):
            y = rows.y.astype(str) if rows.y.dtype == object else rows.y
            arrays += [rows.table, y, rows.weights]
        return digest(*arrays)


@dataclass(frozen=True)
class Data:
    """Encoded rows. A selection of them shares the memory of the whole."""

    all_inputs: _core.Rows
    all_targets: Array
    all_weights: Array | None
    chosen: Array | None = None

    @classmethod
    def encode(
        cls, encoding: Encoding, rows: Sample, targets: Array, dtype: str, threads: int
    ) -> Data:
        table = rows.table
        if is_sparse(table) and not encoding.keeps_zeros:
            table = table.toarray()
        inputs = encoding.rows(table)
        # A larger table is encoded again in each pass, so that it is never copied.
        if not is_sparse(table) and inputs.shape[0] * inputs.shape[1] <= 2 * COPY_LIMIT:
            inputs = _core.Rows(inputs.to_array(dtype == "float32", threads), None)
        return cls(inputs, np.ascontiguousarray(targets, dtype), rows.weights)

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
        if self.chosen is None or self.all_weights is None:
            return self.all_weights
        return self.all_weights[self.chosen]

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


class Problem(NamedTuple):
    """What there is to learn, ready for the networks."""

    schema: Schema
    encoding: Encoding
    target: Target
    data: Data
    validation: Data | None
    graded: int  # how many inputs, at the front, take more than two values
    output: str
    loss: Any

    @property
    def inputs(self) -> int:
        return len(self.encoding.source)

    @property
    def outputs(self) -> int:
        return len(self.target.scale)


def deal(count: int, strata: Array | None, generator: np.random.Generator) -> Array:
    """The rows in random order, but grouped by class, so that every k-th makes a fair sample."""
    order = generator.permutation(count)
    return order if strata is None else order[np.argsort(strata[order], kind="stable")]
