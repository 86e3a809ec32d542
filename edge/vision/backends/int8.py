"""Rewrites a graph with explicit INT8: quantise and dequantise nodes before its weighted layers."""

from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

from edge.vision.backends.folding import folded, keep_standard_opset
from edge.vision.backends.graph import Tensors

_QUANTISED = ["Conv", "Gemm", "MatMul"]
_LEAST_INPUT_CHANNELS = 8
"""Depthwise and first convolutions lose the most in INT8 and gain the least."""


class _Batches:
    def __init__(self, path: Path) -> None:
        with np.load(path) as saved:
            stacked = dict(saved)
        self._names = list(stacked)
        self._rows = zip(*stacked.values(), strict=True)

    def get_next(self) -> Tensors | None:
        row = next(self._rows, None)
        return None if row is None else dict(zip(self._names, row, strict=True))


def write_int8(source: Path, calibration: Path, target: Path) -> None:
    """Ranges come from the batches in `calibration`. The other layers stay in FP32."""
    model = folded(source)
    weights = {each.name: each for each in model.graph.initializer}
    chosen = []
    for index, node in enumerate(model.graph.node):
        node.name = f"{node.op_type}{index}"
        if node.op_type in _QUANTISED and node.input[1] in weights:
            is_thin = node.op_type == "Conv" and (
                weights[node.input[1]].dims[1] < _LEAST_INPUT_CHANNELS
            )
            chosen += [] if is_thin else [node.name]
    if not chosen:
        raise RuntimeError("no layer would gain from INT8")
    onnx.save(model, target)
    quantization.quantize_static(
        target,
        target,
        _Batches(calibration),
        quant_format=quantization.QuantFormat.QDQ,
        op_types_to_quantize=_QUANTISED,
        nodes_to_quantize=chosen,
        per_channel=True,
        activation_type=quantization.QuantType.QInt8,
        weight_type=quantization.QuantType.QInt8,
        # TensorRT takes only zero points of 0 and float biases, and places outputs' scales itself.
        extra_options={
            "ActivationSymmetric": True,
            "WeightSymmetric": True,
            "QuantizeBias": False,
            "AddQDQPairToWeight": True,
            "OpTypesToExcludeOutputQuantization": _QUANTISED,
        },
    )
    model = onnx.load(target)
    keep_standard_opset(model)
    onnx.save(model, target)
