"""An estimator's parameters, checked and translated for the engine."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from mlpcore._base.checks import choice, flag, integer, number
from mlpcore._engine.method import Method, check_stop, lm_work
from mlpcore.directions import DIRECTIONS, LM, Adam, Direction, Momentum
from mlpcore.layout import Layout
from mlpcore.network import Network
from mlpcore.steps import Fixed
from mlpcore.stopping import Stop

_ONE_PASS = Stop(gradient=None, iterations=1)
_SOLVERS = ("auto", "sgd", *DIRECTIONS)
_STOCHASTIC = ("adam", "sgd")

# Each of scikit-learn's training parameters: its default there, and its check.
_TRAINING: dict[str, tuple[Any, Any]] = {
    "alpha": (1e-4, lambda name, value: value == "auto" or number(name, value, at_least=0)),
    "batch_size": ("auto", lambda name, value: value == "auto" or integer(name, value, 1)),
    "learning_rate": ("constant", partial(choice, options=("constant", "invscaling", "adaptive"))),
    "learning_rate_init": (1e-3, partial(number, above=0)),
    "power_t": (0.5, partial(number, at_least=0)),
    "shuffle": (True, flag),
    "tol": (1e-4, partial(number, at_least=0)),
    "momentum": (0.9, partial(number, at_least=0, at_most=1)),
    "nesterovs_momentum": (True, flag),
    "early_stopping": (False, flag),
    "validation_fraction": (0.1, partial(number, at_least=0, below=1)),
    "beta_1": (0.9, partial(number, at_least=0, below=1)),
    "beta_2": (0.999, partial(number, at_least=0, below=1)),
    "epsilon": (1e-8, partial(number, above=0)),
    "n_iter_no_change": (10, lambda name, value: value == float("inf") or integer(name, value, 1)),
    "max_fun": (15000, partial(integer, at_least=1)),
}
_ASK_FOR_PLAIN = (
    *_TRAINING,
    "hidden_layer_sizes",
    "activation",
    "solver",
    "step",
    "stop",
    "restarts",
    "precision",
    "standardize",
)
_FOR_BATCHES = (
    "batch_size",
    "learning_rate",
    "learning_rate_init",
    "shuffle",
    "beta_1",
    "beta_2",
    "epsilon",
)

# The multiply-adds of one iteration up to which `auto` takes a second-order solver. They keep a
# fit of 200 iterations to a few seconds at most.
_LM_WORK = 1.5e9
_LBFGS_WORK = 3e6
_ROWS_TO_HOLD_OUT = 50  # with fewer, those held out cost more than they tell
_STREAM_RATE = 3e-3
_OF_AUTOMATIC_ROUNDS = {"alpha", "validation_fraction", "early_stopping"}


def wants_plain(parameters: dict[str, Any]) -> bool:
    return any(parameters[name] is not None for name in _ASK_FOR_PLAIN)


class PlainSettings:
    """Reading a parameter marks it as used, so that `warn_of_unused` can name the others."""

    def __init__(self, parameters: dict[str, Any], incremental: bool, one_pass: bool) -> None:
        self._parameters, self._incremental, self.one_pass = parameters, incremental, one_pass
        self._given = {name: parameters[name] for name in _TRAINING if parameters[name] is not None}
        for name, value in self._given.items():
            _TRAINING[name][1](name, value)
        self._unused = {name for name, value in self._given.items() if value != _TRAINING[name][0]}
        if parameters["effort"] != 1 and not incremental:
            raise ValueError(
                f"effort={parameters['effort']!r} is for the default model, but other settings "
                "ask for a plain network; for that, try restarts"
            )
        standardize = parameters["standardize"]
        self.standardize = standardize is None or flag("standardize", standardize)
        self.loss, self.precision = parameters["loss"], parameters["precision"]
        if self.precision is not None:
            choice("precision", self.precision, ("float64", "float32", "bfloat16"))
        self.restarts = integer("restarts", parameters["restarts"] or 0, 0)
        self.max_iter: int | None = parameters["max_iter"]
        self.solver = ""  # until `choose_solver`; "auto" if it is left to `automatic.Rounds`
        self.allows_rounds, self._smooth = True, False
        self.alpha_per_l2 = 1.0  # until `method`
        self._stop: Stop | None = parameters["stop"]
        if not isinstance(self._stop, Stop | None):
            raise TypeError(f"stop must be a Stop, such as Stop(loss=0.01), got {self._stop!r}")

    def holds_out_rows(self) -> bool:
        wanted = bool(self["early_stopping"] or (self._stop and self._stop.patience))
        if wanted and self.one_pass:
            raise ValueError("partial_fit does not support early_stopping=True")
        return wanted

    def __getitem__(self, name: str) -> Any:
        self._unused.discard(name)
        return self._given.get(name, _TRAINING[name][0])

    def alpha_or(self, default: float) -> float:
        return float(self["alpha"]) if "alpha" in self._given else default

    def held_out_share(self) -> float:
        return float(self["validation_fraction"]) if "validation_fraction" in self._given else 0.15

    def suit_a_stream(self) -> None:
        """A stream's rows come only once, and standardised ones bear a higher rate."""
        if self.solver == "adam" and self._parameters["step"] is None:
            self._given.setdefault("learning_rate_init", _STREAM_RATE)

    def warn_of_unused(self) -> None:
        if self._unused:
            listed = ", ".join(f"{name}={self._given[name]!r}" for name in sorted(self._unused))
            message = f"{listed}: no effect with solver={self.solver!r} and these settings"
            warnings.warn(message, stacklevel=5)

    def dtype(self, of_table: Any) -> str:
        single = self.precision != "float64" if self.precision else of_table == "float32"
        return "float32" if single else "float64"

    def hidden_sizes(self) -> list[int]:
        sizes = self._parameters["hidden_layer_sizes"]
        sizes = [100] if sizes is None else sizes if isinstance(sizes, Iterable) else [sizes]
        return [integer("hidden_layer_sizes", size, 1, float("inf")) for size in sizes]

    def activation(self) -> str | list[str]:
        given = self._parameters["activation"]
        if isinstance(given, list | tuple):
            return ["sigmoid" if name == "logistic" else name for name in given]
        if given is None:
            # Curvature needs smooth units.
            return "tanh" if self.solver == "lm" else "silu" if self._smooth else "relu"
        return "sigmoid" if given == "logistic" else given

    def require_same_architecture(self, network: Network) -> None:
        hidden, names = list(network.sizes[1:-1]), list(network.activations[:-1])
        sizes = hidden if self._parameters["hidden_layer_sizes"] is None else self.hidden_sizes()
        wanted = names if self._parameters["activation"] is None else self.activation()
        if isinstance(wanted, str):
            wanted = [wanted] * len(names)
        if sizes != hidden or wanted != names:
            raise ValueError(f"the layers cannot change while training goes on from {network}")

    def choose_solver(self, parameters: int, rows: int, outputs: int, loss: Any) -> None:
        solver, step = self._parameters["solver"], self._parameters["step"]
        # A script written for scikit-learn's default solver has its settings tuned to that solver.
        tuned_for_adam = not self._given.keys().isdisjoint(_FOR_BATCHES if solver else _TRAINING)
        if isinstance(solver, Direction):
            self.solver = solver.name
        elif solver is not None and choice("solver", solver, _SOLVERS) != "auto":
            self.solver = solver
        elif self._given.get("alpha") == "auto":
            self.solver = "lm"
        elif step is not None:
            self.solver = "steepest"
        elif self._incremental or tuned_for_adam:
            self.solver = "adam"
        else:
            self._choose_by_size(parameters, rows, outputs, loss)

    def _choose_by_size(self, parameters: int, rows: int, outputs: int, loss: Any) -> None:
        exact = self.precision != "bfloat16"
        if exact and loss == "squared" and lm_work(parameters, rows, outputs) <= _LM_WORK:
            self.solver = "lm"
            self._given.setdefault("alpha", "auto")
        elif self._suits_rounds(rows):
            self.solver, self._smooth = "auto", loss != "cross_entropy"
        elif exact and parameters * rows <= _LBFGS_WORK:
            self.solver = "lbfgs"
            # L-BFGS runs to a minimum, so it overfits without a larger penalty than Adam's.
            alpha = 1.5 if loss == "cross_entropy" else 0.3
            self._given.setdefault("alpha", alpha * min(1, rows / 400))
        else:
            self.solver = "adam"

    def allows_lm(self, loss: Any) -> bool:
        """As one of the automatic rounds, where it chooses its own penalty."""
        return loss == "squared" and self.precision != "bfloat16" and "alpha" not in self._given

    def _suits_rounds(self, rows: int) -> bool:
        free = (
            self.allows_rounds and self._stop is None and self._given.keys() <= _OF_AUTOMATIC_ROUNDS
        )
        return free and self._given.get("early_stopping", True) and rows >= _ROWS_TO_HOLD_OUT

    def method(self, layout: Layout, loss: Any, rows: int, mean_weight: float) -> Method:
        direction = self._direction()
        step = self._step(direction)
        batch_size = self._batch_size(direction, step, rows)
        if isinstance(direction, LM) and self.loss is None:
            loss = "squared"  # a classifier's default is cross-entropy, which it cannot take
        if self["alpha"] == "auto" and not isinstance(direction, LM):
            raise ValueError(f"alpha='auto' needs solver='lm', got {self.solver!r}")
        # scikit-learn divides its penalty by the weight of a batch.
        self.alpha_per_l2 = (batch_size or rows) * mean_weight
        l2 = "auto" if self["alpha"] == "auto" else self["alpha"] / self.alpha_per_l2
        method = Method.checked(
            layout, direction, step, loss, "mean", l2, batch_size, precision=self.precision
        )
        return method._replace(shuffle=self["shuffle"]) if batch_size else method

    def _direction(self) -> Direction:
        if isinstance(solver := self._parameters["solver"], Direction):
            return solver
        if self.solver == "adam":
            return Adam(self["beta_1"], self["beta_2"], self["epsilon"])
        if self.solver in ("sgd", "momentum"):
            asked = self.solver == "sgd" or "nesterovs_momentum" in self._given
            return Momentum(self["momentum"], asked and self["nesterovs_momentum"])
        return DIRECTIONS[self.solver]()

    def _step(self, direction: Direction) -> Any:
        step = self._parameters["step"]
        has_rate = self.solver in _STOCHASTIC or "learning_rate_init" in self._given
        if step is None and has_rate and "fixed" in direction.rules:
            return Fixed(self["learning_rate_init"])
        return step

    def _batch_size(self, direction: Direction, step: Any, rows: int) -> int | None:
        wanted = self.solver in _STOCHASTIC or "batch_size" in self._given
        is_fixed = step in (None, "fixed") or isinstance(step, Fixed)
        if not (wanted and is_fixed and direction.batch_step):
            return None
        return min(rows, self.largest_batch())

    def largest_batch(self) -> int:
        return 200 if self["batch_size"] == "auto" else int(self["batch_size"])

    def stop(self, method: Method, validated: bool) -> Stop:
        if self.one_pass:
            return _ONE_PASS
        max_iter = self.max_iter
        if self._stop:
            stop = replace(self._stop, iterations=max_iter or self._stop.iterations)
            check_stop(stop, method, validated)
            return stop
        quick = method.batch_size or self.solver in ("lbfgs", "lm")
        gradient = None
        if not (method.batch_size or validated):
            gradient = self["tol"] if "tol" in self._given or self.solver == "lbfgs" else 1e-8
        return Stop(gradient=gradient, iterations=max_iter or (200 if quick else 1000))

    def plateau(self, method: Method, validated: bool) -> tuple[float, float] | None:
        """The least improvement that counts, and for how many iterations to wait for it."""
        if self._stop:
            return None
        if method.batch_size and not method.scheduled:
            return self["tol"], self["n_iter_no_change"]
        if not validated and "n_iter_no_change" not in self._given:
            return None
        # A full-batch iteration is one step, where an epoch is many.
        tol = self["tol"] if "tol" in self._given else 0
        waits = "n_iter_no_change" in self._given or self.solver == "lm"
        return tol, self["n_iter_no_change"] if waits else 50

    def evaluation_limit(self, method: Method) -> int | None:
        return self["max_fun"] if "max_fun" in self._given and not method.batch_size else None
