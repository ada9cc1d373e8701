"""The default model's inputs one by one, and the `Encoding` that a choice of them makes."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore.preprocessing import Encoding, FeatureKind
from mlpcore.preprocessing.derived import Curve, Lookup

SQUASH = 3.0  # in quartile ranges: four standard deviations of a normal column


class Input(NamedTuple):
    source: int | Curve | Lookup
    kind: FeatureKind = FeatureKind.NUMBER
    center: float = 0.0
    scale: float = 1.0
    fill: float = 0.0
    place: int = 0  # among a look-up's values

    @property
    def columns(self) -> list[int]:
        """Those of the table that it reads."""
        if isinstance(self.source, Lookup):
            return [key.column for key in self.source.keys]
        return [self.source.column if isinstance(self.source, Curve) else self.source]


def looked_up(lookup: Lookup) -> list[Input]:
    """Its values, which are taken as they are."""
    places = range(lookup.values.shape[1])
    return [Input(lookup, FeatureKind.UNSQUASHED, place=place) for place in places]


def assemble(inputs: Sequence[Input], width: int, moved: Array | None = None) -> Encoding:
    """For a table of `width` columns, in which the inputs' column j is at moved[j]."""
    sources = {id(each.source): each.source for each in inputs}.values()
    lookups = [source for source in sources if isinstance(source, Lookup)]
    curves = [source for source in sources if isinstance(source, Curve)]
    widths = [lookup.values.shape[1] for lookup in lookups] + [1] * len(curves)
    derived = map(id, [*lookups, *curves])
    firsts = dict(zip(derived, accumulate(widths, initial=width), strict=False))

    def column(place: int) -> int:
        return place if moved is None else int(moved[place])

    def relocated(part: Any) -> Any:
        return part._replace(column=column(part.column))

    source = [
        firsts[id(each.source)] + each.place
        if isinstance(each.source, tuple)
        else column(each.source)
        for each in inputs
    ]
    kind, center, scale, fill = np.array([each[1:5] for each in inputs], np.float64).T.copy()
    return Encoding(
        width,
        np.array(source, np.int64),
        kind.astype(np.int64),
        center,
        scale,
        fill,
        SQUASH,
        tuple(lookup._replace(keys=tuple(map(relocated, lookup.keys))) for lookup in lookups),
        tuple(map(relocated, curves)),
    )


def squashed(z: Array) -> Array:
    """As the encoding does it."""
    z = np.clip(z, -1e9, 1e9)
    return np.asarray(z / np.sqrt(1 + (z / SQUASH) ** 2))
