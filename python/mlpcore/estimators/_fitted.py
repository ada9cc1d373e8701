"""What a fitted estimator offers."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from mlpcore._base.arrays import Array
from mlpcore.estimators._parameters import MLPParameters
from mlpcore.estimators._plain.stream import Stream
from mlpcore.network import Network
from mlpcore.predictor import Predictor
from mlpcore.preprocessing import FeatureKind


class FittedMLP(MLPParameters):
    _predictor: Predictor
    _memory: Any
    _stream: Stream | None = None  # while there is one, it has the latest model and memory
    _seed: int
    stop_message_: str

    def to_predictor(self) -> Predictor:
        """The fitted model alone, which predicts without scikit-learn."""
        if stream := self._stream:
            return stream.model()
        try:
            return self._predictor
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            ) from None

    def _adopt(self, predictor: Predictor) -> None:
        attributes = self.__dict__
        for name in [name for name in attributes if name.endswith("_")]:
            del attributes[name]
        network = predictor.networks[0]
        attributes |= {
            name: value
            for name, value in predictor.report.items()
            if name.endswith("_") and not name.startswith("_")
        }
        self._predictor, self._memory = predictor, None
        self._stream = None
        self.n_features_in_ = predictor.n_features_in_
        self.n_layers_, self.n_outputs_ = len(network.sizes), network.sizes[-1]
        self.out_activation_ = "logistic" if network.output == "sigmoid" else network.output
        if predictor.schema.named:
            self.feature_names_in_ = predictor.feature_names_in_
        if predictor.target.classes is not None:
            self.classes_ = predictor.target.classes

    @property
    def networks_(self) -> tuple[Network, ...]:
        return self.to_predictor().networks

    def __getstate__(self) -> dict[str, Any]:
        """A shallow copy must not share the stream, which changes in place."""
        state: dict[str, Any] = super().__getstate__()
        return state | {"_stream": copy.copy(self._stream)} if self._stream else state

    def _predict_threads(self) -> int | None:
        return None if self.n_jobs is None else self._threads()

    def predict(self, X: Any) -> Array:
        """Labels or values, of shape (rows,) or (rows, outputs). Columns are found by name."""
        return self.to_predictor().predict(X, self._predict_threads())

    def _plain_network(self, wanted: str) -> Network:
        predictor = self.to_predictor()
        if predictor.report["default_model_"]:
            raise AttributeError(
                f"{wanted} needs a plain network, but this model is the default average of "
                "several (see networks_). Set hidden_layer_sizes to get one, as in "
                f"{type(self).__name__}(hidden_layer_sizes=(100,))"
            )
        return predictor.networks[0]

    def _in_users_units(self, wanted: str) -> tuple[list[Array], list[Array]]:
        network = self._plain_network(wanted)
        encoding, target = self.to_predictor().encoding, self.to_predictor().target
        weights = [matrix.astype(np.float64) for matrix in network.weights]
        biases = [vector.astype(np.float64) for vector in network.biases]
        weights[0] *= encoding.scale[:, None]
        biases[0] -= np.where(encoding.kind == FeatureKind.NUMBER, encoding.center, 0) @ weights[0]
        if network.output == "exp":
            biases[-1] += np.log(target.scale)
        else:
            weights[-1] *= target.scale
            biases[-1] = biases[-1] * target.scale + target.center
        for array in weights + biases:
            array.flags.writeable = False  # they are copies, so writing to them would do nothing
        return weights, biases

    @property
    def coefs_(self) -> list[Array]:
        """The first has a row for each number column, then for each category and missing flag."""
        return self._in_users_units("coefs_")[0]

    @property
    def intercepts_(self) -> list[Array]:
        return self._in_users_units("intercepts_")[1]

    def input_jacobian(self, X: Any) -> Array:
        """The derivative of each output by each column, in the units of the data.

        Its shape is (rows, outputs, columns), and it is 0 for text columns. A classifier's outputs
        are probabilities.
        """
        return self.to_predictor().input_jacobian(X, self._predict_threads())
