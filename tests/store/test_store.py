import io
import json
from dataclasses import replace
from datetime import timedelta, timezone

import numpy as np
import pytest
import shapely
from PIL import Image

from edge.errors import UserError
from edge.records import Diagnosis, LatLon
from edge.store import Store
from tests.support.findings import MORNING, NORTH_FIELD, detection, frame, jpeg


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path) as store:
        yield store


@pytest.mark.parametrize("name", ["a/#", "Åker 7", "=1+1", "'; DROP TABLE fields; --", "007"])
def test_a_field_comes_back_as_it_was_added(store, tmp_path, name):
    holed = NORTH_FIELD.boundary.difference(shapely.Point(-93.6, 41.5).buffer(0.001))
    obstacles = (shapely.Point(-93.6, 41.501), shapely.MultiLineString([[(0, 0), (1, 1)]]))
    field = replace(NORTH_FIELD, name=name, boundary=holed, obstacles=obstacles, dem=tmp_path / "d")
    store.fields.add(NORTH_FIELD)
    store.fields.add(field)
    assert store.fields.get(name) == field
    store.fields.update(taller := replace(field, canopy_height_m=2.5))
    assert set(store.fields.all()) == {NORTH_FIELD, taller}


def test_mistakes_with_field_names(store):
    with pytest.raises(UserError, match="field add"):
        store.fields.get("north")
    store.fields.add(NORTH_FIELD)
    store.fields.add(replace(NORTH_FIELD, name="river"))
    with pytest.raises(UserError, match="Did you mean 'north'"):
        store.fields.update(replace(NORTH_FIELD, name="NORHT"))
    for name, cause in [("north", "already"), (" ", "200"), ("x" * 201, "200"), ("\udcc5", "UTF")]:
        with pytest.raises(UserError, match=cause):
            store.fields.add(replace(NORTH_FIELD, name=name, crop="cotton"))
    assert store.fields.get("north") == NORTH_FIELD


def test_a_survey_carries_on_after_a_restart(store, tmp_path):
    store.fields.add(NORTH_FIELD)
    survey_id = store.surveys.begin("north", {"height_m": 5})
    store.surveys.update(survey_id, {"height_m": 6})
    blurred = frame(diagnosis=Diagnosis("cannot_tell", "blurred"))
    first, second, third = LatLon(41.502, -93.6), LatLon(41.501, -93.6), LatLon(41.5, -93.6)
    flown = [(blurred, first), (frame(), first), (frame(detection()), second), (blurred, second)]
    for observation, stop in flown:
        store.record(observation, survey_id=survey_id, stop=stop)
    store.record(blurred, survey_id=survey_id, stop=third)
    store.record(frame())
    with Store(tmp_path) as restarted:
        survey = restarted.surveys.current()
        assert (survey.id, survey.field, survey.options) == (survey_id, "north", {"height_m": 6})
        stops = [(*first, "clear"), (*second, "diseased"), (*third, "cannot_tell")]
        assert restarted.surveys.stops(survey_id) == stops
        assert list(restarted.survey_observations(survey_id)) == [
            *(seen for seen, _ in flown),
            blurred,
        ]
        with pytest.raises(UserError, match="unfinished"):
            restarted.surveys.begin("north", {})
        restarted.surveys.finish(survey_id)
    assert store.surveys.current() is None
    assert store.surveys.stops(store.surveys.begin("north", {})) == []


def test_a_key_is_recorded_once(store):
    observation = frame(detection(), camera=LatLon(41.5, -93.6), gsd_mm=0.4)
    assert store.observation("k") is None
    assert len(store.record(observation, key="k")) == 1
    assert store.record(frame(detection(500, 0)), key="k") == []
    assert store.observation("k") == observation
    assert store.observation("k").camera.lat == 41.5
    assert list(store.field_observations("north")) == [observation]
    assert store.outbox.depth() == 1


def test_observations_are_read_across_pages(store, monkeypatch):
    monkeypatch.setattr("edge.store.store._PAGE_ROWS", 2)
    for number in range(5):
        store.record(frame(file=str(number), field=None))
        store.record(frame())
    assert [seen.file for seen in store.field_observations(None)] == list("01234")


def test_the_payload_is_plain_json_whatever_the_numbers_and_time_zone(store):
    found = detection(
        confidence=np.float32(0.5), severity=np.nan, box=tuple(np.arange(4)), lat=41.5, lon=-93.6
    )
    local = MORNING.astimezone(timezone(timedelta(hours=-5)))
    [alert] = store.record(frame(found, observed_at=local, file="\udcc5.jpg"))
    assert json.loads(store.outbox.unsent(1, 0)[0].payload) == {
        "schema": 1,
        "id": alert.id,
        "revision": 1,
        "event": "new",
        "field": "north",
        "crop": "maize",
        "disease": "common_rust",
        "confidence": 0.5,
        "severity": None,
        "level": "low",
        "lat": 41.5,
        "lon": -93.6,
        "error_m": 1.5,
        "area_m2": 0.25,
        "observed_at": "2026-07-14T09:30:00Z",
        "confirmed": None,
        "advice": None,
        "called": "common_rust",
        "counts": None,
        "model": "maize-1",
        "simulated": False,
    }


def test_a_fresh_alert_overtakes_a_backlog_but_not_its_own_hotspots_alerts(store):
    backlog = [store.record(frame(detection(100 * number, 0)))[0].id for number in range(6)]
    mark = store.outbox.newest_id()
    store.record(frame(detection(420, 0)))
    payloads = [json.loads(alert.payload) for alert in store.outbox.unsent(2, mark)]
    order = [(backlog.index(payload["id"]), payload["revision"]) for payload in payloads]
    assert order == [(0, 1), (1, 1), (4, 1), (4, 2)]


def test_only_diseased_photos_are_kept_and_each_once(store, tmp_path):
    store.record(frame(), jpeg((8, 8)))
    store.record(frame(detection()), jpeg())
    store.record(frame(detection()), jpeg())
    assert [path.read_bytes() for path in tmp_path.glob("photos/*/*")] == [jpeg()]


@pytest.mark.parametrize(
    ("orientation", "size", "edge", "inside"),
    [(1, (640, 480), (201, 200), (300, 200)), (6, (480, 640), (280, 201), (280, 300))],
)
def test_the_snapshot_is_small_and_upright_and_outlines_the_box(
    store, orientation, size, edge, inside
):
    assert store.snapshot() is None
    exif = Image.Exif()
    exif[0x0112] = orientation
    store.record(frame(detection(box=(1000, 500, 2000, 1500))), jpeg((3200, 2400), exif=exif))
    picture = Image.open(io.BytesIO(store.snapshot()))
    assert (picture.format, picture.size) == ("JPEG", size)
    assert picture.getpixel(edge)[0] > 150
    assert picture.getpixel(inside)[0] < 30


@pytest.mark.parametrize("photo", [None, b"not a picture"])
def test_an_alert_without_a_usable_photo_has_no_snapshot(store, photo):
    store.record(frame(detection()), jpeg())
    store.record(frame(detection(100, 0)), photo)
    assert store.snapshot() is None
