"""Inputs, targets and row weights that fit a network and each other."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

from mlpcore import _core
from mlpcore._base.arrays import (
    Array,
    Matrix,
    digest,
    is_sparse,
    numeric,
    pieces,
    require_equal_rows,
    require_within,
)
from mlpcore._engine.method import Passes
from mlpcore.layout import Layout
from mlpcore.losses import GIVEN, CallerLoss, Criterion
from mlpcore.network import Network

TRAINING_NAMES = ("X", "Y")
VALIDATION_NAMES = ("validation[0]", "validation[1]")


class ExampleSource(Protocol):
    """Examples in this process or on a cluster."""

    count: int

    def objective(
        self, network: Network, criterion: Criterion | CallerLoss, passes: Passes, team: _core.Team
    ) -> _core.Objective: ...

    def explain(self) -> None:
        """Raise an error that names the value that the core refused, if it is here."""

    def digest(self) -> str: ...


def checked_weights(sample_weight: Any, rows: int) -> Array:
    weights = numeric("sample_weight", sample_weight)
    if weights.shape != (rows,):
        raise ValueError(
            f"sample_weight must have shape ({rows},), a weight for each row, got {weights.shape}"
        )
    require_within(
        "sample_weight",
        weights,
        np.dtype("float64"),
        0,
        1e280,
        "but weights must be between 0 and 1e280",
    )
    return np.ascontiguousarray(weights, np.float64)


def require_some_weight(total: float) -> None:
    if total < 1e-280:
        raise ValueError("sample_weight is zero for every row: at least one must be above zero")


class Examples:
    def __init__(
        self,
        layout: Layout,
        X: Any,
        Y: Any,
        sample_weight: Any = None,
        names: tuple[str, str] = TRAINING_NAMES,
        reused: bool = True,
    ) -> None:
        self._layout = layout
        self._inputs = Matrix(names[0], X, layout.sizes[0], "input", layout.numpy_dtype, reused)
        self.count = self._inputs.rows.shape[0]
        require_equal_rows(names, self.count, self._hold_targets(names[1], Y, layout, reused))
        self._weights, self._weight_scale = None, 1.0
        if sample_weight is not None:
            self._weights = checked_weights(sample_weight, self.count)
            total = float(self._weights.sum())
            require_some_weight(total)
            self._weight_scale = self.count / total

    def objective(
        self, network: Network, criterion: Criterion | CallerLoss, passes: Passes, team: _core.Team
    ) -> _core.Objective:
        return network._native.objective(
            self.for_core(), self.loss_for_core(criterion), passes, team
        )

    def _hold_targets(self, name: str, Y: Any, layout: Layout, reused: bool) -> int:
        """Returns how many rows they have."""
        Y = Y.toarray() if is_sparse(Y) else Y
        self._targets = Matrix(name, Y, layout.sizes[-1], "output", layout.numpy_dtype, reused)
        self._target_rows: _core.Rows | None = self._targets.rows
        return self._targets.rows.shape[0]

    def for_core(self) -> tuple[_core.Rows, _core.Rows | None, Array | None, float]:
        return self._inputs.rows, self._target_rows, self._weights, self._weight_scale

    def loss_for_core(self, criterion: Criterion | CallerLoss) -> Any:
        assert isinstance(criterion, Criterion)
        self._criterion = criterion
        return criterion.for_core(self._layout)

    def explain(self) -> None:
        self._inputs.explain()
        output, (_, _, lowest, highest) = self._layout.activations[-1], self._criterion
        self._targets.explain(
            lowest,
            highest,
            f"outside the range [{lowest:g}, {highest:g}] that the {output!r} output can "
            "reach; scale the targets, or use output='identity'",
            self._criterion.allows_gaps(self._layout),
        )
        if output != "softmax" or self._criterion is GIVEN or self._targets.array is None:
            return
        for first, piece in pieces(self._targets.array):
            sums = piece.sum(axis=1, dtype=np.float64)
            # A little stricter than the core, whose sums round differently.
            if abs(sums[row := np.argmax(abs(sums - 1))] - 1) > 0.95 * _core.SOFTMAX_TOLERANCE:
                raise ValueError(
                    f"{self._targets.name}[{first + row}] adds up to {sums[row]:g}, but a "
                    "'softmax' output adds up to 1; for independent labels, use output='sigmoid'"
                )

    def digest(self) -> str:
        return digest(self._inputs.array, self._targets.array, self._weights)
