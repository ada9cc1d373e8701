from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight, compute_sample_weight
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from mlpcore._base.arrays import Array
from mlpcore._base.machine import require_memory
from mlpcore._engine.examples import checked_weights
from mlpcore.estimators._adapter import BaseMLP
from mlpcore.estimators._data import Sample
from mlpcore.estimators._parameters import PARAMETERS_DOC
from mlpcore.predictor import Target
from mlpcore.preprocessing import cells


class MLPClassifier(ClassifierMixin, BaseMLP):  # type: ignore[misc]
    __doc__ = (
        "A multilayer perceptron for binary, multi-class and multi-label targets." + PARAMETERS_DOC
    )

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Make one pass over these rows. The first call needs all the `classes` there will be."""
        if classes is None and not hasattr(self, "classes_"):
            raise ValueError("classes must be passed on the first call to partial_fit")
        return self._fit((X, y, sample_weight), None, classes, one_pass=True)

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

    def _fit_target(self, y: Array, classes: Any, earlier: Target | None, recipe: bool) -> Target:
        if earlier is not None:
            if classes is not None and not np.array_equal(
                np.unique(classes), np.asarray(earlier.classes)
            ):
                raise ValueError(
                    f"classes={classes!r} is not the same as on the first call: {earlier.classes!r}"
                )
            return earlier
        if y.ndim == 2:
            task, labels = "multilabel", np.arange(y.shape[1])
        else:
            task = "classification"
            labels = _distinct(y if classes is None else np.asarray(classes))
            if (kind := _label_type(labels)) not in ("binary", "multiclass"):
                raise ValueError(
                    f"Unknown label type: {kind}. To predict a quantity, use MLPRegressor"
                )
        # A plain network has scikit-learn's one output for two classes.
        one = task == "classification" and len(labels) == 2 and not recipe
        outputs = 1 if one else len(labels)
        return Target(task, labels, np.zeros(outputs), np.ones(outputs), False)

    def _weigh(self, sample: Sample, training_y: Array, target: Target, one_pass: bool) -> Sample:
        if self.class_weight is None:
            return sample
        if one_pass and self.class_weight == "balanced":
            raise ValueError(
                "class_weight='balanced' needs all rows at once; give partial_fit a dict"
            )
        if target.task == "multilabel":
            factors = compute_sample_weight(self.class_weight, sample.y)
        else:
            by_class = compute_class_weight(self.class_weight, classes=target.classes, y=training_y)
            factors = by_class[_codes(sample.y, target)]
        factors = checked_weights(factors, len(sample.y))
        return replace(
            sample, weights=factors if sample.weights is None else factors * sample.weights
        )

    def _encode_y(self, y: Array, target: Target) -> Array:
        outputs = len(target.scale)
        if target.task == "multilabel":
            if y.shape[1:] != (outputs,) or not ((y == 0) | (y == 1)).all():
                raise ValueError(
                    f"a multi-label y must have {outputs} columns of 0 and 1; for several targets "
                    "with more classes, fit a model for each"
                )
            return y.astype(np.float32)
        if y.ndim != 1:
            raise ValueError(f"y must have one label for each row, got shape {y.shape}")
        require_memory(13 * len(y) * outputs, f"one-hot coding {outputs:,} classes")
        codes = _codes(y, target)[:, None]
        if outputs == 1:
            return np.asarray(codes == len(np.asarray(target.classes)) - 1)
        return np.asarray(codes == np.arange(outputs))

    def _output_and_loss(self, target: Target) -> tuple[str, Any]:
        output = (
            "softmax" if target.task == "classification" and len(target.scale) > 1 else "sigmoid"
        )
        names = {None: "cross_entropy", "log_loss": "cross_entropy", "squared_error": "squared"}
        return output, names.get(self.loss, self.loss)  # type: ignore[arg-type]

    def _score_outputs(self, targets: Array, outputs: Array, weights: Array | None) -> float:
        if outputs.shape[1] > 1 and (targets.sum(axis=1) == 1).all():
            right = outputs.argmax(axis=1) == targets.argmax(axis=1)
        else:
            right = ((outputs > 0.5) == (targets > 0.5)).all(axis=1)
        return float(np.average(right, weights=weights))


def _distinct(labels: Array) -> Array:
    if labels.dtype.kind != "O":
        return np.unique(labels)
    distinct = sorted(set(labels.tolist()))  # sorting every row's text is far slower
    return np.array(distinct, dtype=object if isinstance(distinct[0], str) else None)


def _codes(y: Array, target: Target) -> Array:
    classes = np.asarray(target.classes)
    if y.dtype == classes.dtype and y.dtype != object:
        codes = np.searchsorted(classes, y)
        if (classes.take(codes, mode="clip") == y).all():
            return codes
    known = {label: code for code, label in enumerate(classes.tolist())}
    places, distinct = cells.factorize(y)
    if unknown := [label for label in distinct if label not in known]:
        raise ValueError(
            f"y has the labels {unknown[:10]}, which are not among the classes {list(known)[:20]}"
        )
    return np.array([known[label] for label in distinct]).take(places)


def _label_type(labels: Array) -> str:
    # Twice over, or scikit-learn warns that so many distinct values look like a regression.
    return str(type_of_target(np.repeat(labels, 2), input_name="y"))
