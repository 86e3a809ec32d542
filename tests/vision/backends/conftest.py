import sys

import numpy as np
import onnx
import pytest
import tensorrt_rtx
from onnx import numpy_helper

from edge.vision.backends import engines
from tests.support.pretend_gpu import PretendGpu

GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
small (uint8[2, 64] pixels, float[2, 8] bias) => (float[2, 8] scores, float[2, 64] levels) {
    levels = Cast<to = 1>(pixels)
    product = MatMul(levels, weights)
    scores = Add(product, bias)
}
"""


@pytest.fixture(scope="session")
def weights():
    return np.random.default_rng(0).normal(size=(64, 8)).astype(np.float32)


@pytest.fixture
def graph_path(tmp_path, weights):
    """Two inputs and two outputs, with the weights in a file of their own."""
    model = onnx.parser.parse_model(GRAPH)
    model.graph.initializer.append(numpy_helper.from_array(weights, "weights"))
    path = tmp_path / "a bundle" / "small.onnx"
    path.parent.mkdir()
    onnx.save(model, path, save_as_external_data=True, location="small.weights")
    return path


@pytest.fixture
def gpu(graph_path, monkeypatch):
    gpu = PretendGpu(graph_path, tensorrt_rtx)
    monkeypatch.setitem(sys.modules, "tensorrt", gpu.tensorrt)
    monkeypatch.setitem(sys.modules, "cuda.bindings.runtime", gpu.cudart)
    return gpu


@pytest.fixture
def builds(gpu, monkeypatch):
    """The precision of each build. They are instant here; test_builder.py has the real ones."""
    monkeypatch.setattr(engines, "build_in_child", gpu.build)
    return gpu.builds


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "engines"
