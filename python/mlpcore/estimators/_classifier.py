from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from mlpcore._base.arrays import Array
from mlpcore._engine.examples import checked_weights
from mlpcore.estimators._adapter import BaseMLP
from mlpcore.estimators._data import Sample
from mlpcore.estimators._help import DOC
from mlpcore.preprocessing import Target, cells


class MLPClassifier(ClassifierMixin, BaseMLP):  # type: ignore[misc]
    __doc__ = DOC.format(
        targets="binary, multi-class and multi-label targets",
        attributes="classes_ : array\n        The labels, in the order of `predict_proba`.",
        example=""">>> from mlpcore import MLPClassifier
    >>> X, y = [[21.5, "red"], [3.0, "blue"], [18.0, "red"], [None, "blue"]], [1, 0, 1, 0]
    >>> MLPClassifier(random_state=0).fit(X, y).predict([[20.0, "red"]])
    array([1])""",
    )

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Make one pass over these rows. The first call needs all the `classes` there will be."""
        if classes is None and not hasattr(self, "classes_"):
            raise ValueError("classes must be passed on the first call to partial_fit")
        if self.class_weight == "balanced":
            raise ValueError("class_weight='balanced' needs all rows; give partial_fit a dict")
        return self._partial_fit((X, y, sample_weight), classes)

    def predict_proba(self, X: Any) -> Array:
        """Probabilities of shape (rows, classes), in the order of `classes_`."""
        return self.to_predictor().predict_proba(X, self._predict_threads())

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        return self.to_predictor().predict_log_proba(X, self._predict_threads())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _check_y(self, y: Any) -> Array:
        labels = np.asarray(y)
        if labels.ndim != 1 and not (labels.ndim == 2 and labels.shape[1] > 1):
            labels = column_or_1d(labels, warn=True)
        if labels.dtype.kind == "O":
            distinct = set(labels.ravel().tolist())
            if any(
                value is None or (not isinstance(value, str) and cells.is_missing(value))
                for value in distinct
            ):
                raise ValueError("y has missing labels (None or NaN); drop those rows")
            if len({isinstance(value, str) for value in distinct}) > 1:
                raise ValueError(f"y mixes text and numbers as labels: {list(distinct)[:10]}")
        if labels.dtype.kind == "f" and not np.isfinite(labels).all():
            raise ValueError("y contains NaN or infinity; drop those rows")
        return labels

    def _fit_target(self, y: Array, classes: Any, earlier: Target | None) -> Target:
        if earlier is not None:
            if classes is not None and not np.array_equal(
                np.unique(classes), np.asarray(earlier.classes)
            ):
                raise ValueError(
                    f"classes={classes!r} is not the same as on the first call: {earlier.classes!r}"
                )
            return earlier
        if y.ndim == 2:
            return Target.of_labels(y)
        target = Target.of_labels(y if classes is None else np.ravel(classes))
        # Each label twice, or scikit-learn warns that so many distinct ones look like a regression.
        kind = type_of_target(np.repeat(np.asarray(target.classes), 2), input_name="y")
        if kind not in ("binary", "multiclass"):
            raise ValueError(f"Unknown label type: {kind}. To predict a quantity, use MLPRegressor")
        return target

    def _weigh(self, rows: Sample, training: Sample, target: Target) -> Sample:
        if self.class_weight is None:
            return rows
        if self.class_weight == "balanced":
            factors = _balancing_factors(rows, training, target)
        elif target.task == "multilabel":
            factors = compute_sample_weight(self.class_weight, rows.y)
        else:
            factors = _given_factors(self.class_weight, target)[target.codes(rows.y)]
        factors = checked_weights(factors, len(rows.y))
        return replace(rows, weights=factors if rows.weights is None else factors * rows.weights)


def _balancing_factors(rows: Sample, training: Sample, target: Target) -> Array:
    """So that every class weighs the same in training. The factors of several labels multiply."""

    def codes(y: Array) -> Array:
        return target.encode(y).astype(np.intp).T if y.ndim == 2 else target.codes(y)[None]

    factors = np.ones(len(rows.y))
    for known, wanted in zip(codes(training.y), codes(rows.y), strict=True):
        totals = np.bincount(known, training.weights, minlength=wanted.max() + 1)
        even = totals.sum() / max(1, np.count_nonzero(totals))
        factors *= np.divide(even, totals, out=np.zeros(len(totals)), where=totals > 0)[wanted]
    return factors


def _given_factors(class_weight: Any, target: Target) -> Array:
    """A key matches its class by spelling too, since JSON turns the key 1 into "1"."""
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be a dict or 'balanced', got {class_weight!r}")
    classes = list(np.asarray(target.classes))
    spelt = {cells.spelling(key): weight for key, weight in class_weight.items()}
    found = [class_weight.get(label, spelt.get(cells.spelling(label))) for label in classes]
    # A key for an absent class is usual in cross-validation, but beside a class with none, a typo.
    if None in found and len(found) - found.count(None) < len(class_weight):
        raise ValueError(
            f"class_weight has the keys {list(class_weight)[:20]}, but the classes are "
            f"{np.asarray(classes).tolist()[:20]}"
        )
    return np.array([1.0 if weight is None else weight for weight in found])
