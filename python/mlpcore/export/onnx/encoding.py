"""An estimator's inputs and preprocessing as ONNX nodes."""

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore.export.meaning import SQUASH_LIMIT, marked_columns, text_codes
from mlpcore.export.onnx.derived import is_present, with_derived_columns
from mlpcore.export.onnx.graph import ML_DOMAIN, Graph, Value, side_by_side
from mlpcore.preprocessing import Encoding, FeatureKind, Schema
from mlpcore.preprocessing.cells import PADDING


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
            parts.append(_codes(text, i, text_codes(schema, schema.columns[place])))
    table = _in_order(parts, np.concatenate(list(places.values())))
    for mark in schema.missing_numbers:
        marks = np.full(len(schema.columns), np.nan)  # which equals nothing
        marks[marked_columns(schema)] = mark
        gap = graph.constant(np.nan, "float64")
        table = table.op("Equal", marks, dtype="bool").op("Where", gap, table, dtype="float64")
    return table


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


def _codes(text: Value, place: int, codes: dict[str, float]) -> Value:
    """Of shape (rows, 1). ONNX trims only spaces, so other padding is listed, one at either end."""
    tidy = {name: code for name, code in codes.items() if name == name.strip(PADDING)}
    padded = {
        spelt: code
        for name, code in tidy.items()
        for pad in PADDING.strip(" ")
        for spelt in (pad + name, name + pad)
    }
    cells = text.columns([place])
    # A blank cell is split into no parts at all, so "" stands behind them.
    parts = text.graph.node("StringSplit", [text.columns(place)], "object", unused=1, maxsplit=0)
    blanks = text.graph.constant("", "object").op("Expand", cells.op("Shape", dtype="int64"))
    found = _looked_up(side_by_side([parts, blanks]).columns([0]), padded | tidy)
    if len(tidy) == len(codes):
        return found
    exact = _looked_up(cells, codes)  # a version 1 model may have padding in its categories
    return exact.op("Less", 0, dtype="bool").op("Where", found, exact, dtype="float64")


def _looked_up(text: Value, codes: dict[str, float]) -> Value:
    return text.op(
        "LabelEncoder",
        dtype="float32",
        domain=ML_DOMAIN,
        keys_strings=list(codes),
        values_floats=list(map(float, codes.values())),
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
