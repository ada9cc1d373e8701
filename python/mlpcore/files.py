"""Saving and loading models. docs/files.md gives the format."""

import os
from dataclasses import asdict
from typing import Any

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore._base.atomic import PathLike
from mlpcore._engine import container
from mlpcore.directions import DIRECTIONS
from mlpcore.intervals import Intervals
from mlpcore.losses import Huber, Quantile
from mlpcore.network import Network
from mlpcore.predictor import Predictor
from mlpcore.preprocessing import Column, Encoding, Schema, Target
from mlpcore.preprocessing.columns import NumberedColumns
from mlpcore.steps import STEP_RULES
from mlpcore.stopping import Stop

_SETTINGS_TYPES = {
    kind.__name__: kind
    for kind in (*DIRECTIONS.values(), *STEP_RULES.values(), Huber, Quantile, Stop)
}


def as_model(model: Any) -> Network | Predictor:
    """A network or predictor as it is, or the predictor of a fitted estimator."""
    if isinstance(model, Network | Predictor):
        return model
    if hasattr(model, "to_predictor"):
        predictor: Predictor = model.to_predictor()
        return predictor
    hint = "; use its .network" if hasattr(model, "network") else ""
    raise TypeError(
        f"model must be a Network or a fitted mlpcore estimator, got {type(model).__name__}{hint}"
    )


def save(model: Any, path: PathLike) -> None:
    """Write a network or a fitted estimator to one safetensors file.

    If the write fails or is killed, any file that was at `path` stays whole.
    """
    model = as_model(model)
    if isinstance(model, Network):
        container.write(path, "network", {"network": model})
        return
    columns = model.schema.columns
    content = {
        "columns": len(columns)
        if isinstance(columns, NumberedColumns)
        else list(map(asdict, columns)),
        "named": model.schema.named,
        "missing": model.schema.missing,
        "placeholders": model.schema.placeholders,
        "encoding": model.encoding.as_dict(),
        "networks": model.networks,
        "shares": model.shares,
        "target": {**vars(model.target), "classes": _pack_labels(model.target.classes)},
        "settings": {name: _pack_setting(value) for name, value in model.settings.items()},
        "report": model.report,
        "notes": model.notes,
        "trend": model.trend,
        "intervals": model.intervals and vars(model.intervals),
        "widens": model.widens,
    }
    container.write(path, "estimator", content)


def load(source: PathLike | bytes) -> Any:
    """Read what `save` wrote, from a path or from the file's bytes. It runs no code from the file.

    Returns
    -------
    Network, or Predictor for an estimator

    Raises
    ------
    FileFormatError
        If the file is truncated, inconsistent, or from a newer mlpcore.
    """
    with container.reading(source, "network", "estimator") as (kind, content):
        networks = [content["network"]] if kind == "network" else content["networks"]
        if not all(isinstance(network, Network) for network in networks):
            raise ValueError("a network is missing")
        if kind == "network":
            return networks[0]
        target = content["target"]
        target |= {"classes": _unpack_labels(target["classes"]), "names": tuple(target["names"])}
        return Predictor(
            _unpack_schema(content),
            Encoding.from_dict(content["encoding"]),
            tuple(networks),
            tuple(content["shares"]),
            Target(**target),
            {name: _unpack_setting(value) for name, value in content["settings"].items()},
            dict(content["report"]),
            dict(content["notes"]),
            content["trend"],
            content["intervals"] and Intervals(**content["intervals"]),
            bool(content["widens"]),
        )


def _unpack_schema(content: dict[str, Any]) -> Schema:
    packed = content["columns"]
    return Schema(
        NumberedColumns(packed)
        if isinstance(packed, int)
        else tuple(Column(**each | {"categories": tuple(each["categories"])}) for each in packed),
        bool(content["named"]),
        tuple(map(str, content["missing"])),
        tuple(map(str, content["placeholders"])),
    )


def _pack_labels(labels: Array | None) -> dict[str, Any] | None:
    if labels is None:
        return None
    values = labels.astype(str) if labels.dtype.kind == "M" else labels
    return {
        "dtype": "str" if labels.dtype.kind == "U" else labels.dtype.name,
        "values": values.tolist(),
    }


def _unpack_labels(packed: dict[str, Any] | None) -> Array | None:
    if packed is None:
        return None
    dtype = np.dtype(packed["dtype"])
    if dtype.itemsize > 16 or (labels := np.array(packed["values"], dtype)).ndim != 1:
        raise ValueError("the class labels are not a list of numbers or of texts")
    return labels


def _pack_setting(value: Any) -> Any:
    if type(value) in _SETTINGS_TYPES.values():
        return {"type": type(value).__name__, "fields": asdict(value)}
    if isinstance(value, dict):
        return {"type": "dict", "items": list(value.items())}  # JSON would turn the keys to text
    if isinstance(value, tuple | range | np.ndarray):
        return {"type": "tuple", "items": list(value)}
    if isinstance(value, np.random.RandomState):
        return None
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _unpack_setting(packed: Any) -> Any:
    if not isinstance(packed, dict):
        return packed
    if packed["type"] in ("dict", "tuple"):
        return dict(packed["items"]) if packed["type"] == "dict" else tuple(packed["items"])
    return _SETTINGS_TYPES[packed["type"]](**packed["fields"])
