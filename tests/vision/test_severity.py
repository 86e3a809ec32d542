"""The shipped segmenter."""

import cv2
import numpy as np
import pytest

from edge.settings.station import Settings
from edge.vision.diagnoser import Diagnoser
from edge.vision.images import decode_image, photos_under
from tests.support.painted import painted_frame


@pytest.fixture(scope="module")
def maize(tmp_path_factory):
    return Diagnoser.load("maize", Settings(cache_dir=tmp_path_factory.mktemp("cache")))


def spotted_leaf(radius_px):
    """A leaf over two thirds of a white sheet, and its lesions' true share."""
    classes = np.zeros((300, 300), np.uint8)
    cv2.ellipse(classes, (150, 150), (145, 125), 0, 0, 360, 1, cv2.FILLED)
    for centre in [(100, 110), (200, 120), (150, 205)] if radius_px else []:
        cv2.ellipse(classes, centre, (radius_px, radius_px * 2 // 3), 30, 0, 360, 2, cv2.FILLED)
    rgb = np.array([(235, 235, 235), (76, 130, 58), (140, 88, 48)])[classes]
    grain = np.random.default_rng(0).normal(0, 4, (300, 300, 1))
    return (rgb + grain).astype(np.uint8), (classes == 2).sum() / (classes > 0).sum()


@pytest.mark.parametrize("radius_px", [0, 20, 40])
def test_severity_is_the_share_of_the_leaf_and_not_of_the_picture(maize, radius_px):
    rgb, truth = spotted_leaf(radius_px)
    assert maize.severity(rgb, "leaf_spot") == pytest.approx(truth, abs=0.03)


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (130, 100, 75)])
def test_a_picture_without_leaf_has_no_severity(maize, colour):
    assert maize.severity(np.full((90, 120, 3), colour, np.uint8), "uncertain") is None


@pytest.mark.parametrize("label", ["not_crop", "streak_virus"])
def test_what_has_no_lesions_to_measure_has_no_severity(maize, label):
    assert maize.severity(spotted_leaf(20)[0], label) is None


def test_each_detection_has_its_own_severity(maize):
    detections = maize.diagnose(painted_frame("maize", "northern_leaf_blight"), 0.4).detections
    assert 0.05 < np.median([each.severity for each in detections]) < 0.4
    assert len({each.severity for each in detections}) == len(detections) > 1


def test_real_healthy_leaves_and_soil_give_no_silly_severity(maize, shared_data):
    def photos(folder):
        paths = photos_under(shared_data / "images" / folder)[:12]
        return [decode_image(path.read_bytes()) for path in paths]

    for source in ("maize_plantvillage", "maize_ccmt", "cotton_cotad"):
        measured = [maize.severity(rgb, "healthy") for rgb in photos(f"{source}/val/healthy")]
        assert np.percentile(measured, 75) < 0.03
    soil = photos("aerial_negatives_tiles/val")
    assert {maize.severity(rgb, maize.classify(rgb).label) for rgb in soil} == {None}
