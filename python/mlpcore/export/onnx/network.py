"""One network as ONNX nodes, with a formula for each kind of stage."""

from collections.abc import Iterator

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore.export.activations import ACTIVATIONS
from mlpcore.export.onnx.graph import Value, side_by_side
from mlpcore.layout import Stage
from mlpcore.network import Network


# A formula takes its stage's blocks from `blocks`. It returns its units, or None if it has none.
def _dense(stage: Stage, x: Value, blocks: Iterator[Array], slope: float) -> Value | None:
    spelling = ACTIVATIONS[stage.activation]
    special = spelling.onnx_float64 if x.dtype == "float64" else None
    return (special or spelling.onnx)(x.op("Gemm", next(blocks), next(blocks)), slope)


def _scales(stage: Stage, x: Value, blocks: Iterator[Array], slope: float) -> Value | None:
    return x * next(blocks)


def _waves(stage: Stage, x: Value, blocks: Iterator[Array], slope: float) -> Value | None:
    (inputs, each), waves = stage.sizes, next(blocks)
    if not waves.size:
        return None
    repeated = x.columns(np.arange(inputs).repeat(each))
    return (repeated * waves[:, 0].ravel() + waves[:, 1].ravel()).op("Sin")


_FORMULAS = {"dense": _dense, "scales": _scales, "waves": _waves}


def network_outputs(network: Network, inputs: Value) -> Value:
    blocks = (network.parameters[b.offset : b.end].reshape(b.shape) for b in network.layout.blocks)
    written = {0: inputs.cast(network.dtype.name)}
    for number, stage in enumerate(network.layout.stages, 1):
        x = side_by_side([written[n] for n in stage.reads if n in written])
        if (units := _FORMULAS[stage.kind](stage, x, blocks, network.slope)) is not None:
            written[number] = units
    return written[number]
