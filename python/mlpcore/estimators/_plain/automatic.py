"""`solver="auto"` where "lm" does not suit: Adam and then L-BFGS, as far as held-out rows allow.

Noisy data stop within Adam's first epochs. Data with little noise go on to L-BFGS, whose penalty
falls with the held-out error as a Bayesian one would, so they end near what "lm" reaches. On few
such rows that is not enough, and a last round gives "lm" as many of the units as it can afford.
"""

import math
from typing import NamedTuple

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore._engine.method import Method
from mlpcore._engine.restarts import Training
from mlpcore._engine.run import CAUSES
from mlpcore.estimators._data import Data, Problem
from mlpcore.estimators._fitting import Fitting, Outcome
from mlpcore.estimators._plain.monitor import Monitor, scorer
from mlpcore.estimators._plain.narrowing import narrowed, widened
from mlpcore.estimators._plain.report import join, report_on
from mlpcore.estimators._plain.settings import PlainSettings
from mlpcore.estimators._plain.start import scikit_learns_start, start_near_a_constant
from mlpcore.layout import Layout
from mlpcore.network import Network
from mlpcore.result import Result
from mlpcore.steps import Fixed
from mlpcore.stopping import Reason, Stop

# Rates, penalties and patience were chosen on twelve public tables and on made-up ones.
_ADAM = ((3e-3, 200), (6e-4, 100))  # each round's rate and most epochs
_LBFGS_ROUND = 1000  # iterations between changes of the penalty
_NOISELESS = 5e-3  # below this held-out loss, a pause in its fall is seldom the end
_LBFGS_ITERATIONS = 6000
_LBFGS_WORK = 5e10  # weights × rows × iterations: a few seconds
_LITTLE_NOISE = 0.03  # as a held-out loss; with more, "lm" gains nothing
_LM_ITERATIONS = 200


class Round(NamedTuple):
    result: Result
    solver: str
    alpha: float

    @property
    def held_out_loss(self) -> float:
        return float(np.nanmin(self.result.history.validation_loss))


class Rounds:
    """Each round of training starts from the best weights so far."""

    def __init__(
        self, fitting: Fitting, problem: Problem, settings: PlainSettings, validation: Data
    ) -> None:
        self._fitting, self._problem, self._settings = fitting, problem, settings
        self._validation, self._rows = validation, problem.data.count
        self._weight = self._rows * problem.data.mean_weight
        self._monitor = Monitor(score=scorer(problem))
        self._left = settings.max_iter or math.inf
        self._rounds: list[Round] = []
        self._report: dict[str, object] = {}

    def train(self, layout: Layout) -> Outcome:
        adam = Method.checked(layout, "adam", None, self._problem.loss, "mean", 0, None)
        adam.require_memory(layout, self._fitting.threads)
        start = start_near_a_constant(layout, self._fitting.seed, self._problem)
        self._fitting.blends = False
        classifies = self._problem.target.task != "regression"
        batch_size = min(200, max(16, self._rows // 10))
        # About 4,000 steps without progress are enough, however many an epoch has.
        patience = min(20, max(5, 4000 * batch_size // self._rows))
        for rate, epochs in _ADAM:
            alpha = self._settings.alpha_or(1.0 if classifies else 0.03)
            self._run(start, "adam", Fixed(rate), batch_size, alpha, epochs, patience)
        affordable = min(_LBFGS_ITERATIONS, int(_LBFGS_WORK / self._rows / len(start.parameters)))
        while affordable >= 50:
            before, count = self._best.held_out_loss, min(affordable, _LBFGS_ROUND)
            alpha = self._settings.alpha_or(0.5 if classifies else min(0.3, 2 * before))
            self._run(
                start,
                "lbfgs",
                None,
                None,
                alpha,
                count,
                150 if classifies or before > _NOISELESS else count,
            )
            affordable = affordable - count if self._best.held_out_loss < 0.95 * before else 0
        if self._settings.allows_lm(self._problem.loss) and (
            self._best.held_out_loss < _LITTLE_NOISE and self._may_go_on
        ):
            self._run_lm(layout)
        return self._outcome(start)

    @property
    def _may_go_on(self) -> bool:
        return self._left > 0 and self._fitting.seconds_left > 0

    @property
    def _best(self) -> Round:
        return min(self._rounds, key=lambda each: each.held_out_loss)

    def _run(
        self,
        start: Network,
        solver: str,
        step: Fixed | None,
        batch_size: int | None,
        alpha: float,
        iterations: int,
        patience: int,
    ) -> None:
        problem, layout = self._problem, start.layout
        if self._rounds and not self._may_go_on:
            return
        l2 = alpha / self._weight
        precision = self._settings.precision if batch_size else None  # a line search needs it all
        method = Method.checked(
            layout, solver, step, problem.loss, "mean", l2, batch_size, precision=precision
        )
        start = self._best.result.network if self._rounds else start
        self._rounds.append(Round(self._train(start, method, iterations, patience), solver, alpha))

    def _run_lm(self, whole: Layout) -> None:
        if layout := narrowed(whole, self._rows):
            method = Method.checked(layout, "lm", None, "squared", "mean", "auto", None)
            start = scikit_learns_start(layout, self._fitting.seed)
            try:
                result = self._train(start, method, _LM_ITERATIONS, _LM_ITERATIONS)
            except KeyboardInterrupt:  # what is salvaged must have the whole layout
                del self._fitting.trainings[len(self._rounds) :]
                raise
            self._rounds.append(Round(result, "lm", result.l2 * self._weight))

    def _train(self, start: Network, method: Method, iterations: int, patience: int) -> Result:
        training = Training(
            self._problem.data.examples(start.layout),
            self._validation.examples(start.layout),
            method,
            Stop(gradient=None, iterations=int(min(iterations, self._left)), patience=patience),
            start,
            self._fitting.seed,
            0 if self._rounds else self._settings.restarts,
            self._monitor,
            False,
            f"round{len(self._rounds)}-",
        )
        [result] = self._fitting.run([training])
        self._left -= result.iterations
        report = report_on(training, result, self._problem, self._monitor)
        join(self._report, report)
        self._report = report
        return result

    def _outcome(self, start: Network) -> Outcome:
        best, last = self._best, self._rounds[-1].result
        network = widened(best.result.network, start)
        iterations = sum(each.result.iterations for each in self._rounds)
        reason = Reason.SECONDS if self._fitting.seconds_left <= 0 else last.reason
        reason = Reason.ITERATIONS if self._left <= 0 else reason
        report = self._report | {
            "solver_": best.solver,
            "alpha_": best.alpha,
            "n_iter_": iterations,
            "best_validation_score_": self._monitor.score and self._monitor.score(network),
            "stop_reason_": str(reason),
            "stop_message_": f"Stopped after {iterations} iterations: {CAUSES[reason]}.",
        }
        # The later rounds are a polish, so leaving them out is no cause for a warning.
        return Outcome([network], [1.0], report, self._left <= 0 and len(self._rounds) == 1)


def with_held_out_rows(problem: Problem, held: Array) -> Problem:
    data = problem.data
    return problem._replace(
        data=data.take(np.flatnonzero(~held)), validation=data.take(np.flatnonzero(held))
    )
