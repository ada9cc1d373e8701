"""An encoding's look-ups and curves as C."""

from mlpcore.export.c.syntax import DOUBLE, REALS, array, block, fill
from mlpcore.preprocessing import Encoding
from mlpcore.preprocessing.derived import KEY_CODES, Key, Lookup

_COUNT = """\
static long ${name}_count_up_to(const double *ascending, long size, double x) {
    long count = 0;
    while (count < size) {
        const long middle = count + (size - count) / 2;
        if (ascending[middle] <= x) count = middle + 1; else size = middle;
    }
    return count;
}
"""

_CURVE = """\
static double ${name}_curve(const double *knots, const double *heights, long size, double x) {
    if (isnan(x)) return x;
    const long i = ${name}_count_up_to(knots, size, x);
    if (i == 0 || i == size) return heights[i == 0 ? 0 : size - 1];
    const double along = (x - knots[i - 1]) / (knots[i] - knots[i - 1]);
    return heights[i - 1] + along * (heights[i] - heights[i - 1]);
}
"""

_LOOK_UP = """\
static long long ${name}_key(double period, const double *edges, long size, double x) {
    if (isnan(x)) return 0;
    if (size == 0) return x >= 0 && x < $codes - 3 ? (long long)x + 2 : 1;
    if (period != 0 && (x = fmod(x, period)) < 0) x += period;
    return ${name}_count_up_to(edges, size, x) + 1;
}

static void ${name}_look_up(const long long *codes, long size, const float *values, long width,
        long long code, double *found) {
    long row = 0;
    for (long end = size; row < end;) {
        const long middle = row + (end - row) / 2;
        if (codes[middle] < code) row = middle + 1; else end = middle;
    }
    if (row < size && codes[row] != code) row = size;
    for (long i = 0; i < width; ++i) found[i] = (double)values[row * width + i];
}
"""


def derived_count(encoding: Encoding) -> int:
    return sum(lookup.values.shape[1] for lookup in encoding.lookups) + len(encoding.curves)


def derived_definitions(name: str, encoding: Encoding) -> list[str]:
    """Defines name_derive(row, derived), which writes the derived columns."""
    parts, statements, place = [fill(_COUNT, name=name)], [], 0
    if encoding.lookups:
        parts.append(fill(_LOOK_UP, name=name, codes=f"{KEY_CODES}.0"))
    for number, lookup in enumerate(encoding.lookups):
        arrays, call = _lookup(name, f"{name}_lookup{number}", lookup)
        parts += arrays
        statements.append(f"{call}, derived + {place});\n")
        place += lookup.values.shape[1]
    if encoding.curves:
        parts.append(fill(_CURVE, name=name))
    for number, curve in enumerate(encoding.curves):
        knots, heights = f"{name}_knots{number}", f"{name}_heights{number}"
        parts += [DOUBLE.array(knots, curve.knots), DOUBLE.array(heights, curve.heights)]
        arguments = f"{knots}, {heights}, {len(curve.knots)}, row[{curve.column}]"
        statements.append(f"derived[{place + number}] = {name}_curve({arguments});\n")
    head = f"static void {name}_derive(const double *row, double *derived)"
    return [*parts, block(head, statements)]


def _lookup(name: str, prefix: str, lookup: Lookup) -> tuple[list[str], str]:
    """Its arrays, and a call that lacks only the place to write to."""
    arrays = [
        array("long long", f"{prefix}_codes", map(str, lookup.codes.tolist()), per_line=6),
        REALS["float32"].array(f"{prefix}_values", lookup.values),
    ]

    def code(number: int, key: Key) -> str:
        edges = "NULL"
        if len(key.edges):
            arrays.append(DOUBLE.array(edges := f"{prefix}_edges{number}", key.edges))
        period = DOUBLE.literal(key.period)
        return f"{name}_key({period}, {edges}, {len(key.edges)}, row[{key.column}])"

    joined = f" * {KEY_CODES}LL + ".join(code(*each) for each in enumerate(lookup.keys))
    table = f"{prefix}_codes, {len(lookup.codes)}, {prefix}_values, {lookup.values.shape[1]}"
    return arrays, f"{name}_look_up({table},\n    {joined}"
