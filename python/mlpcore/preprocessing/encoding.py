"""Fitted scaling, imputation and coding of categories, as plain arrays that the core applies."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from mlpcore import _core
from mlpcore._base.arrays import Array, is_sparse
from mlpcore.preprocessing.derived import Curve, Key, Lookup

PER_FEATURE = ("source", "kind", "center", "scale", "fill")


class FeatureKind(IntEnum):
    NUMBER = 0
    MISSING = 1
    CATEGORY = 2
    UNSQUASHED = 3


@dataclass(frozen=True, eq=False)
class Encoding:
    """Makes a network's inputs from a table of numbers.

    The table's `columns` are followed by derived ones: the values of each of the `lookups`, and
    then one for each of the `curves`. With x in column source[f], input f is:

    UNSQUASHED: z = (x − center[f]) * scale[f] in float64, with fill[f] for an x of NaN.
    NUMBER: z / √(1 + (z/squash)²), or z if `squash` is 0.
    MISSING: 1 if x is NaN, and otherwise 0.
    CATEGORY: 1 if x equals center[f], and otherwise 0.
    """

    columns: int
    source: Array
    kind: Array
    center: Array
    scale: Array
    fill: Array
    squash: float
    lookups: tuple[Lookup, ...] = ()
    curves: tuple[Curve, ...] = ()

    def __post_init__(self) -> None:
        self.core  # noqa: B018 (the core checks the arrays against each other)

    @cached_property
    def core(self) -> _core.Encoding:
        return _core.Encoding(*self.as_dict().values())

    def as_dict(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_dict(cls, parts: dict[str, Any]) -> Encoding:
        """From `as_dict` after a trip through JSON, which turns tuples to lists."""
        lookups = tuple(
            Lookup(tuple(Key(*key) for key in keys), codes, values)
            for keys, codes, values in parts["lookups"]
        )
        curves = tuple(Curve(*curve) for curve in parts["curves"])
        parts = parts | {"lookups": lookups, "curves": curves}
        return cls(**parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoding, tuple(self.as_dict().values())

    @cached_property
    def keeps_zeros(self) -> bool:
        """Whether it only scales each column, so that a sparse table stays as sparse."""
        in_order = np.array_equal(self.source, np.arange(self.columns))
        return in_order and not (self.squash or self.kind.any() or self.center.any())

    @property
    def takes_gaps(self) -> bool:
        """False for a model from another library, whose `fill` is NaN."""
        return not np.isnan(self.fill).any()

    def rows(self, table: Any) -> _core.Rows:
        """The inputs. Those of a dense table are computed as they are read."""
        if not is_sparse(table):
            return _core.Rows(table, self.core)
        csr = self._scaled(table.tocsr()) if self.keeps_zeros else self.sparse_inputs(table)
        return _core.Rows.sparse(csr.indptr, csr.indices, csr.data, len(self.source))

    def sparse_inputs(self, table: Any) -> Any:
        """A sparse table's inputs as CSR. Only those in `filling` cost anything for a zero."""
        from scipy import sparse

        table, filling, keeping = table.tocsr(), self.filling, np.flatnonzero(~self.filling)
        entries = table[:, self.source[keeping]]
        entries.sum_duplicates()
        scaled = np.where(np.isnan(entries.data), 0, entries.data)
        scaled = scaled * self.scale[keeping][entries.indices]
        squashing = _core.Encoding(1, [0], [0], [0], [1], [0], self.squash, [], [])
        entries.data = _core.Rows(scaled[:, None], squashing).to_array(False, 1).ravel()
        used, compact = self._filling_alone
        filled = compact.rows(table[:, used].toarray()).to_array(False, 1)
        joined = sparse.hstack([sparse.csr_matrix(filled), entries], "csr")
        joined.indices = np.concatenate([np.flatnonzero(filling), keeping])[joined.indices]
        return joined

    @cached_property
    def filling(self) -> Array:
        """For each input, whether a cell of 0 or NaN may give it another value than 0."""
        own_number = (self.kind == FeatureKind.NUMBER) & (self.source < self.columns)
        return np.asarray(~own_number | (self.center != 0) | (self.fill != 0))

    @cached_property
    def _filling_alone(self) -> tuple[Array, Encoding]:
        """The columns that those inputs read, and their encoding for a table of only those."""
        source = self.source[self.filling]
        keys = [key for lookup in self.lookups for key in lookup.keys]
        read = [part.column for part in keys] + [curve.column for curve in self.curves]
        used = np.union1d(source[source < self.columns], np.array(read, np.int64))

        def moved(part: Any) -> Any:
            return part._replace(column=int(used.searchsorted(part.column)))

        parts: dict[str, Any] = {name: getattr(self, name)[self.filling] for name in PER_FEATURE}
        parts["source"] = used.searchsorted(source) + np.maximum(source - self.columns, 0)
        lookups = tuple(each._replace(keys=tuple(map(moved, each.keys))) for each in self.lookups)
        curves = tuple(map(moved, self.curves))
        return used, replace(self, columns=len(used), lookups=lookups, curves=curves, **parts)

    def _scaled(self, csr: Any) -> Any:
        filled = np.where(np.isnan(csr.data), self.fill[csr.indices], csr.data)
        values = filled * self.scale[csr.indices]
        if not (abs(values) < 1e38).all():
            raise _core.BadData("a sparse value is out of range")
        return type(csr)((values, csr.indices, csr.indptr), csr.shape)

    def slopes(self, table: Array) -> tuple[Array, Array]:
        """Each input's column of the table, and its derivative by that column in each row.

        Inputs that move in steps, such as categories and look-ups, have a derivative of 0.
        """
        first_curve = self.columns + sum(lookup.values.shape[1] for lookup in self.lookups)
        smooth = np.isin(self.kind, (FeatureKind.NUMBER, FeatureKind.UNSQUASHED))
        smooth &= (self.source < self.columns) | (self.source >= first_curve)
        columns = np.where(self.source < self.columns, self.source, 0)
        slopes = np.tile(self.scale * smooth, (len(table), 1))
        for feature in np.flatnonzero(self.source >= first_curve):
            curve = self.curves[self.source[feature] - first_curve]
            columns[feature] = curve.column
            slopes[:, feature] *= curve.slopes(table[:, curve.column])
        if self.squash:
            squashed = self.rows(table).to_array(False, 1) * (self.kind == FeatureKind.NUMBER)
            slopes *= np.maximum(1 - (squashed / self.squash) ** 2, 0) ** 1.5
        return columns, slopes
