"""The default model: a few families of network, each trained on several folds of the rows.

A fold's held-out rows choose its network's best iteration. Together they calibrate each family and
set its share of the average.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from mlpcore._arrays import Array
from mlpcore._run import Task
from mlpcore.estimators import _blending
from mlpcore.estimators._data import Data, Problem, deal
from mlpcore.estimators._families import ADAM_FAMILIES, Design, second_order_design
from mlpcore.estimators._fitting import Fitting, Job, Outcome, describe
from mlpcore.network import Network
from mlpcore.result import Result
from mlpcore.stopping import Reason

_ROWS_TO_HOLD_OUT = 20  # with fewer, every row trains
_ROWS_TO_RACE = 2500  # from here, one fold shows which families deserve the others
_ROWS_FOR_FEWER_FOLDS = 10_000
_MOST_HELD_OUT = 20_000
_SMOOTHING = 0.1
# Multiply-adds a second on one thread, for planning within `max_time`: half a modern core's.
_CAUTIOUS_SPEED = 20e9


class Fold(NamedTuple):
    training: Array
    held_out: Data | None


@dataclass
class Family:
    design: Design
    results: list[Result] = field(default_factory=list)


def fit_recipe(fitting: Fitting, problem: Problem, max_iter: int | None) -> Outcome:
    data, output, loss = problem.data, problem.output, problem.loss
    folds = _make_folds(data, problem.validation, output, np.random.default_rng(fitting.seed))
    rows = len(folds[0].training)
    planned = [family.design(problem, rows) for family in ADAM_FAMILIES]
    planned += [design] if (design := second_order_design(problem, rows)) else []
    designs, fold_count, hurried = _within_limits(
        planned, len(folds), max_iter, fitting.budget / 2 * fitting.threads
    )
    folds, families = folds[:fold_count], [Family(design) for design in designs]
    trainer = _FoldTrainer(fitting, data, folds, output)

    if data.count >= _ROWS_TO_RACE:
        trainer.train(families, 1)
        families = [family for family, share, _ in _judge(families, folds, loss) if share > 0.15]
    if not families[0].results or fitting.seconds_left > 0:
        trainer.train(families, len(folds))
    judged = sorted(_judge(families, folds, loss), key=lambda entry: -entry[1])

    networks = [network for _, share, members in judged if share > 0 for network in members]
    shares = [share / len(members) for _, share, members in judged if share > 0 for _ in members]
    leader = judged[0][0].results[0]
    report = describe(leader, rows) | {"solver_": "recipe"}
    cut_short = max_iter is not None and max_iter < max(
        design.enough_iterations for design in planned
    )
    if hurried or fitting.seconds_left <= 0:
        reason, ending = Reason.SECONDS, "as far as max_time allowed"
    else:
        reason, ending = (
            Reason.ITERATIONS,
            f"for max_iter={max_iter} epochs" if cut_short else "to the end of their schedules",
        )
    report |= {
        "stop_reason_": str(reason),
        "stop_message_": f"Trained {len(networks)} networks {ending}.",
    }
    return Outcome(networks, shares, report, cut_short)


def _make_folds(
    data: Data, validation: Data | None, output: str, generator: np.random.Generator
) -> list[Fold]:
    count, parts = (
        (5, 5) if data.count < _ROWS_FOR_FEWER_FOLDS else (4, max(8, data.count // _MOST_HELD_OUT))
    )
    if validation or data.count < _ROWS_TO_HOLD_OUT:
        return [Fold(np.arange(data.count), validation)] * 3
    order = deal(
        data.count, data.all_targets.argmax(axis=1) if output == "softmax" else None, generator
    )
    held_out = [np.sort(order[part::parts]) for part in range(count)]
    return [Fold(np.delete(np.arange(data.count), rows), data.take(rows)) for rows in held_out]


def _within_limits(
    designs: list[Design], folds: int, max_iter: int | None, thread_seconds: float
) -> tuple[list[Design], int, bool]:
    """A schedule that is cut off never cools down, so time is saved in advance: on folds first,
    then on iterations, and last on rows."""
    iterations = [min(design.stop.iterations or 1, max_iter or 2**62) for design in designs]
    fold_work = sum(design.work * count for design, count in zip(designs, iterations, strict=True))
    affordable = _CAUTIOUS_SPEED * thread_seconds / fold_work
    fitted = []
    for design, count in zip(designs, iterations, strict=True):
        wanted = count * min(1, affordable)
        rows = design.rows if wanted >= 2 else max(100, math.ceil(design.rows * wanted / 2))
        fitted.append(
            design._replace(
                stop=replace(design.stop, iterations=max(min(count, 2), int(wanted))), rows=rows
            )
        )
    return fitted, int(max(1, min(folds, affordable))), affordable < folds


class _FoldTrainer:
    def __init__(self, fitting: Fitting, data: Data, folds: list[Fold], output: str) -> None:
        self._fitting, self._folds = fitting, folds
        self._data = self._smoothed = data
        self._output_bias: Any = 0
        if output in ("softmax", "sigmoid"):
            # Towards the classes' own frequencies: an even spread would swamp the rare ones.
            prior = np.average(data.all_targets, axis=0, weights=data.weights).astype(np.float32)
            smoothed = (
                data.all_targets * np.float32(1 - _SMOOTHING) + np.float32(_SMOOTHING) * prior
            )
            self._smoothed = replace(data, all_targets=np.minimum(smoothed, 1, out=smoothed))
            self._output_bias = np.log(prior + 1e-6) - (output == "sigmoid") * np.log(
                1 - prior + 1e-6
            )

    def train(self, families: list[Family], folds: int) -> None:
        """Bring each family up to this many folds."""
        wanted = [
            (family, fold) for fold in range(len(families[0].results), folds) for family in families
        ]
        results = (
            self._fitting.run([self._job(family.design, fold) for family, fold in wanted])
            if wanted
            else []
        )
        for (family, _), result in zip(wanted, results, strict=False):
            if (
                result.iterations > 0
                or result.reason is not Reason.SECONDS
                or not families[0].results
            ):
                family.results.append(result)

    def _job(self, design: Design, number: int) -> Job:
        chosen, held_out = self._folds[number]
        seed = 16 * self._fitting.seed + number
        if design.rows < len(chosen):
            chosen = np.sort(np.random.default_rng(seed).choice(chosen, design.rows, replace=False))
        data = (self._smoothed if design.family else self._data).take(chosen)
        stop = design.stop if held_out else replace(design.stop, patience=None)
        validation = held_out.examples(design.layout) if held_out else None
        task = Task(data.examples(design.layout), validation, design.method, stop, measure=False)
        return Job(f"{design.name}{number}-", task, design.network(seed, self._output_bias), seed)


def _judge(
    families: list[Family], folds: list[Fold], loss: Any
) -> list[tuple[Family, float, list[Network]]]:
    """Each family that has been trained, with its share and its calibrated networks."""
    families = [family for family in families if family.results]
    members = [[result.network for result in family.results] for family in families]
    held_out = [fold.held_out for fold in folds[: min(map(len, members))] if fold.held_out]
    if not held_out:
        return [
            (family, 1 / len(families), networks)
            for family, networks in zip(families, members, strict=True)
        ]
    targets = np.concatenate([rows.targets for rows in held_out])
    weights = np.concatenate(
        [np.ones(rows.count) if rows.weights is None else rows.weights for rows in held_out]
    )

    def outputs(networks: Any) -> Array:
        return np.concatenate(
            [rows.outputs(network, 1) for rows, network in zip(held_out, networks, strict=False)]
        )

    if (output := members[0][0].output) in ("softmax", "sigmoid"):
        for networks in members:
            gain, shift = _blending.fit_calibration(
                outputs(map(_blending.without_output, networks)), targets, weights, output
            )
            networks[:] = [_blending.calibrated(network, gain, shift) for network in networks]
    shares = _blending.best_shares(
        [outputs(networks) for networks in members], targets, weights, loss
    )
    return list(zip(families, shares, members, strict=True))
