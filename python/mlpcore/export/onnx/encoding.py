"""An estimator's inputs and preprocessing as ONNX nodes."""

import math

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore.export.meaning import SQUASH_LIMIT
from mlpcore.export.onnx.derived import is_present, with_derived_columns
from mlpcore.export.onnx.graph import ML_DOMAIN, Graph, Value, side_by_side
from mlpcore.preprocessing import Column, Encoding, FeatureKind, Schema


def input_places(schema: Schema) -> dict[str, list[int]]:
    """For each input of the graph, the schema's columns that it holds."""
    places: dict[str, list[int]] = {"X": [], "text": []}
    for place, column in enumerate(schema.columns):
        places["text" if column.kind == "text" else "X"].append(place)
    return {name: held for name, held in places.items() if held}


def input_table(graph: Graph, schema: Schema) -> Value:
    """Declare the inputs, and give what `Schema.table` does."""
    places, parts = input_places(schema), []
    if "X" in places:
        parts.append(graph.input("X", "float64", len(places["X"])))
    if "text" in places:
        text = graph.input("text", "object", len(places["text"]))
        for i, place in enumerate(places["text"]):
            parts.append(_codes(text.columns([i]), schema.columns[place]))
    return _in_order(parts, np.concatenate(list(places.values())))


def encoded(table: Value, encoding: Encoding) -> Value:
    """The networks' inputs, in float64."""
    table = with_derived_columns(table, encoding)
    parts, places = [], []
    for kind in np.unique(encoding.kind):
        chosen = np.flatnonzero(np.equal(encoding.kind, kind))
        cells = table.columns(encoding.source[chosen])
        if kind == FeatureKind.NUMBER:
            part = _squashed(_standardised(cells, encoding, chosen), encoding.squash)
        elif kind == FeatureKind.UNSQUASHED:
            part = _standardised(cells, encoding, chosen)
        elif kind == FeatureKind.MISSING:
            part = is_present(cells).op("Not")
        else:
            part = cells.op("Equal", encoding.center[chosen], dtype="bool")
        parts.append(part.cast("float64"))
        places.append(chosen)
    return _in_order(parts, np.concatenate(places))


def _codes(text: Value, column: Column) -> Value:
    codes = {name: float(code) for code, name in enumerate(column.categories)} | {"": math.nan}
    return text.op(
        "LabelEncoder",
        dtype="float32",
        domain=ML_DOMAIN,
        keys_strings=list(codes),
        values_floats=list(codes.values()),
        default_float=-1.0,
    ).cast("float64")


def _standardised(cells: Value, encoding: Encoding, chosen: Array) -> Value:
    fill = cells.graph.constant(encoding.fill[chosen], "float64")
    filled = is_present(cells).op("Where", cells, fill, dtype="float64")
    return filled.shifted(-encoding.center[chosen]) * encoding.scale[chosen]


def _squashed(z: Value, squash: float) -> Value:
    if not squash:
        return z
    z = z.op("Clip", -SQUASH_LIMIT, SQUASH_LIMIT)
    return z / (z * z / squash**2 + 1).op("Sqrt")


def _in_order(parts: list[Value], places: Array) -> Value:
    """Join the parts, and move the i-th of all their columns to places[i]."""
    joined = side_by_side(parts)
    return joined if (np.diff(places) > 0).all() else joined.columns(np.argsort(places))
