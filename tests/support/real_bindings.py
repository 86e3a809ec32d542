"""Runs the station's build and run code against a real release of TensorRT's Python bindings.

Run as `python -m tests.support.real_bindings FOLDER`, with the bindings on the path.
"""

import sys
from pathlib import Path

import numpy as np
import pytest
import tensorrt_bindings as trt

from edge.vision.backends import builder
from edge.vision.backends.device import Device
from edge.vision.backends.gpu import GpuGraph
from edge.vision.bundle import reference_tile
from tests.support.pretend_gpu import ENGINE_MAGIC, HeldTo, PretendGpu, assert_signature_allows
from tests.support.small_bundle import write_small_bundle


def check_building(path):
    offered, flags = [], []
    timings = HeldTo(trt.ITimingCache, serialize=lambda: b"timings")
    config = HeldTo(
        trt.IBuilderConfig,
        set_memory_pool_limit=lambda pool, size: None,
        clear_flag=flags.append,
        create_timing_cache=lambda content: offered.append(content) or timings,
        set_timing_cache=lambda cache, ignore_mismatch: offered[-1] != b"another GPU's",
    )
    members = {
        "Builder": {
            "create_network": lambda bits: flags.append(bits) or HeldTo(trt.INetworkDefinition),
            "create_builder_config": lambda: config,
            "build_serialized_network": lambda network, config: ENGINE_MAGIC,
        },
        "OnnxParser": {
            "parse_from_file": lambda name: Path(name).exists(),
            "num_errors": 1,
            "get_error": lambda index: "no such file",
        },
    }

    def constructor(name):
        def construct(*arguments):
            assert_signature_allows(getattr(trt, name).__init__, "__init__", arguments)
            return HeldTo(getattr(trt, name), **members[name])

        return construct

    module = type(trt)("tensorrt")
    vars(module).update(vars(trt), **{name: constructor(name) for name in members})
    assert builder.build_engine(module, path, b"another GPU's") == (ENGINE_MAGIC, b"timings")
    assert offered == [b"another GPU's", b""]
    strongly_typed = {"10": 2, "11": 1}[trt.__version__[:2]]
    assert flags == [strongly_typed, trt.BuilderFlag.TF32]
    with pytest.raises(RuntimeError, match="no such file"):
        builder.build_engine(module, path.with_name("absent"), b"")
    assert_signature_allows(trt.Runtime.__init__, "__init__", [builder.trt_logger(module)])


def check_running(path):
    gpu = PretendGpu(path, trt)
    graph = GpuGraph(gpu.tensorrt, Device(gpu.cudart), ENGINE_MAGIC)
    assert graph.captured
    assert len(Device(gpu.cudart).identity()) == 4
    [enhanced] = graph.run({"pixels": reference_tile()}).values()
    np.testing.assert_array_equal(enhanced, 255 - reference_tile())
    second = GpuGraph(gpu.tensorrt, Device(gpu.cudart), ENGINE_MAGIC)
    [restored] = second.run_after(graph, {"pixels": reference_tile()}, {}).values()
    np.testing.assert_array_equal(restored, reference_tile())


if __name__ == "__main__":
    graph_path = write_small_bundle(Path(sys.argv[1]) / "bundle") / "enhancement.onnx"
    check_building(graph_path)
    check_running(graph_path)
    print(trt.__version__)
