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


def _gelu_without_erf(v: Value, _: float) -> Value:
    """With z = |v|/√2, erfc(z)·exp(z²) is a polynomial in (z − 3)/(z + 3), to 14 digits."""
    from numpy.polynomial import Chebyshev, Polynomial
    from scipy.special import erfcx

    fitted = Chebyshev.interpolate(lambda t: erfcx(3 * (1 + t) / (1 - t)), 22)
    highest, *rest = fitted.convert(kind=Polynomial).coef[::-1]
    z = v.op("Abs") * math.sqrt(0.5)
    t = (z - 3) / (z + 3)
    series: Value = (t * highest).shifted(rest[0])
    for coefficient in rest[1:]:
        series = (series * t).shifted(coefficient)
    return v.op("Relu") - z * math.sqrt(0.5) * (z * z).op("Neg").op("Exp") * series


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
    "gelu": Spelling(
        _each("v / 2 * erfc$f(-0.7071067811865476$f * v)"),
        lambda v, _: v * 0.5 * ((v * math.sqrt(0.5)).op("Erf") + 1),
        _gelu_without_erf,
    ),
    "elu": Spelling(
        _each("v > 0 ? v : expm1$f(v)"),
        lambda v, _: v.op("Elu"),
        lambda v, _: v.op("Relu") + (v.op("Min", 0).op("Exp") - 1),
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
