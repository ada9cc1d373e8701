"""What the trainings of one call to `fit` share: threads, clock, checkpoint and progress bar."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mlpcore._base.parallel import run_jobs
from mlpcore._engine.restarts import Training
from mlpcore.network import Network
from mlpcore.result import Result
from mlpcore.stopping import Reason

if TYPE_CHECKING:
    from mlpcore._base.atomic import PathLike
    from mlpcore._engine.checkpoint import Checkpoint

# A checkpoint stays valid when these change.
_FREE_TO_CHANGE = ("max_iter", "max_time", "stop", "n_jobs", "verbose", "checkpoint")


class Outcome(NamedTuple):
    networks: Sequence[Network]
    shares: Sequence[float]
    report: dict[str, Any]
    out_of_iterations: bool = False
    memory: Any = None  # for the trainer that goes on from here


@dataclass
class Fitting:
    seed: int
    threads: int
    budget: float  # seconds
    started: float = field(default_factory=time.monotonic)
    checkpoint: Checkpoint | None = None
    on_burst: Callable[[int, float], None] | None = None
    trainings: list[Training] = field(default_factory=list)
    blends: bool = True  # whether the trainings make an average, or improve one network in turn

    @property
    def seconds_left(self) -> float:
        return self.started + self.budget - time.monotonic()

    def leave_time_to_train(self) -> None:
        """If reading the data has used up the time, a late model beats an untrained one."""
        self.started = max(self.started, time.monotonic() - self.budget / 2)

    def open_checkpoint(
        self, stack: ExitStack, path: PathLike, data_digest: str, parameters: dict[str, Any]
    ) -> None:
        from mlpcore._engine.checkpoint import Checkpoint

        fixed = {name: value for name, value in parameters.items() if name not in _FREE_TO_CHANGE}
        # A seed that was drawn, not given, is replaced by the one in the file.
        fixed["random_state"] = None if parameters["random_state"] is None else self.seed
        self.checkpoint = stack.enter_context(Checkpoint(path, data_digest, fixed, self.seed))
        self.seed = self.checkpoint.seed

    def show_progress(self, stack: ExitStack) -> None:
        from mlpcore._engine.progress_bar import progress_bar

        self.on_burst = stack.enter_context(progress_bar(None))

    def run(self, trainings: Sequence[Training]) -> list[Result]:
        """The results in order. Trainings after the first are left out once the time is up."""
        workers = min(self.threads, len(trainings))
        threads, deadline = self.threads // workers, self.started + self.budget
        self.trainings += trainings
        results: dict[int, Result] = {}

        def run_one(number: int) -> bool:
            result = results[number] = trainings[number].run(
                threads, deadline, on_burst=self.on_burst, checkpoint=self.checkpoint
            )
            if result.reason is Reason.DIVERGED:
                raise ValueError(result.message)
            return self.seconds_left > 0

        def cancel() -> None:
            for training in trainings:
                training.cancel()

        run_jobs(len(trainings), workers, run_one, cancel)
        return [results[number] for number in sorted(results)]

    def salvage(self) -> Outcome | None:
        """After an interruption: the best weights so far, of the runs that had got somewhere."""
        runs = [
            run for training in self.trainings if (run := training.best_run()) and run.iterations
        ]
        if not runs:
            return None
        losses = [
            np.nanmin(run.history()[3 if run.validated else 0], initial=np.inf) for run in runs
        ]
        runs = [run for run, loss in zip(runs, losses, strict=True) if loss <= 1.25 * min(losses)]
        runs = runs if self.blends else runs[-1:]
        furthest = runs[0].iterations
        report = {
            "n_iter_": furthest,
            "loss_curve_": runs[0].history()[0, 1:].tolist(),
            "stop_reason_": "interrupted",
            "stop_message_": f"Interrupted after {furthest} iterations.",
        }
        return Outcome([run.best_network() for run in runs], [1 / len(runs)] * len(runs), report)


def describe(result: Result, rows: int) -> dict[str, Any]:
    """A result as scikit-learn's fitted attributes."""
    curve = result.history.loss[1:].tolist()
    held_out = result.history.validation_loss[1:].tolist()
    validated = not np.isnan(result.history.validation_loss[0])
    return {
        "n_iter_": result.iterations,
        "t_": result.iterations * rows,
        "loss_curve_": curve,
        "loss_": curve[-1] if curve else result.loss,
        "best_loss_": None if validated else min(curve, default=result.loss),
        "validation_loss_curve_": held_out if validated else None,
        "validation_scores_": None,
        "best_validation_score_": None,
        "stop_reason_": str(result.reason),
        "stop_message_": result.message,
    }
