"""The default model: a few families of network, each trained on several folds of the rows.

A fold's held-out rows choose its network's best iteration. Together they calibrate each family and
set its share of the average.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore._engine.restarts import Training
from mlpcore.estimators._data import Data, Problem, Sample
from mlpcore.estimators._default import blending
from mlpcore.estimators._default.families import Design
from mlpcore.estimators._default.plan import Fold, Plan, make_plan
from mlpcore.estimators._fitting import Fitting, Outcome, describe
from mlpcore.network import Network
from mlpcore.preprocessing import Schema, Target
from mlpcore.preprocessing.scaling import robust_encoding
from mlpcore.result import Result
from mlpcore.stopping import Reason

_ROWS_TO_RACE = 2500  # from here, one fold shows which families deserve the others
_SHARE_TO_GO_ON = 0.15  # of the average, after that fold
_SMOOTHING = 0.1  # the usual label smoothing; calibration takes its bias out again
_PROBABILITY_OUTPUTS = ("softmax", "sigmoid")


@dataclass
class Family:
    design: Design
    results: list[Result] = field(default_factory=list)


class Verdict(NamedTuple):
    """A family's share of the average, and its calibrated networks."""

    family: Family
    share: float
    networks: list[Network]


class DefaultTrainer:
    default_model = True

    def __init__(self, parameters: dict[str, Any]) -> None:
        self._loss, self._max_iter = parameters["loss"], parameters["max_iter"]

    def prepare(
        self,
        fitting: Fitting,
        schema: Schema,
        target: Target,
        sample: Sample,
        validation: Sample | None,
    ) -> Problem:
        target = target.standardized(sample.y, sample.weights, self._loss)
        encoding, graded = robust_encoding(schema, sample.table)
        problem = Problem.encode(
            schema, encoding, target, sample, validation, self._loss, "float32", fitting.threads
        )
        splitter = None if validation else sample.splitter(target)
        return problem._replace(graded=graded, splitter=splitter)

    def train(self, fitting: Fitting, problem: Problem) -> Outcome:
        plan = make_plan(fitting, problem, self._max_iter)
        verdicts = _train_families(fitting, problem, plan)

        networks: list[Network] = []
        shares: list[float] = []
        for _, share, members in verdicts:
            if share > 0:
                networks += members
                shares += [share / len(members)] * len(members)

        if plan.hurried or fitting.seconds_left <= 0:
            reason, ending = Reason.SECONDS, "as far as max_time allowed"
        elif plan.cut_short:
            reason, ending = Reason.ITERATIONS, f"for max_iter={self._max_iter} epochs"
        else:
            reason, ending = Reason.ITERATIONS, "to the end of their schedules"
        plural = "s" if len(networks) > 1 else ""
        report = describe(verdicts[0].family.results[0], len(plan.folds[0].training)) | {
            "solver_": "default",
            "stop_reason_": str(reason),
            "stop_message_": f"Trained {len(networks)} network{plural} {ending}.",
        }
        return Outcome(networks, shares, report, plan.cut_short)


def _train_families(fitting: Fitting, problem: Problem, plan: Plan) -> list[Verdict]:
    """The verdict on each family that stayed in, the largest share first."""
    families = [Family(design) for design in plan.designs]
    trainer = _FoldTrainer(fitting, problem, plan.folds)
    if problem.data.count >= _ROWS_TO_RACE:
        trainer.train(families, 1)
        race = _judge(families, plan.folds, problem)
        families = [verdict.family for verdict in race if verdict.share > _SHARE_TO_GO_ON]
    if not families[0].results or fitting.seconds_left > 0:
        trainer.train(families, len(plan.folds))
    return sorted(_judge(families, plan.folds, problem), key=lambda verdict: -verdict.share)


class _FoldTrainer:
    def __init__(self, fitting: Fitting, problem: Problem, folds: list[Fold]) -> None:
        self._fitting, self._folds = fitting, folds
        self._data = self._smoothed = problem.data
        self._output_bias: Array | float = 0
        if problem.output in _PROBABILITY_OUTPUTS:
            prior = np.average(self._data.all_targets, axis=0, weights=self._data.weights)
            prior = prior.astype(np.float32)
            self._smoothed = _smoothed(self._data, prior)
            self._output_bias = _logits(prior, problem.output)

    def train(self, families: list[Family], folds: int) -> None:
        """Bring each family up to this many folds, or as far as the time allows."""
        first = families[0]
        wanted = [(each, fold) for fold in range(len(first.results), folds) for each in families]
        if not wanted:
            return
        results = self._fitting.run(
            [self._training(family.design, fold) for family, fold in wanted]
        )
        for (family, _), result in zip(wanted, results, strict=False):
            too_late = result.iterations == 0 and result.reason is Reason.SECONDS
            if not too_late or not first.results:  # the model needs one network, trained or not
                family.results.append(result)

    def _training(self, design: Design, number: int) -> Training:
        chosen, held_out = self._folds[number]
        seed = 16 * self._fitting.seed + number
        if design.rows < len(chosen):
            chosen = np.sort(np.random.default_rng(seed).choice(chosen, design.rows, replace=False))
        data = (self._smoothed if design.family else self._data).take(chosen)
        stop = design.stop if held_out else replace(design.stop, patience=None)
        validation = held_out.examples(design.layout) if held_out else None
        examples, start = data.examples(design.layout), design.network(seed, self._output_bias)
        name = f"{design.name}{number}-"
        return Training(
            examples, validation, design.method, stop, start, seed, measure=False, name=name
        )


def _smoothed(data: Data, prior: Array) -> Data:
    """Labels moved towards the classes' own frequencies: an even spread would swamp rare ones."""
    targets = data.all_targets * np.float32(1 - _SMOOTHING) + np.float32(_SMOOTHING) * prior
    return replace(data, all_targets=np.minimum(targets, 1, out=targets))


def _logits(probabilities: Array, output: str) -> Array:
    logits: Array = np.log(probabilities + 1e-6)
    if output == "sigmoid":
        logits -= np.log(1 - probabilities + 1e-6)
    return logits


def _judge(families: list[Family], folds: list[Fold], problem: Problem) -> list[Verdict]:
    """Judge the families that have been trained, on the folds that they all have."""
    families = [family for family in families if family.results]
    members = [[result.network for result in family.results] for family in families]
    held_out = [fold.held_out for fold in folds[: min(map(len, members))] if fold.held_out]
    if not held_out:
        return list(map(Verdict, families, [1 / len(families)] * len(families), members))
    targets = np.concatenate([rows.targets for rows in held_out])
    weights = np.concatenate(
        [np.ones(rows.count) if rows.weights is None else rows.weights for rows in held_out]
    )

    def outputs(networks: Iterable[Network]) -> Array:
        """Each fold's network on the rows that it did not see."""
        pairs = zip(held_out, networks, strict=False)
        return np.concatenate([rows.outputs(network, 1) for rows, network in pairs])

    def calibrated(networks: list[Network]) -> list[Network]:
        logits = outputs(map(blending.without_output, networks))
        gain, shift = blending.fit_calibration(logits, targets, weights, problem.output)
        return [blending.calibrated(network, gain, shift) for network in networks]

    if problem.output in _PROBABILITY_OUTPUTS:
        members = list(map(calibrated, members))
    shares = blending.best_shares(list(map(outputs, members)), targets, weights, problem.loss)
    return list(map(Verdict, families, shares, members))
