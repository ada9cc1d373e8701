"""scikit-learn estimators."""

from mlpcore.estimators._classifier import MLPClassifier
from mlpcore.estimators._regressor import MLPRegressor

__all__ = ["MLPClassifier", "MLPRegressor"]
