"""The shipped bundles, on whole frames."""

from functools import cache

import cv2
import numpy as np
import pytest

from edge.settings.station import Settings
from edge.vision.bundle import Bundle
from edge.vision.diagnoser import Diagnoser
from edge.vision.images import decode_image
from edge.vision.quality import BLURRED
from tests.support.painted import painted_frame


@pytest.fixture(scope="module")
def diagnosers(tmp_path_factory):
    settings = Settings(cache_dir=tmp_path_factory.mktemp("cache"))
    return cache(lambda crop: Diagnoser.load(crop, settings))


@pytest.fixture
def maize(diagnosers):
    return diagnosers("maize")


def named(diagnosis):
    return {detection.disease for detection in diagnosis.detections}


@pytest.mark.parametrize(
    ("crop", "disease"),
    [
        ("maize", "northern_leaf_blight"),
        ("maize", "gray_leaf_spot"),
        ("maize", "common_rust"),
        ("cotton", "bacterial_blight"),
        ("cotton", "leaf_reddening"),
    ],
)
def test_a_diseased_frame_is_named(diagnosers, crop, disease):
    diagnosis = diagnosers(crop).diagnose(painted_frame(crop, disease), 0.4)
    assert (diagnosis.verdict, named(diagnosis)) == ("diseased", {disease})
    assert 0.3 < diagnosis.diseased_share <= 1


@pytest.mark.parametrize("crop", ["maize", "cotton"])
def test_a_healthy_frame_is_clear_of_measured_diseases_only(diagnosers, crop):
    diagnoser = diagnosers(crop)
    diagnosis = diagnoser.diagnose(painted_frame(crop), 0.4)
    assert (diagnosis.verdict, diagnosis.diseased_share) == ("clear", 0)
    manifest = diagnoser.manifest
    assert set(diagnosis.assessed) == set(manifest.diseases) - set(manifest.experimental)


def test_boxes_are_in_the_photos_own_pixels(maize):
    frame = np.hstack([painted_frame("maize"), painted_frame("maize", "common_rust")])
    diagnosis = maize.diagnose(cv2.resize(frame, None, fx=2, fy=2), 0.2)
    assert named(diagnosis) == {"common_rust"}
    for x0, y0, x1, y1 in (detection.box for detection in diagnosis.detections):
        assert x0 >= frame.shape[1]
        assert (x1 - x0, y1 - y0) == (448, 448)


def test_one_odd_tile_raises_nothing_but_is_not_clear(maize):
    frame = painted_frame("maize").copy()
    frame[:224, :224] = painted_frame("maize", "common_rust")[224:448, 224:448]
    diagnosis = maize.diagnose(frame, 0.4)
    assert (diagnosis.verdict, diagnosis.detections) == ("cannot_tell", ())


@pytest.mark.parametrize("gsd_mm", [None, 8.0, float("nan"), 0.0])
def test_an_unknown_or_coarse_gsd_names_the_one_needed(maize, gsd_mm):
    diagnosis = maize.diagnose(painted_frame("maize"), gsd_mm)
    needed = maize.manifest.diseases["northern_leaf_blight"].coarsest_gsd_mm
    assert (diagnosis.verdict, diagnosis.assessed) == ("cannot_tell", ())
    assert f"needs {needed:g} mm/px" in diagnosis.reason


def test_a_disease_that_the_gsd_does_not_resolve_is_neither_named_nor_cleared(maize):
    frame = painted_frame("maize", "common_rust")
    diagnosis = maize.diagnose(frame, 0.55)
    assert (diagnosis.verdict, diagnosis.detections) == ("cannot_tell", ())
    assert "common_rust, which needs 0.5 mm/px" in diagnosis.reason


def test_lesions_split_between_two_names_are_not_clear(maize, monkeypatch):
    nothing = dict.fromkeys(maize.manifest.classes, 0)
    split = nothing | {"northern_leaf_blight": 0.5, "gray_leaf_spot": 0.5}
    answers = iter([split] * 3 + [nothing | {"healthy": 1}] * 99)
    monkeypatch.setattr(Bundle, "classify_tile", lambda *_: next(answers))
    diagnosis = maize.diagnose(painted_frame("maize", "common_rust"), 0.4)
    assert diagnosis.reason == "some leaves look diseased, but like no one disease"


def test_a_mostly_unfamiliar_frame_is_not_clear(maize, monkeypatch):
    labels = [maize.manifest.classes.index(name) for name in ["healthy"] * 4 + ["uncertain"] * 8]
    monkeypatch.setattr(Bundle, "screen", lambda *_: np.eye(len(maize.manifest.classes))[labels])
    assert maize.diagnose(painted_frame("maize"), 0.4).verdict == "cannot_tell"


def test_the_gates_reason_is_passed_on(maize):
    blurred = cv2.GaussianBlur(painted_frame("maize"), (0, 0), 6)
    assert maize.diagnose(blurred, 0.4).reason == BLURRED


def test_a_sliver_of_a_frame_cannot_be_judged(maize):
    assert maize.diagnose(painted_frame("maize")[:40], 0.4).verdict == "cannot_tell"


@pytest.mark.parametrize("crop", ["maize", "cotton"])
def test_real_soil_and_tassels_raise_nothing(diagnosers, shared_data, crop):
    def diagnosed(source):
        path = min((shared_data / "images" / source / "val").rglob("*.jpg"))
        return diagnosers(crop).diagnose(decode_image(path.read_bytes()), 0.4)

    assert diagnosed("aerial_negatives_frames").verdict == "cannot_tell"
    assert diagnosed("uav_maize_frames").detections == ()
