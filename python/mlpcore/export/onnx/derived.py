"""An encoding's look-ups and curves as ONNX nodes."""

from collections.abc import Sequence

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore.export.onnx.graph import ML_DOMAIN, Value, side_by_side
from mlpcore.preprocessing import Encoding
from mlpcore.preprocessing.derived import KEY_CODES, Curve, Key, Lookup


def with_derived_columns(table: Value, encoding: Encoding) -> Value:
    parts = [table, *(_looked_up(table, lookup) for lookup in encoding.lookups)]
    if encoding.curves:
        parts.append(_heights(table, encoding.curves))
    return side_by_side(parts)


def is_present(cells: Value) -> Value:
    return cells.op("Equal", cells, dtype="bool")  # older runtimes have IsNaN only in float32


def _looked_up(table: Value, lookup: Lookup) -> Value:
    codes, *second = (_codes(table, key) for key in lookup.keys)
    rows = (codes * KEY_CODES + second[0] if second else codes).op(
        "LabelEncoder",
        domain=ML_DOMAIN,
        keys_int64s=lookup.codes.tolist(),
        values_int64s=range(len(lookup.codes)),
        default_int64=len(lookup.codes),
    )
    return table.graph.constant(lookup.values, "float32").op("Gather", rows).cast("float64")


def _codes(table: Value, key: Key) -> Value:
    """Of shape (rows,)."""
    cells = table.columns(key.column)
    present = is_present(cells)
    cells = present.op("Where", cells, table.graph.constant(0, "float64"), dtype="float64")
    if not len(key.edges):
        return (cells.cast("int64") + 2) * present.cast("int64")
    if key.period:
        cells = cells.op("Mod", key.period, fmod=1)
        cells = cells.op("Sum", cells.op("Less", 0, dtype="bool").cast("float64") * key.period)
    # With −∞ put first, the place of the last edge at most a cell counts the real edges below it.
    edges_below = _last_at_most(cells, _padded([np.append(-np.inf, key.edges)]))
    return (edges_below + 1) * present.cast("int64")


def _heights(table: Value, curves: Sequence[Curve]) -> Value:
    raw = table.columns([curve.column for curve in curves])
    lowest, highest = np.array([curve.knots[[0, -1]] for curve in curves]).T
    cells = raw.op("Max", lowest).op("Min", highest)
    line = _last_at_most(cells, _padded([curve.knots[:-1] for curve in curves]))

    def of_line(arrays: list[Array]) -> Value:
        return table.graph.constant(_padded(arrays).ravel(), "float64").op("Gather", line)

    along = cells - of_line([curve.knots[:-1] for curve in curves])
    along /= of_line([np.diff(curve.knots) for curve in curves])
    heights = along * of_line([np.diff(curve.heights) for curve in curves])
    heights += of_line([curve.heights[:-1] for curve in curves])
    return is_present(raw).op("Where", heights, raw, dtype="float64")


def _padded(arrays: Sequence[Array]) -> Array:
    """One row each, filled up to a power of two with NaN, which fails every comparison."""
    padded = np.full((len(arrays), 2 ** max(map(len, arrays)).bit_length()), np.nan)
    for row, values in zip(padded, arrays, strict=True):
        row[: len(values)] = values
    return padded


def _last_at_most(cells: Value, ascending: Array) -> Value:
    """By bisection, the flat place in row j of `ascending` for each cell of column j."""
    flat, step = cells.graph.constant(ascending.ravel(), "float64"), ascending.shape[1]
    place = cells.graph.constant(np.arange(len(ascending)) * step, "int64")
    while step := step // 2:
        passed = flat.op("Gather", place + step).op("LessOrEqual", cells, dtype="bool")
        place += passed.cast("int64") * step
    return place
