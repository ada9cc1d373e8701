from collections.abc import Mapping, Sequence
from typing import Any, Protocol, type_check_only

from numpy.typing import ArrayLike, NDArray

_Array = NDArray[Any]
_Stage = tuple[str, Sequence[int], Sequence[int], str]

COMPILER: str
MAX_PARAMETERS: int
MAX_THREADS: int
SOFTMAX_TOLERANCE: float
VERSION: str

class BadData(ValueError): ...
class Cancelled(RuntimeError): ...

def available_instruction_sets() -> list[str]: ...
def select_instruction_set(name: str, /) -> None: ...
def thread_limit() -> int: ...
def activation_ranges() -> dict[str, tuple[float, float]]: ...

class Encoding:
    def __init__(
        self,
        columns: int,
        sources: ArrayLike,
        kinds: ArrayLike,
        centers: ArrayLike,
        scales: ArrayLike,
        fills: ArrayLike,
        squash: float,
        lookups: Sequence[tuple[Sequence[tuple[int, float, ArrayLike]], ArrayLike, ArrayLike]],
        curves: Sequence[tuple[int, ArrayLike, ArrayLike]],
        /,
    ) -> None: ...

class Rows:
    def __init__(self, array: _Array, encoding: Encoding | None, /) -> None: ...
    @staticmethod
    def sparse(starts: ArrayLike, columns: ArrayLike, values: ArrayLike, width: int, /) -> Rows: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    def take(self, chosen: ArrayLike, /) -> Rows: ...
    def to_array(self, single: bool, threads: int, /) -> _Array: ...

class Team:
    def __init__(self, threads: int, sustained: bool, /) -> None: ...
    def cancel(self) -> None: ...

class Method:
    def __init__(
        self,
        direction: str,
        direction_numbers: Mapping[str, float],
        step: str,
        step_numbers: Mapping[str, float],
        rates: Sequence[float],
        batch_size: int,
        seed: int,
        tune_l2: bool,
        /,
    ) -> None: ...

# Network, Objective and Trainer each stand for two classes, one for float32 and one for float64.

@type_check_only
class PythonFunction(Protocol):
    def evaluate(self, weights: _Array, with_gradient: bool, /) -> tuple[float, _Array | None]: ...
    def gauss_newton(self, weights: _Array, /) -> _Array: ...

@type_check_only
class Network:
    def parameters(self) -> _Array: ...
    def redrawn(self, seed: int, stream: int, /) -> Network: ...
    def predict_small(
        self, array: object, encoding: Encoding | None, threads: object, /
    ) -> _Array | None: ...
    def layer_outputs(self, rows: Rows, all_layers: bool, threads: int, /) -> list[_Array]: ...
    def input_jacobian(self, rows: Rows, threads: int, /) -> _Array: ...
    def objective(
        self,
        inputs: Rows,
        targets: Rows,
        row_weights: _Array | None,
        weight_scale: float,
        criterion: tuple[str, float, float, float],
        summed: bool,
        shuffled: bool,
        team: Team,
        /,
    ) -> Objective: ...
    def python_objective(
        self, function: PythonFunction, residuals: float, team: Team, /
    ) -> Objective: ...

@type_check_only
class Objective:
    def evaluate(
        self, network: Network, l2: float, with_gradient: bool, /
    ) -> tuple[float, Any]: ...
    def gauss_newton(self, network: Network, /) -> _Array: ...
    def trainer(
        self,
        validation: Objective | None,
        network: Network,
        method: Method,
        scalars: Mapping[str, float],
        vectors: Mapping[str, _Array],
        /,
    ) -> Trainer: ...

@type_check_only
class Trainer:
    def start(self, measure: bool, /) -> None: ...
    def advance(
        self, iterations: int, seconds: float, loss: float, gradient: float, patience: int, /
    ) -> int: ...
    def best_loss(self) -> float: ...
    def scale_rate(self, factor: float, /) -> None: ...
    def network(self) -> Network: ...
    def best_network(self) -> Network: ...
    def evaluations(self) -> int: ...
    def latest(self) -> tuple[int, int, float, float, float, float]: ...
    def history(self) -> _Array: ...
    def state(self) -> tuple[dict[str, float], dict[str, _Array]]: ...

def gauss_newton_memory(inputs: int, stages: Sequence[_Stage], /) -> int: ...
def parameter_blocks(
    inputs: int, stages: Sequence[_Stage], /
) -> list[tuple[str, int, int, tuple[int, ...]]]: ...
def network32(
    inputs: int, stages: Sequence[_Stage], slope: float, seed: int, parameters: ArrayLike | None, /
) -> Network: ...
def network64(
    inputs: int, stages: Sequence[_Stage], slope: float, seed: int, parameters: ArrayLike | None, /
) -> Network: ...
