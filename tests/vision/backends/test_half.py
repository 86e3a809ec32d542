import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

from edge.vision.backends import half
from edge.vision.backends.cpu import CpuGraph
from tests.support.true_half import TrueHalf

BLOCK = """
<ir_version: 8, opset_import: ["" : 17]>
block (uint8[1, 56, 56, 8] pixels) => (float[1, 56, 56, 8] logits)
    <float scale = {8.0}, float eps = {1e-6}, float low = {-1e30}>
{
    levels = Cast<to = 1>(pixels)
    scaled = Div(levels, scale)
    wide = MatMul(scaled, first)
    active = Relu(wide)
    length = ReduceL2<axes = [1, 2]>(active)
    usual = ReduceMean<axes = [-1]>(length)
    padded = Add(usual, eps)
    share = Div(length, padded)
    response = Mul(active, share)
    narrow = MatMul(response, second)
    normal = LayerNormalization(narrow, gain)
    logits = Max(normal, low)
}
"""


@pytest.fixture
def block(tmp_path):
    """A linear layer, GRN over values whose length passes 65504, another, and LayerNorm."""
    model = onnx.parser.parse_model(BLOCK)
    random = np.random.default_rng(0)
    for name, array in {
        "first": random.normal(size=(8, 8)) * 30,
        "second": random.normal(size=(8, 8)) / 30,
        "gain": np.ones(8),
    }.items():
        model.graph.initializer.append(numpy_helper.from_array(array.astype(np.float32), name))
    onnx.save(model, tmp_path / "block.onnx")
    return tmp_path / "block.onnx"


def error_in_fp16(block):
    half.write_half(block, block.with_name("half.onnx"))
    inputs = {"pixels": np.random.default_rng(1).integers(0, 256, (1, 56, 56, 8), np.uint8)}
    actual = TrueHalf(block.with_name("half.onnx")).run(inputs)["logits"]
    return np.abs(actual - CpuGraph(block).run(inputs)["logits"]).max()


def test_only_the_weighted_layers_and_what_follows_them_are_fp16(block):
    assert 0 < error_in_fp16(block) < 0.02
    graph = onnx.shape_inference.infer_shapes(onnx.load(block.with_name("half.onnx"))).graph
    types = {each.name: each.type.tensor_type.elem_type for each in graph.value_info}
    in_half = [
        node.op_type for node in graph.node if types.get(node.output[0]) == TensorProto.FLOAT16
    ]
    assert [name for name in in_half if name != "Cast"] == ["MatMul", "Relu", "MatMul"]


def test_without_its_island_grn_overflows(block, monkeypatch):
    monkeypatch.setattr(half, "_FOLLOWING", {*half._FOLLOWING, "ReduceL2"})
    assert np.isnan(error_in_fp16(block))
