"""A whole model as an ONNX file."""

import json
from functools import reduce
from operator import add
from typing import Any

from mlpcore.errors import TooLargeError
from mlpcore.export import meaning
from mlpcore.export.onnx.encoding import encoded, input_places, input_table
from mlpcore.export.onnx.graph import Graph, Value, side_by_side
from mlpcore.export.onnx.network import network_outputs
from mlpcore.network import Network
from mlpcore.predictor import Predictor

MAX_BYTES = 2**31 - 1  # of any protobuf message


def onnx_bytes(model: Network | Predictor) -> bytes:
    networks = [model] if isinstance(model, Network) else [net for net, _ in model.members]
    if (size := sum(network.parameters.nbytes for network in networks)) > MAX_BYTES:
        raise TooLargeError(
            f"the parameters take {size:,} bytes, and an ONNX file holds at most {MAX_BYTES:,}"
        )
    graph = Graph()
    if isinstance(model, Network):
        inputs = graph.input("X", model.dtype.name, model.sizes[0])
        graph.output("Y", network_outputs(model, inputs), model.sizes[-1:])
        return graph.serialize({})
    inputs = encoded(input_table(graph, model.schema), model.encoding)
    members = model.members
    blend = reduce(add, (network_outputs(n, inputs).cast("float64") * s for n, s in members))
    _add_outputs(graph, model, blend)
    return graph.serialize({key: json.dumps(value) for key, value in _metadata(model).items()})


def _add_outputs(graph: Graph, model: Predictor, blend: Value) -> None:
    target, width = model.target, meaning.output_count(model)
    if target.task == "regression":
        values = (blend * target.scale).shifted(target.center)
        if target.flat:
            graph.output("Y", values.columns(0), [])
        else:
            graph.output("Y", values, [width])
        return
    probabilities = _probabilities(graph, model, blend)
    if target.task == "multilabel":
        graph.output("label", probabilities.op("Greater", 0.5, dtype="bool").cast("int64"), [width])
    else:
        if target.threshold != 0.5:
            chosen = probabilities.columns(1).op("Greater", target.threshold, dtype="bool")
        else:
            chosen = probabilities.op("ArgMax", dtype="int64", axis=1, keepdims=0)
        labels = graph.constant(*_labels(model))
        graph.output("label", labels.op("Gather", chosen.cast("int64")), [])
    graph.output("probabilities", probabilities, [width])


def _probabilities(graph: Graph, model: Predictor, blend: Value) -> Value:
    if meaning.gives_second_class_only(model):
        return side_by_side([graph.constant(1, "float64") - blend, blend])
    if meaning.needs_normalising(model):
        positive = blend.shifted(meaning.LEAST_PROBABILITY)
        return positive / positive.op("ReduceSum", graph.constant([1], "int64"))
    return blend


def _labels(model: Predictor) -> tuple[list[Any], str]:
    """The labels and their type: their own if they are numbers or booleans, and otherwise text."""
    classes = model.classes_
    if classes.dtype.kind in "biuf":
        return classes.tolist(), classes.dtype.name
    return meaning.label_texts(model), "object"


def _metadata(model: Predictor) -> dict[str, Any]:
    names, places = model.schema.names, input_places(model.schema)
    metadata = {
        "columns": names,
        "inputs": {name: [names[place] for place in held] for name, held in places.items()},
    }
    return metadata if model.target.classes is None else metadata | {"classes": _labels(model)[0]}
