"""The short way through `partial_fit`: one call into the core, for rows that show nothing new.

Any other rows, bad ones included, go the long way through the trainer, which then opens a new
stream. So does a call every so often, at which the scaling catches up with the rows.
"""

from __future__ import annotations

import copy
import math
import threading
from dataclasses import replace
from typing import Any

import numpy as np

from mlpcore import _core
from mlpcore._base.arrays import Array, is_sparse
from mlpcore._engine.examples import checked_weights
from mlpcore._engine.method import Method
from mlpcore.estimators._plain.following import Memory
from mlpcore.estimators._plain.monitor import mean_loss, penalty
from mlpcore.estimators._plain.usual import UsualRows
from mlpcore.learner import Learner
from mlpcore.predictor import Predictor

_BLOWN_UP = 1e10  # from this loss on, the trainer is to judge whether it has diverged
_COUNTS = ("t_", "loss_", "best_loss_")


class Stream:
    """A plain network between two calls."""

    def __init__(self, model: Predictor, memory: Memory, class_weights: Array | None) -> None:
        assert memory.pace is not None
        self._model, self._memory, self._pace = model, memory, memory.pace
        self._usual = UsualRows(model, memory)
        self._latest: Predictor | None = model
        self._lock = threading.Lock()  # other threads may predict meanwhile
        self._single = model.networks[0].dtype == np.float32
        self._learner: Learner | None = None
        self._size = 0, 0.0  # the last call's number of rows and mean weight
        self._class_weights = class_weights
        self._penalty = 0.0
        self._classes = None if model.target.classes is None else model.target.classes.tolist()
        self._labels: dict[Any, Array] = {}
        self._curve: list[float] = model.report["loss_curve_"]
        self.counts = {name: model.report[name] for name in _COUNTS}

    def step(self, X: Any, y: Any, weights: Any, classes: Any) -> bool:
        """Learn from these rows and return True, or leave them to the trainer."""
        model = self._model
        if classes is not None and np.asarray(classes).tolist() != self._classes:
            return False
        plain = type(X) is np.ndarray and X.dtype.kind in "fiu"
        if not (plain and model.schema.takes_numbers_as_given):
            try:
                X = model.schema.table(X)
            except (TypeError, ValueError):
                return False
        if type(y) is not np.ndarray:
            if np.ma.isMaskedArray(y) or hasattr(y, "columns") or is_sparse(y):
                return False
            y = np.asarray(y)
        if not y.ndim or X.shape != (len(y), model.encoding.columns) or type(X) is not np.ndarray:
            return False
        try:
            targets = self._targets(y)
            if weights is not None or self._class_weights is not None:
                weights = self._weights(y, weights)
        except (TypeError, ValueError):
            return False
        if targets is None or not self._usual.admit(X, y):
            return False

        rows, counts = len(y), self.counts
        size = rows, 1.0 if weights is None else float(weights.mean())
        inputs = _core.Rows(X, model.encoding.core).to_array(self._single, 1)
        with self._lock:
            learner = self._learner if size == self._size else None
            self._latest = None
            try:
                loss = (learner or self._new_learner(*size)).step(
                    inputs, targets, sample_weight=weights
                )
            except FloatingPointError:
                loss = math.inf
        if not loss < _BLOWN_UP:
            return False
        self._usual.keep()
        if self._pace.outputs > 1:
            loss = mean_loss(loss, self._penalty, self._pace.outputs)
        self._curve.append(loss)
        counts["t_"] += rows
        counts["loss_"] = loss
        if loss < counts["best_loss_"]:
            counts["best_loss_"] = loss
        return True

    def _targets(self, y: Array) -> Array | None:
        target = self._model.target
        if target.classes is None:
            fits = y.dtype.kind in "fiu" and y.ndim <= 2 and y.size == len(y) * target.outputs > 0
            return (y.reshape(len(y), -1) - target.center) / target.scale if fits else None
        if y.shape != (1,):
            return target.encode(y).astype(np.float32) if len(y) else None
        if (label := y.item()) not in self._labels:
            self._labels[label] = target.encode(y).astype(np.float32)
        return self._labels[label]

    def _weights(self, y: Array, given: Any) -> Array:
        weights = np.ones(len(y)) if given is None else checked_weights(given, len(y))
        if self._class_weights is not None:
            weights = weights * self._class_weights[self._model.target.codes(y)]
        if not weights.min(initial=1) > 1e-280:
            raise ValueError("the trainer drops rows without weight")
        return weights

    def _new_learner(self, rows: int, mean_weight: float) -> Learner:
        """The batch size and the penalty depend on these."""
        pace, state = self._pace, self._learner.state if self._learner else self._memory.states[0]
        batch_size = min(rows, pace.batch_size)
        l2 = pace.alpha / (batch_size * mean_weight)
        method: Method = pace.method._replace(batch_size=batch_size, l2=l2)
        self._learner, self._size = Learner._of(method, state, pace.threads), (rows, mean_weight)
        self._penalty = penalty(state.network, l2) if pace.outputs > 1 else 0
        return self._learner

    def model(self) -> Predictor:
        with self._lock:
            if self._latest is None:
                networks = (self._learner.network,) if self._learner else self._model.networks
                report = self._model.report | self.counts
                self._latest = replace(self._model, networks=networks, report=report)
            return self._latest

    def memory(self) -> Memory:
        memory = self._usual.added_to(self._memory)
        return memory._replace(states=[self._learner.state]) if self._learner else memory

    def __getstate__(self) -> dict[str, Any]:
        """A copy gets its own of all that changes."""
        own = {name: copy.deepcopy(vars(self)[name]) for name in ("_usual", "_learner", "counts")}
        return vars(self) | own | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())


def can_stream(model: Predictor, memory: Memory) -> bool:
    if not (memory.pace and memory.states and memory.inputs) or model.report["default_model_"]:
        return False
    return model.schema.takes_numbers_as_given or not any(c.empty for c in model.schema.columns)
