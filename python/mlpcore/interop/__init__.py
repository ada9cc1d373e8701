"""Models to and from other libraries. Each call imports its library, and nothing else does."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mlpcore.network import Network

if TYPE_CHECKING:
    import torch

    from mlpcore.estimators import MLPClassifier, MLPRegressor

__all__ = ["from_sklearn", "from_torch", "to_torch"]


def from_torch(model: torch.nn.Module) -> Network:
    """A network that computes what a PyTorch model does in evaluation mode.

    Parameters
    ----------
    model : torch.nn.Sequential
        Of `Linear` layers and activations. `BatchNorm1d` is folded into the weights, dropout is
        left out, and any other layer is refused.

    Returns
    -------
    Network
        With copies of the weights: in float64 if the model's are, and otherwise in float32.
    """
    from mlpcore.interop._pytorch import as_network

    return as_network(model)


def to_torch(network: Network) -> torch.nn.Sequential:
    """`Linear` layers and activations, with copies of a network's weights in its dtype."""
    from mlpcore.interop._pytorch import as_sequential

    return as_sequential(network)


def from_sklearn(model: Any) -> MLPClassifier | MLPRegressor:
    """The fitted estimator that predicts what scikit-learn's of the same name does.

    It has the same parameters, classes and column names, and a copy of the weights.
    """
    from mlpcore.interop._sklearn import as_estimator

    return as_estimator(model)
