"""Which keys, and which pairs of them, have target means that say something new."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore.estimators._default.means import Evidence, Grouping

# In standard errors. One must stand out from all that were tried. Once one has, weak ones help too,
# in ways that a linear fit does not show: on two tables of IDs they cut the error by 4% and 20%.
_CLEAR = 4.0
_MOST_SIGNALS = 4
_CELLS_TO_TRY = 2e6  # rows times pairs


class Search:
    """Compares out-of-part means with what is left of the signals, on a sample of the rows."""

    def __init__(self, codes: Sequence[Array], evidence: Evidence, explained: Array) -> None:
        """`codes` has each key's, and `explained` a linear fit's guess at each signal."""
        self._codes = codes
        self._evidence = evidence._replace(signals=evidence.signals[:_MOST_SIGNALS])
        self._left = _centred(self._evidence.signals)
        self._taken: list[Array] = []
        self._strengths = [self._score(self._means((key,))) for key in range(len(codes))]
        self._take(_centred(explained[:_MOST_SIGNALS]))

    def take(self, key: int) -> None:
        """That key's means are inputs already."""
        self._take(self._means((key,)))

    def choose(
        self, old: list[int], new: list[int], most: int, among_old: bool
    ) -> list[tuple[int, ...]]:
        """Among the `new` keys, their pairs with any key, and if asked the pairs of the `old`."""
        affordable = int(np.clip(np.sqrt(2 * _CELLS_TO_TRY / self._left.size), 6, 14))
        strongest = sorted(old + new, key=lambda key: -self._strengths[key])[:affordable]
        candidates: list[tuple[int, ...]] = [(key,) for key in new]
        candidates += [
            pair for pair in combinations(strongest, 2) if among_old or not set(pair) <= set(old)
        ]
        scores = np.array([self._score(self._means(keys)) for keys in candidates])
        if not scores.max(initial=0) > _CLEAR:
            return []
        best = np.argsort(-scores, kind="stable")[:most]
        chosen = [candidates[place] for place in best]
        for keys in chosen[:4]:
            self._take(self._means(keys))
        return chosen

    def _means(self, keys: tuple[int, ...]) -> Array:
        return _centred(Grouping.of(*(self._codes[key] for key in keys)).means(self._evidence)[0])

    def _new_part(self, means: Array) -> Array:
        """What is not in those taken, at about unit length unless next to nothing is left."""
        floor = 1e-3 * _dots(means, means) + 1e-20
        for taken in self._taken:
            means = means - _dots(means, taken) * taken
        return np.asarray(means / np.sqrt(_dots(means, means) + floor))

    def _score(self, means: Array) -> float:
        deviations = np.sqrt(_dots(self._left, self._left) / self._left.shape[1]) + 1e-6
        errors = _dots(self._new_part(means), self._left) / deviations
        return float(errors.sum() / np.sqrt(len(errors)))

    def _take(self, means: Array) -> None:
        self._taken.append(direction := self._new_part(means))
        self._left = self._left - _dots(self._left, direction) * direction


def _centred(values: Array) -> Array:
    return np.asarray(values - values.mean(axis=1, keepdims=True), np.float32)


def _dots(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", first, second)[:, None])
