"""The parameters of both estimators."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from operator import itemgetter
from typing import Any

from sklearn.base import BaseEstimator

from mlpcore._base import checks
from mlpcore._base.atomic import PathLike
from mlpcore._base.machine import thread_count
from mlpcore.directions import Direction
from mlpcore.losses import Loss
from mlpcore.steps import StepRule
from mlpcore.stopping import Stop


@dataclass(eq=False, repr=False)
class MLPParameters(BaseEstimator):  # type: ignore[misc]
    hidden_layer_sizes: int | Sequence[int] | None = None
    activation: str | Sequence[str] | None = None
    _: KW_ONLY
    solver: str | Direction | None = None
    alpha: float | str | None = None
    batch_size: int | str | None = None
    learning_rate: str | None = None
    learning_rate_init: float | None = None
    power_t: float | None = None
    shuffle: bool | None = None
    tol: float | None = None
    momentum: float | None = None
    nesterovs_momentum: bool | None = None
    early_stopping: bool | None = None
    validation_fraction: float | None = None
    beta_1: float | None = None
    beta_2: float | None = None
    epsilon: float | None = None
    n_iter_no_change: float | None = None
    max_fun: int | None = None
    step: str | StepRule | None = None
    stop: Stop | None = None
    restarts: int | None = None
    precision: str | None = None
    standardize: bool | None = None
    loss: Loss | None = None
    class_weight: dict[Any, float] | str | None = None
    effort: int = 1
    max_iter: int | None = None
    max_time: float | None = None
    random_state: Any = None
    warm_start: bool = False
    n_jobs: int | None = None
    verbose: bool | int = False
    checkpoint: PathLike | None = None

    def _parameters(self) -> dict[str, Any]:
        """`get_params`, without inspecting the signature on every partial fit."""
        return {name: getattr(self, name) for name in _NAMES}

    def _values(self) -> tuple[Any, ...]:
        return _VALUES(self.__dict__)  # type: ignore[no-any-return]

    def _threads(self) -> int:
        """As in joblib, −1 is all and −2 all but one."""
        if self.n_jobs is None:
            return thread_count(None)
        if (jobs := checks.integer("n_jobs", self.n_jobs, -(2**31))) == 0:
            raise ValueError("n_jobs must not be 0")
        return thread_count(jobs) if jobs > 0 else max(1, thread_count(None) + 1 + jobs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


_NAMES = tuple(MLPParameters().get_params())
_VALUES = itemgetter(*_NAMES)
