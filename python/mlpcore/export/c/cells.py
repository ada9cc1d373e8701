"""What an estimator makes of a cell, as C: the codes of texts, and marks of a missing number."""

from collections.abc import Sequence
from itertools import accumulate

from mlpcore.export import meaning
from mlpcore.export.c.function import Function
from mlpcore.export.c.syntax import DOUBLE, array, fill, string, utf8
from mlpcore.preprocessing import Schema
from mlpcore.preprocessing.cells import PADDING

_FIND = """\
static double ${name}_find(long column, const char *text, size_t size) {
    long first = ${name}_text_starts[column], end = ${name}_text_starts[column + 1];
    while (first < end) {
        const long middle = first + (end - first) / 2;
        const int order = strncmp(${name}_texts[middle], text, size);
        if (order == 0 && ${name}_texts[middle][size] == 0) return ${name}_text_codes[middle];
        if (order < 0) first = middle + 1; else end = middle;
    }
    return -1;
}
"""

_CATEGORY = """\
if (text == NULL || text[strspn(text, " \\t\\n\\v\\f\\r")] == 0) text = "";
if (column < 0 || column >= ${NAME}_COLUMNS) return -1;
size_t size = strlen(text), before;
const double code = ${name}_find(column, text, size);
if (code != -1) return code;
do {
    before = size;
    for (int i = 0; i < $paddings; ++i) {
        const char *pad = ${name}_padding[i];
        const size_t n = strlen(pad);
        while (size >= n && memcmp(text, pad, n) == 0) text += n, size -= n;
        while (size >= n && memcmp(text + size - n, pad, n) == 0) size -= n;
    }
} while (size < before);
return ${name}_find(column, text, size);
"""

_BLANK_OUT = """\
static long const marked[] = {$columns};
double cells[$count];
memcpy(cells, row, sizeof cells);
for (size_t i = 0; i < sizeof marked / sizeof *marked; ++i) {
    const double x = row[marked[i]];
    if ($is_mark) cells[marked[i]] = (double)NAN;
}
row = cells;
"""


def blank_out_marks(schema: Schema) -> str:
    """Statements that point `row` at a copy with NAN for each mark, if the model has any."""
    if not (columns := meaning.marked_columns(schema)):
        return ""
    is_mark = " || ".join(f"x == {DOUBLE.literal(mark)}" for mark in schema.missing_numbers)
    listed = ", ".join(map(str, columns))
    return fill(_BLANK_OUT, columns=listed, count=len(schema.columns), is_mark=is_mark)


def category_function(name: str, schema: Schema) -> Function:
    tables = [
        sorted(meaning.text_codes(schema, column).items(), key=lambda entry: utf8(entry[0]))
        if column.kind == "text"
        else []
        for column in schema.columns
    ]
    texts, codes = zip(*(entry for table in tables for entry in table), strict=True)
    starts = accumulate(map(len, tables), initial=0)
    return Function(
        f"double {name}_category(long column, const char *text)",
        "The value to put in row[column] for this UTF-8 text: its code, or -1 if training did not "
        "keep it. NULL or blank is a missing cell, which usually gives NAN. Padding is ignored.",
        fill(_CATEGORY, name=name, NAME=name.upper(), paddings=len(PADDING)),
        (
            array("const char *", f"{name}_padding", map(string, PADDING), per_line=6),
            array("const char *", f"{name}_texts", map(string, texts)),
            array("double", f"{name}_text_codes", map(DOUBLE.literal, codes), per_line=4),
            array("long", f"{name}_text_starts", map(str, starts), per_line=12),
            fill(_FIND, name=name),
        ),
    )


def text_function(function: str, what: str, texts: Sequence[str]) -> Function:
    return Function(
        f"const char *{function}(long index)",
        f"The {what} at this index, as UTF-8 text, or NULL if there is none.",
        f"return index >= 0 && index < {len(texts)} ? {function}_texts[index] : NULL;\n",
        (array("const char *", f"{function}_texts", map(string, texts)),),
    )
