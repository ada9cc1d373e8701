"""Training rows: a `Sample` as they were read, and `Data` once they are encoded."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from mlpcore import _core
from mlpcore._base.arrays import COPY_LIMIT, Array, is_sparse
from mlpcore._engine.examples import Examples, require_some_weight
from mlpcore.layout import Layout
from mlpcore.network import Network
from mlpcore.preprocessing import Encoding, Schema, Target
from mlpcore.preprocessing.splits import Splitter

_SMALL_SPARSE_CELLS = 2**20  # 8 MB when dense, and then its columns can be centred


@dataclass(frozen=True)
class Sample:
    """Rows as the user gave them: a table of numbers, checked targets, weights and groups."""

    table: Any
    y: Array
    weights: Array | None
    groups: Array | None = None

    def take(self, chosen: Array) -> Sample:
        return Sample(
            self.table[chosen],
            self.y[chosen],
            None if self.weights is None else self.weights[chosen],
            None if self.groups is None else self.groups[chosen],
        )

    def require_every_output(self, target: Target) -> None:
        if target.classes is None and (empty := np.isnan(self.y).all(axis=0)).any():
            place = int(empty.argmax())
            name = repr(target.names[place]) if target.names else place
            raise ValueError(f"column {name} of y is NaN in every row, so it cannot be learned")

    def dense_if_small(self) -> Sample:
        small = is_sparse(self.table) and math.prod(self.table.shape) <= _SMALL_SPARSE_CELLS
        return replace(self, table=self.table.toarray()) if small else self

    def without_weightless(self) -> Sample:
        if self.weights is None:
            return self
        require_some_weight(float(self.weights.sum()))
        return self if self.weights.all() else self.take(np.flatnonzero(self.weights))

    def arrays(self) -> list[Any]:
        """What a checkpoint's digest covers."""
        y = self.y.astype(str) if self.y.dtype == object else self.y
        return [self.table, y, self.weights] + ([] if self.groups is None else [self.groups])

    def splitter(self, target: Target) -> Splitter:
        splitter = Splitter.of(self.table, self.y, target.task == "classification", self.groups)
        if self.groups is not None and splitter.units < 2:
            raise ValueError("groups has only one group, so no rows can be held out")
        return splitter

    def split(self, fraction: float, target: Target, seed: int) -> tuple[Sample, Sample]:
        """Rows to train on, and a `fraction` of them to validate on."""
        held = self.splitter(target).held_out(fraction, seed)
        if not held.any():
            raise ValueError(
                f"validation_fraction={fraction} of {len(held)} rows leaves one side empty"
            )
        return self.take(np.flatnonzero(~held)), self.take(np.flatnonzero(held))


@dataclass(frozen=True)
class Data:
    """Encoded rows. A selection of them shares the memory of the whole."""

    all_inputs: _core.Rows
    all_targets: Array
    all_weights: Array | None
    chosen: Array | None = None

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

    @property
    def mean_weight(self) -> float:
        return 1.0 if (weights := self.weights) is None else float(weights.mean())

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
    output: str
    loss: Any

    @classmethod
    def encode(
        cls,
        schema: Schema,
        encoding: Encoding,
        target: Target,
        sample: Sample,
        validation: Sample | None,
        loss: Any,
        dtype: str,
        threads: int,
    ) -> Problem:
        def encoded(rows: Sample) -> Data:
            targets, table = np.ascontiguousarray(target.encode(rows.y), dtype), rows.table
            try:
                inputs = encoding.rows(table)
                # A larger table is encoded again in each pass, so that it is never copied.
                if not is_sparse(table) and math.prod(inputs.shape) <= 2 * COPY_LIMIT:
                    inputs = _core.Rows(inputs.to_array(dtype == "float32", threads), None)
            except _core.BadData:
                schema.explain(table, encoding.takes_gaps)
                raise
            return Data(inputs, targets, rows.weights)

        held_out = encoded(validation) if validation else None
        output, loss = target.output_and_loss(loss)
        return cls(schema, encoding, target, encoded(sample), held_out, output, loss)

    @property
    def inputs(self) -> int:
        return len(self.encoding.source)

    @property
    def outputs(self) -> int:
        return self.target.outputs
