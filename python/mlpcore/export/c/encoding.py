"""An estimator's preprocessing as C."""

from mlpcore.export.c.derived import derived_count, derived_definitions
from mlpcore.export.c.syntax import DOUBLE, array, block, fill
from mlpcore.export.meaning import SQUASH_LIMIT
from mlpcore.preprocessing import Encoding, FeatureKind

_FEATURE = """\
enum ${name}_kind { $kinds };

struct ${name}_feature {
    long column;
    enum ${name}_kind kind;
    double center, scale, fill;
};
"""

_ENCODE = """\
static double ${name}_encode(const struct ${name}_feature *feature, double x) {
    if (feature->kind == ${NAME}_MISSING) return isnan(x) ? 1 : 0;
    if (feature->kind == ${NAME}_CATEGORY) return x == feature->center ? 1 : 0;
    double z = ((isnan(x) ? feature->fill : x) - feature->center) * feature->scale;
$squashing    return z;
}
"""

_SQUASHING = """\
    if (feature->kind == ${NAME}_UNSQUASHED) return z;
    z = z > $limit ? $limit : z < -$limit ? -$limit : z;
    z /= sqrt(1 + z * z / $squash_squared);
"""

_INPUTS = """\
for (long i = 0; i < $inputs; ++i) {
    const long column = ${name}_features[i].column;
    inputs[i] = ${name}_encode(&${name}_features[i], $cell);
}
"""
_DERIVE = "double derived[$count];\n${name}_derive(row, derived);\n"


def encoding_definitions(name: str, encoding: Encoding) -> list[str]:
    """Defines name_inputs(row, inputs), which writes the networks' inputs."""
    kinds = {kind.value: f"{name.upper()}_{kind.name}" for kind in FeatureKind}
    arrays = (encoding.source, encoding.kind, encoding.center, encoding.scale, encoding.fill)
    features = (
        f"{{{source}, {kinds[kind]}, {', '.join(map(DOUBLE.literal, numbers))}}}"
        for source, kind, *numbers in zip(*arrays, strict=True)
    )
    words = {"name": name, "NAME": name.upper(), "inputs": len(encoding.source)}
    squashing = fill(_SQUASHING, **words, limit=SQUASH_LIMIT, squash_squared=encoding.squash**2)
    derived, statements, cell = [], [], "row[column]"
    if count := derived_count(encoding):
        derived = derived_definitions(name, encoding)
        statements.append(fill(_DERIVE, name=name, count=count))
        cell = f"column < {encoding.columns} ? {cell} : derived[column - {encoding.columns}]"
    statements.append(fill(_INPUTS, **words, cell=cell))
    return [
        *derived,
        fill(_FEATURE, name=name, kinds=", ".join(kinds.values())),
        array(f"struct {name}_feature", f"{name}_features", features),
        fill(_ENCODE, **words, squashing=squashing if encoding.squash else ""),
        block(f"static void {name}_inputs(const double *row, double *inputs)", statements),
    ]
