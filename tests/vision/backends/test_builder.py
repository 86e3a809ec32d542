from types import SimpleNamespace

import onnx
import pytest
import tensorrt_rtx

from edge.vision.backbone import joined_graph
from edge.vision.backends import BackendError, engines
from edge.vision.backends.engines import build_in_child
from edge.vision.bundle import MANIFEST_NAME, SHIPPED, read_manifest
from tests.support.pretend_gpu import ENGINE_MAGIC

SHIPPED_GRAPHS = sorted(SHIPPED.rglob("*.onnx"))
every_shipped_graph = pytest.mark.parametrize(
    "path", SHIPPED_GRAPHS, ids=lambda path: path.relative_to(SHIPPED).as_posix()
)

# TensorRT-RTX accepts more than JetPack 6's TensorRT 10.3. Before adding an operator here, find
# it in docs/operators.md of onnx-tensorrt, and check that it needs no plugin.
OPERATORS = """
    Abs Add And ArgMax AveragePool BatchNormalization Cast Ceil Clip Concat Constant
    ConstantOfShape Conv ConvTranspose CumSum Div Equal Erf Exp Expand Flatten Floor Gather
    GatherElements Gemm GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual HardSigmoid
    HardSwish Identity LSTM LayerNormalization LeakyRelu Less LessOrEqual Log MatMul Max MaxPool
    Min Mod Mul Neg Not OneHot Or Pad Pow Range Reciprocal ReduceL2 ReduceMax ReduceMean ReduceMin
    ReduceSum Relu Reshape Resize Round Shape Sigmoid Slice Softmax Split Sqrt Squeeze Sub Sum
    Tanh Tile TopK Transpose Unsqueeze Where
"""


def test_shipped_graphs_are_found():
    assert {"screener", "enhancement", "classifier", "dqn"} <= {p.stem for p in SHIPPED_GRAPHS}


@every_shipped_graph
def test_a_shipped_graph_builds(path, tmp_path):
    if (path.parent / MANIFEST_NAME).exists():
        file = read_manifest(path.parent).graphs[path.stem]
        if file.backbone:
            path = joined_graph(path, file, None, tmp_path)
    build_in_child(tensorrt_rtx, path, tmp_path / "engine")
    assert (tmp_path / "engine").read_bytes().startswith(ENGINE_MAGIC)


@every_shipped_graph
def test_a_shipped_graph_keeps_to_what_jetpack_6_supports(path):
    model = onnx.load(path, load_external_data=False)
    assert {(each.domain, each.version) for each in model.opset_import} == {("", 17)}
    for tensor in model.graph.input:
        assert all(size.dim_value > 0 for size in tensor.type.tensor_type.shape.dim), tensor.name
    assert {node.op_type for node in model.graph.node} <= set(OPERATORS.split())
    settings = {
        (node.op_type, attribute.name, attribute.s or attribute.i)
        for node in model.graph.node
        for attribute in node.attribute
    }
    assert not settings & {("LSTM", "layout", 1), ("Resize", "mode", b"cubic")}
    inferred = onnx.shape_inference.infer_shapes(model).graph.value_info
    types = {value.name: value.type.tensor_type.elem_type for value in inferred}
    sums = [node.output[0] for node in model.graph.node if node.op_type == "CumSum"]
    assert all(types[name] == onnx.TensorProto.FLOAT for name in sums)


def test_a_refused_graph_gives_the_parsers_reason(graph_path, tmp_path):
    graph_path.write_bytes(graph_path.read_bytes().replace(b"MatMul", b"MadeUp"))
    with pytest.raises(BackendError, match=r"(?s)cannot read small\.onnx.*MadeUp"):
        build_in_child(tensorrt_rtx, graph_path, tmp_path / "engine")
    assert not (tmp_path / "engine").exists()


@pytest.mark.parametrize(
    ("source", "limit_s", "message"),
    [
        ("import os; os.kill(os.getpid(), 9)", 200, "died of signal 9"),
        ("import time; time.sleep(200)", 0.2, "took over"),
    ],
)
def test_a_builder_that_dies_or_hangs_is_survived(
    source, limit_s, message, graph_path, tmp_path, monkeypatch
):
    (tmp_path / "faulty.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(engines, "BUILD_TIMEOUT_S", limit_s)
    with pytest.raises(BackendError, match=message):
        build_in_child(SimpleNamespace(__name__="faulty"), graph_path, tmp_path / "engine")
