"""Fast, dependable multilayer perceptrons for CPUs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mlpcore import _core
from mlpcore._base.machine import show_config
from mlpcore.directions import CG, LBFGS, LM, Adam, Momentum, Rprop, Steepest
from mlpcore.errors import DivergenceWarning, FileFormatError, TooLargeError, UnknownCategoryWarning
from mlpcore.learner import Learner
from mlpcore.losses import Huber, Quantile
from mlpcore.network import Network
from mlpcore.result import Cost, History, Progress, Result, RunSummary, State
from mlpcore.steps import Adaptive, Fixed, Parabolic, Wolfe
from mlpcore.stopping import Reason, Stop
from mlpcore.training import loss_and_gradient, train

if TYPE_CHECKING:
    from mlpcore import datasets, reference
    from mlpcore import plot as plot  # not in __all__, since it needs an extra
    from mlpcore.estimators import MLPClassifier, MLPRegressor
    from mlpcore.export import export_c, export_onnx
    from mlpcore.files import load, save
    from mlpcore.interop import from_sklearn, from_torch, to_torch
    from mlpcore.predictor import Predictor

__version__ = _core.VERSION

__all__ = [
    "CG",
    "LBFGS",
    "LM",
    "Adam",
    "Adaptive",
    "Cost",
    "DivergenceWarning",
    "FileFormatError",
    "Fixed",
    "History",
    "Huber",
    "Learner",
    "MLPClassifier",
    "MLPRegressor",
    "Momentum",
    "Network",
    "Parabolic",
    "Predictor",
    "Progress",
    "Quantile",
    "Reason",
    "Result",
    "Rprop",
    "RunSummary",
    "State",
    "Steepest",
    "Stop",
    "TooLargeError",
    "UnknownCategoryWarning",
    "Wolfe",
    "datasets",
    "export_c",
    "export_onnx",
    "from_sklearn",
    "from_torch",
    "load",
    "loss_and_gradient",
    "reference",
    "save",
    "show_config",
    "to_torch",
    "train",
]

# Imported on first use: scikit-learn alone takes over a second.
_LAZY_MODULES = ("datasets", "plot", "reference")
_LAZY_NAMES = {
    "MLPClassifier": "estimators",
    "MLPRegressor": "estimators",
    "Predictor": "predictor",
    "export_c": "export",
    "export_onnx": "export",
    "from_sklearn": "interop",
    "from_torch": "interop",
    "load": "files",
    "save": "files",
    "to_torch": "interop",
}

if not TYPE_CHECKING:  # so that type checkers still catch misspelt names

    def __getattr__(name: str) -> Any:
        if name in _LAZY_MODULES:
            return import_module(f"mlpcore.{name}")
        if name in _LAZY_NAMES:
            return getattr(import_module(f"mlpcore.{_LAZY_NAMES[name]}"), name)
        raise AttributeError(f"module 'mlpcore' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
