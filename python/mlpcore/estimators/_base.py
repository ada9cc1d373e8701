"""The course of a fit, shared by the classifier and the regressor."""

from __future__ import annotations

import math
import warnings
from contextlib import ExitStack
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from mlpcore import _checks, _core
from mlpcore._arrays import Array, digest, is_sparse
from mlpcore._examples import checked_weights, require_equal_rows, require_some_weight
from mlpcore.estimators._data import Data, Sample, deal
from mlpcore.estimators._fitted import FittedMLP
from mlpcore.estimators._fitting import Fitting, Outcome
from mlpcore.estimators._plain import fit_plain
from mlpcore.estimators._recipe import fit_recipe
from mlpcore.estimators._scaling import robust_encoding, standard_encoding
from mlpcore.estimators._schema import checked_table, fit_schema
from mlpcore.estimators._settings import Settings, wants_plain
from mlpcore.network import Network
from mlpcore.predictor import Predictor, Target, explain_bad_table
from mlpcore.preprocessing import Schema

_SMALL_SPARSE_CELLS = 2**20  # a smaller sparse table is simply treated as dense
# A checkpoint stays valid when these change. It has its own record of a seed that was drawn.
_FREE_TO_CHANGE = (
    "max_iter",
    "max_time",
    "stop",
    "n_jobs",
    "verbose",
    "checkpoint",
    "random_state",
)


class BaseMLP(FittedMLP):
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

    def _check_y(self, y: Any) -> Array:
        raise NotImplementedError

    def _fit_target(self, y: Array, classes: Any, earlier: Target | None, recipe: bool) -> Target:
        """What can be known of the target before the validation rows are set aside."""
        raise NotImplementedError

    def _scale_target(self, target: Target, sample: Sample, more_to_come: bool) -> Target:
        return target

    def _weigh(self, sample: Sample, training_y: Array, target: Target, one_pass: bool) -> Sample:
        return sample

    def _encode_y(self, y: Array, target: Target) -> Array:
        raise NotImplementedError

    def _output_and_loss(self, target: Target) -> tuple[str, Any]:
        raise NotImplementedError

    def _score_outputs(self, targets: Array, outputs: Array, weights: Array | None) -> float:
        raise NotImplementedError

    def _fit(
        self,
        given: tuple[Any, Any, Any],
        held_out: tuple[Any, Any, Any] | None,
        classes: Any,
        one_pass: bool,
    ) -> Self:
        parameters = self._parameters()
        incremental = one_pass or _checks.flag("warm_start", self.warm_start)
        earlier = self.__dict__.get("_predictor") if incremental else None
        settings = Settings(parameters) if incremental or wants_plain(parameters) else None
        fitting = self._new_fitting(continuing=earlier is not None)

        X = given[0] if earlier else checked_table(given[0])
        schema = earlier.schema if earlier else fit_schema(X)
        sample = self._sample(schema, X, given[1], given[2], ("X", "y"))
        validation = held_out and self._sample(schema, *held_out, ("X_val", "y_val"))
        target = self._fit_target(sample.y, classes, earlier and earlier.target, settings is None)
        training_y = sample.y
        sample = _without_weightless(self._weigh(sample, training_y, target, one_pass))
        validation = validation and _without_weightless(
            self._weigh(validation, training_y, target, one_pass)
        )

        with ExitStack() as stack:
            self._open_outputs(stack, fitting, parameters, schema, [sample, validation], earlier)
            if settings and settings.holds_out_rows() and not validation:
                if one_pass:
                    raise ValueError("partial_fit does not support early_stopping=True")
                sample, validation = _split(
                    sample, target, settings["validation_fraction"], fitting.seed
                )
            graded = 0
            if earlier:
                encoding = earlier.encoding
            else:
                target = self._scale_target(target, sample, one_pass)
                if settings:
                    encoding = standard_encoding(
                        schema, sample.table, sample.weights, settings.standardize, one_pass
                    )
                else:
                    encoding, graded = robust_encoding(schema, sample.table)

            dtype = "float32" if settings is None or sample.table.dtype == np.float32 else "float64"
            dtype = earlier.networks[0].layout.dtype if earlier else dtype

            def encode(rows: Sample) -> Data:
                try:
                    return Data.encode(
                        encoding,
                        rows.table,
                        self._encode_y(rows.y, target),
                        rows.weights,
                        dtype,
                        fitting.threads,
                    )
                except _core.BadData:
                    explain_bad_table(rows.table, schema)
                    raise

            def keep(outcome: Outcome) -> None:
                report = {
                    **outcome.report,
                    "recipe_": settings is None or bool(earlier and earlier.report["recipe_"]),
                }
                self._adopt(
                    Predictor(
                        schema,
                        encoding,
                        tuple(outcome.networks),
                        tuple(outcome.shares),
                        target,
                        parameters,
                        report,
                    )
                )
                self._states, self._seed = outcome.states, fitting.seed

            data, validation_data = encode(sample), encode(validation) if validation else None
            output, loss = self._output_and_loss(target)
            try:
                if settings:
                    start = self._start(
                        settings, earlier, data, (output, loss, dtype), incremental, fitting.seed
                    )
                    outcome = fit_plain(
                        fitting,
                        settings,
                        start,
                        data,
                        validation_data,
                        loss,
                        self._score_network,
                        one_pass,
                    )
                else:
                    outcome = fit_recipe(
                        fitting, data, validation_data, graded, output, loss, self.max_iter
                    )
            except KeyboardInterrupt:
                if salvaged := fitting.salvage():
                    keep(salvaged)
                raise
        keep(outcome)
        if outcome.out_of_iterations and (self.max_iter is not None or self.max_fun is not None):
            message = f"{self.stop_message_} Training had not converged; raise max_iter, or leave it unset."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def _new_fitting(self, continuing: bool) -> Fitting:
        if self.max_iter is not None:
            _checks.integer("max_iter", self.max_iter, 1)
        seconds = (
            math.inf
            if self.max_time is None
            else _checks.number("max_time", self.max_time, above=0)
        )
        if continuing and "_seed" in self.__dict__:
            seed = self._seed
        else:
            # None would otherwise draw on NumPy's global generator.
            source = (
                np.random.RandomState()
                if self.random_state is None
                else check_random_state(self.random_state)
            )
            seed = int(source.randint(2**31 - 1))
        return Fitting(seed, self._threads(), seconds)

    def _sample(
        self, schema: Schema, X: Any, y: Any, weights: Any, names: tuple[str, str]
    ) -> Sample:
        table = schema.table(X, type(self).__name__)
        if is_sparse(table):
            table = (
                table.toarray() if math.prod(table.shape) <= _SMALL_SPARSE_CELLS else table.tocsr()
            )
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        y = self._check_y(y.toarray() if is_sparse(y) else y)
        require_equal_rows(names, table.shape[0], len(y))
        if weights is not None:
            weights = checked_weights(
                np.full(len(y), weights) if np.isscalar(weights) else weights, len(y)
            )
        return Sample(table, y, weights)

    def _open_outputs(
        self,
        stack: ExitStack,
        fitting: Fitting,
        parameters: dict[str, Any],
        schema: Schema,
        samples: list[Sample | None],
        earlier: Predictor | None,
    ) -> None:
        if self.checkpoint is not None:
            if earlier or self.warm_start:
                raise ValueError(
                    "checkpoint is for one whole fit; between warm starts or partial fits, use mlpcore.save"
                )
            from mlpcore._checkpoint import Checkpoint

            arrays = [
                a
                for s in samples
                if s
                for a in (s.table, s.y.astype(str) if s.y.dtype == object else s.y, s.weights)
            ]
            fixed = {
                name: value for name, value in parameters.items() if name not in _FREE_TO_CHANGE
            }
            fixed["random_state"] = None if self.random_state is None else fitting.seed
            data = digest(np.array(repr(schema)).reshape(1), *arrays)
            fitting.checkpoint = stack.enter_context(
                Checkpoint(self.checkpoint, data, fixed, fitting.seed)
            )
            fitting.seed = fitting.checkpoint.seed
        if self.verbose:
            from mlpcore._progress_bar import progress_bar

            fitting.on_burst = stack.enter_context(progress_bar(None))

    def _start(
        self,
        settings: Settings,
        earlier: Predictor | None,
        data: Data,
        kind: tuple[str, Any, str],
        incremental: bool,
        seed: int,
    ) -> Outcome:
        output, loss, dtype = kind
        sizes = [data.inputs.shape[1], *settings.hidden_sizes(), data.all_targets.shape[1]]
        count = sum((inputs + 1) * units for inputs, units in pairwise(sizes))
        settings.choose_solver(count, data.count, sizes[-1], loss == "squared", incremental)
        if earlier is None:
            return Outcome(
                [Network(sizes, settings.activation(), output, dtype=dtype, seed=seed)], [1.0], {}
            )
        network = earlier.networks[0]
        resized = self.hidden_layer_sizes is not None and list(network.sizes) != sizes
        if resized or (
            self.activation is not None
            and Network([1] * len(network.sizes), settings.activation()).activations[:-1]
            != network.activations[:-1]
        ):
            raise ValueError(
                f"hidden_layer_sizes and activation cannot change while training goes on from {network}"
            )
        return Outcome(earlier.networks, earlier.shares, earlier.report, states=self._states)

    def _score_network(self, data: Data, network: Network) -> float:
        return self._score_outputs(data.targets, data.outputs(network, 1), data.weights)


def _without_weightless(sample: Sample) -> Sample:
    if sample.weights is None:
        return sample
    require_some_weight(float(sample.weights.sum()))
    return sample if sample.weights.all() else sample.take(np.flatnonzero(sample.weights))


def _split(sample: Sample, target: Target, fraction: float, seed: int) -> tuple[Sample, Sample]:
    rows = len(sample.y)
    count = math.ceil(fraction * rows)
    if not 0 < count < rows:
        raise ValueError(
            f"validation_fraction={fraction} of {rows} rows leaves none to validate or none to train"
        )
    strata = sample.y if target.task == "classification" else None
    order = deal(rows, strata, np.random.default_rng(seed))
    held = np.zeros(rows, dtype=bool)
    held[order[((np.arange(count) + 0.5) * rows / count).astype(np.intp)]] = True
    return sample.take(np.flatnonzero(~held)), sample.take(np.flatnonzero(held))
