"""A whole model as a C file."""

import re
from textwrap import indent

from mlpcore import _core
from mlpcore.export import meaning
from mlpcore.export.c.cells import category_function, text_function
from mlpcore.export.c.derived import derived_count
from mlpcore.export.c.function import Function
from mlpcore.export.c.network import stack_bytes
from mlpcore.export.c.prediction import estimator_functions, network_function
from mlpcore.export.c.syntax import fill, quoted
from mlpcore.network import Network
from mlpcore.predictor import Predictor

_FILE = """\
/* A model exported by mlpcore $version. It is C99; link it with -lm.
 *
$manual
 *
 * The functions allocate nothing and keep no state, so any number of threads may call them at
 * once. A prediction keeps $stack bytes of arrays on the stack. Do not compile with -ffast-math,
 * which breaks the tests for NAN.
 *
 * To use this file as its own header, in C or C++, define ${NAME}_DECLARATIONS_ONLY before
 * including it.
 */
#define ${NAME}_COLUMNS $columns
#define ${NAME}_OUTPUTS $outputs

#ifdef __cplusplus
extern "C" {
#endif
$declarations
#ifdef __cplusplus
}
#endif

#ifndef ${NAME}_DECLARATIONS_ONLY

#include <math.h>
#include <string.h>

$definitions
#endif
"""

_CELL_NOTES = {
    "number": "a number",
    "boolean": "0 or 1",
    "date": "seconds from 1970-01-01 UTC",
    "text": "a code from ${name}_category",
}


def c_source(model: Network | Predictor, name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"name must be text, got {name!r}")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(
            "name is the prefix of C identifiers, so it must be an ASCII letter followed by "
            f"letters, digits or underscores, got {name!r}"
        )
    if isinstance(model, Network):
        columns, outputs, stack = model.sizes[0], model.sizes[-1], stack_bytes(model)
        functions = [network_function(name, model)]
        row = f"A row holds the network's {name.upper()}_COLUMNS inputs."
    else:
        columns, outputs = model.n_features_in_, meaning.output_count(model)
        doubles = len(model.encoding.source) + derived_count(model.encoding) + 2 * outputs
        doubles += columns if model.schema.missing_numbers else 0
        stack = 8 * doubles + max(stack_bytes(network) for network, _ in model.members)
        functions = estimator_functions(name, model) + _lookups(name, model)
        row = _row_description(name, model)
    manual = "\n\n".join([row, *(function.description() for function in functions)])
    return fill(
        _FILE,
        version=_core.VERSION,
        NAME=name.upper(),
        manual=indent(indent(manual, " "), " *", lambda _: True),
        stack=stack,
        columns=columns,
        outputs=outputs,
        declarations="\n".join(f"{function.signature};" for function in functions),
        definitions="\n".join(function.definition() for function in functions),
    )


def _lookups(name: str, model: Predictor) -> list[Function]:
    functions = [text_function(f"{name}_column", "name of the column", model.schema.names)]
    if model.schema.has_text:
        functions.append(category_function(name, model.schema))
    if model.target.task == "classification":
        labels = meaning.label_texts(model)
        functions.append(text_function(f"{name}_label", "label of the class", labels))
    return functions


def _row_description(name: str, model: Predictor) -> str:
    lines = [f"A row holds these {name.upper()}_COLUMNS values, unscaled. NAN marks a missing one."]
    for place, column in enumerate(model.schema.columns):
        note = fill(_CELL_NOTES[column.kind], name=name)
        lines.append(f"    row[{place}]  {quoted(column.name)}: {note}")
    return "\n".join(lines)
