import cv2
import numpy as np
import pytest
from pydantic import ValidationError

from edge.geo.lens import fit_lens, lens_from_sensor, lens_from_settings, pixel_rays, zoomed
from edge.records import Lens
from edge.settings.geotag import LensSettings

SIZE = {"width_px": 4000, "height_px": 3000}
WIDE = Lens(5472, 3648, 3657, 3650, 2731, 1846, (-0.267, 0.112, 0.0009, 0.0001, -0.033))


@pytest.mark.parametrize(
    "known",
    [
        {"focal_length_mm": 3.2, "sensor_width_mm": 6.4},
        {"hfov_deg": 90},
        {"calibration_px": (2000, 2000, 1999.5, 1499.5)},
    ],
)
def test_each_way_of_giving_a_lens_means_the_same(known):
    lens = lens_from_settings(LensSettings(**SIZE, **known, distortion=(0.1, 0, 0, 0, 0)))
    assert (lens.fx_px, lens.fy_px, lens.cx_px, lens.cy_px) == pytest.approx(
        (2000, 2000, 1999.5, 1499.5)
    )
    assert lens.distortion[0] == 0.1


@pytest.mark.parametrize(
    ("known", "message"),
    [
        ({}, "exactly one"),
        ({"focal_length_mm": 21}, "together"),
        ({"hfov_deg": 80, "focal_length_mm": 4, "sensor_width_mm": 6}, "exactly one"),
        ({"calibration_px": (0, 1, 1, 1)}, "above 0"),
    ],
)
def test_an_incomplete_or_doubled_lens_is_refused(known, message):
    with pytest.raises(ValidationError, match=message):
        LensSettings(**SIZE, **known)


@pytest.mark.parametrize(
    ("size", "focal_px"), [((1000, 750), 500), ((1920, 1080), 960), ((1500, 1500), 1000)]
)
def test_shrunk_and_cropped_frames_keep_their_middle(size, focal_px):
    lens = fit_lens(lens_from_sensor(3.2, 6.4, 4000, 3000), *size)
    assert lens.fx_px == pytest.approx(focal_px)
    assert (lens.cx_px, lens.cy_px) == ((size[0] - 1) / 2, (size[1] - 1) / 2)


def test_a_frame_turned_on_its_side_has_no_lens():
    assert fit_lens(WIDE, 3648, 5472) is None


def test_zoom_narrows_the_view():
    lens = zoomed(lens_from_sensor(3.2, 6.4, 4000, 3000), 4)
    assert pixel_rays(lens, [(3999.5, 1499.5)])[0] == pytest.approx([1, 0.25, 0])


def test_opencv_projects_each_ray_back_to_its_pixel_even_in_the_corners():
    pixels = np.array([(x, y) for x in (0, 900, 2731, 5471) for y in (0, 1846, 3647)], float)
    rays = pixel_rays(WIDE, pixels)[:, [1, 2, 0]]
    matrix = np.array([[WIDE.fx_px, 0, WIDE.cx_px], [0, WIDE.fy_px, WIDE.cy_px], [0, 0, 1]], float)
    back, _ = cv2.projectPoints(
        rays.copy(), np.zeros(3), np.zeros(3), matrix, np.array(WIDE.distortion)
    )
    assert back[:, 0] == pytest.approx(pixels, abs=0.01)


def test_a_pixel_beyond_the_distortion_model_has_no_ray():
    assert np.isnan(pixel_rays(WIDE, [(-2000, -2000)])[0, 1:]).all()
