"""A first run and its restarts, and the choice of the best."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from mlpcore import _core
from mlpcore._base.parallel import run_jobs
from mlpcore._engine.examples import Examples, ExampleSource
from mlpcore._engine.method import Method
from mlpcore._engine.run import Listener, Run
from mlpcore.losses import CallerLoss
from mlpcore.network import Network
from mlpcore.result import Result, RunSummary, State
from mlpcore.stopping import Reason, Stop

if TYPE_CHECKING:
    from mlpcore._engine.checkpoint import Checkpoint

# Steps of fewer multiply-adds than this take about 0.1 ms or less, of which handing work to other
# threads would be a large part. Such runs go side by side instead, on one thread each.
_SMALL_STEP = 2e6
# 2⁶⁴ over the golden ratio: its multiples keep the restarts' seeds far from a user's 0, 1, 2...
_SEED_STRIDE = 0x9E3779B97F4A7C15


@dataclass(eq=False)
class Training:
    """A run from `start`, then `restarts` more from random points.

    The outcome is that of running them in order, however many run at once.
    """

    examples: ExampleSource
    validation: ExampleSource | None
    method: Method
    stop: Stop
    start: Network | State
    seed: int
    restarts: int = 0
    # Unlike a callback, it ends only its own run. Checkpoints save what it puts in the notes.
    monitor: Listener | None = None
    # False skips the passes over all rows that a run on batches makes for its first and final J.
    measure: bool = True
    name: str = "run"  # its key in a checkpoint

    def __post_init__(self) -> None:
        self._network = self.start if isinstance(self.start, Network) else self.start.network
        self._lock = threading.Lock()
        self._last_wanted = self.restarts
        self._running: dict[int, Run] = {}
        self._summaries: dict[int, RunSummary] = {}
        self._best: tuple[tuple[float, ...], Run, Result] | None = None

    def run(
        self,
        threads: int,
        deadline: float = math.inf,
        callback: Listener | None = None,
        on_burst: Callable[[int, float], None] | None = None,
        checkpoint: Checkpoint | None = None,
    ) -> Result:
        """`deadline` is on the clock of `time.monotonic`. `Stop.seconds` may bring it forward."""
        layout, seconds = self._network._layout, self.stop.seconds
        self.method.require_memory(layout, threads)
        self._callback, self._on_burst, self._checkpoint = callback, on_burst, checkpoint
        self._deadline = deadline if seconds is None else min(deadline, time.monotonic() + seconds)
        side_by_side = (
            self.restarts
            and callback is None
            and not isinstance(self.method.criterion, CallerLoss)  # it need not be thread-safe
            and isinstance(self.examples, Examples)
            and self.method.step_work(layout, self.examples.count) < _SMALL_STEP
        )
        self._workers = min(threads, self.restarts + 1) if side_by_side else 1
        self._threads = threads // self._workers
        try:
            if self.restarts:
                run_jobs(self.restarts + 1, self._workers, self._attempt, self.cancel)
            else:
                self._attempt(0)
        except _core.BadData:
            self.examples.explain()
            if self.validation:
                self.validation.explain()
            raise
        if self._best is None:
            raise _core.Cancelled("training was cancelled")
        result = self._best[2]
        if self.restarts:
            runs = tuple(
                run for n, run in sorted(self._summaries.items()) if n <= self._last_wanted
            )
            result = replace(result, runs=runs)
        return result

    def cancel(self, after: int = -1) -> None:
        """End the runs numbered above `after`, from any thread."""
        with self._lock:
            self._last_wanted = min(self._last_wanted, after)
            for number, run in self._running.items():
                if number > after:
                    run.team.cancel()

    def best_run(self) -> Run | None:
        """The best finished run or, after an interruption, the first unfinished one."""
        return self._best[1] if self._best else self._running.get(min(self._running, default=0))

    def _start_of(self, number: int) -> Network | State:
        if number == 0:
            return self.start
        return Network._wrap(
            self._network._layout, self._network._native.redrawn(self.seed, number)
        )

    def _attempt(self, number: int) -> bool:
        """Make one run, and say whether more are wanted."""
        key = f"{self.name}{number}"
        run = Run(
            self.examples,
            self.validation,
            self.method,
            self.stop,
            (self._checkpoint and self._checkpoint.get(key)) or self._start_of(number),
            (self.seed + number * _SEED_STRIDE) % 2**64,
            self._threads,
            number,
            self.monitor,
            self.measure,
        )
        with self._lock:
            if number > self._last_wanted:
                return False
            self._running[number] = run
        try:
            result = run.result(self._drive(run, key))
        except _core.Cancelled:
            if self._last_wanted < 0:
                raise
            return False

        if not self.restarts:
            self._best = ((), run, result)
            return False
        summary = result.runs[0]
        score = summary.validation_loss if self.validation else summary.loss
        won = result.reason is Reason.LOSS
        # The first run to reach `Stop.loss` wins. If none does, the lowest loss wins.
        rank = (0, number) if won else (1, math.inf if math.isnan(score) else score, number)
        with self._lock:
            del self._running[number]
            self._summaries[number] = summary
            if self._best is None or rank < self._best[0]:
                self._best = (rank, run, result)
        if won and self._workers > 1:
            self.cancel(after=number)
        return (
            not won and result.reason is not Reason.CALLBACK and time.monotonic() < self._deadline
        )

    def _drive(self, run: Run, key: str) -> Reason:
        reason = run.start()
        while reason is None:
            left = self._deadline - time.monotonic()
            if left <= 0:
                reason = Reason.SECONDS
                break
            before = run.iterations
            reason = run.advance(left, single=self._callback is not None)
            if self._on_burst:
                self._on_burst(run.iterations - before, run.latest[0])
            if self._callback and run.iterations > before and run.report_to(self._callback):
                reason = reason if reason in (Reason.LOSS, Reason.DIVERGED) else Reason.CALLBACK
            if self._checkpoint and self._checkpoint.due(key):
                self._checkpoint.put(key, run.snapshot())
        if self._checkpoint:
            self._checkpoint.put(key, run.snapshot())
        return reason
