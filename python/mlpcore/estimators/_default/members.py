"""The default model's networks, each trained on one fold and on its own choice of the inputs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from mlpcore._base import gaps
from mlpcore._base.arrays import Array
from mlpcore._engine.restarts import Training
from mlpcore.estimators._default import blending
from mlpcore.estimators._default.families import Aim, Family
from mlpcore.estimators._default.features import Features
from mlpcore.estimators._default.folds import Fold, Sheet, Side
from mlpcore.estimators._default.plan import Plan
from mlpcore.estimators._default.trend import Line
from mlpcore.losses import Huber
from mlpcore.network import Network


@dataclass(frozen=True, eq=False)
class Member:
    """Its output is the network's on the inputs in `view`, plus the line's if it has one."""

    network: Network
    view: Array
    fold: Fold
    line: Line | None

    def held_out_sums(self, side: Side) -> Array:
        """The outputs, or for probabilities their logits."""
        network = self.network
        if network.output in blending.PROBABILITY_OUTPUTS:
            network = blending.without_output(network)
        sums = network.predict(side.inputs(self.view), 1)  # type: ignore[arg-type]
        return sums if self.line is None else sums + self.line.outputs(side.sheet, side.chosen)


class Attempt(NamedTuple):
    """A member in training, on targets that are in units of `scale`."""

    training: Training
    member: Member
    scale: float
    work: float

    def finished(self, network: Network) -> Member:
        return replace(self.member, network=blending.rescaled(network, self.scale, 0))


class Nursery:
    """Sets up the trainings. Families share the targets that it prepares."""

    def __init__(self, features: Features, seed: int) -> None:
        self._features, self._seed = features, seed
        sheet = features.folds[0].training.sheet
        self._targets = sheet.targets
        self._prior = np.average(sheet.targets, 0, sheet.weights).astype(np.float32)
        self._smoothed, self._residuals = cache(self._smooth), cache(self._subtract_line)
        bias: Array | float = 0
        if features.output in blending.PROBABILITY_OUTPUTS:
            bias = np.log(self._prior + 1e-6)
            if features.output == "sigmoid":
                bias -= np.log(1 - self._prior + 1e-6)
        self.aim = Aim(features.loss, bias)

    def attempt(self, family: Family, run: int, plan: Plan) -> Attempt:
        features, aim, scale, line = self._features, self.aim, 1.0, None
        number = run % len(features.folds)
        fold = features.folds[number]
        rows, held_out = fold.training, fold.held_out
        targets = self._smoothed(family.smoothing)
        true_targets = held_out.sheet.targets if held_out else targets
        if family.on_trend and features.trend:
            line = features.trend.lines[number]
            targets = self._residuals(number, rows.sheet)
            scale = max(float(gaps.variance(targets[rows.chosen].ravel())) ** 0.5, 1e-6)
            targets = targets / np.float32(scale)
            true_targets = self._residuals(number, held_out.sheet) / scale if held_out else targets
            if isinstance(aim.loss, Huber) or aim.loss == "huber":
                delta = getattr(aim.loss, "delta", Huber.delta)
                aim = aim._replace(loss=Huber(min(delta / scale, 1e30)))

        seed = 2**16 * self._seed + 16 * plan.families.index(family) + run
        design = plan.limited(family.design(features, fold, aim, seed))
        if design.rows < len(rows.chosen):
            chosen = np.random.default_rng(seed).choice(rows.chosen, design.rows, replace=False)
            rows = Side(rows.sheet, np.sort(chosen))
        layout = design.start.layout
        training = Training(
            rows.examples(layout, design.view, targets),
            held_out.examples(layout, design.view, true_targets) if held_out else None,
            design.method,
            design.stop if held_out else replace(design.stop, patience=None),
            design.start,
            seed,
            measure=False,
            name=f"{family.name}/{run}-",
        )
        member = Member(design.start, design.view, fold, line)
        return Attempt(training, member, scale, design.work * (design.stop.iterations or 1))

    def _smooth(self, share: float) -> Array:
        """Labels moved towards the classes' frequencies: an even spread would swamp rare ones."""
        if not share or self._features.output not in blending.PROBABILITY_OUTPUTS:
            return self._targets
        targets = self._targets * np.float32(1 - share) + np.float32(share) * self._prior
        return np.asarray(np.minimum(targets, 1, out=targets))

    def _subtract_line(self, fold: int, sheet: Sheet) -> Array:
        trend = self._features.trend
        return sheet.targets - trend.lines[fold].outputs(sheet) if trend else sheet.targets
