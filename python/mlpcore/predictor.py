"""A fitted estimator's model: all that prediction needs, without scikit-learn or pandas."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mlpcore import _core
from mlpcore._base import checks
from mlpcore._base.arrays import Array, is_sparse
from mlpcore._base.machine import thread_count
from mlpcore.intervals import Intervals
from mlpcore.network import Network
from mlpcore.preprocessing import Encoding, Schema, Target
from mlpcore.preprocessing.targets import TASKS

if TYPE_CHECKING:
    from mlpcore.estimators import MLPClassifier, MLPRegressor

_INPUT_CELLS = 2**21  # encoded at a time, for all the networks to read
_FEW_OUTPUTS = 256  # up to here, NumPy's calls for each network cost more than their arithmetic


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
    trend : Network or None
        A linear map of the same inputs, which is added to the output.
    intervals : Intervals or None
        For `predict_interval`.
    widens : bool
        Whether float32 networks compute in float64, unless X itself is float32.
    """

    schema: Schema
    encoding: Encoding
    networks: tuple[Network, ...]
    shares: tuple[float, ...]
    target: Target
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    report: dict[str, Any] = field(default_factory=dict, repr=False)
    notes: dict[str, Any] = field(default_factory=dict, repr=False)
    trend: Network | None = None
    intervals: Intervals | None = None
    widens: bool = False

    def __post_init__(self) -> None:
        target, inputs = self.target, len(self.encoding.source)
        checks.choice("task", target.task, TASKS)
        outputs = target.outputs
        labels = outputs if target.classes is None else len(target.classes)
        if not (
            len(self.networks) == len(self.shares) > 0
            and abs(sum(self.shares) - 1) < 1e-6
            and self.encoding.columns == len(self.schema.columns)
            and all((net.sizes[0], net.sizes[-1]) == (inputs, outputs) for net, _ in self.members)
            and target.scale.shape == target.center.shape == (outputs,)
            and (target.classes is None) == (target.task == "regression")
            and (target.threshold == 0.5 or (labels == 2 and 0 < target.threshold < 1))
            and (labels == outputs or (labels, outputs) == (2, 1))
        ):
            raise ValueError("the columns, networks and targets do not fit each other")

    @cached_property
    def members(self) -> list[tuple[Network, float]]:
        """Every term of the output, as a network and its factor."""
        members = list(zip(self.networks, self.shares, strict=True))
        return members if self.trend is None else [*members, (self.trend, 1.0)]

    @cached_property
    def _factors(self) -> Array:
        return np.array([share for _, share in self.members])[:, None, None]

    @cached_property
    def _float64_members(self) -> list[tuple[Network, float]]:
        return [
            (Network.from_parameters(replace(net.layout, dtype="float64"), net.parameters), share)
            for net, share in self.members
        ]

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
        by_threshold = outputs.shape[1] == 1 or target.threshold != 0.5
        codes: Array = outputs[:, -1] > target.threshold if by_threshold else outputs.argmax(1)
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

    def predict_interval(self, X: Any, coverage: float = 0.9, threads: int | None = None) -> Array:
        """Bounds that hold this share of new targets, of shape (rows, 2) or (rows, outputs, 2)."""
        if self.intervals is None:
            raise ValueError(
                "predict_interval needs the held-out errors that MLPRegressor's default model "
                "keeps from a fit on at least 20 rows; a classifier, a plain network, a model "
                "trained further and one saved by mlpcore 0.1 have none"
            )
        intervals, target = self.intervals, self.target

        def bounds(table: Any) -> Array:
            if is_sparse(table):
                inputs = self.encoding.sparse_inputs(table)[:, intervals.inputs].toarray()
            else:
                inputs = self.encoding.rows(table).to_array(True, 1)[:, intervals.inputs]
            return intervals.around(inputs, self._blend(table, threads), coverage, threads)

        ends: Array = self._in_parts(X, bounds) * target.scale[:, None] + target.center[:, None]
        if self.networks[0].output == "exp":  # a count
            ends = np.maximum(ends, 0)
        return ends[:, 0] if target.flat else ends

    def input_jacobian(self, X: Any, threads: int | None = None) -> Array:
        """The derivative of each output by each column, in the units of the data.

        Its shape is (rows, outputs, columns), and it is 0 for text columns. A classifier's outputs
        are probabilities.
        """

        def jacobian(table: Any) -> Array:
            table = table.toarray() if is_sparse(table) else table
            rows: Any = self.encoding.rows(table)
            by_input = sum(
                network.input_jacobian(rows, threads).astype(np.float64) * share
                for network, share in self._members_for(table)
            )
            columns, slopes = self.encoding.slopes(table)
            by_column = np.zeros((self.encoding.columns, self.target.outputs, len(table)))
            np.add.at(by_column, columns, (by_input * slopes[:, None]).T)
            return by_column.T * self.target.scale[:, None]

        return self._in_parts(X, jacobian)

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
            if fitted or name in ("score", "get_params"):
                return getattr(self.to_estimator(), name)
            raise AttributeError(
                f"this Predictor has no attribute {name!r}; to train it, call to_estimator()"
            )

    def __repr__(self) -> str:
        sizes = f"{self.n_features_in_} columns, {len(self.networks)} networks"
        return f"Predictor({self.target.task}, {sizes})"

    def _outputs(self, X: Any, threads: int | None) -> Array:
        if len(self.members) == 1 and not self.widens and self.schema.takes_numbers_as_given:
            outputs = self.networks[0]._native.predict_small(X, self.encoding.core, threads)
            if outputs is not None:
                return outputs
        return self._in_parts(X, lambda part: self._blend(part, threads), self._reads_once)

    @cached_property
    def _reads_once(self) -> bool:
        return len(self.members) == 1

    def _in_parts(self, X: Any, compute: Callable[[Any], Array], in_place: bool = False) -> Array:
        """Parts keep memory flat. They are not needed where the inputs are read `in_place`."""
        table, encoding = self.schema.table(X, self.estimator_name), self.encoding
        if self.schema.has_text and len(table) > 1:
            self.schema.warn_of_unknown(table)
        width = 0 if in_place else len(encoding.source)
        if is_sparse(table):
            table = table.tocsr()
            width = 0 if encoding.keeps_zeros else int(encoding.filling.sum())
        rows = table.shape[0]
        step = max(1, _INPUT_CELLS // width) if width else rows
        try:
            if rows <= step:
                return compute(table)
            return np.concatenate([compute(table[at : at + step]) for at in range(0, rows, step)])
        except _core.BadData:
            self.schema.explain(table, self.encoding.takes_gaps)
            raise

    def _members_for(self, table: Any) -> list[tuple[Network, float]]:
        return self._float64_members if self.widens and table.dtype != np.float32 else self.members

    def _blend(self, table: Any, threads: int | None) -> Array:
        members = self._members_for(table)
        first = members[0][0]
        if self._reads_once:
            outputs = first._native.predict_small(table, self.encoding.core, threads)
            if outputs is not None:
                return outputs
        inputs: Any = self.encoding.rows(table)
        if self._reads_once:
            return first.predict(inputs, threads)
        if not is_sparse(table):
            workers = thread_count(threads, 8 * math.prod(inputs.shape))
            inputs = inputs.to_array(first.dtype == np.float32, workers)
        shape = table.shape[0], self.target.outputs
        if math.prod(shape) <= _FEW_OUTPUTS:
            terms = np.array([network.predict(inputs, threads) for network, _ in members], float)
            # Unlike `sum`, this adds in the same order as the loop below, so to the same bits.
            return np.asarray(np.add.accumulate(terms * self._factors)[-1])
        total = np.zeros(shape)
        for network, share in members:
            total += np.multiply(network.predict(inputs, threads), share, dtype=np.float64)
        return total
