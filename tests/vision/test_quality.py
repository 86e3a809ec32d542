import cv2
import numpy as np
import pytest

from edge.sim.canopy import Canopy
from edge.sim.optics import View
from edge.vision.images import decode_image
from edge.vision.quality import BLURRED, NO_COLOUR, TOO_BRIGHT, TOO_DARK, frame_fault
from tests.support.degrade import defocus, expose, record, smear


def photograph(crop, photos=None):
    canopy = Canopy(crop=crop, seed=0, photos=photos, area_ha=8)
    return record(canopy.render(View.straight_down((0, 0), height_m=5.5, yaw_deg=20)))


@pytest.fixture(scope="module", params=["maize", "cotton"])
def frame(request):
    return photograph(request.param)[:640, :800]


def test_a_sharp_frame_passes(frame):
    assert frame_fault(frame) is None
    assert frame_fault(record(frame, 6, 70)) is None
    assert frame_fault(smear(frame, 3, 40)) is None
    assert frame_fault(expose(frame, -2)) is None
    assert frame_fault(frame // 4 + 90) is None


@pytest.mark.parametrize("noise_levels", [0, 5])
def test_defocus_is_refused(frame, noise_levels):
    assert frame_fault(record(defocus(frame, 6), noise_levels, 75)) == BLURRED


@pytest.mark.parametrize("angle_deg", [0, 11, 45, 90, 124])
@pytest.mark.parametrize("noise_levels", [0, 5])
def test_motion_is_refused_in_any_direction(frame, angle_deg, noise_levels):
    assert frame_fault(record(smear(frame, 14, angle_deg), noise_levels, 75)) == BLURRED


def test_blur_counts_at_the_models_scale(frame):
    enlarged = defocus(cv2.resize(frame, None, fx=4, fy=4), 4)
    assert frame_fault(enlarged) == BLURRED
    assert frame_fault(enlarged, scale=0.25) is None
    assert frame_fault(defocus(frame, 12), scale=0.5) == BLURRED


def test_a_coarse_but_sharp_frame_is_left_to_the_gsd_limit(frame):
    assert frame_fault(frame, scale=8) is None


def test_wrong_exposure_is_named(frame):
    assert frame_fault(expose(frame, -5)) == TOO_DARK
    assert frame_fault(expose(frame, 3)) == TOO_BRIGHT


def test_one_band_of_a_multispectral_camera_is_refused(frame):
    assert frame_fault(frame[..., [1, 1, 1]]) == NO_COLOUR


def test_glare_is_refused(frame):
    assert frame_fault(frame // 4 + 175) == TOO_BRIGHT
    assert frame_fault(cv2.circle(frame.copy(), (400, 300), 240, (255,) * 3, -1)) == TOO_BRIGHT


@pytest.mark.parametrize("noise_levels", [0, 2, 8])
@pytest.mark.parametrize("jpeg_quality", [60, 75, 90, 100])
def test_a_frame_with_nothing_in_it_is_refused(noise_levels, jpeg_quality):
    blank = np.full((480, 640, 3), (70, 130, 60), np.uint8)
    assert frame_fault(record(blank, noise_levels, jpeg_quality)) == BLURRED


@pytest.mark.parametrize("shape", [(1, 1), (63, 800), (640, 2)])
def test_a_sliver_is_refused(frame, shape):
    assert frame_fault(frame[: shape[0], : shape[1]]) is not None


def test_a_scale_that_leaves_less_than_a_patch_still_works(frame):
    assert frame_fault(frame, scale=0.001) is None


def test_real_drone_frames_pass_until_blurred(shared_data):
    paths = sorted(shared_data.glob("images/*_frames/val/*/*.jpg"))
    assert paths
    for path in paths:
        rgb = decode_image(path.read_bytes())
        assert frame_fault(rgb) is None
        assert frame_fault(cv2.blur(rgb, (15, 1))) == BLURRED


def test_smooth_healthy_leaves_pass(shared_data):
    assert frame_fault(photograph("maize", shared_data / "images/maize_plantvillage/val")) is None
