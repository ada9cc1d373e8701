"""One network as ONNX nodes."""

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore.export.activations import ACTIVATIONS
from mlpcore.export.onnx.graph import Value, side_by_side
from mlpcore.network import Network


def network_outputs(network: Network, inputs: Value) -> Value:
    values = inputs.cast(network.dtype.name)
    if network.wave_parameters is not None:
        values = _with_waves(values, *network.wave_parameters)
    layers = zip(network.weights, network.biases, network.activations, strict=True)
    for weights, biases, activation in layers:
        spelling = ACTIVATIONS[activation]
        special = spelling.onnx_float64 if values.dtype == "float64" else None
        values = (special or spelling.onnx)(values.op("Gemm", weights, biases), network.slope)
    return values


def _with_waves(inputs: Value, scales: Array, frequencies: Array, phases: Array) -> Value:
    parts = [inputs * scales]
    if frequencies.size:
        waved, count = frequencies.shape
        repeated = inputs.columns(np.arange(waved).repeat(count))
        parts.append((repeated * frequencies.ravel() + phases.ravel()).op("Sin"))
    return side_by_side(parts)
