"""Training one network as the parameters say, or training further the networks that there are."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from mlpcore import _core
from mlpcore._engine.method import Method
from mlpcore._engine.restarts import Training
from mlpcore.estimators._data import Problem, Sample
from mlpcore.estimators._fitting import Fitting, Outcome
from mlpcore.estimators._plain.automatic import Rounds, with_held_out_rows
from mlpcore.estimators._plain.monitor import Averaging, Monitor, averaged_outputs, penalty, scorer
from mlpcore.estimators._plain.report import join, report_on
from mlpcore.estimators._plain.settings import PlainSettings
from mlpcore.estimators._plain.start import scikit_learns_start
from mlpcore.layout import Layout
from mlpcore.network import Network
from mlpcore.predictor import Predictor
from mlpcore.preprocessing import Schema, Target
from mlpcore.preprocessing.scaling import standard_encoding
from mlpcore.result import State
from mlpcore.steps import Fixed
from mlpcore.stopping import Reason


class PlainTrainer:
    def __init__(
        self, settings: PlainSettings, earlier: Predictor | None, states: Sequence[State]
    ) -> None:
        self._settings, self._earlier, self._states = settings, earlier, states
        self.default_model = bool(earlier and earlier.report["default_model_"])

    def prepare(
        self,
        fitting: Fitting,
        schema: Schema,
        target: Target,
        sample: Sample,
        validation: Sample | None,
    ) -> Problem:
        settings = self._settings
        if settings.holds_out_rows() and not validation:
            sample, validation = sample.split(settings["validation_fraction"], target, fitting.seed)
        self._sample = sample
        if self._earlier:
            encoding, dtype = self._earlier.encoding, self._earlier.networks[0].layout.dtype
            sample = _without_trend(sample, self._earlier)
            validation = validation and _without_trend(validation, self._earlier)
        else:
            target = target.with_one_output_for_two_classes()  # as in scikit-learn
            if settings.standardize:
                target = target.standardized(
                    sample.y, sample.weights, settings.loss, settings.one_pass
                )
            encoding = standard_encoding(
                schema, sample.table, sample.weights, settings.standardize, settings.one_pass
            )
            dtype = "float32" if sample.table.dtype == np.float32 else "float64"
        return Problem.encode(
            schema, encoding, target, sample, validation, settings.loss, dtype, fitting.threads
        )

    def train(self, fitting: Fitting, problem: Problem) -> Outcome:
        settings, earlier = self._settings, None
        if model := self._earlier:
            earlier = Outcome(model.networks, model.shares, model.report, states=self._states)
        layout = _choose_layout(problem, settings, earlier)
        if settings.solver == "auto":
            if not problem.validation:
                splitter = self._sample.splitter(problem.target)
                held = splitter.held_out(settings.held_out_share(), fitting.seed)
                problem = with_held_out_rows(problem, held) if held.any() else problem
            if problem.validation:
                return Rounds(fitting, problem, settings, problem.validation).train(layout)
            settings.solver = "adam"
        data, validation = problem.data, problem.validation
        method = settings.method(layout, problem.loss, data.count, data.mean_weight)
        method.require_memory(layout, fitting.threads)
        earlier = earlier or Outcome([scikit_learns_start(layout, fitting.seed)], [1.0], {})
        stop = settings.stop(method, validation is not None)
        monitor = _monitor(problem, settings, method, earlier)
        settings.warn_of_unused()

        starts: Sequence[Network | State] = earlier.networks
        if earlier.states and earlier.states[0].method == method.label:
            starts = earlier.states
        restarts = 0 if earlier.report else settings.restarts
        measure = restarts > 0 or not method.batch_size
        trainings = [
            Training(
                data.examples(network.layout),
                validation.examples(network.layout) if validation else None,
                method,
                stop,
                starts[number],
                fitting.seed,
                restarts,
                monitor,
                measure,
                f"network{number}-",
            )
            for number, network in enumerate(earlier.networks)
        ]
        results = fitting.run(trainings)

        report = report_on(trainings[0], results[0], problem, monitor)
        report |= {"solver_": settings.solver, "alpha_": results[0].l2 * settings.alpha_per_l2}
        join(earlier.report, report)
        networks = [result.network for result in results] + list(earlier.networks[len(results) :])
        exhausted = not settings.one_pass and report["stop_reason_"] == Reason.ITERATIONS
        states = [result.state for result in results] if len(results) == len(trainings) else []
        return Outcome(networks, earlier.shares, report, exhausted, states)

    def salvage(self, fitting: Fitting, problem: Problem) -> Outcome | None:
        return fitting.salvage()

    def parts(self, problem: Problem) -> dict[str, Any]:
        parts = {"schema": problem.schema, "encoding": problem.encoding, "target": problem.target}
        earlier = self._earlier
        return parts | ({"trend": earlier.trend, "widens": earlier.widens} if earlier else {})


def _without_trend(rows: Sample, model: Predictor) -> Sample:
    """A default model's trend stays as it is, so its networks learn what that leaves."""
    if model.trend is None or rows.y.shape[1] != model.target.outputs:
        return rows
    try:
        line = model.trend.predict(model.encoding.rows(rows.table))  # type: ignore[arg-type]
    except _core.BadData:
        model.schema.explain(rows.table)
        raise
    return replace(rows, y=rows.y - line * model.target.scale)


def _choose_layout(problem: Problem, settings: PlainSettings, earlier: Outcome | None) -> Layout:
    """This settles the solver too, since the default activation depends on it."""
    sizes = [problem.inputs, *settings.hidden_sizes(), problem.outputs]
    count = sum((inputs + 1) * units for inputs, units in pairwise(sizes))
    loss = problem.loss if problem.target.task == "regression" else "cross_entropy"
    settings.choose_solver(count, problem.data.count, problem.outputs, loss)
    if earlier:
        settings.require_same_architecture(earlier.networks[0])
        return earlier.networks[0].layout
    dtype = problem.data.all_targets.dtype
    return Layout.checked(sizes, settings.activation(), problem.output, 1, dtype, None)


def _monitor(
    problem: Problem, settings: PlainSettings, method: Method, earlier: Outcome
) -> Monitor | None:
    held_out, schedule, power, rate = problem.validation, "constant", 0.0, 0.0
    plateau = settings.plateau(method, held_out is not None)
    limit = settings.evaluation_limit(method)
    if settings.solver == "sgd" and isinstance(method.step, Fixed):
        schedule = settings["learning_rate"]
        rate = method.step.block_rates(earlier.networks[0].layout)[0]
        power = settings["power_t"] if schedule == "invscaling" else 0
    outputs, rows, averaging = averaged_outputs(problem), problem.data.count, None
    if outputs > 1 and method.batch_size and method.l2:
        batches, first = (
            math.ceil(rows / method.batch_size),
            penalty(earlier.networks[0], method.l2),
        )
        averaging = Averaging(outputs, method.l2, batches, first)
    watches = held_out or averaging or (not settings.one_pass and (plateau or limit))
    if schedule == "constant" and not watches:
        return None
    seen = earlier.report.get("t_", 0)
    return Monitor(
        plateau, limit, scorer(problem), schedule, power, rate, rows, seen, outputs, averaging
    )
