"""From one of scikit-learn's fitted MLPs to the estimator of the same name."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import neural_network
from sklearn.utils.validation import check_is_fitted

from mlpcore.estimators import MLPClassifier, MLPRegressor
from mlpcore.network import Network
from mlpcore.predictor import Predictor
from mlpcore.preprocessing import Column, Encoding, FeatureKind, Schema, Target

_RECORDED = ("n_iter_", "t_", "loss_", "loss_curve_", "best_loss_")
_PREDICTING = ("predict", "predict_proba", "_predict", "_forward_pass_fast")


def as_estimator(model: Any) -> MLPClassifier | MLPRegressor:
    classifies = isinstance(model, neural_network.MLPClassifier)
    _require_fitted_mlp(
        model, neural_network.MLPClassifier if classifies else neural_network.MLPRegressor
    )
    network = Network.from_arrays(
        model.coefs_, model.intercepts_, model.activation, model.out_activation_
    )
    # Parameters changed since the fit would describe other layers than these.
    estimator = (MLPClassifier if classifies else MLPRegressor)(
        network.sizes[1:-1], standardize=False
    )
    shared = estimator.get_params().keys() - {"hidden_layer_sizes", "standardize"}
    estimator.set_params(**{k: v for k, v in model.get_params().items() if k in shared})

    report = {name: copy.copy(getattr(model, name, None)) for name in _RECORDED}
    report |= {
        "default_model_": False,
        "solver_": model.solver,
        "stop_message_": "Trained by scikit-learn.",
    }
    return Predictor(
        _schema(model),
        _unchanged(network.sizes[0]),
        (network,),
        (1.0,),
        _target(model) if classifies else Target.of_values(model.n_outputs_),
        settings=estimator.get_params(),
        report=report,
    ).to_estimator()


def _require_fitted_mlp(model: Any, kind: type) -> None:
    name = f"{type(model).__module__}.{type(model).__name__}"
    if not isinstance(model, kind):
        advice = ""
        if hasattr(model, "steps"):
            advice = "; convert its last step, and put that behind the others"
        elif hasattr(model, "best_estimator_"):
            advice = "; convert its best_estimator_"
        raise TypeError(
            f"model must be scikit-learn's MLPClassifier or MLPRegressor, got {name}{advice}"
        )
    for method in _PREDICTING:
        if getattr(type(model), method, None) is not getattr(kind, method, None):
            raise TypeError(f"{name} cannot be converted, as it has a {method} of its own")
    check_is_fitted(model)


def _schema(model: Any) -> Schema:
    named = hasattr(model, "feature_names_in_")
    names = model.feature_names_in_ if named else (f"x{i}" for i in range(model.n_features_in_))
    return Schema(tuple(Column(str(name)) for name in names), named)


def _unchanged(columns: int) -> Encoding:
    """Nothing tells what would stand in for a gap, so NaN stays NaN, and is refused."""
    kinds, fill = np.full(columns, FeatureKind.NUMBER), np.full(columns, np.nan)
    return Encoding(
        columns, np.arange(columns), kinds, np.zeros(columns), np.ones(columns), fill, 0
    )


def _target(model: Any) -> Target:
    outputs = model.n_outputs_
    multilabel = outputs > 1 and model.out_activation_ == "logistic"
    task = "multilabel" if multilabel else "classification"
    return replace(Target.of_values(outputs), task=task, classes=model.classes_.copy(), flat=False)
