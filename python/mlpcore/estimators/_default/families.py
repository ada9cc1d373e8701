"""The kinds of network that the default model is made of.

The constants were chosen on other splits of the benchmark's tables than the one that it reports.
No single family was best everywhere, and their blend beat each one.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore._engine.method import Method, lm_row_work
from mlpcore.directions import Adam
from mlpcore.estimators._data import Problem
from mlpcore.layout import Block, Layout
from mlpcore.network import Network
from mlpcore.steps import Fixed
from mlpcore.stopping import Stop

_MOST_WAVES = 256  # each is an input of the first layer, whose cost they would dominate
_CHEAP_PARAMETERS = 25_000  # a larger network takes fewer and larger steps on a small table
_LARGE = 8000  # from this many rows, networks are wider and see each row fewer times
_LM_WORK = 6e8  # multiply-adds in an iteration
_MOST_SECOND_ORDER_INPUTS = 500  # with more, full-batch iterations would dominate the fit


class Design(NamedTuple):
    """How to make and train one family's networks for one problem."""

    name: str
    layout: Layout
    method: Method
    stop: Stop
    rows: int  # the most to train on
    work: float  # multiply-adds in an iteration
    enough_iterations: int = 0  # fewer than this and it has not converged
    family: AdamFamily | None = None

    def network(self, seed: int, output_bias: Array | float) -> Network:
        if self.family:
            generator = np.random.default_rng(seed)
            return self.family.initial_network(self.layout, generator, output_bias)
        return Network(self.layout.sizes, self.layout.activations, dtype="float32", seed=seed)


@dataclass(frozen=True)
class _BlockRates(Fixed):
    by_block: tuple[float, ...] = ()

    def block_rates(self, layout: Layout) -> list[float]:
        return list(self.by_block)


@dataclass(frozen=True)
class AdamFamily:
    """Two hidden layers after a learned scale for each input, and waves of these frequencies."""

    name: str
    activation: str
    frequencies: tuple[float, ...]
    rate: float
    scale_rate: float
    epochs: int
    least_steps: int

    def design(self, problem: Problem, rows: int) -> Design:
        layout = self._layout(problem, rows)
        count = layout.parameter_count
        least_batch = 8 if count < 4 * _CHEAP_PARAMETERS else 32
        batch = max(least_batch, min(rows // 8, 128), min(rows // 200, 1024))
        adam = Adam(beta2=0.95, weight_decay=0.22, schedule="linear")
        method = Method.checked(layout, adam, self._rates(layout), problem.loss, "mean", 0, batch)

        share_of_epochs = 1 if rows < _LARGE else 0.7 * (_LARGE / rows) ** 0.65
        enough = math.ceil(self.epochs * share_of_epochs)
        least_steps = int(self.least_steps * min(1, _CHEAP_PARAMETERS / count))
        epochs = max(enough, least_steps // math.ceil(rows / batch))
        stop = Stop(gradient=None, iterations=epochs)
        return Design(self.name, layout, method, stop, rows, 3 * rows * count, enough, self)

    def _layout(self, problem: Problem, rows: int) -> Layout:
        width = 64 if rows < _LARGE else 128
        sizes = [problem.inputs, width, width, problem.outputs]
        waves = problem.graded, min(len(self.frequencies), _MOST_WAVES // max(problem.graded, 1))
        return Layout.checked(sizes, self.activation, problem.output, 1, "float32", waves)

    def _rates(self, layout: Layout) -> Fixed:
        def rate(block: Block) -> float:
            if block.name == "weights":  # dividing by √fan-in lets one rate suit every layer
                return self.rate / math.sqrt(block.shape[0])
            rates = {"scales": self.scale_rate, "waves": self.rate, "biases": self.rate / 10}
            return rates[block.name]

        return _BlockRates(by_block=tuple(map(rate, layout.blocks)))

    def initial_network(
        self, layout: Layout, generator: np.random.Generator, output_bias: Array | float
    ) -> Network:
        """Its last layer is zero, so it starts by predicting the prior."""
        parameters = np.zeros(layout.parameter_count, np.float32)
        inputs, (graded, count) = layout.sizes[0], layout.waves or (0, 0)
        [scales], [waves] = (layout.views(parameters, name) for name in ("scales", "waves"))
        scales[:] = 1
        waves[:, 0] = generator.normal(size=(graded, count)) * self.frequencies[:count]
        waves[:, 1] = generator.uniform(-np.pi, np.pi, (graded, count))
        weights, biases = layout.split(parameters)
        for matrix, vector in zip(weights[:-1], biases[:-1], strict=True):
            matrix[:] = generator.normal(size=matrix.shape) / math.sqrt(len(matrix))
            vector[:] = generator.normal(size=vector.shape) * 0.3
        weights[0][inputs:] *= 0.25  # small weights on the waves, which grow where they help
        biases[-1][:] = output_bias
        return Network.from_parameters(layout, parameters)


# The first suits steps and fine structure, where trees do well; the second, smooth or noisy data.
_ADAM_FAMILIES = (
    AdamFamily(
        "sharp", "relu", (2, 4, 8, 16), rate=0.1, scale_rate=0.4, epochs=128, least_steps=3000
    ),
    AdamFamily("smooth", "silu", (), rate=0.05, scale_rate=0.1, epochs=64, least_steps=1500),
)


def designs_for(problem: Problem, rows: int) -> list[Design]:
    designs = [family.design(problem, rows) for family in _ADAM_FAMILIES]
    if problem.inputs <= _MOST_SECOND_ORDER_INPUTS:
        # A small tanh network trained to convergence wins where there is little noise.
        designs.append(_lm_design(problem, rows) or _lbfgs_design(problem, rows))
    return designs


def _lm_design(problem: Problem, all_rows: int) -> Design | None:
    """None where Levenberg-Marquardt cannot take the loss, or would cost too much."""
    layout = _tanh_layout(problem, 12, 12)
    row_work = lm_row_work(layout.parameter_count, problem.outputs)
    rows = min(all_rows, int(_LM_WORK / row_work))
    if problem.loss != "squared" or layout.parameter_count > 700 or rows < min(all_rows, 1000):
        return None
    method = Method.checked(layout, "lm", None, "squared", "mean", "auto", None)
    stop = Stop(gradient=None, iterations=60, patience=15)
    return Design("lm", layout, method, stop, rows, 2 * rows * row_work)


def _lbfgs_design(problem: Problem, all_rows: int) -> Design:
    layout = _tanh_layout(problem, 32)
    rows = min(all_rows, 10_000)
    l2 = 0.2 * min(1 / rows, 0.01)
    method = Method.checked(layout, "lbfgs", None, problem.loss, "mean", l2, None)
    stop = Stop(iterations=400, patience=60)
    return Design("lbfgs", layout, method, stop, rows, 4 * rows * layout.parameter_count)


def _tanh_layout(problem: Problem, *hidden: int) -> Layout:
    sizes = [problem.inputs, *hidden, problem.outputs]
    return Layout.checked(sizes, "tanh", problem.output, 1, "float32", None)
