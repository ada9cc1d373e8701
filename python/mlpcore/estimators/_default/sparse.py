"""A sparse table as a dense one of its common columns, and a sparse tail of the rare ones."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from mlpcore._base.arrays import Array, is_sparse
from mlpcore.estimators._default.inputs import Input, assemble
from mlpcore.preprocessing import Schema

_DENSE_CELLS = 2**22  # up to here, every column with a use is made dense
_COMMON = 16  # a column with an entry in one row of so many takes about as much room either way
_LONGEST_TAIL = 2**17  # the commonest are kept; each costs a row of weights in every network


class Division(NamedTuple):
    """Inputs number their columns by their place in `columns`: the dense ones, then the tail."""

    columns: Array
    dense: int
    tail: list[Input]

    @classmethod
    def of(cls, schema: Schema, table: Any) -> Division:
        rows, width = table.shape
        if not is_sparse(table):
            return cls(np.arange(width), width, [])
        sizes = np.nan_to_num(abs(table.data.astype(np.float64)), posinf=np.inf)
        if not (sizes < 1e307).all():
            schema.explain(table)
        entries = np.bincount(table.indices[table.data != 0], minlength=width)
        useful = np.flatnonzero(entries > 1)  # a single entry teaches nothing about other rows
        if rows * len(useful) <= _DENSE_CELLS:
            useful = useful if len(useful) else np.arange(1)
            return cls(useful, len(useful), [])
        common = entries[useful] * _COMMON >= rows
        common[entries[useful].argmax()] = True
        rare = useful[~common]
        rare = np.sort(rare[np.argsort(-entries[rare], kind="stable")[:_LONGEST_TAIL]])
        # The geometric mean of a column's entries, which one wild entry hardly moves.
        logs = np.bincount(table.indices, np.log(np.where(sizes > 1e-300, sizes, 1)), width)
        scales = np.exp(-logs[rare] / entries[rare]).tolist()
        dense = int(common.sum())
        tail = [Input(dense + place, scale=scale) for place, scale in enumerate(scales)]
        return cls(np.concatenate([useful[common], rare]), dense, tail)

    def dense_part(self, table: Any) -> Array:
        if not is_sparse(table):
            whole = self.dense == table.shape[1]
            return table if whole else table[:, self.columns[: self.dense]]  # type: ignore[no-any-return]
        return np.asarray(table[:, self.columns[: self.dense]].toarray())

    def tail_inputs(self, table: Any) -> Any:
        """As CSR, or None without a tail."""
        if not self.tail:
            return None
        from scipy.sparse import csr_matrix

        return assemble(self.tail, table.shape[1], self.columns).sparse_inputs(csr_matrix(table))
