"""Examples for a loss that the caller wrote in Python."""

from typing import Any

import numpy as np

from mlpcore._base.arrays import Array, digest, is_sparse, numeric
from mlpcore._engine.examples import Examples
from mlpcore.layout import Layout
from mlpcore.losses import CallerLoss, Criterion


class CallerExamples(Examples):
    """The core never sees these targets, so they may be of any width and type of number."""

    def _hold_targets(self, name: str, Y: Any, layout: Layout, reused: bool) -> int:
        given = numeric(name, Y.toarray() if is_sparse(Y) else Y)
        if given.ndim == 0:
            raise ValueError(f"{name} must have an entry for each row, got {Y!r}")
        # Flat targets would broadcast against a column of outputs into a square.
        self._given = given[:, None] if given.ndim == 1 else given.view()
        self._given.flags.writeable = False
        self._target_rows = None
        return len(given)

    def loss_for_core(self, criterion: Criterion | CallerLoss) -> Any:
        assert isinstance(criterion, CallerLoss)

        def on_block(rows: slice | Array, outputs: Array) -> tuple[float, Array]:
            losses, slopes = _checked(criterion.function(outputs, self._given[rows]), outputs.shape)
            if self._weights is None:
                return float(losses.sum(dtype=np.float64)), slopes
            weights = self._weights[rows]
            return float(weights @ np.where(weights > 0, losses, 0)) * self._weight_scale, slopes

        return on_block

    def explain(self) -> None:
        self._inputs.explain()

    def digest(self) -> str:
        return digest(self._inputs.array, self._given, self._weights)


def examples_type(criterion: Criterion | CallerLoss) -> type[Examples]:
    return CallerExamples if isinstance(criterion, CallerLoss) else Examples


def _checked(answer: Any, shape: tuple[int, ...]) -> tuple[Array, Array]:
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        raise TypeError(
            "the loss function must return a pair (each row's loss, its derivative by the "
            f"outputs), got {type(answer).__name__}"
        )
    losses, slopes = numeric("the loss", answer[0]), numeric("its derivative", answer[1])
    flat, column = shape[:1], (shape[0], 1)
    if losses.shape not in (flat, column):
        raise ValueError(
            f"the loss function must return a loss for each row, of shape {flat}, got "
            f"{losses.shape}"
        )
    if slopes.shape != shape and (slopes.shape, shape) != (flat, column):
        raise ValueError(
            f"the loss function must return a derivative of the outputs' shape {shape}, got "
            f"{slopes.shape}"
        )
    return losses.ravel(), slopes.ravel()
