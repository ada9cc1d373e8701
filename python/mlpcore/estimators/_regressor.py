from __future__ import annotations

import math
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from mlpcore._base.arrays import Array, numeric, require_equal_rows, require_within
from mlpcore.estimators._adapter import BaseMLP
from mlpcore.estimators._help import DOC
from mlpcore.preprocessing import Target


class MLPRegressor(RegressorMixin, BaseMLP):  # type: ignore[misc]
    __doc__ = DOC.format(
        targets="one or several numeric targets",
        attributes="",
        example=""">>> from mlpcore import MLPRegressor
    >>> X, y = [[x] for x in range(30)], [x**2 for x in range(30)]
    >>> MLPRegressor(5, random_state=0).fit(X, y).predict([[10]]).round()
    array([100.])""",
    )

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Make one pass over these rows. Scaling and categories follow them."""
        return self._partial_fit((X, y, sample_weight), None)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """Bounds that hold this share of new targets, of shape (rows, 2) or (rows, outputs, 2).

        They come from the default model's held-out errors, and are wider where those are larger.
        """
        return self.to_predictor().predict_interval(X, coverage, self._predict_threads())

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R². With several outputs it is their mean, each over the rows in which it is not NaN."""
        names = self.to_predictor().target.names
        targets, predicted = self._targets(y, names), self.predict(X)
        if not (gaps := np.isnan(targets)).any():
            return float(r2_score(targets, predicted, sample_weight=sample_weight))
        require_equal_rows(("X", "y"), len(predicted), len(targets))
        weights = np.ones(len(targets)) if sample_weight is None else np.asarray(sample_weight)
        columns = zip(targets.T, predicted.reshape(len(targets), -1).T, ~gaps.T, strict=True)
        scores = [
            r2_score(true[known], ours[known], sample_weight=weights[known])
            for true, ours, known in columns
            if known.sum() > 1
        ]
        return float(np.mean(scores)) if scores else math.nan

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
        lowest, why = (
            0 if self.loss == "poisson" else -np.inf,
            "but loss='poisson' needs targets of at least 0",
        )
        require_within(
            "y", values, np.dtype("float64"), lowest, why=why, gaps=values.size > len(values)
        )
        return values[:, None] if values.ndim == 1 else values

    def _fit_target(self, y: Array, classes: Any, earlier: Target | None) -> Target:
        return earlier or Target.of_values(y.shape[1])
