"""The inputs that a stream calls for as it goes: new categories, gaps, and columns that wake."""

from dataclasses import replace
from typing import Any

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore.estimators._plain.moments import Moments
from mlpcore.preprocessing import Encoding, FeatureKind, Schema
from mlpcore.preprocessing.columns import FEW_CATEGORIES
from mlpcore.preprocessing.encoding import PER_FEATURE
from mlpcore.preprocessing.kinds import extended
from mlpcore.preprocessing.scaling import Extent

# For one column. They keep a stream of IDs from growing the model without end.
_MOST_INPUTS = 1024
_MOST_KNOWN = 4096


def followed_schema(schema: Schema, X: Any) -> Schema:
    grown = extended(schema, X)
    if grown is schema:
        return schema
    columns = tuple(
        old if len(old.categories) >= _MOST_KNOWN else new
        for old, new in zip(schema.columns, grown.columns, strict=True)
    )
    return schema if columns == schema.columns else replace(schema, columns=columns)


def with_new_inputs(
    encoding: Encoding, earlier: Schema, schema: Schema, table: Array, extent: Extent, seen: Moments
) -> Encoding:
    """The same object if `table` calls for none. Otherwise they follow the old ones."""
    source, kind = encoding.source, encoding.kind
    looked_up = [key.column for lookup in encoding.lookups for key in lookup.keys]

    def columns_of(*places: Any) -> Array:
        return np.isin(np.arange(encoding.columns), np.concatenate(places))

    is_text = text_columns(schema)
    flagged = columns_of(source[kind == FeatureKind.MISSING])
    curved = [curve.column for curve in encoding.curves]
    read = columns_of(source[kind != FeatureKind.MISSING], looked_up, curved)
    spread = seen.spread
    features: list[tuple[Any, ...]] = [
        (place, FeatureKind.NUMBER, seen.mean[place], 1 / spread[place], seen.mean[place])
        for place in np.flatnonzero(~read & ~is_text & (spread > 0))
    ]
    for place in np.flatnonzero(is_text).tolist():
        own = encoding.center[(source == place) & (kind == FeatureKind.CATEGORY)]
        codes, counts = np.unique(table[table[:, place] >= 0, place], return_counts=True)
        known = codes < len(earlier.columns[place].categories)
        if place in looked_up:  # the look-up serves those that the model was fitted on
            wanted = ~known & (counts > schema.columns[place].ids)
        else:
            few = len(schema.columns[place].categories) <= FEW_CATEGORIES
            wanted = few | known | (counts > 1)
        new = codes[wanted & ~np.isin(codes, own)][: max(0, _MOST_INPUTS - len(own))]
        features += [(place, FeatureKind.CATEGORY, code, 1, 0) for code in new]
    gaps = extent.has_missing & ~flagged & (seen.cells > 0)
    features += [(place, FeatureKind.MISSING, 0, 1, 0) for place in np.flatnonzero(gaps)]
    if not features:
        return encoding
    arrays = {
        name: np.append(getattr(encoding, name), values)
        for name, values in zip(PER_FEATURE, zip(*features, strict=True), strict=True)
    }
    return replace(encoding, **arrays)  # type: ignore[arg-type]


def text_columns(schema: Schema) -> Array:
    if not schema.has_text:
        return np.zeros(len(schema.columns), dtype=bool)
    return np.array([column.kind == "text" for column in schema.columns])
