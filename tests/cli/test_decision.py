"""From a boundary to a decision, by the commands that a technician types."""

import json
from datetime import datetime, timedelta, timezone
from functools import partial

import pytest
import shapely

from edge.errors import UserError
from edge.store import Store
from tests.support.context import FIELD, run, write_scene
from tests.support.findings import detection, frame

NORTH = "--field", "north"


@pytest.fixture
def command(tmp_path):
    (tmp_path / "north.json").write_text(shapely.to_geojson(FIELD.boundary))
    command = partial(run, tmp_path)
    command(
        "field",
        "add",
        tmp_path / "north.json",
        "--name",
        "north",
        "--crop",
        "maize",
        "--stage",
        "vt",
    )
    return command


def test_weather_then_a_check_on_foot(command, tmp_path):
    now = datetime.now(timezone.utc)
    rows = [f"{now + timedelta(hours=hour):%Y-%m-%dT%H:00Z},22,95" for hour in range(-200, 80)]
    (tmp_path / "wet.csv").write_text("\n".join(["time,temp C,rh", *rows]))
    assert command("weather", "import", tmp_path / "wet.csv", *NORTH)[0]["hours"] == 280
    days = command("weather", "show", *NORTH, "--days", 2)
    assert [(day["forecast"], day["temperature_c"]) for day in days] == [(False, 22)] * 2 + [
        (True, 22)
    ] * 3
    assert command("risk", *NORTH)[0]["level"] == "high"
    with Store(tmp_path) as store:
        (alert,) = store.record(frame(detection(disease="leaf_blight"), observed_at=now))
    assert command("advice", *NORTH)[0]["advice"]["verdict"] == "check_on_foot"

    counts = "--affected", 15, "--checked", 20, "--severity-pct", 4, "--leaf", "Middle"
    (corrected,) = command("hotspot", "correct", alert.id[:4], "Northern leaf blight", *counts)
    assert corrected["advice"]["verdict"] == "treat"
    command("field", "edit", "north", "--applied", "fungicide")
    assert command("hotspot", "confirm", alert.id, *counts)[0]["advice"]["verdict"] == "wait"
    command("hotspot", "reject", alert.id)
    assert command("advice", *NORTH) == []
    assert [(each["called"], each["confirmed"]) for each in command("hotspot", "list")] == [
        ("leaf_blight", False)
    ]

    with pytest.raises(UserError, match="--with-records"):
        command("field", "remove", "north")
    command("field", "remove", "north", "--with-records")
    assert command("field", "list") == command("hotspot", "list") == []


def test_scenes_give_a_map_for_each_date(command, tmp_path):
    paths = write_scene(tmp_path, 5, [(30, 30)]), write_scene(tmp_path, 15)
    imported = command("satellite", "import", *paths, *NORTH)
    assert [(s["date"], s["ndvi"], s["clear_share"]) for s in imported] == [
        ("2026-06-29", 0.8182, 1),
        ("2026-07-09", 0.8182, 1),
    ]
    assert command("satellite", "show", *NORTH) == imported
    *_, before, after = command("risk", *NORTH, "--at", "2026-07-14", "--maps", tmp_path / "maps")
    assert (before["high"], after["high"]) == (0, round(16 / 900, 3))
    cells = [
        cell["properties"] for cell in json.loads((tmp_path / after["map"]).read_text())["features"]
    ]
    assert {cell["ndvi"] for cell in cells if cell["level"] == "high"} == {0.5789}


def test_the_season_s_facts_are_kept_until_the_crop_changes(command):
    facts = (
        "--sown",
        "2026-05-01",
        "--resistance",
        "moderate",
        "--resistance",
        "common_rust:resistant",
    )
    command(
        "field",
        "edit",
        "north",
        *facts,
        "--applied",
        "feed:2026-06-01",
        "--applied",
        "fungicide:2026-06-02",
    )
    command("field", "edit", "north", "--not-applied", "feed:2026-06-01", "--canopy-height-m", 2)
    (shown,) = command("field", "show", "north")
    assert (shown["sown"], shown["stage"]) == ("2026-05-01", "VT")
    assert shown["resistance"] == {"all": "moderate", "common_rust": "resistant"}
    assert shown["applied"] == [{"kind": "fungicide", "date": "2026-06-02"}]
    with pytest.raises(UserError, match="Choose VE, V1"):
        command("field", "edit", "north", "--stage", "squaring")
    command("field", "edit", "north", "--crop", "cotton")
    assert command("field", "show", "north")[0]["applied"] == []
