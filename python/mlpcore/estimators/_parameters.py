"""The parameters of both estimators."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sklearn.base import BaseEstimator

from mlpcore._base import checks
from mlpcore._base.atomic import PathLike
from mlpcore._base.machine import thread_count
from mlpcore.directions import Direction
from mlpcore.losses import Loss
from mlpcore.steps import StepRule
from mlpcore.stopping import Stop

PARAMETERS_DOC = """

    With none of the parameters from `hidden_layer_sizes` to `standardize` set, the model is a tuned
    average of several networks. Setting any of them gives one plain network, and those left at None
    then take scikit-learn's defaults, but for the few that docs/estimators.md lists.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default 100
    activation : str or sequence of str, default "relu"
        Any of `Network`'s, and "logistic" for "sigmoid".
    solver : str or a direction, default "auto"
        "adam", "sgd", "lbfgs", "lm", "cg", "rprop", "steepest" or "momentum". "auto" picks by the
        problem's size and loss. If one of scikit-learn's training parameters is set, the default is
        "adam".
    alpha : float or "auto"
        The L2 penalty, on scikit-learn's scale. "auto" is Bayesian regularisation, for "lm".
    batch_size, learning_rate, learning_rate_init, power_t, shuffle, tol, momentum, \
nesterovs_momentum, early_stopping, validation_fraction, beta_1, beta_2, epsilon, \
n_iter_no_change, max_fun
        As in scikit-learn.
    step : Fixed, Adaptive, Parabolic or Wolfe
        The step rule.
    stop : Stop
        The engine's stopping criteria, in place of `tol` and `n_iter_no_change`.
    restarts : int
        Further runs from random weights, of which the best is kept.
    standardize : bool, default True
        Whether to standardise the inputs and a regression's targets.
    loss : str, Huber or Quantile
        Any of `train`'s, or scikit-learn's name for it.
    class_weight : dict or "balanced"
        For the classifier.
    max_iter : int
        Epochs or iterations. Running out of them gives a ConvergenceWarning.
    max_time : float
        Seconds for the whole fit.
    random_state : int or RandomState
    warm_start : bool
        Whether `fit` goes on from the last fit. It gives a plain network.
    n_jobs : int
        Threads; by default, all that this process may use. The result does not depend on it.
    verbose : bool
        Show a progress bar.
    checkpoint : path
        Save there during `fit`, and carry on from there if the file exists.

    Attributes
    ----------
    networks_ : tuple of Network
        They work on encoded inputs and standardised targets.
    coefs_, intercepts_ : lists of arrays
        A plain network's weights, in the units of the data.
    loss_curve_, validation_loss_curve_ : list of float
    n_iter_ : int
    stop_reason_, stop_message_ : str
    solver_ : str
    alpha_ : float
    """


class MLPParameters(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] | None = None,
        activation: str | Sequence[str] | None = None,
        *,
        solver: str | Direction | None = None,
        alpha: float | str | None = None,
        batch_size: int | str | None = None,
        learning_rate: str | None = None,
        learning_rate_init: float | None = None,
        power_t: float | None = None,
        shuffle: bool | None = None,
        tol: float | None = None,
        momentum: float | None = None,
        nesterovs_momentum: bool | None = None,
        early_stopping: bool | None = None,
        validation_fraction: float | None = None,
        beta_1: float | None = None,
        beta_2: float | None = None,
        epsilon: float | None = None,
        n_iter_no_change: float | None = None,
        max_fun: int | None = None,
        step: str | StepRule | None = None,
        stop: Stop | None = None,
        restarts: int | None = None,
        standardize: bool | None = None,
        loss: Loss | None = None,
        class_weight: dict[Any, float] | str | None = None,
        max_iter: int | None = None,
        max_time: float | None = None,
        random_state: Any = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: bool | int = False,
        checkpoint: PathLike | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.solver = solver
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.power_t = power_t
        self.shuffle = shuffle
        self.tol = tol
        self.momentum = momentum
        self.nesterovs_momentum = nesterovs_momentum
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon
        self.n_iter_no_change = n_iter_no_change
        self.max_fun = max_fun
        self.step = step
        self.stop = stop
        self.restarts = restarts
        self.standardize = standardize
        self.loss = loss
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.max_time = max_time
        self.random_state = random_state
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.checkpoint = checkpoint

    def _parameters(self) -> dict[str, Any]:
        """`get_params`, without inspecting the signature on every partial fit."""
        return {name: getattr(self, name) for name in _NAMES}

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
