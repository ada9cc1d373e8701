"""How the families did on their held-out rows."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore._base.parallel import mapped
from mlpcore.estimators._default import blending
from mlpcore.estimators._default.families import Family
from mlpcore.estimators._default.features import Features
from mlpcore.estimators._default.members import Member

_CLOSE = 1.5  # standard errors of the difference


class Verdict(NamedTuple):
    """A family's share of the average, and its calibrated members."""

    family: Family
    share: float
    members: list[Member]
    close: bool = True  # whether these rows are too few to tell it from the best


def judge(
    features: Features, families: dict[Family, list[Member]], tried: int, threads: int
) -> list[Verdict]:
    """On the runs that they all have. The largest share comes first.

    The more families were `tried`, the more of a lead is luck, and the more even the shares are.
    With 19, the pull that suits 5 made the blend no better than that of the 5.
    """
    common = next(iter(families.values()))[: min(map(len, families.values()))]
    sides = [member.fold.held_out for member in common if member.fold.held_out]
    if not sides:
        return [Verdict(family, 1 / len(families), own) for family, own in families.items()]
    targets = np.concatenate([side.targets for side in sides])
    weights = np.concatenate([side.weights for side in sides])
    every_row = len(features.folds) > 1 and len(targets) == len(sides[0].sheet.table)

    def calibrate(members: list[Member]) -> tuple[Array, list[Member]]:
        pairs = zip(members, sides, strict=False)
        sums = np.concatenate([member.held_out_sums(side) for member, side in pairs])
        if features.output in blending.PROBABILITY_OUTPUTS:
            gain, shift = blending.fit_calibration(sums, targets, weights, features.output)
            sums = blending.probabilities(sums * gain + shift, features.output)
            members = [
                replace(m, network=blending.rescaled(m.network, gain, shift)) for m in members
            ]
        elif every_row and features.loss in ("squared", "poisson"):
            shift, sums = blending.centred(sums, targets, weights, features.output)
            members = [replace(m, network=blending.rescaled(m.network, 1, shift)) for m in members]
        return sums, members

    done = mapped(calibrate, list(families.values()), threads)
    outputs, calibrated = [sums for sums, _ in done], [members for _, members in done]
    pull = 10 * max(1, min(tried, 20) / 5) ** 2
    shares = blending.best_shares(outputs, targets, weights, features.output, features.loss, pull)
    close = _close_to_best(outputs, targets, weights)
    return sorted(
        map(Verdict, families, shares, calibrated, close), key=lambda verdict: -verdict.share
    )


def averaged(blends: list[list[Verdict]]) -> list[Verdict]:
    """One blend, in which each of these counts alike. The largest share comes first."""
    merged: dict[Family, Verdict] = {}
    for blend in blends:
        total = len(blends) * sum(verdict.share for verdict in blend)
        for verdict in blend:
            before = merged.get(verdict.family, verdict._replace(share=0))
            merged[verdict.family] = before._replace(share=before.share + verdict.share / total)
    return sorted(merged.values(), key=lambda verdict: -verdict.share)


def _close_to_best(outputs: list[Array], targets: Array, weights: Array) -> list[bool]:
    losses = np.array([np.nansum((part - targets) ** 2, 1) for part in outputs])
    losses = losses * (weights / weights.mean())
    behind = losses - losses[losses.mean(axis=1).argmin()]
    return list(behind.mean(axis=1) <= _CLOSE * behind.std(axis=1) / np.sqrt(len(targets)))
