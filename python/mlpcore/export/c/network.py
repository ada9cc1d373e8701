"""Networks as C: their parameters, and a function that runs each."""

from collections.abc import Sequence

from mlpcore.export.activations import ACTIVATIONS, EXP_LIMITS
from mlpcore.export.c.syntax import REALS, Real, block, fill
from mlpcore.network import Network

# The inner loop runs along a row of weights, so it vectorises without reordering any sum.
_DENSE = """\
static void ${name}_dense_$real(const $real *restrict x, long inputs, const $real *restrict weights,
        const $real *restrict biases, long units, $real *restrict y) {
    for (long j = 0; j < units; ++j) y[j] = biases[j];
    for (long i = 0; i < inputs; ++i) {
        for (long j = 0; j < units; ++j) y[j] += x[i] * weights[i * units + j];
    }
}
"""

_COPY = "for (long i = 0; i < $inputs; ++i) a[i] = ($real)x[i];\n"
_WAVES = """\
for (long i = 0; i < $waves; ++i) {
    a[$inputs + i] = sin$f(a[i / $count] * ${net}_frequencies[i] + ${net}_phases[i]);
}
"""
_SCALES = "for (long i = 0; i < $inputs; ++i) a[i] *= ${net}_scales[i];\n"
_LAYER = "${name}_dense_$real($x, $inputs, ${net}_weights$r, ${net}_biases$r, $units, $y);\n"


def network_definitions(name: str, networks: Sequence[Network], outer: Real) -> list[str]:
    """Defines name_network0(x, y) and so on, whose arguments are arrays of type `outer`."""
    dtypes = sorted({network.dtype.name for network in networks})
    parts = [fill(_DENSE, name=name, real=REALS[dtype].name) for dtype in dtypes]
    for index, network in enumerate(networks):
        net = f"{name}_network{index}"
        head = f"static void {net}(const {outer.name} *x, {outer.name} *y)"
        parts += [*_parameters(net, network), block(head, _statements(name, net, network, outer))]
    return parts


def stack_bytes(network: Network) -> int:
    return sum(_buffer_sizes(network)) * network.dtype.itemsize


def _buffer_sizes(network: Network) -> tuple[int, int]:
    """Layers pass their values back and forth between two arrays."""
    widths = (network.layout.shapes[0][0], *network.sizes[1:])
    return max(widths[::2]), max(widths[1::2])


def _parameters(net: str, network: Network) -> list[str]:
    arrays = {}
    if network.wave_parameters is not None:
        scales, frequencies, phases = network.wave_parameters
        arrays = {"scales": scales, "frequencies": frequencies, "phases": phases}
    for r, (weights, biases) in enumerate(zip(network.weights, network.biases, strict=True)):
        arrays |= {f"weights{r}": weights, f"biases{r}": biases}
    real = REALS[network.dtype.name]
    return [real.array(f"{net}_{key}", values) for key, values in arrays.items() if values.size]


def _statements(name: str, net: str, network: Network, outer: Real) -> list[str]:
    real, layout = REALS[network.dtype.name], network.layout
    words = {
        "name": name,
        "net": net,
        "real": real.name,
        "f": real.suffix,
        "slope": real.literal(layout.slope),
        "exp_limit": real.literal(EXP_LIMITS[layout.dtype]),
    }
    first, second = _buffer_sizes(network)
    waved, count = layout.waves or (0, 0)
    entry = _COPY + (_WAVES if waved * count else "") + (_SCALES if layout.waves else "")
    statements = [
        f"{real.name} a[{first}], b[{second}];\n",
        fill(entry, **words, inputs=layout.sizes[0], waves=waved * count, count=count),
    ]
    x, y = "a", "b"
    for r, (inputs, units) in enumerate(layout.shapes):
        layer = _LAYER + ACTIVATIONS[layout.activations[r]].c
        statements.append(fill(layer, **words, r=r, x=x, y=y, inputs=inputs, units=units))
        x, y = y, x
    statements.append(f"for (long i = 0; i < {units}; ++i) y[i] = ({outer.name}){x}[i];\n")
    return statements
