"""The course of a fit, shared by the classifier and the regressor."""

from __future__ import annotations

import math
import secrets
import warnings
from abc import ABC, abstractmethod
from contextlib import ExitStack
from typing import Any, Self, TypeAlias

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from mlpcore import _core
from mlpcore._base import checks
from mlpcore._base.arrays import Array, is_sparse
from mlpcore._engine.examples import checked_weights, require_equal_rows
from mlpcore.estimators._data import Data, Problem, Sample, Table
from mlpcore.estimators._default.trainer import fit_recipe
from mlpcore.estimators._fitted import FittedMLP
from mlpcore.estimators._fitting import Fitting, Outcome
from mlpcore.estimators._plain.settings import Settings, wants_plain
from mlpcore.estimators._plain.trainer import fit_plain
from mlpcore.predictor import Predictor, Target, explain_bad_table
from mlpcore.preprocessing import Schema
from mlpcore.preprocessing.kinds import checked_table, fit_schema
from mlpcore.preprocessing.scaling import robust_encoding, standard_encoding

_SMALL_SPARSE_CELLS = 2**20  # a smaller sparse table is simply treated as dense

Given: TypeAlias = tuple[Any, Any, Any]  # X, y and the weights


class BaseMLP(FittedMLP, ABC):
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, sparse matrix, or pandas or Polars frame, of shape (rows, columns)
        y : array of shape (rows,) or (rows, outputs)
        sample_weight : array of shape (rows,), optional
        X_val, y_val, sample_weight_val : optional
            Rows that choose the best iteration. Neither training nor scaling uses them.
        """
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together")
        held_out = None if X_val is None else (X_val, y_val, sample_weight_val)
        return self._fit((X, y, sample_weight), held_out, classes=None, one_pass=False)

    # What the classifier and the regressor each supply.

    @abstractmethod
    def _check_y(self, y: Any) -> Array: ...

    @abstractmethod
    def _fit_target(self, y: Array, classes: Any, earlier: Target | None, recipe: bool) -> Target:
        """What can be known of the target before the validation rows are set aside."""

    def _scale_target(self, target: Target, sample: Sample, more_to_come: bool) -> Target:
        return target

    def _weigh(self, sample: Sample, training_y: Array, target: Target, one_pass: bool) -> Sample:
        return sample

    @abstractmethod
    def _encode_y(self, y: Array, target: Target) -> Array: ...

    @abstractmethod
    def _output_and_loss(self, target: Target) -> tuple[str, Any]: ...

    @abstractmethod
    def _score_outputs(self, targets: Array, outputs: Array, weights: Array | None) -> float: ...

    def _fit(self, given: Given, held_out: Given | None, classes: Any, one_pass: bool) -> Self:
        parameters = self._parameters()
        incremental = one_pass or checks.flag("warm_start", self.warm_start)
        earlier: Predictor | None = self.__dict__.get("_predictor") if incremental else None
        settings = None
        if incremental or wants_plain(parameters):
            settings = Settings(parameters, incremental, one_pass)
        if incremental and self.checkpoint is not None:
            raise ValueError(
                "checkpoint is for one whole fit; between warm starts or partial fits, use "
                "mlpcore.save"
            )
        fitting = self._new_fitting(continuing=earlier is not None)
        table = self._read(given, held_out, classes, earlier, settings)

        with ExitStack() as stack:
            if self.checkpoint is not None:
                fitting.open_checkpoint(stack, self.checkpoint, table.digest(), parameters)
            if self.verbose:
                fitting.show_progress(stack)
            problem = self._prepare(table, earlier, settings, fitting)
            recipe = earlier.report["recipe_"] if earlier else settings is None
            try:
                outcome = self._train(problem, earlier, settings, fitting)
            except KeyboardInterrupt:
                if salvaged := fitting.salvage():
                    self._keep(problem, salvaged, recipe, fitting.seed)
                raise
        self._keep(problem, outcome, recipe, fitting.seed)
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
        settings: Settings | None,
    ) -> Table:
        X = given[0] if earlier else checked_table(given[0])
        schema = earlier.schema if earlier else fit_schema(X)
        sample = self._sample(schema, (X, given[1], given[2]), ("X", "y"))
        target = self._fit_target(
            sample.y, classes, earlier.target if earlier else None, settings is None
        )

        def weighed(rows: Sample) -> Sample:
            one_pass = settings is not None and settings.one_pass
            return self._weigh(rows, sample.y, target, one_pass).without_weightless()

        validation = (
            weighed(self._sample(schema, held_out, ("X_val", "y_val"))) if held_out else None
        )
        return Table(schema, target, weighed(sample), validation)

    def _sample(self, schema: Schema, given: Given, names: tuple[str, str]) -> Sample:
        X, y, weights = given
        name = type(self).__name__
        table = schema.table(X, name)
        if is_sparse(table):
            small = math.prod(table.shape) <= _SMALL_SPARSE_CELLS
            table = table.toarray() if small else table.tocsr()
        if y is None:
            raise ValueError(f"{name} requires y to be passed, but the target y is None")
        y = self._check_y(y.toarray() if is_sparse(y) else y)
        require_equal_rows(names, table.shape[0], len(y))
        if np.isscalar(weights):
            weights = np.full(len(y), weights)
        return Sample(table, y, None if weights is None else checked_weights(weights, len(y)))

    def _prepare(
        self, table: Table, earlier: Predictor | None, settings: Settings | None, fitting: Fitting
    ) -> Problem:
        schema, target, sample, validation = table
        if settings and settings.holds_out_rows() and not validation:
            stratify = target.task == "classification"
            sample, validation = sample.split(
                settings["validation_fraction"], stratify, fitting.seed
            )
        graded, dtype = 0, "float32"
        if earlier:
            encoding, dtype = earlier.encoding, earlier.networks[0].layout.dtype
        elif settings:
            target = self._scale_target(target, sample, settings.one_pass)
            encoding = standard_encoding(
                schema, sample.table, sample.weights, settings.standardize, settings.one_pass
            )
            dtype = "float32" if sample.table.dtype == np.float32 else "float64"
        else:
            target = self._scale_target(target, sample, False)
            encoding, graded = robust_encoding(schema, sample.table)

        def encode(rows: Sample) -> Data:
            try:
                return Data.encode(
                    encoding, rows, self._encode_y(rows.y, target), dtype, fitting.threads
                )
            except _core.BadData:
                explain_bad_table(rows.table, schema)
                raise

        held_out = encode(validation) if validation else None
        output, loss = self._output_and_loss(target)
        return Problem(schema, encoding, target, encode(sample), held_out, graded, output, loss)

    def _train(
        self,
        problem: Problem,
        earlier: Predictor | None,
        settings: Settings | None,
        fitting: Fitting,
    ) -> Outcome:
        fitting.leave_time_to_train()
        if settings is None:
            return fit_recipe(fitting, problem, self.max_iter)
        start = None
        if earlier:
            start = Outcome(earlier.networks, earlier.shares, earlier.report, states=self._states)
        return fit_plain(fitting, problem, settings, start, self._score_outputs)

    def _keep(self, problem: Problem, outcome: Outcome, recipe: bool, seed: int) -> None:
        predictor = Predictor(
            problem.schema,
            problem.encoding,
            tuple(outcome.networks),
            tuple(outcome.shares),
            problem.target,
            self._parameters(),
            {**outcome.report, "recipe_": recipe},
        )
        self._adopt(predictor)
        self._states, self._seed = outcome.states, seed
