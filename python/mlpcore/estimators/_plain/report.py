"""A plain network's training, as scikit-learn's fitted attributes."""

from dataclasses import replace
from typing import Any

from mlpcore._engine.restarts import Training
from mlpcore.estimators._data import Problem
from mlpcore.estimators._fitting import describe
from mlpcore.estimators._plain.monitor import Monitor, averaged_outputs, mean_loss, penalty
from mlpcore.result import Result
from mlpcore.stopping import Reason


def report_on(
    training: Training, result: Result, problem: Problem, monitor: Monitor | None
) -> dict[str, Any]:
    run = training.best_run()
    notes = run.notes if run else {}
    if (outputs := averaged_outputs(problem)) > 1:
        history, fixed = result.history, penalty(result.state.network, result.l2)
        losses = mean_loss(history.loss, fixed, outputs)
        if epochs := notes.get("losses"):
            losses[-len(epochs) :] = epochs
        history = history._replace(loss=losses, validation_loss=history.validation_loss / outputs)
        result = replace(result, history=history, loss=mean_loss(result.loss, fixed, outputs))
    report = describe(result, problem.data.count)
    if monitor and monitor.score:
        report["validation_scores_"] = list(notes.get("scores", []))
        report["best_validation_score_"] = monitor.score(result.network)
    if monitor and notes.get("out_of_evaluations"):
        report["stop_reason_"] = str(Reason.ITERATIONS)
        report["stop_message_"] = f"Stopped after max_fun={monitor.evaluation_limit} evaluations."
    return report


def join(earlier: dict[str, Any], report: dict[str, Any]) -> None:
    """Curves and counts run on from one call to the next, but `n_iter_` is for this call alone."""
    for name in ("t_", "loss_curve_", "validation_loss_curve_", "validation_scores_"):
        if (total := earlier.get(name)) and report[name] is not None:
            # A list grows in place, or a long stream would take quadratic time.
            total += report[name]
            report[name] = total
    if earlier.get("best_loss_") is not None and report["best_loss_"] is not None:
        report["best_loss_"] = min(earlier["best_loss_"], report["best_loss_"])
