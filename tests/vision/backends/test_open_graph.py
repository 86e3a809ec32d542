import gc
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from edge.errors import UserError
from edge.vision.backends import Plan, engines, open_graph
from edge.vision.backends.cpu import CpuGraph
from edge.vision.backends.device import Device
from tests.support.pretend_gpu import ENGINE_MAGIC, HAS_DRIVER, real_cudart


@pytest.fixture(autouse=True)
def as_on_a_jetson(monkeypatch):
    monkeypatch.setitem(sys.modules, "openvino", None)


def make_inputs(seed):
    random = np.random.default_rng(seed)
    return {
        "pixels": random.integers(0, 256, (64, 2), np.uint8).T,  # not contiguous
        "bias": random.normal(size=(2, 8)).astype(np.float32),
    }


def assert_computes(graph, weights):
    batches = [make_inputs(seed) for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(graph.run, batches))
    for inputs, outputs in zip(batches, results, strict=True):
        assert list(outputs) == ["scores", "levels"]
        np.testing.assert_array_equal(outputs["levels"], inputs["pixels"])
        expected = inputs["pixels"] @ weights + inputs["bias"]
        np.testing.assert_allclose(outputs["scores"], expected, atol=0.01)


@pytest.mark.parametrize("backend", ["auto", "onnxruntime"])
def test_without_tensorrt_the_cpu_serves(backend, graph_path, cache, weights, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    graph = open_graph(graph_path, backend, cache)
    assert graph.backend == "onnxruntime"
    assert_computes(graph, weights)
    assert not caplog.records
    assert not cache.exists()


def test_asking_for_an_absent_tensorrt_names_the_remedy(graph_path, cache, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    with pytest.raises(UserError, match=r"system-site-packages.*vision.backend to auto"):
        open_graph(graph_path, "tensorrt", cache)


def test_an_engine_is_built_cached_and_run(gpu, graph_path, cache, weights):
    graph = open_graph(graph_path, "auto", cache)
    buffers = set(gpu.on_device)
    assert_computes(graph, weights)
    assert graph.backend == "tensorrt"
    assert set(gpu.on_device) == buffers
    assert sorted(file.suffix for file in cache.iterdir()) == [".engine", ".timings"]


def test_a_run_allocates_nothing_and_launches_one_cuda_graph(gpu, builds, graph_path, cache):
    graph = open_graph(graph_path, "tensorrt", cache)
    gpu.calls.clear()
    graph.run(make_inputs(0))
    up, down = ["cudaMemcpyHostToDevice"] * 2, ["cudaMemcpyDeviceToHost"] * 2
    assert gpu.calls == [*up, "cudaGraphLaunch", *down, "cudaStreamSynchronize"]


@pytest.mark.parametrize(
    "step", ["cudaStreamBeginCapture", "capturing", "cudaStreamEndCapture", "cudaGraphInstantiate"]
)
def test_an_engine_that_cannot_be_captured_still_serves(
    step, gpu, builds, graph_path, cache, weights
):
    gpu.failing.add(step)
    graph = open_graph(graph_path, "tensorrt", cache)
    assert_computes(graph, weights)
    assert "cudaGraphLaunch" not in gpu.calls
    assert not gpu.last_error


def test_timings_pass_from_build_to_build_on_one_tensorrt(gpu, builds, graph_path, cache):
    (cache / "building-cut-short").mkdir(parents=True)
    for name in ("one", "two"):
        open_graph(graph_path, "tensorrt", cache, Plan(name))
    gpu.tensorrt.__version__ = "11.4.0.106"
    open_graph(graph_path, "tensorrt", cache)
    assert sorted(file.read_bytes() for file in cache.glob("*.timings")) == [b"+", b"++"]
    assert not list(cache.glob("building-*"))


def test_a_dropped_graph_frees_the_gpu(gpu, builds, graph_path, cache):
    graph = open_graph(graph_path, "tensorrt", cache)
    assert (len(gpu.pinned), len(gpu.on_device), gpu.streams) == (4, 4, 1)
    del graph
    gc.collect()
    assert gpu.held == 0


def test_a_cached_engine_is_reused_and_a_damaged_one_rebuilt(gpu, builds, graph_path, cache):
    open_graph(graph_path, "tensorrt", cache)
    open_graph(graph_path, "tensorrt", cache)
    assert len(builds) == 1
    [engine] = cache.glob("*.engine")
    engine.write_bytes(b"")
    assert open_graph(graph_path, "auto", cache).backend == "tensorrt"
    assert len(builds) == 2
    assert engine.read_bytes().startswith(ENGINE_MAGIC)


def test_a_new_engine_replaces_only_its_own_graphs(gpu, builds, graph_path, cache):
    twin = graph_path.with_name("twin.onnx")
    twin.write_bytes(graph_path.read_bytes())
    open_graph(twin, "tensorrt", cache)
    [twins_engine] = cache.glob("*.engine")
    open_graph(graph_path, "tensorrt", cache)
    gpu.tensorrt.__version__ = "11.4.0.106"
    open_graph(graph_path, "tensorrt", cache)
    assert len(builds) == 3
    assert len(list(cache.glob("*.engine"))) == 2
    assert twins_engine.exists()


def test_everything_an_engine_depends_on_is_in_the_key(gpu, graph_path, tmp_path, monkeypatch):
    release = tmp_path / "release"
    monkeypatch.setattr(engines, "BOARD_FILES", (release,))
    changes = [
        lambda: None,
        lambda: graph_path.write_bytes(graph_path.read_bytes().replace(b"product", b"pr0duct")),
        lambda: graph_path.with_suffix(".weights").write_bytes(bytes(64 * 8 * 4)),
        lambda: setattr(gpu.tensorrt, "__version__", "10.3.0.30"),
        lambda: setattr(gpu.properties, "name", b"Thor"),
        lambda: setattr(gpu.properties, "minor", 9),
        lambda: setattr(gpu, "driver_version", 13000),
        lambda: release.write_text("# R36 (release), REVISION: 4.3"),
        lambda: release.write_text("# R36 (release), REVISION: 4.4"),
        lambda: monkeypatch.setattr(engines.builder, "BUILD_OPTIONS", "others"),
    ]
    keys = set()
    for change in changes:
        change()
        keys.add(engines.cache_key(gpu.tensorrt, Device(gpu.cudart), graph_path))
    assert len(keys) == len(changes)


@pytest.mark.parametrize(
    "distort",
    [lambda out: out * 1.03, lambda out: out[::-1], lambda out: out * np.nan, np.zeros_like],
    ids=["scaled", "batch reversed", "nan", "zeros"],
)
def test_a_wrong_engine_neither_serves_nor_is_kept(distort, gpu, builds, graph_path, cache, caplog):
    gpu.distort = distort
    assert open_graph(graph_path, "auto", cache).backend == "onnxruntime"
    assert re.search("differs from ONNX Runtime's|is not finite", caplog.text)
    assert [file.suffix for file in cache.iterdir()] == [".refused"]
    gpu.distorted = set()
    assert open_graph(graph_path, "auto", cache).backend == "tensorrt"


def test_rounding_differences_are_accepted(gpu, builds, graph_path, cache):
    gpu.distort = lambda output: output * 1.001
    assert open_graph(graph_path, "auto", cache).backend == "tensorrt"


@pytest.mark.parametrize(
    "call", ["cudaGetDeviceCount", "cudaMalloc", "create_execution_context", "execute_async_v3"]
)
def test_a_fault_at_the_start_steps_down_only_under_auto(
    call, gpu, builds, graph_path, cache, weights, caplog
):
    gpu.failing.add(call)
    assert_computes(open_graph(graph_path, "auto", cache), weights)
    assert caplog.text.count("small steps down to the CPU") == 1
    gc.collect()
    assert gpu.held == 0
    with pytest.raises(UserError, match=r"cannot run small\.onnx"):
        open_graph(graph_path, "tensorrt", cache)


@pytest.mark.parametrize("call", ["cudaMemcpyAsync", "cudaGraphLaunch", "cudaStreamSynchronize"])
def test_a_fault_in_flight_loses_no_frame(
    call, gpu, builds, graph_path, cache, caplog, monkeypatch
):
    graph = open_graph(graph_path, "auto", cache)
    gpu.failing.add(call)
    monkeypatch.setattr(CpuGraph, "__init__", None)  # Loading here would freeze the flight loop.
    for seed in (1, 2):
        inputs = make_inputs(seed)
        np.testing.assert_array_equal(graph.run(inputs)["levels"], inputs["pixels"])
    assert graph.backend == "onnxruntime"
    assert caplog.text.count("to the CPU") == 1


def test_bindings_that_raise_for_a_missing_driver_step_down(gpu, graph_path, cache, caplog):
    def count_devices():
        raise RuntimeError("Failed to dlopen libcuda.so.1")

    gpu.cudart.cudaGetDeviceCount = count_devices
    assert open_graph(graph_path, "auto", cache).backend == "onnxruntime"
    assert "libcuda.so.1" in caplog.text


def test_an_old_tensorrt_is_refused(gpu, graph_path, cache):
    gpu.tensorrt.__version__ = "8.5.2.2"
    with pytest.raises(UserError, match=r"8\.5\.2\.2 is too old"):
        open_graph(graph_path, "tensorrt", cache)


def test_the_real_cuda_bindings_report_on_the_driver(gpu, builds, graph_path, cache, monkeypatch):
    monkeypatch.setitem(sys.modules, "cuda.bindings.runtime", real_cudart)
    if HAS_DRIVER:
        assert "compute capability" in Device(real_cudart).identity()[1]
    else:
        with pytest.raises(UserError, match="cudaErrorInsufficientDriver"):
            open_graph(graph_path, "tensorrt", cache)


@pytest.mark.parametrize("pixels", [np.zeros((1, 64), np.uint8), np.zeros((2, 64), np.bool_), None])
def test_inputs_are_never_cast_or_broadcast(pixels, gpu, builds, graph_path, cache):
    graph = open_graph(graph_path, "auto", cache)
    inputs = {"bias": make_inputs(0)["bias"]} | ({} if pixels is None else {"pixels": pixels})
    with pytest.raises(ValueError, match=r"takes pixels: uint8\[2, 64\]"):
        graph.run(inputs)
    assert graph.backend == "tensorrt"
