"""A first run and its restarts, and the choice of the best."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from mlpcore import _core
from mlpcore._base.parallel import run_jobs
from mlpcore._engine.examples import Examples
from mlpcore._engine.run import Run, Snapshot, Task
from mlpcore.network import Network
from mlpcore.result import Progress, Result, RunSummary, State
from mlpcore.stopping import Reason

if TYPE_CHECKING:
    from mlpcore._engine.checkpoint import Checkpoint

# Steps of fewer multiply-adds than this share threads poorly, so whole runs get one each instead.
_SMALL_STEP = 2e6


class Training:
    """Runs a task from `start`, then from `restarts` random points.

    The outcome is that of running them in order, however many run at once.
    """

    def __init__(
        self,
        task: Task,
        start: Network | State,
        seed: int,
        threads: int,
        restarts: int = 0,
        *,
        callback: Callable[[Progress], Any] | None = None,
        on_burst: Callable[[int, float], None] | None = None,
        checkpoint: Checkpoint | None = None,
        name: str = "run",
    ) -> None:
        self._task, self._start, self._seed, self._restarts = task, start, seed, restarts
        self._callback, self._on_burst = callback, on_burst
        self._checkpoint, self._name = checkpoint, name
        self._network = start if isinstance(start, Network) else start.network
        self._workers = (
            min(threads, restarts + 1) if restarts and self._suits_parallel_runs() else 1
        )
        self._threads = threads // self._workers
        task.method.require_memory(self._network._layout, threads)
        self._lock = threading.Lock()
        self._last_wanted = restarts
        self._running: dict[int, Run] = {}
        self._summaries: dict[int, RunSummary] = {}
        self._best: tuple[tuple[float, ...], Run, Result] | None = None

    def _suits_parallel_runs(self) -> bool:
        work = self._task.method.step_work(self._network._layout, self._task.examples.count)
        return (
            work < _SMALL_STEP
            and self._callback is None
            and isinstance(self._task.examples, Examples)
        )

    def run(self, deadline: float = math.inf) -> Result:
        """`deadline` is on the clock of `time.monotonic`. `Stop.seconds` may bring it forward."""
        seconds = self._task.stop.seconds
        self._deadline = deadline if seconds is None else min(deadline, time.monotonic() + seconds)
        try:
            if self._restarts:
                run_jobs(self._restarts + 1, self._workers, self._attempt, self.cancel)
            else:
                self._attempt(0)
        except _core.BadData:
            self._task.examples.explain()
            if self._task.validation:
                self._task.validation.explain()
            raise
        if self._best is None:
            raise _core.Cancelled("training was cancelled")
        result = self._best[2]
        if self._restarts:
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

    def _attempt(self, number: int) -> bool:
        """Make one run, and say whether more are wanted."""
        key = f"{self._name}{number}"
        start: Network | State | Snapshot | None = (
            self._checkpoint.get(key) if self._checkpoint else None
        )
        if start is None and number > 0:
            start = Network._wrap(
                self._network._layout, self._network._model.redrawn(self._seed, number)
            )
        seed = (self._seed + number * 0x9E3779B97F4A7C15) % 2**64
        run = Run(self._task, number, self._start if start is None else start, seed, self._threads)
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

        summary = result.runs[0]
        score = summary.validation_loss if self._task.validation else summary.loss
        won = result.reason is Reason.LOSS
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
