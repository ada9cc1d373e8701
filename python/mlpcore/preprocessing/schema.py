"""Which columns a model takes, and how a table of them becomes a table of numbers."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mlpcore._base import checks
from mlpcore._base.arrays import Array, is_sparse, pieces
from mlpcore.errors import UnknownCategoryWarning
from mlpcore.preprocessing import cells, frames
from mlpcore.preprocessing.columns import Column, NumberedColumns


@dataclass(frozen=True)
class Schema:
    """The columns, in order. If they are `named`, a frame's columns are found by name.

    `missing` holds the marks, such as "-999", that training took for a missing cell. The
    `placeholders`, such as "-", are marks too, but not in a text column.
    """

    columns: Sequence[Column]
    named: bool
    missing: tuple[str, ...] = field(default=(), repr=False)
    placeholders: tuple[str, ...] = field(default=(), repr=False)

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def numbered(self) -> bool:
        return isinstance(self.columns, NumberedColumns)

    @cached_property
    def kinds(self) -> set[str]:
        return {"number"} if self.numbered else {column.kind for column in self.columns}

    @cached_property
    def has_text(self) -> bool:
        return "text" in self.kinds

    @cached_property
    def missing_numbers(self) -> list[float]:
        """The marks that a number column may hold as values, in float64 or float32."""
        values = (cells.value_of(mark) for mark in self.missing if mark[-1:].isdigit())
        numbers = [float(value) for value in values if isinstance(value, int | float)]
        return sorted({*numbers, *(cells.single(number) for number in numbers if number % 1)})

    @cached_property
    def takes_numbers_as_given(self) -> bool:
        """An empty column does not prevent it, since no input depends on one."""
        return not (self.has_text or self.missing_numbers)

    def marks(self, column: Column) -> tuple[str, ...]:
        return self.missing if column.kind == "text" else self.missing + self.placeholders

    def table(self, X: Any, owner: str = "the model") -> Any:
        """X as a 2-D array of numbers with NaN for missing cells, or still sparse.

        X is an array, a list of rows or of dicts, a frame, or a mapping from names to columns.
        """
        table: Any = None
        if self.takes_numbers_as_given and frames.is_frame(X):
            table = frames.numeric_frame(X, None if self.numbered else self.names)
        if table is None and (row := self._single_row(X, owner)) is not None:
            return self._read_row(row)
        if table is None:
            table = X = frames.as_table(X, self.names if self.named else ())
            if not (self.takes_numbers_as_given and _is_numeric_matrix(X)):
                table = self._read(self.find(X, owner))
        self._require_shape(table.shape, owner)
        if table.shape[0] == 0:
            raise ValueError(f"X has no rows: its shape is {table.shape}")
        return table

    def find(self, X: Any, owner: str = "the model") -> list[cells.Cells]:
        """The cells of each column, from what `frames.as_table` gave."""
        if (row := self._single_row(X, owner)) is not None:
            return list(np.fromiter(row, object, len(row))[:, None])
        if (labels := frames.labels(X)) is None:
            self._require_shape(X.shape, owner)
            return list((X.toarray() if is_sparse(X) else X).T)
        return [frames.column(X, labels[place]) for place in self._places(labels, owner)]

    def warn_of_unknown(self, table: Array) -> None:
        """Where most of a column's cells are unknown, it is probably spelt in another way."""
        for place, column in enumerate(self.columns):
            if column.categories and not column.ids:
                codes = table[:, place]
                unknown, known = np.count_nonzero(codes < 0), np.count_nonzero(codes >= 0)
                if unknown > known and unknown > 1:  # one new category is ordinary
                    message = (
                        f"most cells of column {column.name!r} are categories that the model does "
                        f"not know, so they have no effect; it knows {list(column.categories[:5])}"
                        + (" and others" if len(column.categories) > 5 else "")
                    )
                    warnings.warn(message, UnknownCategoryWarning, stacklevel=2)

    def explain(self, table: Any, takes_gaps: bool = True) -> None:
        """Raise for the value of a table of numbers that made the networks' inputs overflow."""
        advice = "which is too large" + "; NaN marks a missing value" * takes_gaps
        if not takes_gaps and np.isnan(table.tocsr().data if is_sparse(table) else table).any():
            raise ValueError("X has NaN, but this model has no value to fill a gap with") from None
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

    def _single_row(self, X: Any, owner: str) -> list[Any] | None:
        """A frame's only row, in the columns' order. That is far faster than column by column."""
        if "date" in self.kinds or (found := frames.single_row(X)) is None:
            return None
        labels, row = found
        return [row[place] for place in self._places(labels, owner)]

    def _read_row(self, row: list[Any]) -> Array:
        values = []
        for column, cell in zip(self.columns, row, strict=True):
            value = column.read_cell(cell, self.marks(column))
            values.append(
                np.nan if value in self.missing_numbers and column.kind == "number" else value
            )
        return np.array([values], np.float64)

    def _read(self, found: list[cells.Cells]) -> Array:
        shapes = {(each.places if isinstance(each, cells.Coded) else each).shape for each in found}
        if len(shapes) > 1 or len(shape := min(shapes)) > 1:
            raise ValueError(f"X's columns must be flat and equally long, got {sorted(shapes)}")
        table = np.empty((*shape, len(found)), order="F")
        for place, (column, values) in enumerate(zip(self.columns, found, strict=True)):
            table[:, place] = column.read(values, self.marks(column))
            if self.missing_numbers and column.kind == "number":
                table[np.isin(table[:, place], self.missing_numbers), place] = np.nan
        return table

    def _places(self, labels: list[Any], owner: str) -> list[int]:
        """By label, or in order if the labels differ and one side's are not names."""
        names = frames.as_names(labels)
        places = {name: place for place, name in enumerate(names)}
        if not self.numbered and all(name in places for name in self.names):
            return [places[name] for name in self.names]
        if not (self.named and frames.are_names(labels)):
            self._require_shape((1, len(labels)), owner)
            return list(range(len(labels)))
        places = {cells.spelling(name): place for name, place in places.items()} | places
        wanted = [name if name in places else cells.spelling(name) for name in self.names]
        if absent := [name for name in wanted if name not in places]:
            hint = checks.suggestion(absent[0], set(names) - set(self.names))
            raise ValueError(
                f"X lacks the columns {absent[:10]} that the model was fitted on{hint}"
            )
        return [places[name] for name in wanted]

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


def _is_numeric_matrix(X: Any) -> bool:
    return (isinstance(X, np.ndarray) or is_sparse(X)) and X.dtype.kind in "fiub"
