"""Building an ONNX graph by writing formulas."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

from mlpcore import _core

ML_DOMAIN = "ai.onnx.ml"  # only for looking up texts and codes
_ML_OPSET = 2
# The opset and IR version of ONNX 1.8, and those of 1.15, the first that can trim a text's spaces.
_VERSIONS, _VERSIONS_WITH_TEXT = (13, 7), (20, 9)

Operand: TypeAlias = "Value | ArrayLike"


@dataclass(frozen=True)
class Value:
    """A tensor in a graph. `dtype` is NumPy's name for its type, with "object" for strings."""

    graph: Graph
    name: str
    dtype: str

    def op(self, kind: str, *others: Operand, dtype: str | None = None, **attributes: Any) -> Value:
        """Apply an operator to this and `others`. Plain numbers among them take this one's type."""
        operands = [
            other if isinstance(other, Value) else self.graph.constant(other, self.dtype)
            for other in others
        ]
        return self.graph.node(kind, [self, *operands], dtype or self.dtype, **attributes)

    def __add__(self, other: Operand) -> Value:
        return self.op("Add", other)

    def __sub__(self, other: Operand) -> Value:
        return self.op("Sub", other)

    def __mul__(self, other: Operand) -> Value:
        return self.op("Mul", other)

    def __truediv__(self, other: Operand) -> Value:
        return self.op("Div", other)

    def shifted(self, offsets: ArrayLike) -> Value:
        """As `+`, but ONNX Runtime drops an Add of one number that is 0 once rounded to float32."""
        return self.op("Sum", offsets)

    def cast(self, dtype: str) -> Value:
        if dtype == self.dtype:
            return self
        return self.op("Cast", dtype=dtype, to=_element_type(dtype))

    def columns(self, places: ArrayLike) -> Value:
        """As `self[:, places]`."""
        return self.op("Gather", self.graph.constant(places, "int64"), axis=1)


def side_by_side(parts: Sequence[Value]) -> Value:
    first, *rest = parts
    return first.op("Concat", *rest, axis=1) if rest else first


class Graph:
    """Collects nodes. Its inputs and outputs have any number of rows."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._output_names: dict[str, str] = {}

    def input(self, name: str, dtype: str, width: int) -> Value:
        self._inputs.append(_declaration(name, dtype, [width]))
        return Value(self, name, dtype)

    def output(self, name: str, value: Value, row_shape: Sequence[int]) -> None:
        self._output_names[value.name] = name
        self._outputs.append(_declaration(name, value.dtype, row_shape))

    def constant(self, values: ArrayLike, dtype: str) -> Value:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return Value(self, name, dtype)

    def node(
        self, kind: str, operands: Sequence[Value], dtype: str, unused: int = 0, **attributes: Any
    ) -> Value:
        """The operator's first output. It must have `unused` others."""
        name = f"{kind}{len(self._nodes)}"
        inputs = [operand.name for operand in operands]
        outputs = [name, *(f"{name}_{number}" for number in range(unused))]
        self._nodes.append(helper.make_node(kind, inputs, outputs, name, **attributes))
        return Value(self, name, dtype)

    def serialize(self, metadata: dict[str, str]) -> bytes:
        for node in self._nodes:
            for names in (node.input, node.output):
                names[:] = [self._output_names.get(name, name) for name in names]
        domains = sorted({node.domain for node in self._nodes})
        trims = any(node.op_type == "StringSplit" for node in self._nodes)
        opset, ir_version = _VERSIONS_WITH_TEXT if trims else _VERSIONS
        opsets = {"": opset, ML_DOMAIN: _ML_OPSET}
        model = helper.make_model(
            helper.make_graph(self._nodes, "mlpcore", self._inputs, self._outputs, self._constants),
            ir_version=ir_version,
            opset_imports=[helper.make_opsetid(domain, opsets[domain]) for domain in domains],
            producer_name="mlpcore",
            producer_version=_core.VERSION,
        )
        helper.set_model_props(model, metadata)
        content: bytes = model.SerializeToString()
        return content


def _element_type(dtype: str) -> Any:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _declaration(name: str, dtype: str, row_shape: Sequence[int]) -> Any:
    return helper.make_tensor_value_info(name, _element_type(dtype), ["rows", *row_shape])
