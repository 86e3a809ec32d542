"""Stepping down, through whole bundles."""

import gc
import sys

import numpy as np
import PIL.Image
import pytest

from edge.settings.station import Settings
from edge.station import doctor
from edge.vision import calibration
from edge.vision.backends import engines, engines_in_use
from edge.vision.bundle import open_bundle, reference_tile
from edge.vision.preparation import inspect, prepare
from tests.support.small_bundle import write_small_bundle


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for index, colour in enumerate(np.random.default_rng(0).integers(0, 256, (20, 3)).tolist()):
        PIL.Image.new("RGB", (300, 200), tuple(colour)).save(tmp_path / "photos" / f"{index}.png")
    return tmp_path / "photos"


@pytest.fixture
def settings(tmp_path, photos, cache, builds, monkeypatch):
    monkeypatch.setattr(calibration, "TILES", 20)
    monkeypatch.setitem(sys.modules, "openvino", None)
    monkeypatch.setattr(doctor, "crops_with_bundles", lambda _: ["maize"])
    vision = {
        "bundles": {"maize": write_small_bundle(tmp_path / "bundle")},
        "precision": "int8",
        "calibration_photos": {"maize": photos},
    }
    return Settings(cache_dir=cache, state_dir=tmp_path, vision=vision)


def spoil(gpu, *precisions):
    gpu.distort = lambda output: -output if output.dtype.kind == "f" else output
    gpu.distorted = set(precisions)


def ways(readiness):
    return {role: str(stage) for role, stage in readiness.stages.items()}


@pytest.mark.parametrize(
    ("wrong", "way"),
    [
        ((), "tensorrt int8"),
        (("int8",), "tensorrt fp16"),
        (("int8", "fp16"), "tensorrt fp32"),
        (("int8", "fp16", "fp32"), "onnxruntime"),
    ],
)
def test_each_wrong_engine_gives_way_to_the_next_and_says_so(wrong, way, gpu, settings, caplog):
    spoil(gpu, *wrong)
    readiness = prepare("maize", settings)
    assert ways(readiness) == {"enhancement": "tensorrt fp32", "screener": way, "classifier": way}
    reasons = readiness.stages["classifier"].passed_over
    assert reasons == tuple(
        f"{each}: it does not give the bundle's reference outputs" for each in wrong
    )
    assert caplog.text.count("maize-classifier steps down") == len(wrong)
    [finding] = doctor.models(doctor.Patient(settings, None))
    assert finding.result == ("warning" if wrong else "go")
    assert all(reason in finding.detail for reason in reasons)


def test_a_refusal_is_remembered_until_a_technician_prepares_again(gpu, builds, settings):
    spoil(gpu, "int8")
    open_bundle("maize", settings)
    builds.clear()
    spoil(gpu)
    open_bundle("maize", settings)
    assert builds == []
    assert ways(prepare("maize", settings))["classifier"] == "tensorrt int8"
    assert ways(inspect("maize", settings))["classifier"] == "tensorrt int8"
    assert builds == ["int8", "int8"]


def test_a_build_that_ran_out_of_memory_is_tried_again(gpu, settings, monkeypatch):
    def die(*_):
        raise engines.BackendError("the build died of signal 9")

    with monkeypatch.context() as starved:
        starved.setattr(engines, "build_in_child", die)
        assert set(ways(prepare("maize", settings)).values()) == {"onnxruntime"}
    assert open_bundle("maize", settings).stages["classifier"].graph.serving.precision == "int8"


def test_inspecting_builds_nothing(builds, settings):
    assert inspect("maize", settings).problem == "not prepared: the engine has not been built"
    [finding] = doctor.models(doctor.Patient(settings, None))
    assert (finding.result, builds) == ("no_go", [])


def test_int8_follows_its_photos(builds, settings, photos):
    prepare("maize", settings)
    builds.clear()
    (photos / "0.png").rename(photos / "other.png")
    prepare("maize", settings)
    assert builds == ["int8", "int8"]
    (photos / "other.png").write_text("no picture")
    assert "cannot calibrate on" in prepare("maize", settings).stages["screener"].passed_over[0]
    (photos / "other.png").unlink()
    stage = prepare("maize", settings).stages["screener"]
    assert stage.precision == "fp16"
    assert "holds 19 photos, and calibration needs 20" in stage.passed_over[0]


def test_int8_is_judged_on_other_photos_than_set_its_ranges(settings, photos):
    folder = settings.vision.bundles["maize"]
    raw, enhanced = (
        calibration.CalibrationPhotos(photos, folder / "classifier.onnx", enhancement).batches()
        for enhancement in (None, folder / "enhancement.onnx")
    )
    colours = [tuple(batch["pixels"][0, 0, 0]) for batch in raw]
    assert len(set(colours)) == 20
    assert not set(colours[::2]) & set(colours[1::2])
    np.testing.assert_array_equal(enhanced[3]["pixels"], 255 - raw[3]["pixels"])


def test_a_tile_goes_up_once_and_only_logits_come_down(gpu, settings):
    bundle = open_bundle("maize", settings)
    on_cpu = settings.vision.model_copy(update={"backend": "onnxruntime"})
    expected = open_bundle("maize", Settings(vision=on_cpu)).classify_tile(reference_tile()[0])
    gpu.calls.clear()
    assert bundle.classify_tile(reference_tile()[0]) == pytest.approx(expected)
    assert [call.removeprefix("cuda") for call in gpu.calls] == [
        *("MemcpyHostToDevice", "GraphLaunch", "MemcpyDeviceToDevice", "GraphLaunch"),
        *("MemcpyDeviceToHost", "StreamSynchronize"),
    ]


def test_an_overflow_in_flight_loses_no_tile_and_retires_that_precision(gpu, settings):
    bundle = open_bundle("maize", settings)
    expected = bundle.classify_tile(reference_tile()[0])
    gpu.distort, gpu.distorted = lambda output: output * np.inf, {"int8"}
    assert bundle.classify_tile(reference_tile()[0]) == pytest.approx(expected)
    now = engines_in_use()["maize-classifier"]
    assert (str(now), now.passed_over) == (
        "onnxruntime",
        ("int8 in use: the engine's logits is not finite",),
    )
    spoil(gpu)
    del bundle
    gc.collect()
    assert (gpu.held, "maize-classifier" in engines_in_use()) == (0, False)
    assert open_bundle("maize", settings).stages["classifier"].graph.serving.precision == "fp16"
