"""What a model predicts, and how y becomes the outputs that its networks are trained to give."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore._base.machine import require_memory
from mlpcore.losses import Huber
from mlpcore.preprocessing import cells
from mlpcore.preprocessing.scaling import Extent, mean_and_deviation

TASKS = ("regression", "classification", "multilabel")
_SKLEARN_LOSSES = {
    "log_loss": "cross_entropy",
    "squared_error": "squared",
    "absolute_error": "absolute",
}


@dataclass(frozen=True, eq=False)
class Target:
    """What the networks' outputs mean.

    Attributes
    ----------
    task : "regression", "classification" or "multilabel"
    classes : array or None
        The labels. With two of them and one output, that output is the second's probability.
    center, scale : arrays of shape (outputs,)
        A regression's prediction is output * scale + center. They are 0 and 1 for other tasks.
    flat : bool
        Whether a regression predicts shape (rows,), not (rows, 1).
    names : tuple of str
        What y's columns were called, if they had names.
    threshold : float
        Of two classes, the second is predicted where its probability is above this.
    """

    task: str
    classes: Array | None
    center: Array
    scale: Array
    flat: bool
    names: tuple[str, ...] = ()
    threshold: float = 0.5

    @classmethod
    def of_values(cls, outputs: int) -> Target:
        return cls("regression", None, np.zeros(outputs), np.ones(outputs), outputs == 1)

    @classmethod
    def of_labels(cls, y: Array) -> Target:
        """One output for each distinct label, or for each column of a multi-label y."""
        task = "multilabel" if y.ndim == 2 else "classification"
        classes = np.arange(y.shape[1]) if y.ndim == 2 else _distinct(y)
        return cls(task, classes, np.zeros(len(classes)), np.ones(len(classes)), False)

    @property
    def outputs(self) -> int:
        return len(self.scale)

    def with_one_output_for_two_classes(self) -> Target:
        if self.task == "classification" and self.outputs == 2:
            return replace(self, center=np.zeros(1), scale=np.ones(1))
        return self

    def standardized(self, y: Array, weights: Array | None, loss: Any) -> Target:
        """With the center and scale of these values. Classes need neither."""
        if self.classes is not None:
            return self
        return self.scaled_for(*mean_and_deviation(y, Extent.of(y), weights), loss)

    def scaled_for(self, mean: Array, deviation: Array, loss: Any) -> Target:
        if loss == "poisson":  # its targets must stay positive
            return replace(self, scale=np.where(mean > 0, mean, 1))
        if isinstance(loss, Huber):  # its one threshold is in the targets' units
            deviation = np.full_like(deviation, deviation.max())
        # A constant target is predicted as that constant, whatever the network says.
        negligible = 1e-12 * np.where(mean == 0, 1, abs(mean))
        return replace(self, center=mean, scale=np.where(deviation > 0, deviation, negligible))

    def output_and_loss(self, loss: Any) -> tuple[str, Any]:
        """The last layer's activation, and the estimator's `loss` in the engine's terms."""
        if callable(loss):  # it would see standardised targets, and could not be saved
            raise TypeError(
                f"loss must be a name, Huber or Quantile, got {loss!r}; a function works only "
                "with mlpcore.train and mlpcore.Learner"
            )
        loss = _SKLEARN_LOSSES.get(loss, loss)
        if self.classes is not None:
            exclusive = self.task == "classification" and self.outputs > 1
            return "softmax" if exclusive else "sigmoid", "cross_entropy" if loss is None else loss
        if isinstance(loss, Huber):  # the cap keeps the threshold within float32
            return "identity", Huber(min(loss.delta / self.scale[0], 1e30))
        return "exp" if loss == "poisson" else "identity", "squared" if loss is None else loss

    def encode(self, y: Array) -> Array:
        """The outputs to train towards, of shape (rows, outputs)."""
        if self.classes is None:
            if y.shape[1] != self.outputs:
                raise ValueError(
                    f"y has {y.shape[1]} columns, but the model has {self.outputs} outputs"
                )
            return np.asarray((y - self.center) / self.scale)
        if self.task == "multilabel":
            if y.shape[1:] != (self.outputs,) or not ((y == 0) | (y == 1)).all():
                raise ValueError(
                    f"a multi-label y must have {self.outputs} columns of 0 and 1; for several "
                    "targets with more classes, fit a model for each"
                )
            return y.astype(np.float32)
        # A byte for each cell of the comparison, and up to 8 and 4 for its copies as floats.
        require_memory(13 * len(y) * self.outputs, f"one-hot coding {self.outputs:,} classes")
        return np.asarray(self.codes(y)[:, None] == np.arange(len(self.classes))[-self.outputs :])

    def codes(self, y: Array) -> Array:
        """Each label's place among the classes."""
        if y.ndim != 1:
            raise ValueError(f"y must have one label for each row, got shape {y.shape}")
        classes = np.asarray(self.classes)
        if y.dtype == classes.dtype and y.dtype != object:
            codes = np.searchsorted(classes, y)
            if (classes.take(codes, mode="clip") == y).all():
                return codes
        known = {label: code for code, label in enumerate(classes.tolist())}
        places, distinct, _ = cells.coded(y.astype(object))
        if unknown := [label for label in distinct if label not in known]:
            raise ValueError(
                f"y has the labels {unknown[:10]}, which are not among the classes "
                f"{list(known)[:20]}"
            )
        return np.array([known[label] for label in distinct]).take(places)


def _distinct(labels: Array) -> Array:
    if labels.dtype.kind != "O":
        return np.unique(labels)
    distinct = sorted(set(labels.tolist()))  # sorting every row's text is far slower
    return np.array(distinct, dtype=object if isinstance(distinct[0], str) else None)
