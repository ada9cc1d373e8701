"""Deciding what each column of the training table holds."""

import datetime
import re
from collections import Counter
from typing import Any

import numpy as np

from mlpcore.preprocessing import cells
from mlpcore.preprocessing.columns import Column, Schema, column_names, split_columns

_FEW_CATEGORIES = 32  # up to here, a column is never taken for names or IDs

# A leading zero marks a code, such as 007.
_NUMBER = re.compile(r"\s*[-+]?(?!0\d)((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)\s*", re.IGNORECASE)


def fit_schema(X: Any) -> Schema:
    named = cells.is_frame(X)
    names = column_names(X) if named else [f"x{place}" for place in range(X.shape[1])]
    if not named and X.dtype.kind in "fiub":
        return Schema(tuple(map(Column, names)), named)
    return Schema(tuple(map(_fit_column, names, split_columns(X))), named)


def stored_kind(values: Any) -> str:
    """The kind of a pandas column whose text has been parsed already, as by `read_table`."""
    return {"b": "boolean", "M": "date", "i": "number", "f": "number"}.get(
        values.dtype.kind, "text"
    )


def _fit_column(name: str, values: Any) -> Column:
    if cells.is_categorical(values):
        return _text_column(name, _counts(values))
    if not cells.is_text(values):
        array = cells.plain_array(values)
        types = set(map(type, array)) if array.dtype.kind == "O" else {array.dtype.type}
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
    return _text_column(name, counts)


def _kind_of(types: set[type]) -> str:
    if any(issubclass(kind, np.datetime64 | datetime.date) for kind in types):
        return "date"
    return "boolean" if types & {bool, np.bool_} else "number"


def _counts(values: Any) -> Counter[str]:
    places, distinct = cells.factorize(values)
    counts: Counter[str] = Counter()
    for value, count in zip(distinct, np.bincount(places + 1)[1:].tolist(), strict=True):
        if not cells.is_missing(value):
            counts[cells.category_name(value)] += count
    return counts


def _text_column(name: str, counts: Counter[str]) -> Column:
    """Where most cells are one of a kind, as IDs are, only the repeated ones are categories."""
    repeated = [text for text, count in counts.items() if count > 1]
    ids = len(counts) > _FEW_CATEGORIES and 2 * (len(counts) - len(repeated)) > counts.total()
    return Column(name, "text", tuple(sorted(repeated if ids else counts)))
