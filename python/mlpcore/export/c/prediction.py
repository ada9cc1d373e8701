"""The C functions that predict, for a network and for each task of an estimator."""

from mlpcore.export import meaning
from mlpcore.export.c.cells import blank_out_marks
from mlpcore.export.c.encoding import encoding_definitions
from mlpcore.export.c.function import Function
from mlpcore.export.c.network import network_definitions
from mlpcore.export.c.syntax import DOUBLE, REALS, block, fill
from mlpcore.network import Network
from mlpcore.predictor import Predictor

_BLEND_START = """\
double inputs[$inputs], member[$outputs];
${name}_inputs(row, inputs);
for (long i = 0; i < $outputs; ++i) sum[i] = 0;
"""
_BLEND_MEMBER = """\
${name}_network$index(inputs, member);
for (long i = 0; i < $outputs; ++i) sum[i] += $share * member[i];
"""

_REGRESS = """\
${name}_blend(row, outputs);
for (long i = 0; i < ${NAME}_OUTPUTS; ++i) {
    outputs[i] = outputs[i] * ${name}_target_scales[i] + ${name}_target_centers[i];
}
"""

_BLEND = "${name}_blend(row, probabilities);\n"
_ADD_FIRST_CLASS = """\
probabilities[1] = probabilities[0];
probabilities[0] = 1 - probabilities[1];
"""
_NORMALISE = """\
double sum = 0;
for (long i = 0; i < ${NAME}_OUTPUTS; ++i) sum += probabilities[i] += $least;
for (long i = 0; i < ${NAME}_OUTPUTS; ++i) probabilities[i] /= sum;
"""

_GET_PROBABILITIES = """\
double probabilities[${NAME}_OUTPUTS];
${name}_predict_proba(row, probabilities);
"""
_LIKELIEST = """\
long best = 0;
for (long i = 1; i < ${NAME}_OUTPUTS; ++i) {
    if (probabilities[i] > probabilities[best]) best = i;
}
return best;
"""
_THRESHOLD = "for (long i = 0; i < ${NAME}_OUTPUTS; ++i) labels[i] = probabilities[i] > 0.5;\n"


def network_function(name: str, network: Network) -> Function:
    real = REALS[network.dtype.name]
    return Function(
        f"void {name}_predict(const {real.name} *row, {real.name} *outputs)",
        f"Writes the network's {name.upper()}_OUTPUTS outputs for one row.",
        f"{name}_network0(row, outputs);\n",
        tuple(network_definitions(name, [network], real)),
    )


def estimator_functions(name: str, model: Predictor) -> list[Function]:
    if model.target.task == "regression":
        return [_regression(name, model)]
    return [_probabilities(name, model), _decision(name, model)]


def _blend_definitions(name: str, model: Predictor) -> tuple[str, ...]:
    """Defines name_blend(row, sum), which gives the weighted sum of the networks' outputs."""
    words = {"name": name, "inputs": len(model.encoding.source), "outputs": len(model.target.scale)}
    statements = [blank_out_marks(model.schema), fill(_BLEND_START, **words)]
    for index, (_, share) in enumerate(model.members):
        statements.append(fill(_BLEND_MEMBER, **words, index=index, share=DOUBLE.literal(share)))
    return (
        *encoding_definitions(name, model.encoding),
        *network_definitions(name, [network for network, _ in model.members], DOUBLE),
        block(f"static void {name}_blend(const double *row, double *sum)", statements),
    )


def _regression(name: str, model: Predictor) -> Function:
    return Function(
        f"void {name}_predict(const double *row, double *outputs)",
        f"Writes the {name.upper()}_OUTPUTS predictions for one row, in the targets' own units.",
        fill(_REGRESS, name=name, NAME=name.upper()),
        (
            *_blend_definitions(name, model),
            DOUBLE.array(f"{name}_target_scales", model.target.scale),
            DOUBLE.array(f"{name}_target_centers", model.target.center),
        ),
    )


def _probabilities(name: str, model: Predictor) -> Function:
    body = _BLEND
    if meaning.gives_second_class_only(model):
        body += _ADD_FIRST_CLASS
    if meaning.needs_normalising(model):
        body += _NORMALISE
    return Function(
        f"void {name}_predict_proba(const double *row, double *probabilities)",
        f"Writes the probability of each of the {name.upper()}_OUTPUTS labels for one row.",
        fill(body, name=name, NAME=name.upper(), least=meaning.LEAST_PROBABILITY),
        _blend_definitions(name, model),
    )


def _decision(name: str, model: Predictor) -> Function:
    if model.target.task == "multilabel":
        return Function(
            f"void {name}_predict(const double *row, int *labels)",
            f"Writes 1 or 0 for each of the {name.upper()}_OUTPUTS labels: whether the row has it.",
            fill(_GET_PROBABILITIES + _THRESHOLD, name=name, NAME=name.upper()),
        )
    if (threshold := model.target.threshold) != 0.5:
        return Function(
            f"long {name}_predict(const double *row)",
            f"The class of one row: 1 if its probability is above {threshold:g}, and otherwise 0.",
            fill(_GET_PROBABILITIES, name=name, NAME=name.upper())
            + f"return probabilities[1] > {DOUBLE.literal(threshold)};\n",
        )
    return Function(
        f"long {name}_predict(const double *row)",
        "The index of the likeliest class for one row.",
        fill(_GET_PROBABILITIES + _LIKELIEST, name=name, NAME=name.upper()),
    )
