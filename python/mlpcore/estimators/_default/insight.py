"""What the held-out rows say of the finished blend: which columns matter, and how far it errs."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from mlpcore._base.arrays import Array, is_sparse
from mlpcore._base.parallel import mapped
from mlpcore.estimators._default.ensemble import Ensemble
from mlpcore.estimators._default.folds import Side
from mlpcore.estimators._default.inputs import assemble
from mlpcore.estimators._default.spread import fit_intervals
from mlpcore.intervals import Intervals
from mlpcore.network import Network

_MOST_HELD_OUT = 20_000
_MOST_SHUFFLED = 32  # columns one by one; the others are shuffled together
_ROWS_TO_SHUFFLE = (250, 4000)


class HeldOut(NamedTuple):
    """A fold's rows, and a blend of the networks that did not train on them."""

    side: Side
    inputs: Any
    terms: list[tuple[Network, float]]

    def outputs(self, inputs: Any) -> Array:
        return np.sum([network.predict(inputs, 1) * share for network, share in self.terms], axis=0)  # type: ignore[no-any-return]


def importances_and_intervals(ensemble: Ensemble, threads: int) -> tuple[Array, Intervals | None]:
    features, folds = ensemble.features, []
    for fold in features.folds:
        mine = np.array([member.fold is fold for member in ensemble.members])
        if not mine.any():
            continue
        shares = mine * np.array(ensemble.shares)
        shares /= shares.sum()
        terms = [term for term in zip(ensemble.networks, shares.tolist(), strict=True) if term[1]]
        if (trend := ensemble.trend(shares.tolist())) is not None:
            terms.append((trend, 1.0))
        # Where too few rows were given to hold any out, the importances make do with the others.
        side = (fold.held_out or fold.training).at_most(_MOST_HELD_OUT // len(features.folds))
        folds.append(HeldOut(side, ensemble.values(side), terms))

    intervals = None
    if features.target.classes is None and features.folds[0].held_out:
        places = ensemble.common_places()
        inputs = [fold.inputs[:, places] for fold in folds]
        intervals = fit_intervals(
            np.concatenate([part.toarray() if is_sparse(part) else part for part in inputs]),
            places,
            np.concatenate(mapped(lambda fold: fold.outputs(fold.inputs), folds, threads)),
            np.concatenate([fold.side.targets for fold in folds]),
            np.concatenate([fold.side.weights for fold in folds]),
            None
            if features.ties is None
            else np.concatenate([features.ties[f.side.chosen] for f in folds]),
        )
    return _importances(ensemble, folds, threads), intervals


def _importances(ensemble: Ensemble, folds: list[HeldOut], threads: int) -> Array:
    """By how much the squared error grows when a column's inputs are shuffled among the rows.

    Columns with the smallest weights are shuffled together, and share the growth by their weights.
    """
    features = ensemble.features
    pairs = [
        (place, column) for place, each in enumerate(ensemble.inputs) for column in each.columns
    ]
    places, columns = np.array(pairs).T
    pull = np.bincount(columns, _pull(folds[0])[places], len(features.division.columns))
    order = np.argsort(-pull, kind="stable")[: np.count_nonzero(pull)]
    groups = [*order[:_MOST_SHUFFLED, None], order[_MOST_SHUFFLED:]]
    # About as much work as three passes over the table, of the dozens that training makes.
    rows = np.clip(3 * len(features.folds[0].training.chosen) // len(groups), *_ROWS_TO_SHUFFLE)
    growth = np.zeros((len(folds), len(pull)))

    def shuffle(number: int) -> None:
        fold = folds[number]
        some = np.random.default_rng(number).permutation(len(fold.side.chosen))[
            : rows // len(folds)
        ]
        side, inputs = Side(fold.side.sheet, fold.side.chosen[some]), fold.inputs[some]
        table, donors = side.sheet.table[side.chosen], np.roll(np.arange(len(some)), 1)
        # A pair's mean is looked up again, or its other column would seem to be shuffled too.
        pairs = ensemble.pairs(side)
        of_pairs = assemble(list(pairs.values()), table.shape[1]) if pairs else None

        def error(group: Array) -> float:
            moved = np.zeros(inputs.shape[1], bool)
            moved[places[np.isin(columns, group)]] = True
            if is_sparse(inputs):
                mixed = (inputs.multiply(~moved) + inputs[donors].multiply(moved)).tocsr()
            else:
                mixed = np.where(moved, inputs[donors], inputs)
            if of_pairs and not is_sparse(inputs):
                cells = np.where(np.isin(np.arange(table.shape[1]), group), table[donors], table)
                mixed[:, list(pairs)] = of_pairs.rows(cells).to_array(True, 1)
            squares = np.nansum((fold.outputs(mixed) - side.targets) ** 2, 1)
            return float(np.average(squares, weights=side.weights))

        before = error(order[:0])
        for group in filter(len, groups):
            growth[number, group] = (error(group) - before) * pull[group] / pull[group].sum()

    mapped(shuffle, range(len(folds)), threads)
    importances = np.zeros(len(features.schema.columns))
    importances[features.division.columns] = np.maximum(growth.sum(axis=0), 0)
    if not importances.sum() > 0:  # no column helps, so none matters more than another
        importances[:] = 1
    return np.asarray(importances / importances.sum())


def _pull(fold: HeldOut) -> Array:
    """For each input, the squares of the first weights that read it, times its variance."""
    width, pull = fold.inputs.shape[1], np.zeros(fold.inputs.shape[1])
    for network, share in fold.terms:
        squares = (network.weights[0].astype(np.float64) ** 2).sum(axis=1) * share
        pull += squares[:width]
        if network.layout.waves:
            waves = squares[width:].reshape(network.layout.waves).sum(axis=1)
            pull[: len(waves)] += waves
    if is_sparse(fold.inputs):
        return np.asarray(pull * np.asarray(fold.inputs.power(2).mean(axis=0)).ravel())
    return np.asarray(pull * fold.inputs.var(axis=0))
