"""scikit-learn's rules between epochs: stopping on a plateau, and the rate schedules of "sgd"."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mlpcore._base import gaps
from mlpcore._base.arrays import Array
from mlpcore.estimators._data import Problem
from mlpcore.network import Network
from mlpcore.result import Progress


class Averaging(NamedTuple):
    """What it takes to turn an epoch's J into its mean over several outputs."""

    outputs: int
    l2: float
    batches: int
    first_penalty: float

    def loss(self, progress: Progress) -> float:
        notes, now = progress._notes, penalty(progress.network, self.l2)
        before, notes["penalty"] = notes.get("penalty", self.first_penalty), now
        during = before + (now - before) * (1 - 1 / self.batches) / 2  # as each batch began
        loss = float(mean_loss(progress.loss, during, self.outputs))
        notes.setdefault("losses", []).append(loss)
        return loss


@dataclass(frozen=True)
class Monitor:
    """It keeps its state in each run's notes, which restarts keep apart and checkpoints save."""

    plateau: tuple[float, float] | None = None  # `tol` and `n_iter_no_change`
    evaluation_limit: int | None = None
    score: Callable[[Network], float] | None = None  # on the validation rows, if there are any
    schedule: str = "constant"
    power: float = 0.0
    rate: float = 0.0
    rows: int = 0
    rows_seen_before: int = 0
    outputs: int = 1  # that `tol` is for the mean of
    averaging: Averaging | None = None

    def __call__(self, progress: Progress) -> bool:
        notes = progress._notes
        loss = self.averaging.loss(progress) if self.averaging else progress.loss / self.outputs
        if self.score:
            loss = progress.validation_loss / self.outputs
            notes.setdefault("scores", []).append(self.score(progress.network))
        if self.schedule == "invscaling":
            seen = self.rows_seen_before + progress.iteration * self.rows
            progress.scale_rate(self.rate / (seen + 1) ** self.power / progress.step)
        if self.evaluation_limit and progress.evaluations >= self.evaluation_limit:
            notes["out_of_evaluations"] = True
            return True
        if self.plateau is None:
            return False

        tolerance, patience = self.plateau
        best = notes.get("best", math.inf)
        notes["waited"] = notes.get("waited", 0) + 1 if loss >= best - tolerance else 0
        notes["best"] = min(best, loss)
        if notes["waited"] <= patience:
            return False
        if self.schedule != "adaptive" or progress.step <= 1e-6:
            return True
        progress.scale_rate(1 / 5)
        notes["waited"] = 0
        return False


def averaged_outputs(problem: Problem) -> int:
    """scikit-learn reports the squared loss as a mean over outputs, though it descends the sum."""
    return (
        problem.outputs if problem.target.task == "regression" and problem.loss == "squared" else 1
    )


def mean_loss(total: Any, its_penalty: float, outputs: int) -> Any:
    return (total - its_penalty) / outputs + its_penalty


def penalty(network: Network, l2: float) -> float:
    return l2 / 2 * sum(float(np.einsum("ij,ij", matrix, matrix)) for matrix in network.weights)


def scorer(problem: Problem) -> Callable[[Network], float] | None:
    if (held_out := problem.validation) is None:
        return None
    targets, weights = held_out.targets, held_out.weights
    inputs: Any = held_out.inputs
    score = _SCORES.get(problem.output, _r_squared)
    return lambda network: score(targets, network.predict(inputs, 1), weights)


def _class_accuracy(targets: Array, outputs: Array, weights: Array | None) -> float:
    return float(np.average(outputs.argmax(axis=1) == targets.argmax(axis=1), weights=weights))


def _label_accuracy(targets: Array, outputs: Array, weights: Array | None) -> float:
    return float(np.average(((outputs > 0.5) == (targets > 0.5)).all(axis=1), weights=weights))


def _r_squared(targets: Array, outputs: Array, weights: Array | None) -> float:
    """Without the half millisecond that scikit-learn's takes in every epoch."""
    spread = gaps.variance(targets, weights)
    error = gaps.mean((targets - outputs.astype(np.float64)) ** 2, weights)
    return float(np.mean(1 - np.divide(error, spread, out=np.ones_like(error), where=spread > 0)))


_SCORES = {"softmax": _class_accuracy, "sigmoid": _label_accuracy}  # by the output
