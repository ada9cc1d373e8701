"""Which columns a model takes, and how a table of them becomes a table of numbers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mlpcore._base import checks
from mlpcore._base.arrays import Array, is_sparse, pieces
from mlpcore.preprocessing import cells

COLUMN_KINDS = ("number", "boolean", "date", "text")


@dataclass(frozen=True)
class Column:
    """One input column. A text cell becomes its place in `categories`, or −1 if it has none."""

    name: str
    kind: str = "number"
    categories: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        checks.choice("kind", self.kind, COLUMN_KINDS)
        if not all(isinstance(text, str) for text in (self.name, *self.categories)):
            raise TypeError("a column's name and categories must be text")

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.categories)}

    def read(self, values: Any) -> Array:
        if self.kind == "text":
            places, distinct = cells.factorize(values)
            codes = [
                np.nan if cells.is_missing(v) else self._codes.get(cells.category_name(v), -1)
                for v in distinct
            ]
            return np.array([*codes, np.nan]).take(places)
        try:
            return cells.numbers(values, dates=self.kind == "date")
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"column {self.name!r} must hold {self.kind}s: {error}") from None


@dataclass(frozen=True)
class Schema:
    """The columns, in order. If they are `named`, a frame's columns are found by name."""

    columns: tuple[Column, ...]
    named: bool

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def has_text(self) -> bool:
        return any(column.kind == "text" for column in self.columns)

    def table(self, X: Any, owner: str = "the model") -> Any:
        """X as a 2-D array of numbers with NaN for missing cells, or still sparse.

        X is an array, a list of rows, a frame, or a mapping from names to columns.
        """
        if cells.is_frame(X) or (isinstance(X, Mapping) and not is_sparse(X)):
            table = self._from_columns(X, owner)
        else:
            table = self._from_rows(X if is_sparse(X) else as_array(X), owner)
        if table.shape[0] == 0:
            raise ValueError(f"X has no rows: its shape is {table.shape}")
        return table

    def explain(self, table: Any) -> None:
        """Raise for the value of a table of numbers that made the networks' inputs overflow."""
        advice = "which is too large; NaN marks a missing value"
        if is_sparse(table):
            largest = np.nanmax(abs(table.tocsr().data))
            raise ValueError(f"X holds {largest} (infinity or the like), {advice}") from None
        largest, row, column = 0.0, 0, 0
        for first, piece in pieces(table):
            sizes = np.nan_to_num(abs(piece.astype(np.float64)), posinf=np.inf)
            if sizes.max() > largest:
                largest = sizes.max()
                row, column = divmod(first * table.shape[1] + int(sizes.argmax()), table.shape[1])
        value = "infinity" if np.isinf(largest) else table[row, column]
        raise ValueError(
            f"X has {value} at row {row} of column {self.names[column]!r}, {advice}"
        ) from None

    def _from_columns(self, X: Any, owner: str) -> Array:
        names = column_names(X)
        if not self.named:
            self._require_shape((1, len(names)), owner)
        as_fitted = not self.has_text and (names == self.names or not self.named)
        if as_fitted and cells.is_frame(X) and (whole := _numeric_frame(X)) is not None:
            return whole
        found = split_columns(X)
        return self._read(self._pick(names, found) if self.named else found)

    def _from_rows(self, array: Any, owner: str) -> Any:
        self._require_shape(array.shape, owner)
        if array.dtype.kind in "fiub" and not self.has_text:
            return array
        return self._read(split_columns(array.toarray() if is_sparse(array) else array))

    def _read(self, found: list[Any]) -> Array:
        if len(lengths := {len(values) for values in found}) > 1:
            raise ValueError(f"X's columns differ in length: {sorted(lengths)}")
        table = np.empty((len(found[0]), len(found)), order="F")
        for place, (column, values) in enumerate(zip(self.columns, found, strict=True)):
            table[:, place] = column.read(values)
        return table

    def _pick(self, names: list[str], found: list[Any]) -> list[Any]:
        by_name = dict(zip(names, found, strict=True))
        if absent := [name for name in self.names if name not in by_name]:
            hint = checks.suggestion(absent[0], set(names) - set(self.names))
            raise ValueError(
                f"X lacks the columns {absent[:10]} that the model was fitted on{hint}"
            )
        return [by_name[name] for name in self.names]

    def _require_shape(self, shape: tuple[int, ...], owner: str) -> None:
        if len(shape) != 2:
            raise ValueError(
                f"X must be a table of rows, got shape {shape}. Reshape your data with "
                "X.reshape(1, -1) for one row, or X.reshape(-1, 1) for one column"
            )
        if shape[1] != len(self.columns):
            raise ValueError(
                f"X has {shape[1]} features, but {owner} is expecting {len(self.columns)} "
                "features as input"
            )


def _numeric_frame(X: Any) -> Array | None:
    """The whole frame at once, which is far faster than column by column, if it is all numbers."""
    if all(str(dtype).lower().startswith(("float", "int", "uint")) for dtype in set(X.dtypes)):
        array: Array = X.to_numpy()
        if array.dtype.kind in "fiu":
            return array
    return None


def as_array(X: Any) -> Array:
    if isinstance(X, np.ndarray) and type(X) is not np.ndarray and np.ma.is_masked(X):
        return np.asarray(np.ma.filled(X.astype(np.float64), np.nan))
    array = np.asarray(X)
    # NumPy would turn a list's numbers to text beside its text.
    return np.array(X, dtype=object) if array.dtype.kind == "U" and array is not X else array


def column_names(X: Any) -> list[str]:
    names = list(map(str, X if isinstance(X, Mapping) else list(X.columns)))
    if len(set(names)) < len(names):
        [(repeated, _)] = Counter(names).most_common(1)
        raise ValueError(f"X has more than one column called {repeated!r}")
    return names


def split_columns(X: Any) -> list[Any]:
    if isinstance(X, Mapping):
        return [np.atleast_1d(as_array(values)) for values in X.values()]
    return cells.frame_columns(X) if cells.is_frame(X) else list(X.T)
