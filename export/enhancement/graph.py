"""Writes an ONNX graph one operation at a time."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

OPSET = 17
IR_VERSION = 8


class GraphBuilder:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """Adds a node and names its output. An input that is not a name becomes a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def model(self, last: str, shape: list[int]) -> onnx.ModelProto:
        """The graph from the bytes of `pixels` to the bytes of `enhanced`."""
        next(node for node in self._nodes if node.output[0] == last).output[0] = "enhanced"
        pixels, enhanced = (
            helper.make_tensor_value_info(name, TensorProto.UINT8, shape)
            for name in ("pixels", "enhanced")
        )
        graph = helper.make_graph(self._nodes, "enhancement", [pixels], [enhanced], self._constants)
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)

    def _constant(self, value: ArrayLike) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return name
