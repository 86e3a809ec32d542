import os
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from edge.errors import UserError
from edge.frames.card.flight import LoggedFlight
from edge.frames.card.folder import find_photos
from edge.frames.card.shot import Shot
from edge.link.tlog import read_tlog
from edge.records import Detection, Diagnosis, LatLon
from edge.settings.geotag import GeotagSettings
from edge.station.card import CardAnalysis
from edge.store import Store
from edge.vision.images import SUFFIXES
from tests.support.tagged_photos import NADIR, tagged_photo
from tests.support.terrain import FIELD, FRAME, write_dem


class RedSpots:
    """Finds red exactly, so that these tests are about geometry and records, not about a model."""

    manifest = SimpleNamespace(crop="maize")

    def __init__(self, model="red-1"):
        self.model = model
        self.calls = 0

    def diagnose(self, rgb, gsd_mm, sensors):
        self.calls += 1
        if rgb.shape[0] == 13:
            raise RuntimeError("unlucky")
        y, x = np.nonzero(rgb[..., 0] > 130)
        if not len(x):
            return Diagnosis("clear", None, ("common_rust",))
        box = int(x.min()), int(y.min()), int(x.max()) + 1, int(y.max()) + 1
        found = (Detection("common_rust", 0.99, None, box),)
        return Diagnosis("diseased", None, ("common_rust",), found, 0.2)


@pytest.fixture
def analysis(tmp_path):
    (tmp_path / "card").mkdir()
    with Store(tmp_path / "state") as store:
        store.fields.add(FIELD)
        yield CardAnalysis(tmp_path / "card", RedSpots(), store, GeotagSettings(), FIELD)


def run(analysis, photos=None):
    for name, data in (photos or {}).items():
        (analysis.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (analysis.folder / name).write_bytes(data)
    return list(analysis.run(find_photos(analysis.folder, SUFFIXES)))


def spot_xy(observation):
    (spot,) = observation.diagnosis.detections
    return FRAME.to_xy(spot.lat, spot.lon)


def test_a_spot_is_placed_on_the_canopy(analysis):
    (observation,) = run(analysis, {"a.jpg": tagged_photo()})
    assert spot_xy(observation) == pytest.approx((10, 0), abs=0.01)
    assert observation.gsd_mm == pytest.approx(20_000 / 150)
    assert (observation.camera, observation.field) == ((42, -93.6), "north")


def test_a_dem_on_another_datum_is_tied_to_the_launch_altitude(analysis, tmp_path):
    dem = write_dem(tmp_path / "dem.tif", lambda x, y: np.where(np.hypot(x, y) < 60, 260, 270))
    (observation,) = run(
        replace(analysis, field=replace(FIELD, dem=dem)), {"a.jpg": tagged_photo()}
    )
    assert spot_xy(observation) == pytest.approx((15, 0), abs=0.01)


@pytest.mark.parametrize(
    ("changes", "has_camera", "has_gsd"),
    [
        ({"GpsLatitude": 0, "GpsLongitude": 0}, False, True),
        ({"GimbalPitchDegree": -12}, True, False),
        ({"GimbalYawDegree": "nan"}, True, False),
    ],
)
def test_an_untrusted_pose_keeps_findings_without_a_position(
    analysis, changes, has_camera, has_gsd
):
    (observation,) = run(analysis, {"a.jpg": tagged_photo(NADIR | changes)})
    (spot,) = observation.diagnosis.detections
    assert (spot.lat, spot.lon, spot.error_m, observation.centre) == (None,) * 4
    assert (bool(observation.camera), bool(observation.gsd_mm)) == (has_camera, has_gsd)


def test_a_second_run_gives_stored_results_and_no_second_alert(analysis):
    first = run(analysis, {"a.jpg": tagged_photo(), "b.jpg": tagged_photo(spot=False)})
    alerts = analysis.store.outbox.depth()
    again = run(analysis, {"copy.jpg": tagged_photo()})
    assert again == [*first, replace(first[0], file="copy.jpg")]
    assert analysis.diagnoser.calls == 2
    assert analysis.store.outbox.depth() == alerts == 1


@pytest.mark.parametrize(
    "change",
    [
        {"gsd_mm": 0.5},
        {"field": replace(FIELD, canopy_height_m=1)},
        {"diagnoser": RedSpots("red-2")},
    ],
)
def test_other_options_or_another_bundle_give_a_new_result(analysis, change):
    first = run(analysis, {"a.jpg": tagged_photo()})
    assert run(replace(analysis, **change)) != first


def test_bad_photos_stop_nothing_and_clutter_is_passed_over(analysis):
    good = tagged_photo()
    os.mkfifo(analysis.folder / "pipe.jpg")
    (analysis.folder / "gone.jpg").symlink_to("nowhere")
    photos = {
        "DCIM/100/A.JPG": good,
        "DCIM/100/._A.JPG": b"resource fork",
        ".Trashes/old.jpg": good,
        "notes.txt": b"",
        "cut.jpeg": good[:-400],
        "empty.jpg": b"",
        "fails.jpg": tagged_photo(spot=False, size=(20, 13)),
        os.fsdecode(b"z\xe9.jpg"): tagged_photo(spot=False),
    }
    assert {each.file: each.diagnosis.verdict for each in run(analysis, photos)} == {
        "DCIM/100/A.JPG": "diseased",
        "cut.jpeg": "unreadable",
        "empty.jpg": "unreadable",
        "fails.jpg": "cannot_tell",
        "gone.jpg": "unreadable",
        "pipe.jpg": "unreadable",
        "z\ufffd.jpg": "clear",
    }


@pytest.mark.parametrize(
    ("name", "mount", "kind", "index"),
    [
        ("arducopter-sim-guided-camera.tlog", "servo", "CAMERA_FEEDBACK", "img_idx"),
        ("px4-sim-guided-camera.tlog", "gimbal", "CAMERA_IMAGE_CAPTURED", "image_index"),
    ],
)
def test_poses_come_from_a_log_despite_a_wrong_clock_and_a_missing_shot(
    analysis, shared_data, name, mount, kind, index
):
    tlog = shared_data / "tlogs" / name
    shots = {}
    for received in read_tlog(tlog):
        if received.kind == kind:
            shots.setdefault(getattr(received.message, index), received)
    shots = list(shots.values())
    del shots[2]
    for number, shot in enumerate(shots):
        clock = time.strftime("%Y:%m:%d %H:%M:%S", time.gmtime(shot.at_s - 40_000_000.3))
        (analysis.folder / f"{number:02}.jpg").write_bytes(tagged_photo({}, DateTimeOriginal=clock))
    photos = find_photos(analysis.folder, SUFFIXES)
    flight = LoggedFlight(tlog, photos, GeotagSettings(mount=mount), None)
    observations = run(replace(analysis, flight=flight))
    placed = [(seen, shot) for seen, shot in zip(observations, shots, strict=True) if seen.camera]
    assert len(placed) >= len(shots) - 1
    for seen, shot in placed:
        assert seen.camera.lat == pytest.approx(shot.message.lat / 1e7, abs=3e-6)
        assert seen.observed_at.timestamp() == pytest.approx(shot.at_s, abs=2)
    assert observations[0].gsd_mm == pytest.approx(18_000 / 150, rel=0.05)

    elsewhere = Shot(camera=LatLon(42, -93.6))
    assert flight.apply(photos[0], elsewhere) == elsewhere


def test_a_log_with_no_triggers_is_refused(analysis, shared_data):
    with pytest.raises(UserError, match="camera triggers"):
        LoggedFlight(shared_data / "tlogs/arduplane-real-2016.tlog", [], GeotagSettings(), None)
