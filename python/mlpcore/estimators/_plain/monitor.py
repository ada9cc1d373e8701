"""scikit-learn's rules between epochs: stopping on a plateau, and the rate schedules of "sgd"."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from mlpcore.network import Network
from mlpcore.result import Progress


@dataclass(frozen=True)
class Monitor:
    """Its memory is in each run's notes, so restarts keep theirs apart and checkpoints save it."""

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
