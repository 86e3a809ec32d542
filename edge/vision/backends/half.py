"""Rewrites a graph to compute in FP16, except where that would overflow or lose too much.

A strongly typed engine does just what the graph's types say. Inputs and outputs keep theirs.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from edge.vision.backends.folding import folded

FLOAT, HALF = TensorProto.FLOAT, TensorProto.FLOAT16

_WEIGHTED = {"Conv", "ConvTranspose", "Gemm", "LSTM", "MatMul"}
"""Always FP16, which is where the speed comes from."""
_FOLLOWING = {
    *("Add", "Sub", "Mul", "Div", "Neg", "Abs", "Min", "Max", "Sum", "Clip", "Where"),
    *("Relu", "LeakyRelu", "Erf", "Sigmoid", "HardSigmoid", "HardSwish", "Tanh", "Softmax"),
    *("AveragePool", "GlobalAveragePool", "MaxPool", "GlobalMaxPool", "ReduceMean", "ReduceMax"),
    *("Concat", "Split", "Slice", "Gather", "Pad", "Resize", "Expand", "Tile", "Identity"),
    *("Reshape", "Transpose", "Flatten", "Squeeze", "Unsqueeze"),
}
"""FP16, unless fed by an FP32 island."""
_SELF_CONTAINED = {"LayerNormalization", "BatchNormalization"}
"""FP32 inside, with an output that is safe in FP16.

Any other operator starts an FP32 island that lasts until the next weighted one. That covers the
pixels' normalisation, and all of GRN from its sum of squares on.
"""
_LARGEST_HALF = float(np.finfo(np.float16).max)


def write_half(source: Path, target: Path) -> None:
    model = folded(source)
    _Rewrite(model.graph).run()
    onnx.save(model, target)


class _Rewrite:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph = graph
        self._weights = {each.name: each for each in graph.initializer if each.data_type == FLOAT}
        values = (*graph.input, *graph.value_info, *graph.output)
        self._floats = {each.name for each in values if each.type.tensor_type.elem_type == FLOAT}
        self._floats |= set(self._weights)
        self._island = {each.name for each in graph.input} | {
            name
            for name, weight in self._weights.items()
            if np.abs(numpy_helper.to_array(weight)).max(initial=0) > _LARGEST_HALF
        }
        # Each value under its own name is FP32, and under `name.fp16` is FP16.
        self._made = {each.name for each in (*graph.input, *graph.initializer)}
        self._nodes: list[NodeProto] = []

    def run(self) -> None:
        for node in self._graph.node:
            self._add(node, HALF if self._is_half(node) else FLOAT)
        for output in self._graph.output:
            self._as_type(output.name, FLOAT)
        used = {name for node in self._nodes for name in node.input}
        for index in reversed(range(len(self._graph.initializer))):
            if self._graph.initializer[index].name not in used:
                del self._graph.initializer[index]
        del self._graph.node[:], self._graph.value_info[:]
        self._graph.node.extend(self._nodes)

    def _is_half(self, node: NodeProto) -> bool:
        if node.op_type in _WEIGHTED:
            return True
        if node.op_type in _FOLLOWING and self._island.isdisjoint(self._floats & {*node.input}):
            return True
        if node.op_type not in _SELF_CONTAINED:
            self._island.update(node.output)
        return False

    def _add(self, original: NodeProto, kind: int) -> None:
        node = NodeProto()
        node.CopyFrom(original)
        for index, name in enumerate(original.input):
            is_scales = node.op_type == "Resize" and index > 0
            node.input[index] = self._as_type(name, FLOAT if is_scales else kind)
        node.output[:] = [self._name(name, kind) for name in original.output]
        self._made.update(node.output)
        self._nodes.append(node)

    def _as_type(self, name: str, kind: int) -> str:
        wanted = self._name(name, kind)
        if name in self._floats and wanted not in self._made:
            self._made.add(wanted)
            if name in self._weights:
                array = numpy_helper.to_array(self._weights[name]).astype(np.float16)
                self._graph.initializer.append(numpy_helper.from_array(array, wanted))
            else:
                other = self._name(name, HALF if kind == FLOAT else FLOAT)
                self._nodes.append(helper.make_node("Cast", [other], [wanted], to=kind))
        return wanted

    def _name(self, name: str, kind: int) -> str:
        return f"{name}.fp16" if kind == HALF and name in self._floats else name
