"""The same network and the three step rules in plain Python lists, for the squared loss.

It is the oracle of the tests, and the pure-Python baseline of `mlpcore bench`. A layer is a list of
units, and a unit is a list of weights that ends with its bias.
"""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from operator import mul
from typing import TypeAlias

import mlpcore
from mlpcore.steps import Adaptive, Fixed, Parabolic

Rows: TypeAlias = Sequence[Sequence[float]]
Layers: TypeAlias = list[list[list[float]]]

# f(v, slope), and f′ from y = f(v).
ACTIVATIONS: dict[str, tuple[Callable[[float, float], float], Callable[[float, float], float]]] = {
    "identity": (lambda v, a: v, lambda y, a: 1.0),
    "sigmoid": (lambda v, a: 1 / (1 + math.exp(min(-a * v, 700))), lambda y, a: a * y * (1 - y)),
    "tanh": (lambda v, a: math.tanh(v), lambda y, a: 1 - y * y),
    "relu": (lambda v, a: max(v, 0.0), lambda y, a: float(y > 0)),
}


@dataclass(frozen=True)
class Network:
    layers: Layers
    activations: Sequence[str]
    slope: float = 1.0

    @classmethod
    def like(cls, network: mlpcore.Network) -> "Network":
        """A copy of one of the core's networks."""
        if network.layout.waves or not set(network.activations) <= set(ACTIVATIONS):
            known = ", ".join(ACTIVATIONS)
            raise ValueError(f"the reference has only {known} layers, got {network}")
        layers = [
            [[*unit, bias] for unit, bias in zip(weights.T.tolist(), biases.tolist(), strict=True)]
            for weights, biases in zip(network.weights, network.biases, strict=True)
        ]
        return cls(layers, network.activations, network.slope)

    def forward(self, row: Sequence[float]) -> list[list[float]]:
        """The input and each layer's output, all followed by the 1 that multiplies a bias."""
        values = [[*row, 1.0]]
        for layer, name in zip(self.layers, self.activations, strict=True):
            f, inputs = ACTIVATIONS[name][0], values[-1]
            values.append([f(sum(map(mul, unit, inputs)), self.slope) for unit in layer] + [1.0])
        return values

    def predict(self, X: Rows) -> list[list[float]]:
        return [self.forward(row)[-1][:-1] for row in X]

    def loss(self, X: Rows, Y: Rows) -> float:
        distances = map(math.dist, self.predict(X), Y)
        return sum(distance * distance for distance in distances) / (2 * len(X))

    def loss_and_gradient(self, X: Rows, Y: Rows) -> tuple[float, Layers]:
        gradient = [[[0.0] * len(unit) for unit in layer] for layer in self.layers]
        total = 0.0
        for row, target in zip(X, Y, strict=True):
            values = self.forward(row)
            errors = [y - d for y, d in zip(values[-1], target, strict=False)]
            total += sum(map(mul, errors, errors)) / 2
            for r in reversed(range(len(self.layers))):
                derivative = ACTIVATIONS[self.activations[r]][1]
                deltas = [
                    e * derivative(y, self.slope)
                    for e, y in zip(errors, values[r + 1], strict=False)
                ]
                gradient[r] = [
                    [g + delta * x for g, x in zip(unit, values[r], strict=False)]
                    for unit, delta in zip(gradient[r], deltas, strict=True)
                ]
                if r > 0:
                    *outgoing, _biases = zip(*self.layers[r], strict=True)
                    errors = [sum(map(mul, weights, deltas)) for weights in outgoing]
        mean = [[[g / len(X) for g in unit] for unit in layer] for layer in gradient]
        return total / len(X), mean

    def descended(self, gradient: Layers, rates: Sequence[float] | float) -> "Network":
        """w − α ∇J, with one α or one for each layer."""
        rates = rates if isinstance(rates, Sequence) else [rates] * len(gradient)
        layers = [
            [
                [w - rate * g for w, g in zip(*pair, strict=True)]
                for pair in zip(layer, part, strict=True)
            ]
            for layer, part, rate in zip(self.layers, gradient, rates, strict=True)
        ]
        return replace(self, layers=layers)


Trajectory: TypeAlias = Iterator[tuple[Network, float]]


def fixed(network: Network, X: Rows, Y: Rows, rule: Fixed) -> Trajectory:
    if rule.schedule != "constant":
        raise ValueError(f"the reference has no schedules, got {rule}")
    rates = rule.rate or [1 / len(layer[0]) for layer in network.layers]
    while True:
        loss, gradient = network.loss_and_gradient(X, Y)
        yield network, loss
        network = network.descended(gradient, rates)


def adaptive(network: Network, X: Rows, Y: Rows, rule: Adaptive) -> Trajectory:
    rate = rule.rate
    loss, gradient = network.loss_and_gradient(X, Y)
    while True:
        yield network, loss
        trial = network.descended(gradient, rate)
        trial_loss, trial_gradient = trial.loss_and_gradient(X, Y)
        within = math.sqrt(trial_loss) <= rule.tolerance * math.sqrt(loss)
        rate *= rule.increase if within else rule.decrease
        if within or not rule.undo:
            network, loss, gradient = trial, trial_loss, trial_gradient


def parabolic(network: Network, X: Rows, Y: Rows, rule: Parabolic) -> Trajectory:
    step = rule.rate
    while step > 0:
        loss, gradient = network.loss_and_gradient(X, Y)
        yield network, loss
        squared_norm = sum(g * g for layer in gradient for unit in layer for g in unit)
        if squared_norm == 0:
            return

        def loss_at(alpha: float, start: Network = network, gradient: Layers = gradient) -> float:
            return start.descended(gradient, alpha).loss(X, Y)

        shortest = sys.float_info.epsilon * loss / squared_norm  # any less gains only rounding
        step = parabolic_search(loss_at, loss, step, shortest).step
        network = network.descended(gradient, step)


def parabola_minimum(a1: float, e1: float, a2: float, e2: float, a3: float, e3: float) -> float:
    """Where the parabola through three points is lowest, for a1 < a2 < a3; infinite if nowhere."""
    left, right = (a2 - a1) * (e2 - e3), (a2 - a3) * (e2 - e1)
    if not left - right < 0:
        return math.inf
    return a2 - 0.5 * ((a2 - a1) * left - (a2 - a3) * right) / (left - right)


@dataclass(frozen=True)
class Search:
    """The step that a line search chose, 0 if it stalled, and the three (α, E) of its last fit."""

    step: float
    points: tuple[tuple[float, float], ...]


def parabolic_search(
    loss_at: Callable[[float], float], start: float, trial: float, shortest: float
) -> Search:
    """Fit parabolas, moving the trials out or in until the lowest point is within their reach."""
    reach, best, lowest = 8, 0.0, start
    points: tuple[tuple[float, float], ...] = ()
    trial = max(trial, reach**2 * shortest)
    for _ in range(60):
        if trial <= shortest:
            break
        if not math.isfinite(first := loss_at(trial)):
            if best > 0:
                break
            trial /= reach**2
            continue
        other = 2 * trial if first < start else trial / 2
        samples = [(trial, first), (other, loss_at(other))]
        for alpha, loss in samples:
            if loss < lowest:
                best, lowest = alpha, loss
        near, far = sorted(samples)
        points = ((0.0, start), near, far)
        vertex = parabola_minimum(0, start, *near, *far)
        if near[0] / reach <= vertex <= far[0] * reach:
            if (loss := loss_at(vertex)) < start and loss <= (start + lowest) / 2:
                return Search(vertex, points)
        elif best == far[0]:
            trial = far[0] * reach / 2
            continue
        if best > 0:
            break
        trial = near[0] / reach
    return Search(best, points)


def train(
    network: Network, X: Rows, Y: Rows, step: Fixed | Adaptive | Parabolic, iterations: int
) -> tuple[Network, list[float]]:
    """Steepest descent. Returns the last network, and J at the start and after each iteration."""
    if isinstance(step, Fixed):
        trajectory = fixed(network, X, Y, step)
    elif isinstance(step, Adaptive):
        trajectory = adaptive(network, X, Y, step)
    else:
        trajectory = parabolic(network, X, Y, step)
    losses = []
    for latest, loss in islice(trajectory, iterations + 1):
        network = latest
        losses.append(loss)
    return network, losses
