"""The default model: a few families of network, each trained on several folds of the rows.

A fold's held-out rows choose its network's best iteration. Together they calibrate each family and
set its share of the average.
"""

from __future__ import annotations

import math
from typing import Any

from mlpcore._base import checks
from mlpcore.estimators._data import Sample
from mlpcore.estimators._default.ensemble import Ensemble
from mlpcore.estimators._default.families import Family
from mlpcore.estimators._default.features import Features
from mlpcore.estimators._default.insight import importances_and_intervals
from mlpcore.estimators._default.judging import Verdict, averaged, judge
from mlpcore.estimators._default.members import Attempt, Member, Nursery
from mlpcore.estimators._default.plan import Plan, make_plan
from mlpcore.estimators._fitting import Fitting, Outcome, describe
from mlpcore.intervals import Intervals
from mlpcore.preprocessing import Schema, Target
from mlpcore.result import Result
from mlpcore.stopping import Reason

_SHARE_TO_GO_ON = 0.15  # of the average after the race; more effort lets more go on
_SHARE_TO_STAY = 0.1  # a family with less adds more to a prediction's time than to its accuracy
_MOST_EFFORT = 1000
_VERSION_1_RUNS = ("sharp0-0", "smooth0-0", "lm0-0", "lbfgs0-0")


class DefaultTrainer:
    default_model = True

    def __init__(self, parameters: dict[str, Any]) -> None:
        self._loss, self._max_iter = parameters["loss"], parameters["max_iter"]
        self._effort = checks.integer("effort", parameters["effort"], 1, _MOST_EFFORT)
        self._attempts: dict[tuple[Family, int], Attempt] = {}
        self._results: dict[tuple[Family, int], Result] = {}
        self._intervals: Intervals | None = None

    def prepare(
        self,
        fitting: Fitting,
        schema: Schema,
        target: Target,
        sample: Sample,
        validation: Sample | None,
    ) -> Features:
        if fitting.checkpoint and any(map(fitting.checkpoint.get, _VERSION_1_RUNS)):
            raise ValueError(
                "this checkpoint holds the default model of mlpcore 0.1, whose networks today's "
                "cannot go on from. It is left as it is: finish the fit with that version, or "
                "choose another path to start afresh"
            )
        target = target.standardized(sample.y, sample.weights, self._loss)
        splitter = sample.splitter(target)
        return Features.of(
            schema, target, self._loss, sample, validation, splitter, fitting.seed, fitting.threads
        )

    def train(self, fitting: Fitting, features: Features) -> Outcome:
        nursery = Nursery(features, fitting.seed)
        plan = make_plan(fitting, features, nursery.aim, self._effort, self._max_iter)
        tried, threads = len(plan.families), fitting.threads
        # Threads that the race would leave idle start on later runs, which do not count in it.
        spare = 2 * threads // tried if threads > 4 else 0
        ahead = min(plan.runs, max(plan.race, spare))
        self._run(fitting, nursery, plan, plan.families, ahead)
        # Held-out rows that pick among many families partly pick luck. So with more effort, half of
        # the model is still the usual families' blend: more effort then seldom does harm.
        fields = [(plan.families[: plan.usual], 1)]
        fields += [(plan.families, self._effort)] * (tried > plan.usual)
        finalists = [self._race(features, plan, *field, threads) for field in fields]
        if fitting.seconds_left > 0:
            going_on = list(dict.fromkeys(family for own in finalists for family in own))
            self._run(fitting, nursery, plan, going_on, plan.runs)
        blends = []
        for (entered, effort), families in zip(fields, finalists, strict=True):
            verdicts = judge(features, self._members(families, plan.runs), len(entered), threads)
            least = min(_SHARE_TO_STAY / effort, verdicts[0].share)
            blends.append([verdict for verdict in verdicts if verdict.share >= least])
        verdicts = averaged(blends)

        if plan.hurried or fitting.seconds_left <= 0:
            reason, ending = Reason.SECONDS, "as far as max_time allowed"
        elif plan.cut_short:
            reason, ending = Reason.ITERATIONS, f"for max_iter={self._max_iter} epochs"
        else:
            reason, ending = Reason.ITERATIONS, "to the end of their schedules"
        ensemble = _ensemble(features, verdicts)
        importances, self._intervals = importances_and_intervals(ensemble, fitting.threads)
        count, rows = len(ensemble.members), len(features.folds[0].training.chosen)
        report = describe(self._results[verdicts[0].family, 0], rows) | {
            "solver_": "default",
            "stop_reason_": str(reason),
            "stop_message_": f"Trained {count} network{'s' * (count > 1)} {ending}.",
            "families_": {each.family.name: each.share for each in verdicts},
            "feature_importances_": importances,
        }
        return self._outcome(ensemble, report, plan.cut_short)

    def salvage(self, fitting: Fitting, features: Features) -> Outcome | None:
        """After an interruption: the best weights so far, of the runs that had got somewhere."""
        members: dict[Family, list[Member]] = {}
        for (family, number), attempt in self._attempts.items():
            run = attempt.training.best_run()
            if run and run.iterations and number == len(members.get(family, [])):
                members.setdefault(family, []).append(attempt.finished(run.best_network()))
        if not members or (outcome := fitting.salvage()) is None:
            return None
        return self._outcome(
            _ensemble(features, judge(features, members, len(members), 1)), outcome.report, False
        )

    def parts(self, features: Features) -> dict[str, Any]:
        return {
            "schema": features.schema,
            "encoding": self._kept.encoding(),
            "target": features.target,
            "trend": self._kept.trend(self._kept.shares),
            "intervals": self._intervals,
            "widens": features.target.classes is None,
        }

    def _outcome(self, ensemble: Ensemble, report: dict[str, Any], cut_short: bool) -> Outcome:
        self._kept = ensemble
        return Outcome(ensemble.networks, ensemble.shares, report, cut_short)

    def _race(
        self, features: Features, plan: Plan, families: list[Family], effort: int, threads: int
    ) -> list[Family]:
        """Those whose first runs earn them the others."""
        race = judge(features, self._members(families, plan.race), len(families), threads)
        least = min(_SHARE_TO_GO_ON / effort, race[0].share)
        return [verdict.family for verdict in race if verdict.share >= least or verdict.close]

    def _run(
        self, fitting: Fitting, nursery: Nursery, plan: Plan, families: list[Family], runs: int
    ) -> None:
        """Bring each family up to this many runs, or as far as the time allows."""
        wanted = [(family, run) for run in range(runs) for family in families]
        wanted = [key for key in wanted if key not in self._attempts]
        if not wanted:
            return
        self._attempts |= {key: nursery.attempt(*key, plan) for key in wanted}
        if fitting.budget == math.inf:  # the longest first, so that the threads end together
            wanted.sort(key=lambda key: -self._attempts[key].work)
        results = fitting.run([self._attempts[key].training for key in wanted])
        for key, result in zip(wanted, results, strict=False):
            too_late = result.iterations == 0 and result.reason is Reason.SECONDS
            if not too_late or not self._results:  # the model needs one network, trained or not
                self._results[key] = result

    def _members(self, families: list[Family], runs: int) -> dict[Family, list[Member]]:
        """Of each family that has any, its first runs."""
        members: dict[Family, list[Member]] = {}
        for family in families:
            for run in range(runs):
                if (result := self._results.get((family, run))) is None:
                    break
                member = self._attempts[family, run].finished(result.network)
                members.setdefault(family, []).append(member)
        return members


def _ensemble(features: Features, verdicts: list[Verdict]) -> Ensemble:
    kept = [verdict for verdict in verdicts if verdict.share > 0]
    members = [member for verdict in kept for member in verdict.members]
    shares = [share / len(own) for _, share, own, _ in kept for _ in own]
    return Ensemble(features, members, shares)
