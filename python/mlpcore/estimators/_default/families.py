"""The kinds of network that the default model is made of.

The constants were chosen on other splits of the benchmarks' tables than the one that they report.
No single family was best everywhere, and their blend beat each one.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore._engine.method import Method, Options, lm_row_work
from mlpcore.directions import Adam
from mlpcore.estimators._default.features import Features
from mlpcore.estimators._default.folds import Fold
from mlpcore.layout import Block, Layout
from mlpcore.network import Network
from mlpcore.steps import Fixed
from mlpcore.stopping import Stop

_MOST_WAVES = 256
_CHEAP_PARAMETERS = 25_000  # a larger network takes fewer and larger steps on a small table
_LARGE = 8000  # from this many rows, a network sees each row fewer times
# Held-out rows judge a running mean of the weights over about this share of a run. A noisy table's
# best weights come before the rate has cooled, and the mean takes 1% to 2% off their error.
_AVERAGED = 0.05
_PATIENCE = 0.4  # the share of a run after which, without a better epoch, it is overfitting
_LM_WORK = 3e8  # multiply-adds in an iteration
_LBFGS_ROWS = 10_000


class Design(NamedTuple):
    """How to train one network."""

    view: Array  # the places of its inputs
    start: Network
    method: Method
    stop: Stop
    rows: int  # the most to train on
    work: float  # multiply-adds in an iteration
    enough_iterations: int = 0  # fewer than this and it has not converged


class Aim(NamedTuple):
    loss: Any
    output_bias: Array | float  # gives the prior


@dataclass(frozen=True)
class _BlockRates(Fixed):
    by_block: tuple[float, ...] = ()

    def block_rates(self, layout: Layout) -> list[float]:
        return list(self.by_block)


@dataclass(frozen=True)
class AdamFamily:
    """Hidden layers after a learned scale for each input, and waves of these frequencies."""

    name: str
    activation: str
    hidden: tuple[int, ...]
    epochs: float
    least_steps: int
    rate: float = 0.1
    scale_rate: float = 0.4
    decay: float = 0.1
    frequencies: tuple[float, ...] = ()
    focus: float = 0.5  # the first scales are the inputs' relevance to this power
    gain: float = 1.0  # and this is their mean size
    least_inputs: int = 0  # of a table that it suits
    most_inputs: int = 2048
    by_value: bool = False  # whether it reads the means by a number's value
    on_trend: bool = False  # whether it learns only what the line leaves
    dropout: float = 0.0
    smoothing: float = 0.1  # of class labels; calibration takes its bias out again

    def suits(self, features: Features) -> bool:
        has_values = features.dense > features.usual
        inputs = len(features.folds[0].own_inputs(features.usual))
        return inputs >= self.least_inputs and (has_values or not self.by_value)

    def design(self, features: Features, fold: Fold, aim: Aim, seed: int) -> Design:
        rows = len(fold.training.chosen)
        view = fold.best_inputs(
            features.dense if self.by_value else features.usual, self.most_inputs
        )
        # Waves would make a network read the whole of a sparse tail.
        graded = 0 if features.division.tail else int(view.searchsorted(features.graded))
        waves = graded, min(len(self.frequencies), _MOST_WAVES // max(graded, 1))
        sizes = [len(view), *self.hidden, features.target.outputs]
        layout = Layout.checked(sizes, self.activation, features.output, 1, "float32", waves)

        count = layout.parameter_count
        least_batch = 8 if count < 4 * _CHEAP_PARAMETERS else 32
        batch = max(least_batch, min(rows // 8, 128), min(rows // 200, 1024))
        batch = batch if batch <= 16 else 16 * round(batch / 16)  # whole vectors
        adam = Adam(beta2=0.95, weight_decay=self.decay)
        method = Method.checked(layout, adam, self._rates(layout), aim.loss, "mean", 0, batch)

        enough = math.ceil(self.epochs * min(1, (_LARGE / rows) ** 0.65))
        least_steps = int(self.least_steps * min(1, _CHEAP_PARAMETERS / count))
        steps = math.ceil(rows / batch)
        epochs = max(enough, least_steps // steps)
        stop = Stop(gradient=None, iterations=epochs, patience=max(3, round(_PATIENCE * epochs)))
        average = max(0, 1 - 1 / (_AVERAGED * epochs * steps))
        method = method._replace(options=Options(self.dropout, average=average))
        scales = fold.relevance()[view] ** self.focus
        scales *= self.gain / np.sqrt((scales**2).mean())
        start = self._start(layout, scales, np.random.default_rng(seed), aim.output_bias)
        return Design(view, start, method, stop, rows, 3 * rows * count, enough)

    def _rates(self, layout: Layout) -> Fixed:
        def rate(block: Block) -> float:
            if block.name == "weights":  # dividing by √fan-in lets one rate suit every layer
                return self.rate / math.sqrt(block.shape[0])
            rates = {"scales": self.scale_rate, "waves": self.rate, "biases": self.rate / 10}
            return rates[block.name]

        return _BlockRates(schedule="linear", by_block=tuple(map(rate, layout.blocks)))

    def _start(
        self, layout: Layout, scales: Array, generator: np.random.Generator, bias: Array | float
    ) -> Network:
        """Its last layer is zero, so it starts by predicting the prior."""
        parameters = np.zeros(layout.parameter_count, np.float32)
        [own_scales], [waves] = (layout.views(parameters, name) for name in ("scales", "waves"))
        own_scales[:] = scales
        graded, _, count = waves.shape
        frequencies = self.frequencies[:count]
        waves[:, 0] = generator.normal(size=(graded, count)) * frequencies
        waves[:, 1] = generator.uniform(-np.pi, np.pi, (graded, count))
        weights, biases = layout.split(parameters)
        for matrix, vector in zip(weights[:-1], biases[:-1], strict=True):
            matrix[:] = generator.normal(size=matrix.shape) / math.sqrt(len(matrix))
            vector[:] = generator.normal(size=vector.shape) * 0.3
        weights[0][len(scales) :] *= 0.25  # the waves start quiet, and grow where they help
        biases[-1][:] = bias
        return Network.from_parameters(layout, parameters)


@dataclass(frozen=True)
class ExactFamily:
    """A small tanh network trained to convergence, which wins where there is little noise."""

    name: str
    most_inputs: int = 40
    on_trend: bool = True
    smoothing: float = 0.0

    def suits(self, features: Features) -> bool:
        return True

    def design(self, features: Features, fold: Fold, aim: Aim, seed: int) -> Design:
        view, rows = fold.best_inputs(features.usual, self.most_inputs), len(fold.training.chosen)

        def start(*hidden: int) -> Network:
            sizes = [len(view), *hidden, features.target.outputs]
            return Network(sizes, "tanh", features.output, dtype="float32", seed=seed)

        network = start(12, 12)
        count = network.layout.parameter_count
        row_work = lm_row_work(count, features.target.outputs)
        affordable = min(rows, int(_LM_WORK / row_work))
        if aim.loss == "squared" and count <= 700 and affordable >= min(rows, 1000):
            method = Method.checked(network.layout, "lm", None, "squared", "mean", "auto", None)
            stop = Stop(gradient=None, iterations=80, patience=12)
            return Design(view, network, method, stop, affordable, 2 * affordable * row_work)

        network, rows = start(32), min(rows, _LBFGS_ROWS)
        l2 = 0.2 * min(1 / rows, 0.01)
        method = Method.checked(network.layout, "lbfgs", None, aim.loss, "mean", l2, None)
        work = 4 * rows * network.layout.parameter_count
        return Design(view, network, method, Stop(iterations=400, patience=60), rows, work)


@dataclass(frozen=True)
class TailFamily:
    """One layer on all of a sparse table, in steps so large that their cost follows the entries."""

    name: str
    width: int
    rate: float
    epochs: int
    on_trend: bool = False
    smoothing: float = 0.0

    def suits(self, features: Features) -> bool:
        return bool(features.division.tail)

    def design(self, features: Features, fold: Fold, aim: Aim, seed: int) -> Design:
        dense = fold.own_inputs(features.usual)
        view = np.append(dense, np.arange(features.dense, len(features.inputs)))
        rows, tail = len(fold.training.chosen), fold.training.sheet.tail
        entries = len(dense) + tail.nnz / tail.shape[0]  # in a row
        sizes = [len(view), self.width, features.target.outputs]
        layout = Layout.checked(sizes, "silu", features.output, 1, "float32", None)
        parameters, generator = (
            np.zeros(layout.parameter_count, np.float32),
            np.random.default_rng(seed),
        )
        (first, last), biases = layout.split(parameters)
        # A rare column's weights start at nothing, since few steps would correct them.
        first[: len(dense)] = generator.normal(size=(len(dense), self.width)) / math.sqrt(entries)
        last[:] = generator.normal(size=last.shape) / math.sqrt(self.width)
        biases[-1][:] = aim.output_bias

        batch = int(np.clip(len(view) / entries / 4, 32, max(32, rows / 8)))
        rates = Fixed([self.rate / math.sqrt(entries), self.rate / self.width], "linear")
        method = Method.checked(layout, Adam(weight_decay=0.1), rates, aim.loss, "mean", 0, batch)
        stop = Stop(gradient=None, iterations=self.epochs, patience=max(3, self.epochs // 4))
        work = 12 * self.width * rows * (entries + len(view) / batch)
        start = Network.from_parameters(layout, parameters)
        return Design(view, start, method, stop, rows, work, self.epochs)


Family: TypeAlias = AdamFamily | ExactFamily | TailFamily

_WAVES = (2, 1, 4, 6, 10, 20)  # a table with many numbers gets only the first
_SHARP = AdamFamily("sharp", "relu", (64, 64), 32, 600, frequencies=_WAVES)
_SMOOTH = AdamFamily(
    "smooth", "silu", (128, 128), 48, 1000, scale_rate=0.1, focus=1, gain=1.5, most_inputs=256
)
FAMILIES: tuple[Family, ...] = (
    _SHARP,  # steps and fine structure, where trees do well
    _SMOOTH,
    ExactFamily("exact"),
    replace(_SHARP, name="values", epochs=12, least_steps=300, most_inputs=128, by_value=True),
    replace(
        _SHARP,
        name="few",
        epochs=24,
        least_steps=500,
        frequencies=(1, 2, 3, 5, 8, 12),
        focus=0.25,
        least_inputs=48,
        most_inputs=40,
    ),
    TailFamily("tail", 32, 0.03, 16),
)


def variant(number: int, generator: np.random.Generator) -> AdamFamily:
    """A family with settings drawn around those of the usual ones, for `effort`."""

    def around(value: float, factor: float) -> float:
        return float(value * factor ** generator.uniform(-1, 1))

    base = (_SHARP, _SMOOTH)[number % 2]
    frequencies = base.frequencies or (0.5, 1) * (number % 4 == 1)
    length, width = around(1.8, 2.5), int(generator.choice([64, 96, 128]))
    return replace(
        base,
        name=f"variant{number}",
        hidden=(width,) * int(generator.choice([2, 3])),
        epochs=base.epochs * length,
        least_steps=int(base.least_steps * length),
        rate=around(base.rate, 2),
        scale_rate=around(base.scale_rate, 3),
        decay=around(0.15, 3),
        frequencies=tuple(around(1, 2.5) * np.array(frequencies)),
        focus=generator.uniform(0, 1),
        most_inputs=int(generator.choice([32, 128, 512, 2048])),
        by_value=generator.random() < 0.25,
        on_trend=generator.random() < 0.3,
        dropout=float(generator.choice([0, 0, 0.1, 0.25])),
        smoothing=float(generator.choice([0, 0.1])),
    )
