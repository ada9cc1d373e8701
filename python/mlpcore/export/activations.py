"""Each activation in C and in ONNX. The formulas are those of cpp/kernels/activations.hpp."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from mlpcore.export.onnx.graph import Value

# The core's exp stops here, short of overflow.
EXP_LIMITS = {"float32": 125 * math.log(2), "float64": 1021 * math.log(2)}


class Spelling(NamedTuple):
    """How to write one activation.

    Attributes
    ----------
    c : str
        Statements that update the $units values of the array $y, whose type is $real. $f is the
        suffix of that type's constants and libm functions.
    onnx : function of the layer's sums and the sigmoid's slope
    onnx_float64 : the same, optional
        For where ONNX Runtime has the operator, or the one it fuses them into, only in float32.
    """

    c: str
    onnx: Callable[[Value, float], Value]
    onnx_float64: Callable[[Value, float], Value] | None = None


def _each(formula: str) -> str:
    return f"""\
for (long i = 0; i < $units; ++i) {{
    const $real v = $y[i];
    $y[i] = {formula};
}}
"""


_C_SOFTMAX = """\
$real largest = $y[0], sum = 0;
for (long i = 1; i < $units; ++i) largest = fmax$f(largest, $y[i]);
for (long i = 0; i < $units; ++i) sum += $y[i] = exp$f($y[i] - largest);
for (long i = 0; i < $units; ++i) $y[i] /= sum;
"""

ACTIVATIONS = {
    "identity": Spelling("", lambda v, _: v),
    "sigmoid": Spelling(
        _each("1 / (1 + exp$f(-$slope * v))"),
        lambda v, slope: (v if slope == 1 else v * slope).op("Sigmoid"),
    ),
    "tanh": Spelling(_each("tanh$f(v)"), lambda v, _: v.op("Tanh")),
    "relu": Spelling(_each("v < 0 ? 0 : v"), lambda v, _: v.op("Relu")),
    "leaky_relu": Spelling(
        _each("v < 0 ? 0.01$f * v : v"),
        lambda v, _: v.op("LeakyRelu", alpha=0.01),
        lambda v, _: v.op("Max", v * 0.01),
    ),
    "silu": Spelling(
        _each("v / (1 + exp$f(-v))"),
        lambda v, _: v * v.op("Sigmoid"),
        lambda v, _: v / (v.op("Neg").op("Exp") + 1),
    ),
    "softplus": Spelling(
        _each("fmax$f(v, 0) + log1p$f(exp$f(-fabs$f(v)))"),
        lambda v, _: v.op("Softplus"),
        lambda v, _: v.op("Relu") + (v.op("Abs").op("Neg").op("Exp") + 1).op("Log"),
    ),
    "softsign": Spelling(
        _each("v / (1 + fabs$f(v))"),
        lambda v, _: v.op("Softsign"),
        lambda v, _: v / (v.op("Abs") + 1),
    ),
    "exp": Spelling(
        _each("exp$f(v > $exp_limit ? $exp_limit : v)"),
        lambda v, _: v.op("Min", EXP_LIMITS[v.dtype]).op("Exp"),
    ),
    "sine": Spelling(_each("sin$f(v)"), lambda v, _: v.op("Sin")),
    "softmax": Spelling(_C_SOFTMAX, lambda v, _: v.op("Softmax", axis=1)),
}
