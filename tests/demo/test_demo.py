import json
import os
import shutil
import socket
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from edge.demo.score import score
from edge.sim.optics import View
from edge.sim.options import SimOptions
from edge.sim.vehicle import Vehicle
from edge.store import Store
from tests.support.commands import cropscout, json_lines

ROOT = Path(__file__).parents[2]


def meets_the_bar(totals):
    assert totals["waypoints"] >= 30
    assert totals["frames"] >= 30
    assert totals["hotspots_found"] >= 0.8 * totals["hotspots_true"] > 0
    assert totals["false_alerts"] <= 1


@pytest.fixture
def from_wheel(tmp_path):
    """An environment in which the package is a built wheel's, and torch cannot be imported."""
    source = tmp_path / "source"
    for name in ("edge", "export"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = [
        sys.executable,
        "-m",
        "build",
        "--wheel",
        "--no-isolation",
        "--outdir",
        tmp_path,
        source,
    ]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    (tmp_path / "site" / "torch.py").write_text("raise ImportError('no torch on a station')")
    return {**os.environ, "PYTHONPATH": str(tmp_path / "site")}


@pytest.mark.timeout(600)
def test_the_wheels_demo_flies_and_reaches_nothing_that_the_settings_name(tmp_path, from_wheel):
    with (
        socket.create_server(("127.0.0.1", 0)) as broker,
        socket.create_server(("127.0.0.1", 0)) as aircraft,
    ):
        settings = {
            "mqtt": {"port": broker.getsockname()[1]},
            "link": {"address": f"tcp:127.0.0.1:{aircraft.getsockname()[1]}"},
        }
        (tmp_path / "real.yaml").write_text(json.dumps(settings))
        options = ("--config", "real.yaml", "--state", "state", "--json")
        *lines, totals = json_lines(cropscout("demo", *options, cwd=tmp_path, env=from_wheel))
        for server in (broker, aircraft):
            server.setblocking(False)
            with pytest.raises(BlockingIOError):
                server.accept()

    meets_the_bar(totals)
    assert totals["imagery"] == "painted"
    alerts = [line["alert"] for line in lines if line["event"] == "alert"]
    assert all(alert["simulated"] for alert in alerts)
    assert alerts[0]["advice"]["actions"][0]["action"] == "Check on foot"
    assert any(line["wet"] > line["dry"] for line in lines if line["event"] == "urgency")
    assert Image.open(tmp_path / totals["picture"]).width > 800
    assert [path.name for path in (tmp_path / "state").iterdir()] == ["demos"]
    with Store(tmp_path / totals["state"]) as store:
        assert all(seen.simulated for seen in store.field_observations(alerts[0]["field"]))
    (tlog,) = (tmp_path / totals["state"]).glob("tlogs/*")
    assert json_lines(cropscout("replay", tlog, "--json"))[-1]["reproduced"]


@pytest.mark.timeout(600)
def test_the_demo_on_photos_that_the_models_never_trained_on(tmp_path, shared_data):
    photos = shared_data / "images" / "maize_plantvillage" / "val"
    totals = json_lines(cropscout("demo", "--photos", photos, "--state", tmp_path, "--json"))[-1]
    meets_the_bar(totals)
    assert totals["imagery"] == "photos"


def test_an_alert_is_false_when_misnamed_misplaced_or_unplaced():
    vehicle = Vehicle(SimOptions())
    field, patch = vehicle.field, vehicle.field.patches[0]
    sight = vehicle.card.canopy.sight(View.straight_down(patch.centre_xy, height_m=5.5, yaw_deg=0))
    shots = [type("Shot", (), {"sight": sight})]

    def alert(name, east_m, disease=patch.disease):
        lat, lon = field.frame.to_latlon(patch.centre_xy[0] + east_m, patch.centre_xy[1])
        return {"id": name, "disease": disease, "lat": lat, "lon": lon}

    right = score(field, shots, [alert("a", 2), alert("a", 0)])
    assert (right.alerts, right.hotspots_true, right.hotspots_found, right.false_alerts) == (
        1,
        1,
        1,
        0,
    )
    wrong = [alert("far", 4), alert("other", 0, "streak_virus"), {**alert("lost", 0), "lat": None}]
    assert score(field, shots, wrong) == replace(
        right, alerts=3, hotspots_found=0, false_alerts=3, worst_error_m=None
    )
