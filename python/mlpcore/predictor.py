"""A fitted estimator's model: all that prediction needs, without scikit-learn or pandas."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mlpcore import _core
from mlpcore._base import checks
from mlpcore._base.arrays import Array, is_sparse
from mlpcore.network import Network
from mlpcore.preprocessing import Encoding, Schema, Target
from mlpcore.preprocessing.targets import TASKS

if TYPE_CHECKING:
    from mlpcore.estimators import MLPClassifier, MLPRegressor

_DENSE_CELLS = 2**22  # of a sparse table at a time, where the encoding fills in its zeros


@dataclass(frozen=True, eq=False)
class Predictor:
    """What `mlpcore.load` gives for a saved estimator. It never changes, so threads may share it.

    It predicts by itself. `score`, `get_params` and the other fitted attributes come from
    `to_estimator()`, which imports scikit-learn.

    Attributes
    ----------
    schema : Schema
        Turns a user's table into a table of numbers.
    encoding : Encoding
        Turns that into the networks' inputs.
    networks, shares
        The output is the sum of shares[i] * networks[i].predict(inputs). The shares add up to 1.
    target : Target
    settings, report : dict
        The estimator's parameters, and its attributes that describe the training.
    notes : dict
        Anything else to save with the model, as JSON. The command line keeps its target here.
    """

    schema: Schema
    encoding: Encoding
    networks: tuple[Network, ...]
    shares: tuple[float, ...]
    target: Target
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    report: dict[str, Any] = field(default_factory=dict, repr=False)
    notes: dict[str, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        target, inputs = self.target, len(self.encoding.source)
        checks.choice("task", target.task, TASKS)
        outputs = target.outputs
        labels = outputs if target.classes is None else len(target.classes)
        if not (
            len(self.networks) == len(self.shares) > 0
            and abs(sum(self.shares) - 1) < 1e-6
            and self.encoding.columns == len(self.schema.columns)
            and all((net.sizes[0], net.sizes[-1]) == (inputs, outputs) for net in self.networks)
            and target.scale.shape == target.center.shape == (outputs,)
            and (target.classes is None) == (target.task == "regression")
            and (labels == outputs or (labels, outputs) == (2, 1))
        ):
            raise ValueError("the columns, networks and targets do not fit each other")

    @cached_property
    def estimator_name(self) -> str:
        return "MLPRegressor" if self.target.classes is None else "MLPClassifier"

    @property
    def classes_(self) -> Array:
        if self.target.classes is None:
            raise AttributeError("a regression has no classes_")
        return self.target.classes

    @property
    def n_features_in_(self) -> int:
        return len(self.schema.columns)

    @property
    def feature_names_in_(self) -> Array:
        if not self.schema.named:
            raise AttributeError("the model was fitted on columns without names")
        return np.array(self.schema.names, dtype=object)

    def predict(self, X: Any, threads: int | None = None) -> Array:
        """Labels or values for X: an array, a list of rows, a frame, or a mapping of columns."""
        outputs, target = self._outputs(X, threads), self.target
        if target.classes is None:
            values: Array = outputs * target.scale
            values += target.center
            return values.ravel() if target.flat else values
        if target.task == "multilabel":
            return (outputs > 0.5).astype(np.int64)
        codes: Array = outputs.ravel() > 0.5 if outputs.shape[1] == 1 else outputs.argmax(1)
        # With a single class, every code is that one.
        return target.classes.take(codes, mode="clip")

    def predict_proba(self, X: Any, threads: int | None = None) -> Array:
        """Probabilities of shape (rows, classes), in the order of `classes_`."""
        classes, outputs = self.classes_, self._outputs(X, threads)
        if self.target.task == "multilabel":
            return outputs
        if outputs.shape[1] < len(classes):
            return np.concatenate([1 - outputs, outputs], axis=1)
        if len(self.networks) > 1 or len(classes) == 1:
            outputs /= outputs.sum(axis=1, keepdims=True)  # float32 members add up to 1 ± 1e-7
        return outputs

    def predict_log_proba(self, X: Any, threads: int | None = None) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X, threads)))

    def to_estimator(self) -> MLPClassifier | MLPRegressor:
        """A fitted scikit-learn estimator with this model, for a pipeline or more training."""
        from mlpcore import estimators  # the one import from a higher layer

        kind: type[MLPClassifier | MLPRegressor] = getattr(estimators, self.estimator_name)
        estimator = kind(**self.settings)
        report = copy.deepcopy(self.report)  # training adds to its curves
        estimator._adopt(replace(self, report=report))
        return estimator

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            fitted = (
                name.endswith("_") and not name.startswith("_") and not hasattr(Predictor, name)
            )
            if fitted or name in ("score", "get_params", "input_jacobian"):
                return getattr(self.to_estimator(), name)
            raise AttributeError(
                f"this Predictor has no attribute {name!r}; to train it, call to_estimator()"
            )

    def __repr__(self) -> str:
        sizes = f"{self.n_features_in_} columns, {len(self.networks)} networks"
        return f"Predictor({self.target.task}, {sizes})"

    def _outputs(self, X: Any, threads: int | None) -> Array:
        if len(self.networks) == 1 and not self.schema.has_text:
            outputs = self.networks[0]._model.predict_small(X, self.encoding.core, threads)
            if outputs is not None:
                return outputs
        table = self.schema.table(X, self.estimator_name)
        try:
            parts = [self._blend(part, threads) for part in self._parts(table)]
        except _core.BadData:
            self.schema.explain(table)
            raise
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _parts(self, table: Any) -> Iterator[Any]:
        if not is_sparse(table) or self.encoding.keeps_zeros:
            yield table
            return
        csr, step = table.tocsr(), max(1, _DENSE_CELLS // table.shape[1])
        for first in range(0, table.shape[0], step):
            yield csr[first : first + step].toarray()

    def _blend(self, table: Any, threads: int | None) -> Array:
        rows, total = None, None
        for network, share in zip(self.networks, self.shares, strict=True):
            outputs = network._model.predict_small(table, self.encoding.core, threads)
            if outputs is None:
                rows = rows or self.encoding.rows(table)
                outputs = network.predict(rows, threads)  # type: ignore[arg-type]
            if len(self.networks) == 1:
                return outputs
            weighted = np.multiply(outputs, share, dtype=np.float64)
            total = weighted if total is None else np.add(total, weighted, out=total)
        return np.asarray(total)
