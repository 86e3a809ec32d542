"""The real CUDA code, wherever there is a GPU. Elsewhere the stand-in keeps these tests alive."""

import sys
from importlib.util import find_spec

import numpy as np
import pytest
import tensorrt_rtx

from edge.settings.station import Settings
from edge.vision.backends import BackendError, serving
from edge.vision.backends.device import Device, Stream
from edge.vision.backends.graph import TensorSpec
from edge.vision.bundle import open_bundle, reference_tile
from edge.vision.preparation import crops_with_bundles
from tests.support.pretend_gpu import real_cudart
from tests.support.small_bundle import write_small_bundle

RTX_TARGETS = {(7, 5), (8, 0), (8, 6), (8, 9), (12, 0), (12, 1)}


@pytest.fixture
def real_device():
    try:
        return Device(real_cudart)
    except BackendError as error:
        pytest.skip(f"no GPU: {error}")


@pytest.fixture(params=["real", "stand-in"])
def device(request):
    if request.param == "real":
        return request.getfixturevalue("real_device")
    return Device(request.getfixturevalue("gpu").cudart)


@pytest.fixture(params=[*crops_with_bundles(Settings()), "stand-in"])
def crop_and_bundles(request, tmp_path, monkeypatch):
    if request.param == "stand-in":
        request.getfixturevalue("builds")
        return "maize", {"maize": write_small_bundle(tmp_path / "bundle")}
    gpu = request.getfixturevalue("real_device").call("cudaGetDeviceProperties", 0)
    if not find_spec("tensorrt"):
        if (gpu.major, gpu.minor) not in RTX_TARGETS:
            pytest.skip("this GPU needs TensorRT itself: pip install tensorrt")
        monkeypatch.setitem(sys.modules, "tensorrt", tensorrt_rtx)
    return request.param, {}


def test_a_captured_graph_replays_on_new_contents_of_pinned_buffers(device):
    stream = Stream(device)
    source, target = (stream.allocate(TensorSpec((64, 3), np.dtype(np.uint8))) for _ in range(2))
    captured = stream.capture(lambda: stream.pass_on(source, target))
    for seed in range(3):
        source.host[...] = np.random.default_rng(seed).integers(0, 256, (64, 3))
        stream.upload(source)
        stream.launch(captured)
        stream.download(target)
        stream.wait()
        np.testing.assert_array_equal(target.host, source.host)


def test_a_stream_survives_a_failed_capture(device):
    def fail():
        raise BackendError("cannot be captured")

    stream = Stream(device)
    buffer = stream.allocate(TensorSpec((4,), np.dtype(np.float32)))
    assert stream.capture(fail) is None
    buffer.host[...] = 7
    stream.upload(buffer)
    stream.wait()
    buffer.host[...] = 0
    stream.download(buffer)
    stream.wait()
    assert buffer.host.tolist() == [7] * 4


@pytest.mark.timeout(3600)
def test_fp16_engines_give_the_cpus_odds(crop_and_bundles, cache):
    crop, bundles = crop_and_bundles
    on_gpu, on_cpu = (
        open_bundle(crop, Settings(cache_dir=cache, vision={"backend": name, "bundles": bundles}))
        for name in ("tensorrt", "onnxruntime")
    )
    assert {role: serving(stage.graph).precision for role, stage in on_gpu.stages.items()} == {
        role: "fp32" if role == "enhancement" else "fp16" for role in on_gpu.stages
    }
    pattern = reference_tile()[0]
    for tile in (pattern, pattern // 3, 255 - pattern // 8, pattern * 0, pattern | 255):
        assert on_gpu.classify_close_up(tile) == pytest.approx(
            on_cpu.classify_close_up(tile), abs=0.02
        )
        enhanced = [each.stages["enhancement"].run(tile[None]) for each in (on_gpu, on_cpu)]
        assert np.mean(enhanced[0] != enhanced[1]) < 0.001
