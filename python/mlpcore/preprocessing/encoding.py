"""Fitted scaling, imputation and one-hot coding, as plain arrays that the core applies."""

from __future__ import annotations

from dataclasses import dataclass, fields
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from mlpcore import _core
from mlpcore._base.arrays import Array, is_sparse


class FeatureKind(IntEnum):
    NUMBER = 0
    MISSING = 1
    CATEGORY = 2


@dataclass(frozen=True, eq=False)
class Encoding:
    """Makes a network's inputs from a table of numbers. With x = table[:, source[f]], input f is:

    NUMBER: z = (x − center[f]) * scale[f] in float64, with fill[f] for an x of NaN; and then,
    unless `squash` is 0, z / √(1 + (z/squash)²).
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

    def __post_init__(self) -> None:
        self.core  # noqa: B018 (the core checks the arrays against each other)

    @cached_property
    def core(self) -> _core.Encoding:
        return _core.Encoding(*self.as_dict().values())

    def as_dict(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoding, tuple(self.as_dict().values())

    @cached_property
    def keeps_zeros(self) -> bool:
        """Whether it only scales each column, so that a sparse table stays sparse."""
        in_order = np.array_equal(self.source, np.arange(self.columns))
        return in_order and not (self.squash or self.kind.any() or self.center.any())

    def rows(self, table: Any) -> _core.Rows:
        """The inputs, computed as they are read. A sparse table needs `keeps_zeros`."""
        if not is_sparse(table):
            return _core.Rows(table, self.core)
        csr = table.tocsr()
        filled = np.where(np.isnan(csr.data), self.fill[csr.indices], csr.data)
        values = filled * self.scale[csr.indices]
        if not (abs(values) < 1e38).all():
            raise _core.BadData("a sparse value is out of range")
        return _core.Rows.sparse(csr.indptr, csr.indices, values, self.columns)
