"""From scikit-learn's `fit` to one of the two trainers, and back to fitted attributes."""

from __future__ import annotations

import math
import operator
import secrets
import warnings
from abc import ABC, abstractmethod
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Protocol, Self, TypeAlias, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state

from mlpcore._base import checks
from mlpcore._base.arrays import Array, digest, is_sparse, require_equal_rows
from mlpcore._engine.examples import checked_weights
from mlpcore.estimators._data import Sample
from mlpcore.estimators._default.trainer import DefaultTrainer
from mlpcore.estimators._fitted import FittedMLP
from mlpcore.estimators._fitting import Fitting, Outcome
from mlpcore.estimators._plain.digits import digit_columns, with_words
from mlpcore.estimators._plain.new_inputs import followed_schema
from mlpcore.estimators._plain.settings import PlainSettings, wants_plain
from mlpcore.estimators._plain.stream import Stream, can_stream
from mlpcore.estimators._plain.trainer import PlainTrainer
from mlpcore.predictor import Predictor
from mlpcore.preprocessing import Schema, Target, frames
from mlpcore.preprocessing.kinds import fit_schema
from mlpcore.preprocessing.splits import group_codes

Given: TypeAlias = tuple[Any, Any, Any]  # X, y and the weights
_Prepared = TypeVar("_Prepared")


class Trainer(Protocol[_Prepared]):
    default_model: bool

    def prepare(
        self,
        fitting: Fitting,
        schema: Schema,
        target: Target,
        sample: Sample,
        validation: Sample | None,
    ) -> _Prepared:
        """Fit the scaling of the inputs and the target, and encode the rows."""

    def train(self, fitting: Fitting, problem: _Prepared, /) -> Outcome: ...

    def salvage(self, fitting: Fitting, problem: _Prepared, /) -> Outcome | None:
        """What an interrupted `train` had reached."""

    def parts(self, problem: _Prepared, /) -> dict[str, Any]:
        """The other fields of the `Predictor`, for the last outcome."""


class BaseMLP(FittedMLP, ABC):
    _streamed_with: tuple[Any, ...]  # the parameters

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, sparse matrix, frame or list of dicts, of shape (rows, columns)
        y : array of shape (rows,) or (rows, outputs)
        sample_weight : array of shape (rows,), optional
        groups : array of shape (rows,), optional
            A label for each row, such as its customer. Wherever rows are held out, a group's stay
            on one side, so that the model is chosen for how it does on new groups.
        X_val, y_val, sample_weight_val : optional
            Rows that choose the best iteration. Neither training nor scaling uses them.
        """
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together")
        held_out = None if X_val is None else (X_val, y_val, sample_weight_val)
        return self._fit(
            (X, y, sample_weight), held_out, classes=None, one_pass=False, groups=groups
        )

    # What the classifier and the regressor each supply.

    @abstractmethod
    def _check_y(self, y: Any) -> Array: ...

    @abstractmethod
    def _fit_target(self, y: Array, classes: Any, earlier: Target | None) -> Target:
        """What can be known of the target before the validation rows are set aside."""

    def _weigh(self, rows: Sample, training: Sample, target: Target) -> Sample:
        return rows

    def _partial_fit(self, given: Given, classes: Any) -> Self:
        X, y, weights = given
        stream, values = self._stream, self._values()
        if (
            stream is not None
            and all(map(operator.is_, values, self._streamed_with))
            and stream.step(X, y, weights, classes)
        ):
            self.__dict__.update(stream.counts)
            return self
        self._fit(given, None, classes, one_pass=True)
        model, watched = self._predictor, self.verbose or self.max_time is not None
        if watched or not can_stream(model, self._memory):
            return self
        factors = None
        if self.class_weight is not None:
            if model.target.task != "classification":
                return self
            each_class = Sample(None, model.classes_, None)
            factors = self._weigh(each_class, each_class, model.target).weights
        self._stream, self._streamed_with = Stream(model, self._memory, factors), values
        return self

    def _fit(
        self, given: Given, held_out: Given | None, classes: Any, one_pass: bool, groups: Any = None
    ) -> Self:
        parameters = self._parameters()
        incremental = one_pass or checks.flag("warm_start", self.warm_start)
        earlier = memory = None
        if incremental and "_predictor" in self.__dict__:
            earlier, stream = self.to_predictor(), self._stream
            memory = stream.memory() if stream else self._memory
            if memory:
                earlier, memory = with_words(earlier, memory, given[0])
        trainer: Trainer[Any] = DefaultTrainer(parameters)
        if incremental or wants_plain(parameters):
            settings = PlainSettings(parameters, incremental, one_pass)
            trainer = PlainTrainer(settings, earlier, memory)
        if incremental and self.checkpoint is not None:
            raise ValueError(
                "checkpoint is for one whole fit; between warm starts or partial fits, use "
                "mlpcore.save"
            )
        fitting = self._new_fitting(continuing=earlier is not None)
        schema, target, sample, validation = self._read(given, held_out, classes, earlier, groups)
        if not incremental:
            sample.require_every_output(target)
        if not (earlier.encoding.keeps_zeros if earlier else one_pass):  # later rows may be many
            sample, validation = sample.dense_if_small(), validation and validation.dense_if_small()

        def keep(outcome: Outcome) -> None:
            networks, shares = tuple(outcome.networks), tuple(outcome.shares)
            report = {**outcome.report, "default_model_": trainer.default_model}
            self._adopt(
                Predictor(
                    networks=networks,
                    shares=shares,
                    settings=parameters,
                    report=report,
                    **trainer.parts(problem),
                )
            )
            self._memory, self._seed = outcome.memory, fitting.seed

        with ExitStack() as stack:
            if self.checkpoint is not None:
                arrays = sample.arrays() + (validation.arrays() if validation else [])
                data_digest = digest(np.array([repr(schema)]), *arrays)
                fitting.open_checkpoint(stack, self.checkpoint, data_digest, parameters)
            if self.verbose:
                fitting.show_progress(stack)
            problem = trainer.prepare(fitting, schema, target, sample, validation)
            fitting.leave_time_to_train()
            try:
                outcome = trainer.train(fitting, problem)
            except KeyboardInterrupt:
                if salvaged := trainer.salvage(fitting, problem):
                    keep(salvaged)
                raise
        keep(outcome)
        if one_pass and not earlier and self._memory:
            self._memory = self._memory._replace(digits=digit_columns(schema, given[0]))
        if outcome.out_of_iterations and (self.max_iter is not None or self.max_fun is not None):
            advice = "Training had not converged; raise the limit, or leave it unset."
            warnings.warn(f"{self.stop_message_} {advice}", ConvergenceWarning, stacklevel=3)
        return self

    def _new_fitting(self, continuing: bool) -> Fitting:
        if self.max_iter is not None:
            checks.integer("max_iter", self.max_iter, 1)
        seconds = math.inf
        if self.max_time is not None:
            seconds = checks.number("max_time", self.max_time, above=0)
        if continuing and "_seed" in self.__dict__:
            seed = self._seed
        elif self.random_state is None:  # scikit-learn would draw on NumPy's global generator
            seed = secrets.randbits(31)
        else:
            seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        return Fitting(seed, self._threads(), seconds)

    def _read(
        self,
        given: Given,
        held_out: Given | None,
        classes: Any,
        earlier: Predictor | None,
        groups: Any,
    ) -> tuple[Schema, Target, Sample, Sample | None]:
        X, y, weights = given
        X = X if earlier else _checked_table(X)
        schema = followed_schema(earlier.schema, X) if earlier else fit_schema(X)
        y = frames.as_table(y) if frames.is_frame(y) else y
        y_names = earlier.target.names if earlier else frames.target_names(y)
        sample = self._sample(schema, (X, y, weights), y_names, ("X", "y"))
        if groups is not None:
            sample = replace(sample, groups=group_codes(groups, len(sample.y)))
        target = self._fit_target(sample.y, classes, earlier.target if earlier else None)
        target = target if earlier else replace(target, names=y_names)
        validation = None
        if held_out:
            validation = self._sample(schema, held_out, y_names, ("X_val", "y_val"))
            validation = self._weigh(validation, sample, target).without_weightless()
        return schema, target, self._weigh(sample, sample, target).without_weightless(), validation

    def _sample(
        self, schema: Schema, given: Given, y_names: tuple[str, ...], names: tuple[str, str]
    ) -> Sample:
        X, y, weights = given
        name = type(self).__name__
        table = schema.table(X, name)
        table = table.tocsr() if is_sparse(table) else table
        y = self._targets(y, y_names)
        require_equal_rows(names, table.shape[0], len(y))
        if np.isscalar(weights):
            weights = np.full(len(y), weights)
        return Sample(table, y, None if weights is None else checked_weights(weights, len(y)))

    def _targets(self, y: Any, names: tuple[str, ...]) -> Array:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        if frames.is_frame(y):
            y = frames.as_table(y)
            y = (y[list(names)] if set(names) == set(y.columns) else y).to_numpy()
        return self._check_y(y.toarray() if is_sparse(y) else y)


def _checked_table(X: Any) -> Any:
    """X in a form that is cheap to read again, with at least one row and one column."""
    X = frames.as_table(X)
    if frames.labels(X) is None:
        return check_array(
            X, accept_sparse="csr", dtype=None, ensure_all_finite=False, input_name="X"
        )
    if frames.is_frame(X) and 0 in X.shape:
        raise ValueError(f"X must have at least one row and one column, got shape {X.shape}")
    return X
