"""Training one network as the parameters say, or training further the networks that there are."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from mlpcore._engine.method import Method
from mlpcore._engine.restarts import Training
from mlpcore.estimators._data import Problem, Sample
from mlpcore.estimators._fitting import Fitting, Outcome, describe
from mlpcore.estimators._plain.monitor import Monitor, accuracy, r_squared
from mlpcore.estimators._plain.settings import PlainSettings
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
        if self._earlier:
            encoding, dtype = self._earlier.encoding, self._earlier.networks[0].layout.dtype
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
        data, validation = problem.data, problem.validation
        layout = _choose_layout(problem, settings, earlier)
        mean_weight = 1.0 if data.weights is None else float(data.weights.mean())
        method = settings.method(layout, problem.loss, data.count, mean_weight)
        method.require_memory(layout, fitting.threads)
        earlier = earlier or Outcome([_initial_network(layout, fitting.seed)], [1.0], {})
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

        result, run = results[0], fitting.trainings[0].best_run()
        notes = run.notes if run else {}
        report = describe(result, data.count)
        report |= {"solver_": settings.solver, "alpha_": result.l2 * settings.alpha_per_l2}
        if monitor and monitor.score:
            report["validation_scores_"] = notes.get("scores", [])
            report["best_validation_score_"] = monitor.score(result.network)
        if monitor and notes.get("out_of_evaluations"):
            report["stop_reason_"] = str(Reason.ITERATIONS)
            report["stop_message_"] = (
                f"Stopped after max_fun={monitor.evaluation_limit} evaluations."
            )
        _join(earlier.report, report)
        networks = [result.network for result in results] + list(earlier.networks[len(results) :])
        exhausted = not settings.one_pass and report["stop_reason_"] == Reason.ITERATIONS
        states = [result.state for result in results] if len(results) == len(trainings) else []
        return Outcome(networks, earlier.shares, report, exhausted, states)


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


def _initial_network(layout: Layout, seed: int) -> Network:
    """Glorot's range even for ReLU, as in scikit-learn, whose rates and epochs are tuned to it."""
    drawn = Network(layout.sizes, "tanh", dtype=layout.dtype, seed=seed)
    return Network.from_parameters(layout, drawn.parameters)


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
    if schedule == "constant" and not held_out and (settings.one_pass or not (plateau or limit)):
        return None
    scorer = None
    if held_out:
        targets, weights, outputs = held_out.targets, held_out.weights, held_out.outputs
        score = r_squared if problem.target.task == "regression" else accuracy

        def scorer(network: Network) -> float:
            return score(targets, outputs(network, 1), weights)

    return Monitor(
        plateau,
        limit,
        scorer,
        schedule,
        power,
        rate,
        problem.data.count,
        earlier.report.get("t_", 0),
    )


def _join(earlier: dict[str, Any], report: dict[str, Any]) -> None:
    """Curves and counts run on from one call to the next, but `n_iter_` is for this call alone."""
    for name in ("t_", "loss_curve_", "validation_loss_curve_", "validation_scores_"):
        if (total := earlier.get(name)) and report[name] is not None:
            # A list grows in place, or a long stream would take quadratic time.
            total += report[name]
            report[name] = total
    if earlier.get("best_loss_") is not None and report["best_loss_"] is not None:
        report["best_loss_"] = min(earlier["best_loss_"], report["best_loss_"])
