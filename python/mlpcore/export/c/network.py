"""Networks as C: their parameters, and a function that runs each, with a formula for each stage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from mlpcore.export.activations import ACTIVATIONS, EXP_LIMITS
from mlpcore.export.c.syntax import REALS, Real, block, fill
from mlpcore.layout import Block, Layout, Stage
from mlpcore.network import Network

# The inner loop runs along a row of weights, so it vectorises without reordering any sum.
_ADD_PRODUCT = """\
static void ${name}_add_product_$real(const $real *restrict x, long inputs,
        const $real *restrict weights, long units, $real *restrict y) {
    for (long i = 0; i < inputs; ++i) {
        for (long j = 0; j < units; ++j) y[j] += x[i] * weights[i * units + j];
    }
}
"""


@dataclass(frozen=True)
class _Units:
    """What a stage wrote: the first `count` values of a local array."""

    array: str
    count: int


# A formula takes its stage's blocks from `blocks`. It returns the number of units that it writes,
# and the statements that write them to the array $y.
def _dense(stage: Stage, reads: list[_Units], blocks: Iterator[Block]) -> tuple[int, str]:
    [units], weights, biases = stage.sizes, _named(next(blocks)), _named(next(blocks))
    code, first = f"for (long i = 0; i < $units; ++i) $y[i] = {biases}[i];\n", 0
    for x in reads:
        operands = f"{x.array}, {x.count}, {weights} + {first}"
        code += f"${{name}}_add_product_$real({operands}, $units, $y);\n"
        first += x.count * units
    return units, code + ACTIVATIONS[stage.activation].c


def _scales(stage: Stage, reads: list[_Units], blocks: Iterator[Block]) -> tuple[int, str]:
    [x], scales = reads, _named(next(blocks))
    return x.count, f"for (long i = 0; i < $units; ++i) $y[i] = {x.array}[i] * {scales}[i];\n"


def _waves(stage: Stage, reads: list[_Units], blocks: Iterator[Block]) -> tuple[int, str]:
    [x], (inputs, each), waves = reads, stage.sizes, _named(next(blocks))
    return inputs * each, (
        "for (long i = 0; i < $units; ++i) {\n"
        f"    const $real *wave = {waves} + i / {each} * {each} + i;\n"
        f"    $y[i] = sin$f({x.array}[i / {each}] * wave[0] + wave[{each}]);\n"
        "}\n"
    )


_FORMULAS = {"dense": _dense, "scales": _scales, "waves": _waves}


def network_definitions(name: str, networks: Sequence[Network], outer: Real) -> list[str]:
    """Defines name_network0(x, y) and so on, whose arguments are arrays of type `outer`."""
    dtypes = sorted({network.dtype.name for network in networks})
    parts = [fill(_ADD_PRODUCT, name=name, real=REALS[dtype].name) for dtype in dtypes]
    for index, network in enumerate(networks):
        net, layout, real = f"{name}_network{index}", network.layout, REALS[network.dtype.name]
        for each in layout.blocks:
            if (values := network.parameters[each.offset : each.end]).size:
                parts.append(real.array(fill(_named(each), net=net), values))
        head = f"static void {net}(const {outer.name} *x, {outer.name} *y)"
        parts.append(block(head, _statements(name, net, layout, outer)))
    return parts


def stack_bytes(network: Network) -> int:
    sizes = _array_sizes([written for written, _ in _steps(network.layout)])
    return sum(sizes.values()) * network.dtype.itemsize


def _named(parameters: Block) -> str:
    return f"${{net}}_{parameters.name}{parameters.layer}"


def _steps(layout: Layout) -> list[tuple[_Units, str]]:
    """For the inputs and then each stage, what it writes and how.

    An array is used again once no later stage reads it, so the stack does not grow with depth.
    """
    last_reader = {n: reader for reader, stage in enumerate(layout.stages) for n in stage.reads}
    copy = "for (long i = 0; i < $units; ++i) $y[i] = ($real)x[i];\n"
    steps, blocks = [(_Units("units0", layout.sizes[0]), copy)], iter(layout.blocks)
    taken = {"units0"}
    for number, stage in enumerate(layout.stages):
        reads = [steps[n][0] for n in stage.reads if steps[n][0].count]
        units, code = _FORMULAS[stage.kind](stage, reads, blocks)
        array = next(f"units{i}" for i in count() if f"units{i}" not in taken)
        steps.append((_Units(array, units), code))
        taken.add(array)
        taken -= {steps[n][0].array for n in stage.reads if last_reader[n] == number}
    return [(written, code) for written, code in steps if written.count]


def _array_sizes(written: list[_Units]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for units in written:
        sizes[units.array] = max(units.count, sizes.get(units.array, 0))
    return sizes


def _statements(name: str, net: str, layout: Layout, outer: Real) -> list[str]:
    real, steps = REALS[layout.dtype], _steps(layout)
    words = {
        "name": name,
        "net": net,
        "real": real.name,
        "f": real.suffix,
        "slope": real.literal(layout.slope),
        "exp_limit": real.literal(EXP_LIMITS[layout.dtype]),
    }
    sizes, last = _array_sizes([written for written, _ in steps]), steps[-1][0]
    return [
        f"{real.name} {', '.join(f'{array}[{size}]' for array, size in sizes.items())};\n",
        *(fill(code, **words, y=written.array, units=written.count) for written, code in steps),
        f"for (long i = 0; i < {last.count}; ++i) y[i] = ({outer.name}){last.array}[i];\n",
    ]
