"""Choosing the rows to hold out, for the estimators and the commands.

Rows that are tied, as copies or by the user's groups, always stay on one side.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore.preprocessing.copies import copies


@dataclass(frozen=True)
class Splitter:
    """`ties` has a number for each row, which tied rows share, and `classes` its class's code."""

    rows: int
    ties: Array | None = None
    classes: Array | None = None

    @classmethod
    def of(cls, table: Any, y: Array, stratify: bool, groups: Any = None) -> Splitter:
        """For a dense or CSR table of numbers, as from `Schema.table`."""
        ties = copies(table, y)
        if groups is not None:
            groups = group_codes(groups, len(y))
            ties = groups if ties is None else _joined(groups, ties)
        return cls(len(y), ties, _codes(y) if stratify else None)

    def take(self, chosen: Array) -> Splitter:
        """For the rows with these numbers."""
        return Splitter(
            len(chosen),
            None if self.ties is None else _codes(self.ties[chosen]),
            None if self.classes is None else self.classes[chosen],
        )

    @property
    def units(self) -> int:
        """How many independent rows there are: tied ones count once."""
        return self.rows if self.ties is None else int(self.ties.max()) + 1

    def parts(self, count: int, seed: int | np.random.Generator) -> Array:
        """Each row's part, from 0 to min(count, units) − 1. They are alike in size and classes."""
        order, _, _ = self._shuffled(np.random.default_rng(seed))
        turn, place = np.divmod(np.arange(len(order)), count)
        if self.ties is not None:  # there and back, or the first part would get the largest of each
            place = np.where(turn % 2, count - 1 - place, place)
        part = np.empty_like(place)
        part[order] = place
        return part if self.ties is None else part[self.ties]

    def held_out(self, share: float, seed: int | np.random.Generator) -> Array:
        """Mark about this share of the rows, and of each class. Every class keeps a training row.

        Where that leaves no row to hold out, none is marked.
        """
        order, sizes, classes = self._shuffled(np.random.default_rng(seed))
        wanted = math.ceil(share * len(order))
        last_of_class = np.bincount(classes)[classes] == 1
        spare = ~last_of_class & (sizes <= max(2 * share * self.rows, np.median(sizes)))
        order = order[spare[order]]
        count = min(wanted, len(order))
        held = np.zeros(len(sizes), dtype=bool)
        held[order[((np.arange(count) + 0.5) * len(order) / max(count, 1)).astype(np.intp)]] = True
        lost = np.bincount(classes, ~held)[classes] == 0
        held[np.flatnonzero(lost)[np.unique(classes[lost], return_index=True)[1]]] = False
        return held if self.ties is None else held[self.ties]

    def _shuffled(self, generator: np.random.Generator) -> tuple[Array, Array, Array]:
        """The units, ordered so that every k-th makes a fair sample; their sizes and classes."""
        classes = np.zeros(self.rows, np.intp) if self.classes is None else self.classes
        sizes, key = np.ones(self.rows, np.intp), classes
        if self.ties is not None:
            sizes = np.bincount(self.ties)
            # A group counts for its rarest class, which is the one that a part could lack.
            rarity = np.bincount(classes).argsort(kind="stable").argsort()
            rarest = np.full(len(sizes), len(rarity))
            np.minimum.at(rarest, self.ties, rarity[classes])
            classes, key = rarest, 64 * rarest + (63 - np.log2(sizes).astype(np.intp))
        order = generator.permutation(len(sizes))
        key = key.astype(np.min_scalar_type(key.max()))  # NumPy sorts short integers by radix
        return order[np.argsort(key[order], kind="stable")], sizes, classes


def group_codes(groups: Any, rows: int) -> Array:
    """The user's labels, checked, as numbers that count from 0."""
    labels = np.asarray(groups, dtype=object if isinstance(groups, list | tuple) else None)
    if labels.shape not in ((rows,), (rows, 1)):
        raise ValueError(
            f"groups must have shape ({rows},), a label for each row, got {labels.shape}"
        )
    labels = labels.ravel()
    codes = _codes(labels)
    distinct = np.empty(codes.max() + 1, labels.dtype)
    distinct[codes] = labels
    try:
        has_gaps = (distinct != distinct).any() or (labels.dtype == object and None in distinct)
    except TypeError:  # pandas' NA is neither equal nor unequal
        has_gaps = True
    if has_gaps:
        raise ValueError("groups has missing labels; give each such row a group of its own")
    return codes


def _codes(labels: Array) -> Array:
    if labels.dtype != object:
        return np.unique(labels, return_inverse=True)[1]
    known: dict[Any, int] = {}  # sorting every row's text is far slower
    return np.array([known.setdefault(label, len(known)) for label in labels.tolist()])


def _joined(groups: Array, copied: Array) -> Array:
    """Groups that share a row become one, unless that leaves too little to split."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = groups.max() + 1
    nodes = count + copied.max() + 1
    links = coo_array((np.ones(len(groups), bool), (groups, count + copied)), (nodes, nodes))
    joined: Array = connected_components(links, directed=False)[1][groups]
    largest = max(len(groups) / 4, np.bincount(groups).max())
    return joined if np.bincount(joined).max() <= largest else groups
