"""`cropscout doctor`, `models` and `bench`."""

import json
import sys

import pytest
from typer.testing import CliRunner

from edge.cli import bench
from edge.cli.main import app
from edge.errors import UserError
from edge.ports import free_port
from edge.settings.station import Settings
from edge.station import board, doctor
from edge.vision import preparation
from edge.vision.bundle import SHIPPED
from tests.support.board import give_power_mode, set_zone
from tests.support.mosquitto import Mosquitto, Subscriber
from tests.support.small_bundle import write_small_bundle


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setattr(preparation, "SHIPPED", tmp_path)
    return {
        "state_dir": str(tmp_path / "state"),
        "cache_dir": str(tmp_path / "cache"),
        "board": {"thermal_dir": str(tmp_path)},
        "mqtt": {"port": free_port()},
        "vision": {"bundles": {"maize": str(write_small_bundle(tmp_path / "bundle"))}},
    }


@pytest.fixture
def run(settings, tmp_path):
    def run(command, *words, status=0):
        (tmp_path / "station.yaml").write_text(json.dumps(settings))
        arguments = [command, "--config", tmp_path / "station.yaml", "--json", *words]
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return [json.loads(line) for line in result.stdout.splitlines()]

    return run


def test_a_sound_station_is_a_go_and_dashboards_notice_nothing(
    run, settings, tmp_path, monkeypatch
):
    give_power_mode(tmp_path, monkeypatch, "MAXN_SUPER")
    set_zone(tmp_path, 55)
    monkeypatch.setattr(doctor.clock, "is_synchronised", lambda: True)
    monkeypatch.setattr(board, "free_disk_mb", lambda _: 9000)
    with Mosquitto(tmp_path) as broker, Subscriber(broker.port) as seen:
        settings["mqtt"]["port"] = broker.port
        lines = {line["check"]: line for line in run("doctor")}
    assert {*lines} >= {"backend", "models", "disk", "temperature", "power_mode", "clock", "broker"}
    assert {(line["result"], line["remedy"]) for line in lines.values()} == {("go", None)}
    assert (lines["temperature"]["detail"], lines["power_mode"]["detail"]) == ("55 C", "MAXN_SUPER")
    assert seen.messages == []


def test_each_fault_has_its_line_and_remedy(run, settings, tmp_path, monkeypatch):
    give_power_mode(tmp_path, monkeypatch, "7W")
    set_zone(tmp_path, 98)
    (tmp_path / "bundle" / "screener.onnx").write_bytes(b"torn")
    monkeypatch.setattr(board, "is_jetson", lambda: True)
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    monkeypatch.setattr(board, "free_disk_mb", lambda _: 100)
    monkeypatch.setattr(doctor.clock, "is_synchronised", lambda: False)
    monkeypatch.setattr(doctor, "EARLIEST_UTC_S", 1e11)
    with Mosquitto(tmp_path, "allow_anonymous false") as broker:
        settings["mqtt"]["port"] = broker.port
        lines = {line["check"]: line for line in run("doctor", status=1)}
    for check, result, words in [
        ("backend", "warning", "GPU cannot be used"),
        ("models", "no_go", "screener.onnx is damaged"),
        ("disk", "no_go", "0.1 GB"),
        ("temperature", "no_go", "98 C"),
        ("power_mode", "warning", "7W"),
        ("clock", "no_go", "cannot be right"),
        ("broker", "warning", "refused the login"),
    ]:
        assert (lines[check]["result"], words in lines[check]["detail"]) == (result, True), check
        assert lines[check]["remedy"]


def test_a_running_station_is_believed_and_left_undisturbed(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(doctor.clock, "is_synchronised", lambda: False)
    (tmp_path / "bundle" / "screener.onnx").unlink()
    status = {"survey": "surveying", "backend": "tensorrt", "clock": "gps", "heat": "normal"}
    status["stepped_down"] = ["maize-screener: fp16 in use: not finite"]
    findings = {each.check: each for each in doctor.examine(Settings(**settings), status)}
    results = [findings[check].result for check in ("backend", "models", "clock")]
    assert results == ["warning", "go", "go"]
    assert "fp16 in use" in findings["backend"].detail


def test_models_are_fetched_prepared_and_listed(run, settings, tmp_path):
    settings["vision"] = {"backend": "onnxruntime", "bundles": {"maize": str(SHIPPED / "maize")}}
    [before] = run("models")
    assert (before["ready"], before["problem"][:12]) == (False, "not prepared")
    [fetched] = run("models", "fetch", tmp_path / "stick")
    assert fetched["file"].startswith(str(tmp_path / "stick" / "timm"))
    settings["vision"]["backbone_dir"] = "stick"
    [prepared] = run("models", "prepare", "--crop", "maize")
    assert (prepared["ready"], prepared["stages"]["classifier"]["backend"]) == (True, "onnxruntime")
    assert list(tmp_path.glob("cache/models/*/*.onnx"))


def test_bench_times_every_stage(run, monkeypatch):
    monkeypatch.setattr(bench, "_PAINTED_PX", (672, 448))
    *timings, facts = run("bench", "--seconds", 0)
    stages = ["load", "decode", "quality", "enhancement", "screener", "classifier", "frame"]
    assert [timing["stage"] for timing in timings] == stages
    assert all(0 < timing["median_ms"] <= timing["p95_ms"] for timing in timings)
    assert timings[1]["detail"] == "672x448 px"
    assert timings[4]["tile_ms"] == timings[4]["median_ms"]
    assert facts["peak_memory_mb"] > 50


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--photo", "absent.jpg"], "Cannot read absent.jpg"),
        (["--photo", __file__], "not a JPEG"),
        (["--seconds", "nan"], "--seconds must"),
        (["--gsd-mm", "0"], "--gsd-mm must"),
    ],
)
def test_bench_explains_a_mistake(run, words, message):
    with pytest.raises(UserError, match=message):
        run("bench", *words)
