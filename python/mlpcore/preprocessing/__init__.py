"""From a user's table to a network's inputs and outputs, without scikit-learn or pandas.

A `Schema` (fitted in `kinds`) makes a table of numbers, an `Encoding` (fitted in `scaling`) makes
the inputs from that, and a `Target` makes the outputs from y.
"""

from mlpcore.preprocessing.columns import Column
from mlpcore.preprocessing.encoding import Encoding, FeatureKind
from mlpcore.preprocessing.schema import Schema
from mlpcore.preprocessing.targets import Target

__all__ = ["Column", "Encoding", "FeatureKind", "Schema", "Target"]
