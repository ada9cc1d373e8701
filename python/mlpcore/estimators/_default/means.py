"""A category as the mean target of its rows, and their number.

A row's own input is made from the rows of other parts, and a held-out row's from its fold's
training rows. Only the finished model's look-ups use every row.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore.estimators._default.inputs import squashed
from mlpcore.preprocessing.derived import KEY_CODES, Key, Lookup

PARTS = 10
_DEVIATION = 0.75  # that of a normal column in quartile ranges, like the other inputs


class Evidence(NamedTuple):
    """What means are taken of, for each row."""

    signals: Array  # (signals, rows): the targets, or a few mixtures of them
    weights: Array  # about 1, or 0 for a row that is held out
    parts: Array  # below PARTS, or PARTS itself for a row that is held out
    ties: Array | None

    def without(self, held_out: Array) -> Evidence:
        weights, parts = self.weights * ~held_out, np.where(held_out, PARTS, self.parts)
        return self._replace(weights=weights, parts=parts)

    def take(self, chosen: Array) -> Evidence:
        return Evidence(self.signals[:, chosen], self.weights[chosen], self.parts[chosen], None)


class StandIn(NamedTuple):
    """What a fold has in place of the finished model's look-up."""

    values: Array  # (values, rows)
    lookup: Lookup  # from its training rows


class Grouping(NamedTuple):
    """Rows that share the codes of one or two keys."""

    codes: Array  # ascending, as in `Lookup`
    members: Array  # each row's place among them

    @classmethod
    def of(cls, first: Array, second: Array | None = None) -> Grouping:
        stride = 1 if second is None else int(second.max()) + 1
        joint = first if second is None else first * stride + second
        if joint.max() < 8 * len(joint):  # counting is far quicker than sorting
            present = np.bincount(joint) > 0
            codes, members = np.flatnonzero(present), (present.cumsum() - 1)[joint]
        else:
            codes, members = np.unique(joint, return_inverse=True)
        return cls(
            codes if second is None else codes // stride * KEY_CODES + codes % stride, members
        )

    def means(self, evidence: Evidence) -> tuple[Array, Array]:
        """Each row's means from other parts, and each group's from all.

        They are distances from the overall mean, shrunk as far as the groups' scatter is noise.
        """
        groups, members = len(self.codes), self.members
        weights = evidence.weights
        overall = (evidence.signals * weights).sum(axis=1, keepdims=True) / weights.sum()
        weighted = (evidence.signals - overall) * weights
        cells = members * (PARTS + 1) + evidence.parts

        def sums(values: Array) -> tuple[Array, Array]:
            """For each group, and for each row's group without the row's part."""
            by_part = np.bincount(cells, values, groups * (PARTS + 1))
            whole = np.einsum("ij->i", by_part.reshape(groups, -1))
            return whole, whole[members] - by_part[cells]

        sizes, other_sizes = sums(weights)
        totals, others = map(np.array, zip(*map(sums, weighted), strict=True))
        # Rows of different parts covary by the variance between groups. A group counts by its rows.
        share = 1 / np.maximum(sizes, 1)[members]
        between = (weighted * others * share).sum() / max((weights * other_sizes * share).sum(), 1)
        variance = (weighted * (evidence.signals - overall)).sum() / weights.sum()
        prior = np.clip(variance / max(between, 1e-30) - 1, 0.05, 50)
        return others / (other_sizes + prior), totals / (sizes + prior)

    def counts(self, ties: Array | None) -> tuple[Array, Array]:
        """For each row, the others of its group that are not tied to it; and each group's size."""
        sizes = np.bincount(self.members)
        if ties is None:
            return sizes[self.members] - 1, sizes
        tied = Grouping.of(self.members, ties).members
        return sizes[self.members] - np.bincount(tied)[tied], sizes


def fit_means(
    keys: tuple[Key, ...],
    grouping: Grouping,
    evidence: Evidence,
    folds: Sequence[Evidence],
    aside: Sequence[Array],
) -> tuple[Lookup, list[StandIn]]:
    """The look-up for new rows, and its stand-in for each fold.

    With codes to set `aside`, the means are of what those do not explain, and there is no count.
    """
    others, sizes = map(np.log1p, grouping.counts(evidence.ties))
    center, unit = others.mean(), (others.std() + 0.3) / _DEVIATION

    def fit(evidence: Evidence) -> StandIn:
        signals, weights = evidence.signals, evidence.weights
        floor = 1e-3 * signals[:, weights > 0].std() + 1e-30
        for codes in aside:
            totals = np.bincount(codes, weights) + 1e-30
            signals = signals - [(np.bincount(codes, s * weights) / totals)[codes] for s in signals]
        by_row, by_group = grouping.means(evidence._replace(signals=signals))
        # A scale from all rows would tell a fold whether its held-out rows bear the means out.
        scale = _DEVIATION / (by_row.std(axis=1, keepdims=True) + floor)

        def inputs(means: Array, counts: Array) -> Array:
            parts = [squashed(means * scale)] + ([] if aside else [(counts - center) / unit])
            return np.vstack(parts, dtype=np.float32)

        # Networks make nothing sensible of values that they never saw, such as the count of a new
        # category where all others are common, or the mean of one whose rows are all in one group.
        seen = inputs(by_row, others)
        values = inputs(np.pad(by_group, ((0, 0), (0, 1))), np.append(sizes, 0))
        values = np.ascontiguousarray(values.T.clip(seen.min(axis=1), seen.max(axis=1)))
        return StandIn(seen, Lookup(keys, grouping.codes, values))

    return fit(evidence).lookup, [fit(fold) for fold in folds]
