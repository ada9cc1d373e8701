"""Deciding what each column of the training table holds."""

import datetime
import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from mlpcore._base.arrays import Array, is_sparse
from mlpcore.preprocessing import cells, frames
from mlpcore.preprocessing.columns import FEW_CATEGORIES, Column, NumberedColumns
from mlpcore.preprocessing.schema import Schema

_GAPS_TO_PANDAS = ("None", "NA", "N/A", "n/a", "null", "NULL")  # words that may be categories

# A leading zero marks a code, such as 007.
_NUMBER = re.compile(r"[-+]?(?!0\d)((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)


def fit_schema(X: Any) -> Schema:
    X = frames.as_table(X)
    if (labels := frames.labels(X)) is not None:
        found = (frames.column(X, label) for label in labels)
        columns = map(_fit_column, frames.as_names(labels), found)
        return Schema(tuple(columns), frames.are_names(labels))
    if is_sparse(X) or (X.dtype.kind in "fiub" and not _has_empty_column(X)):
        return Schema(NumberedColumns(X.shape[1]), False)
    return Schema(tuple(_fit_column(f"x{i}", values) for i, values in enumerate(X.T)), False)


def extended(schema: Schema, X: Any) -> Schema:
    """With X's new categories after the known ones, and a kind for each column that was empty.

    It is the same object if X shows nothing new.
    """
    if schema.numbered:
        return schema
    columns = list(schema.columns)
    if not any(column.empty or column.kind == "text" for column in columns):
        return schema
    for place, values in enumerate(schema.find(frames.as_table(X, schema.names))):
        column = columns[place]
        if column.empty or column.kind == "text":
            marks, values = schema.marks(column), cells.coded(values)
            codes = column.codes(values.distinct, marks)
            new = [
                cell if code == -1 else None
                for cell, code in zip(values.distinct, codes, strict=True)
            ]
            values = values._replace(
                distinct=new, categorical=values.categorical or column.kind == "text"
            )
            met = _fit_column(column.name, values)
            if not met.empty:
                columns[place] = replace(
                    column,
                    kind=met.kind,
                    categories=column.categories + met.categories,
                    empty=False,
                    ids=column.ids or met.ids,
                )
    return schema if columns == list(schema.columns) else replace(schema, columns=tuple(columns))


def stored_kind(values: Any) -> str:
    """The kind of a pandas column whose text has been parsed already, as by `read_table`."""
    return {"b": "boolean", "M": "date", "i": "number", "f": "number"}.get(
        values.dtype.kind, "text"
    )


def _has_empty_column(matrix: Array) -> bool:
    return any(np.isnan(matrix[:, place]).all() for place in np.flatnonzero(np.isnan(matrix[0])))


def _fit_column(name: str, values: cells.Cells) -> Column:
    if isinstance(values, np.ndarray) and values.dtype.kind not in "OUT":
        gaps = values.dtype.kind in "fMm" and bool(np.isnan(values).all())
        return Column(name, _kind_of({values.dtype.type}), empty=gaps)
    categorical = isinstance(values, cells.Coded) and values.categorical
    found = values.distinct if isinstance(values, cells.Coded) else values.tolist()
    if all(map(cells.is_missing, found)):
        return Column(name, "text" if categorical else "number", empty=True)
    if categorical:
        return _text_column(name, _counts(values), cells.length(values))
    types = set(map(type, found))
    if not any(issubclass(kind, str) for kind in types):
        return Column(name, _kind_of(types))
    counts = _counts(values)
    strays = [text for text in counts if not _NUMBER.fullmatch(text)]
    if not strays:
        return Column(name)
    # One word to 20 distinct numbers is a mistake. A code such as 007 shows that all are codes.
    if 20 * len(strays) <= len(counts) and not any(text.isdigit() for text in strays):
        raise ValueError(
            f"column {name!r} holds numbers, but also {strays[0]!r}: replace that with NaN if it "
            "means missing, or give the column the category type if its numbers are codes"
        )
    return _text_column(name, counts, cells.length(values))


def _kind_of(types: set[type]) -> str:
    if any(
        issubclass(kind, np.datetime64 | datetime.date) or hasattr(kind, "start_time")
        for kind in types
    ):
        return "date"  # a pandas Period counts as its start
    return "boolean" if types & {bool, np.bool_} else "number"


def _counts(values: cells.Cells) -> Counter[str]:
    places, distinct, _ = cells.coded(values)
    counts: Counter[str] = Counter()
    for value, count in zip(distinct, np.bincount(places + 1)[1:].tolist(), strict=True):
        if not cells.is_missing(value):
            counts[cells.spelling(value)] += count
    return counts


def _text_column(name: str, counts: Counter[str], rows: int) -> Column:
    """Where most cells are one of a kind, as IDs are, only the repeated ones are categories."""
    repeated = [text for text, count in counts.items() if count > 1]
    ids = len(counts) > FEW_CATEGORIES and 2 * (len(counts) - len(repeated)) > counts.total()
    categories = tuple(sorted(repeated if ids else counts))
    # Without gaps in training, a later gap is best explained by a reader that blanked such a word.
    blanked = [text for text in categories if text in _GAPS_TO_PANDAS]
    gap = blanked[0] if len(blanked) == 1 and counts.total() == rows else None
    return Column(name, "text", categories, ids=ids, gap=gap)
