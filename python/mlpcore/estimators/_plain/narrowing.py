"""Training only some units of a wide network, where the rows are too few to need them all."""

from dataclasses import replace

from mlpcore._engine.method import lm_work
from mlpcore.layout import Layout
from mlpcore.network import Network

_LM_WORK = 5e8  # of an iteration: a round then takes about a second


def narrowed(layout: Layout, rows: int) -> Layout | None:
    """The widest that "lm" can afford, if it still has a parameter for each target value."""
    inputs, *hidden, outputs = layout.sizes
    for most in range(max(hidden, default=0), 0, -1):
        narrow = replace(layout, sizes=(inputs, *(min(size, most) for size in hidden), outputs))
        count = narrow.blocks[-1].end
        if lm_work(count, rows, outputs) <= _LM_WORK:
            return narrow if count >= rows * outputs else None
    return None


def widened(narrow: Network, wide: Network) -> Network:
    """The same function. The other units keep their inputs from `wide`, so that they can learn."""
    if narrow.layout == wide.layout:
        return narrow
    parameters = wide.parameters.copy()
    layers = zip(*wide.layout.split(parameters), narrow.weights, narrow.biases, strict=True)
    for matrix, vector, own_matrix, own_vector in layers:
        inputs, units = own_matrix.shape
        matrix[inputs:, :units] = 0
        matrix[:inputs, :units], vector[:units] = own_matrix, own_vector
    return Network.from_parameters(wide.layout, parameters)
