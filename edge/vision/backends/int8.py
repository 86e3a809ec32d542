"""Rewrites a graph with explicit INT8: quantise and dequantise nodes before its weighted layers.

TensorRT takes only symmetric ranges and float biases, and fuses these nodes into the layers.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from edge.vision.backends.cpu import CpuGraph
from edge.vision.backends.folding import folded

_STEPS = 127
_LEAST_CHANNELS = 8
"""Depthwise and first convolutions lose the most in INT8 and gain the least."""
_LEAST_WORK_SHARE = 0.002
_HIGHEST_CREST = 25.0
"""An input's peak over its root mean square. Above this, rare peaks leave the rest few steps."""


@dataclass
class _Range:
    peak: float = 0.0
    mean_square: float = 0.0


def write_int8(source: Path, calibration: Path, target: Path) -> None:
    """Ranges come from the batches in `calibration`. Layers that INT8 would hurt stay in FP32."""
    model = folded(source)
    graph = model.graph
    layers = _heavy_layers(graph)
    ranges = _measure(model, {node.input[0] for node in layers}, calibration, target)
    chosen = {
        node.output[0]
        for node in layers
        if 0 < (seen := ranges[node.input[0]]).peak <= _HIGHEST_CREST * math.sqrt(seen.mean_square)
    }
    if not chosen:
        raise RuntimeError("no layer would gain from INT8")
    weights = {each.name: each for each in graph.initializer}
    nodes: list[NodeProto] = []
    for node in graph.node:
        if node.output[0] in chosen:
            weight, axis = np.abs(numpy_helper.to_array(weights[node.input[1]])), _output_axis(node)
            peaks = np.moveaxis(weight, axis, 0).reshape(weight.shape[axis], -1).max(axis=1)
            nodes += _quantised(graph, node, 0, np.array(ranges[node.input[0]].peak))
            nodes += _quantised(graph, node, 1, peaks, axis=axis)
        nodes.append(NodeProto.FromString(node.SerializeToString()))
    del graph.node[:]
    graph.node.extend(nodes)
    onnx.save(model, target)


def _heavy_layers(graph: onnx.GraphProto) -> list[NodeProto]:
    weights = {each.name: list(each.dims) for each in graph.initializer}
    sizes = {
        each.name: math.prod(size.dim_value for size in each.type.tensor_type.shape.dim)
        for each in (*graph.value_info, *graph.output)
    }
    work = []
    for node in graph.node:
        if node.op_type in ("Conv", "Gemm", "MatMul") and node.input[1] in weights:
            shape = weights[node.input[1]]
            if min(shape[:2]) >= _LEAST_CHANNELS:
                per_output = math.prod(shape) // shape[_output_axis(node)]
                work.append((node, sizes[node.output[0]] * per_output))
    least = _LEAST_WORK_SHARE * sum(products for _, products in work)
    return [node for node, products in work if products >= least]


def _output_axis(node: NodeProto) -> int:
    transposed = any(each.name == "transB" and each.i for each in node.attribute)
    return 0 if node.op_type == "Conv" or transposed else 1


def _measure(
    model: onnx.ModelProto, names: set[str], calibration: Path, scratch: Path
) -> dict[str, _Range]:
    own = len(model.graph.output)
    shown = names - {each.name for each in model.graph.output}
    model.graph.output.extend(
        helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in sorted(shown)
    )
    onnx.save(model, scratch)
    del model.graph.output[own:]
    watched, ranges = CpuGraph(scratch), {name: _Range() for name in names}
    with np.load(calibration) as saved:
        stacked = dict(saved)
    batches = list(zip(*stacked.values(), strict=True))
    for batch in batches:
        values = watched.run(dict(zip(stacked, batch, strict=True)))
        for name, seen in ranges.items():
            seen.peak = max(seen.peak, float(np.abs(values[name]).max()))
            seen.mean_square += float(np.square(values[name]).mean()) / len(batches)
    return ranges


def _quantised(
    graph: onnx.GraphProto, layer: NodeProto, index: int, peaks: NDArray[Any], **axis: Any
) -> Iterator[NodeProto]:
    """Reroutes one input of `layer` through the nodes that it yields."""
    name = f"{layer.output[0]}.{index}"
    scale = np.asarray(np.maximum(peaks, 1e-8) / _STEPS, np.float32)
    graph.initializer.append(numpy_helper.from_array(scale, f"{name}.scale"))
    graph.initializer.append(numpy_helper.from_array(np.zeros_like(scale, np.int8), f"{name}.zero"))
    steps, source = [f"{name}.scale", f"{name}.zero"], layer.input[index]
    layer.input[index] = f"{name}.stepped"
    yield helper.make_node("QuantizeLinear", [source, *steps], [f"{name}.int8"], **axis)
    yield helper.make_node(
        "DequantizeLinear", [f"{name}.int8", *steps], [f"{name}.stepped"], **axis
    )
