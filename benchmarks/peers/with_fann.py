"""FANN, from Debian's libfann2, with its loop in C."""

import ctypes
import ctypes.util
from typing import Any

import numpy as np

from harness import Contender
from mlpcore import Network

_CONNECTION = np.dtype([("from", "u4"), ("to", "u4"), ("weight", "f4")])
_SIGMOID, _BATCH_TRAINING, _LINEAR_ERROR = 3, 1, 0
_PATH = ctypes.util.find_library("floatfann")


def suits(network: Network, rows: int) -> bool:
    """On larger work it is over ten times slower than the other peers, and is left out."""
    return (
        bool(_PATH)
        and network.dtype == np.float32
        and rows * network.parameters.size < 1e7
        and network.parameters.size < 3000
    )


def trainer(network: Network, X: np.ndarray, Y: np.ndarray, rate: float) -> Contender:
    fann = ctypes.CDLL(_PATH)
    for function in (fann.fann_create_standard_array, fann.fann_create_train, fann.fann_copy):
        function.restype = ctypes.c_void_p
    sizes = np.array(network.sizes, "u4")
    start = ctypes.c_void_p(fann.fann_create_standard_array(len(sizes), sizes.ctypes))
    # Its steepness of 0.5 is our slope of 1.
    fann.fann_set_activation_function_hidden(start, _SIGMOID)
    fann.fann_set_activation_function_output(start, _SIGMOID)
    fann.fann_set_train_error_function(start, _LINEAR_ERROR)
    fann.fann_set_learning_rate(start, ctypes.c_float(rate))

    # FANN lists each unit's weights and then its bias.
    connections = np.zeros(network.parameters.size, _CONNECTION)
    fann.fann_get_connection_array(start, connections.ctypes)
    connections["weight"] = np.concatenate(
        [np.vstack([W, b]).T.ravel() for W, b in zip(network.weights, network.biases, strict=True)]
    )
    fann.fann_set_weight_array(start, connections.ctypes, len(connections))

    data = ctypes.c_void_p(fann.fann_create_train(len(X), X.shape[1], Y.shape[1]))
    for offset, array in ((40, X), (48, Y)):  # where struct fann_train_data keeps its two tables
        rows = ctypes.c_void_p.from_address(data.value + offset).value
        ctypes.memmove(ctypes.c_void_p.from_address(rows).value, array.ctypes, array.nbytes)

    def run(epochs: int) -> Any:
        ann = ctypes.c_void_p(fann.fann_copy(start))
        fann.fann_set_training_algorithm(ann, _BATCH_TRAINING)  # a copy forgets it
        fann.fann_train_on_data(ann, data, epochs, 0, ctypes.c_float(0))
        fann.fann_get_connection_array(ann, connections.ctypes)
        fann.fann_destroy(ann)
        ends = np.cumsum([(n + 1) * m for n, m in network.layout.shapes])
        layers = [
            part.reshape(units, -1).T
            for part, units in zip(
                np.split(connections["weight"], ends[:-1]), sizes[1:], strict=True
            )
        ]
        return [layer[:-1] for layer in layers], [layer[-1] for layer in layers]

    return Contender(run, least=3)
