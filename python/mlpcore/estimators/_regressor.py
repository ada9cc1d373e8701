from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from mlpcore._base.arrays import Array, numeric, require_within
from mlpcore.estimators._adapter import BaseMLP
from mlpcore.estimators._data import Sample
from mlpcore.estimators._parameters import PARAMETERS_DOC
from mlpcore.losses import Huber
from mlpcore.predictor import Target
from mlpcore.preprocessing.scaling import Extent, mean_and_deviation


class MLPRegressor(RegressorMixin, BaseMLP):  # type: ignore[misc]
    __doc__ = "A multilayer perceptron for one or several numeric targets." + PARAMETERS_DOC

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Make one pass over these rows. The scaling stays that of the first call."""
        return self._fit((X, y, sample_weight), None, None, one_pass=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _check_y(self, y: Any) -> Array:
        if self.class_weight is not None:
            raise ValueError(
                f"class_weight is for MLPClassifier, got {self.class_weight!r}; use sample_weight"
            )
        values = numeric("y", y)
        if values.ndim not in (1, 2) or values.shape[1:] == (0,):
            raise ValueError(f"y must have shape (rows,) or (rows, outputs), got {values.shape}")
        if self.loss == "poisson":
            require_within(
                "y",
                values,
                np.dtype("float64"),
                0,
                why="but loss='poisson' needs targets of at least 0",
            )
        require_within("y", values, np.dtype("float64"))
        return values[:, None] if values.ndim == 1 else values

    def _fit_target(self, y: Array, classes: Any, earlier: Target | None, recipe: bool) -> Target:
        outputs = y.shape[1]
        return earlier or Target(
            "regression", None, np.zeros(outputs), np.ones(outputs), outputs == 1
        )

    def _scale_target(self, target: Target, sample: Sample, more_to_come: bool) -> Target:
        if self.standardize is not None and not self.standardize:
            return target
        extent = Extent.of(sample.y)
        mean, deviation = mean_and_deviation(sample.y, extent, sample.weights, more_to_come)
        if self.loss == "poisson":  # its targets must stay positive
            return replace(target, scale=np.where(mean > 0, mean, 1))
        if isinstance(self.loss, Huber):  # its one threshold is in the targets' units
            deviation = np.full_like(deviation, deviation.max())
        # A constant target is predicted as that constant, whatever the network says.
        negligible = 1e-12 * np.where(mean == 0, 1, abs(mean))
        return replace(target, center=mean, scale=np.where(deviation > 0, deviation, negligible))

    def _encode_y(self, y: Array, target: Target) -> Array:
        if y.shape[1] != len(target.scale):
            raise ValueError(
                f"y has {y.shape[1]} columns, but the model has {len(target.scale)} outputs"
            )
        return np.asarray((y - target.center) / target.scale)

    def _output_and_loss(self, target: Target) -> tuple[str, Any]:
        if isinstance(self.loss, Huber):
            return "identity", Huber(min(self.loss.delta / target.scale[0], 1e30))
        names = {None: "squared", "squared_error": "squared", "absolute_error": "absolute"}
        return "exp" if self.loss == "poisson" else "identity", names.get(self.loss, self.loss)  # type: ignore[arg-type]

    def _score_outputs(self, targets: Array, outputs: Array, weights: Array | None) -> float:
        """R², without the half millisecond that scikit-learn's takes in every epoch."""
        spread = np.average((targets - np.average(targets, 0, weights)) ** 2, 0, weights)
        error = np.average((targets - outputs.astype(np.float64)) ** 2, 0, weights)
        return float(
            np.mean(1 - np.divide(error, spread, out=np.ones_like(error), where=spread > 0))
        )
