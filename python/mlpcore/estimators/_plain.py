"""Training one network as the parameters say, or training further the networks that there are."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlpcore._run import Task
from mlpcore.estimators._data import Data
from mlpcore.estimators._fitting import Fitting, Job, Outcome, describe
from mlpcore.estimators._monitor import Monitor
from mlpcore.estimators._settings import Settings
from mlpcore.network import Network
from mlpcore.result import State
from mlpcore.stopping import Reason, Stop

_ONE_PASS = Stop(gradient=None, iterations=1)


def fit_plain(
    fitting: Fitting,
    settings: Settings,
    earlier: Outcome,
    data: Data,
    validation: Data | None,
    loss: Any,
    score: Callable[[Data, Network], float],
    one_pass: bool,
) -> Outcome:
    """`earlier` has the networks to start from and, if they have been trained, the record of that."""
    mean_weight = 1.0 if data.weights is None else float(data.weights.mean())
    method = settings.method(earlier.networks[0].layout, loss, data.count, mean_weight)
    validated = validation is not None
    stop = _ONE_PASS if one_pass else settings.stop(method, validated)
    plateau, limit = settings.plateau(method, validated), settings.evaluation_limit(method)
    schedule = (
        settings["learning_rate"] if settings.solver == "sgd" and method.batch_size else "constant"
    )
    monitor = None
    if schedule != "constant" or validated or (not one_pass and (plateau or limit)):
        monitor = Monitor(
            plateau,
            limit,
            validation and (lambda network: score(validation, network)),
            schedule,
            settings["power_t"] if schedule == "invscaling" else 0,
            method.step.block_rates(earlier.networks[0].layout)[0]
            if schedule == "invscaling"
            else 0,  # type: ignore[union-attr]
            data.count,
            earlier.report.get("t_", 0),
        )
    settings.warn_of_unused()

    starts: Sequence[Network | State] = earlier.networks
    if earlier.states and earlier.states[0].method == method.label:
        starts = earlier.states
    restarts = 0 if earlier.report else settings.restarts
    jobs = []
    for number, (network, start) in enumerate(zip(earlier.networks, starts, strict=True)):
        held_out = validation.examples(network.layout) if validation else None
        task = Task(
            data.examples(network.layout),
            held_out,
            method,
            stop,
            monitor,
            measure=restarts > 0 or not method.batch_size,
        )
        jobs.append(Job(f"network{number}-", task, start, fitting.seed, restarts))
    results = fitting.run(jobs)

    result, run = results[0], fitting.trainings[0].best_run()
    notes = run.notes if run else {}
    report = describe(result, data.count)
    report |= {"solver_": settings.solver, "alpha_": result.l2 * settings.alpha_per_l2}
    if validation:
        report |= {
            "validation_scores_": notes.get("scores", []),
            "best_validation_score_": score(validation, result.network),
        }
    if notes.get("out_of_evaluations"):
        report |= {
            "stop_reason_": "iterations",
            "stop_message_": f"Stopped after max_fun={limit} evaluations of the loss.",
        }
    _join(earlier.report, report)
    networks = [result.network for result in results] + list(earlier.networks[len(results) :])
    exhausted = not one_pass and report["stop_reason_"] == Reason.ITERATIONS
    states = [result.state for result in results] if len(results) == len(jobs) else []
    return Outcome(networks, earlier.shares, report, exhausted, states)


def _join(earlier: dict[str, Any], report: dict[str, Any]) -> None:
    """Curves and counts run on from one call to the next, but `n_iter_` is for this call alone."""
    for name in ("t_", "loss_curve_", "validation_loss_curve_", "validation_scores_"):
        if earlier.get(name) and report[name] is not None:
            report[name] = earlier[name] + report[name]
    if earlier.get("best_loss_") is not None and report["best_loss_"] is not None:
        report["best_loss_"] = float(np.fmin(earlier["best_loss_"], report["best_loss_"]))
