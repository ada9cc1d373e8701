"""From a user's table to a network's inputs. None of it needs scikit-learn or pandas."""

from mlpcore.preprocessing.columns import Column, Schema
from mlpcore.preprocessing.encoding import Encoding, FeatureKind

__all__ = ["Column", "Encoding", "FeatureKind", "Schema"]
