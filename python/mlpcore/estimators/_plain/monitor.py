"""scikit-learn's rules between epochs: stopping on a plateau, and the rate schedules of "sgd"."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore.network import Network
from mlpcore.result import Progress


@dataclass(frozen=True)
class Monitor:
    """It keeps its state in each run's notes, which restarts keep apart and checkpoints save."""

    plateau: tuple[float, float] | None  # `tol` and `n_iter_no_change`
    evaluation_limit: int | None
    score: Callable[[Network], float] | None  # on the validation rows, if there are any
    schedule: str
    power: float
    rate: float
    rows: int
    rows_seen_before: int

    def __call__(self, progress: Progress) -> bool:
        notes = progress._notes
        if self.score:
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
        loss = progress.validation_loss if self.score else progress.loss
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


def accuracy(targets: Array, outputs: Array, weights: Array | None) -> float:
    if outputs.shape[1] > 1 and (targets.sum(axis=1) == 1).all():
        right = outputs.argmax(axis=1) == targets.argmax(axis=1)
    else:
        right = ((outputs > 0.5) == (targets > 0.5)).all(axis=1)
    return float(np.average(right, weights=weights))


def r_squared(targets: Array, outputs: Array, weights: Array | None) -> float:
    """Without the half millisecond that scikit-learn's takes in every epoch."""
    spread = np.average((targets - np.average(targets, 0, weights)) ** 2, 0, weights)
    error = np.average((targets - outputs.astype(np.float64)) ** 2, 0, weights)
    return float(np.mean(1 - np.divide(error, spread, out=np.ones_like(error), where=spread > 0)))
