"""Training one network as the parameters say, or training further the networks that there are."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from mlpcore._engine.method import Method
from mlpcore._engine.restarts import Training
from mlpcore.estimators._data import Data, Problem, Sample
from mlpcore.estimators._fitting import Fitting, Outcome
from mlpcore.estimators._plain.automatic import Rounds, with_held_out_rows
from mlpcore.estimators._plain.following import Memory, Pace, followed, opening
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
        self, settings: PlainSettings, earlier: Predictor | None, memory: Memory | None
    ) -> None:
        self._settings, self._earlier, self._memory = settings, earlier, memory or Memory()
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
            model, self._memory = followed(
                self._earlier, self._memory, schema, sample, settings, fitting.seed
            )
            self._earlier, encoding, target = model, model.encoding, model.target
            dtype = model.networks[0].layout.dtype
        else:
            target = target.with_one_output_for_two_classes()  # as in scikit-learn
            encoding = standard_encoding(schema, sample.table, sample.weights, settings.standardize)
            if settings.standardize:
                target = target.standardized(sample.y, sample.weights, settings.loss)
            if settings.standardize and settings.one_pass:
                encoding, self._memory = opening(encoding, schema, sample, target)
            dtype = settings.dtype(sample.table.dtype)
        problem = Problem.encode(
            schema, encoding, target, sample, validation, settings.loss, dtype, fitting.threads
        )
        trend = self._earlier and self._earlier.trend
        return _less_trend(problem, trend, fitting.threads) if trend else problem

    def train(self, fitting: Fitting, problem: Problem) -> Outcome:
        settings, earlier = self._settings, None
        if model := self._earlier:
            earlier = Outcome(model.networks, model.shares, model.report)
        if fitting.checkpoint and fitting.checkpoint.get("network0-0"):
            settings.allows_rounds = False  # it holds a single run, as all did in format version 1
        layout = _choose_layout(problem, settings, earlier)
        if settings.solver == "auto":
            if not problem.validation:
                splitter = self._sample.splitter(problem.target)
                held = splitter.held_out(settings.held_out_share(), fitting.seed)
                problem = with_held_out_rows(problem, held) if held.any() else problem
            if problem.validation:
                return Rounds(fitting, problem, settings, problem.validation).train(layout)
            settings.solver = "adam"
        if settings.one_pass and self._memory.began_as_stream:
            settings.suit_a_stream()
        data, validation = problem.data, problem.validation
        method = settings.method(layout, problem.loss, data.count, data.mean_weight)
        method.require_memory(layout, fitting.threads)
        earlier = earlier or Outcome([scikit_learns_start(layout, fitting.seed)], [1.0], {})
        stop = settings.stop(method, validation is not None)
        monitor = _monitor(problem, settings, method, earlier)
        settings.warn_of_unused()

        starts: Sequence[Network | State] = earlier.networks
        states = self._memory.states
        if states and states[0].method == method.label:
            starts = states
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
        # After validation rows have chosen earlier weights, the state is not that of the model.
        memory = self._memory._replace(states=() if validation else states, pace=None)
        steady = not method.scheduled and (monitor is None or monitor.schedule != "invscaling")
        if settings.one_pass and method.batch_size and steady:
            sizes = settings.largest_batch(), settings["alpha"], averaged_outputs(problem)
            memory = memory._replace(pace=Pace(method, *sizes, fitting.threads))
        return Outcome(networks, earlier.shares, report, exhausted, memory)

    def salvage(self, fitting: Fitting, problem: Problem) -> Outcome | None:
        return fitting.salvage()

    def parts(self, problem: Problem) -> dict[str, Any]:
        parts = {"schema": problem.schema, "encoding": problem.encoding, "target": problem.target}
        earlier = self._earlier
        return parts | ({"trend": earlier.trend, "widens": earlier.widens} if earlier else {})


def _less_trend(problem: Problem, trend: Network, threads: int) -> Problem:
    """A default model's networks learn what its trend leaves."""

    def rest(data: Data) -> Data:
        return replace(data, all_targets=data.targets - data.outputs(trend, threads))

    held_out = problem.validation and rest(problem.validation)
    return problem._replace(data=rest(problem.data), validation=held_out)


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
