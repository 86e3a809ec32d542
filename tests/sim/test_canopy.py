import itertools
import math

import cv2
import numpy as np
import pytest
import shapely
from scipy.spatial.transform import Rotation

from edge.errors import UserError
from edge.sim.canopy import Canopy
from edge.sim.field import make_field
from edge.sim.optics import View
from edge.sim.rotations import from_euler
from tests.support.sim_bench import painted_canopy

GREEN, RED = (0, 160, 0), (0, 0, 200)


def photo_folder(folder, colours):
    for label, bgr in colours.items():
        (folder / label).mkdir()
        cv2.imwrite(str(folder / label / "leaf.JPG"), np.full((200, 300, 3), bgr, np.uint8))
    return folder


@pytest.mark.parametrize("seed", range(12))
def test_patches_lie_well_apart_inside_a_concave_field(seed):
    field = make_field("maize", ["a", "b", "c"], seed)
    boundary, patches = field.boundary_xy, field.patches
    assert boundary.area == pytest.approx(80_000)
    assert boundary.area < 0.95 * boundary.convex_hull.area
    assert field.holds(field.launch_xy)
    assert 0.11 < sum(math.pi * patch.radius_m**2 for patch in patches) / boundary.area <= 0.1501
    assert {patch.disease for patch in patches} == {"a", "b", "c"}
    for patch in patches:
        assert boundary.contains(shapely.Point(patch.centre_xy).buffer(patch.radius_m))
    for one, other in itertools.combinations(patches, 2):
        assert math.dist(one.centre_xy, other.centre_xy) >= one.radius_m + other.radius_m + 25
    assert make_field("maize", ["a", "b", "c"], seed).patches == patches


def test_projection_agrees_with_opencv():
    angles = (0.1, -1.2, 2.0)
    view = View((3.0, 4.0), 7.0, from_euler(*angles))
    pixels = np.array([[0.0, 0.0], [1900, 40], [700, 1000]])
    places = view.to_canopy(pixels)
    north_east_down = np.column_stack([places[:, 1] - 4, places[:, 0] - 3, [7.0] * 3])
    forward_right_down = Rotation.from_euler("ZYX", angles[::-1]).inv().apply(north_east_down)
    lens = np.array([[13750, 0, 959.5], [0, 13750, 539.5], [0, 0, 1]])
    seen, _ = cv2.projectPoints(
        forward_right_down[:, [1, 2, 0]], np.zeros(3), np.zeros(3), lens, None
    )
    np.testing.assert_allclose(seen[:, 0], pixels, atol=1e-6)
    np.testing.assert_allclose(view.to_pixels(places), pixels, atol=1e-6)


def test_a_tilted_turned_and_higher_view_shows_the_same_leaves():
    canopy = painted_canopy()
    x_m, y_m = canopy.field.patches[0].centre_xy
    plain = View.straight_down((x_m, y_m))
    askew = View(
        (x_m - 12 * math.tan(0.3), y_m), 12, from_euler(0.2, 0.3 - math.pi / 2, math.pi / 2)
    )
    corners = plain.footprint()
    homography, _ = cv2.findHomography(askew.to_pixels(corners), plain.to_pixels(corners))
    straightened = cv2.warpPerspective(canopy.render(askew), homography, (1920, 1080))
    one, other = (cv2.blur(each, (5, 5)).ravel() for each in (canopy.render(plain), straightened))
    assert np.corrcoef(one[::7], other[::7])[0, 1] > 0.97


def test_the_truth_lists_the_diseased_leaves_that_the_frame_shows(tmp_path):
    canopy = Canopy(photos=photo_folder(tmp_path, {"Healthy": GREEN, "Common rust": RED}))
    patch = canopy.field.patches[0]
    x_m, y_m = patch.centre_xy
    assert (patch.disease, canopy.leaves.imagery) == ("common_rust", "photos")
    for east_m, least, most in [(0, 0.55, 0.75), (patch.radius_m - 1, 0.2, 0.4)]:
        view = View.straight_down((x_m + east_m, y_m), 11, yaw_deg=40)
        red, sight = canopy.render(view)[..., 0] > 100, canopy.sight(view)
        assert least < red.mean() < most
        assert sight.patches == (0,)
        assert np.mean([red[int(y), int(x)] for _, _, (x, y) in sight.diseased_leaves]) > 0.85
    outside = View.straight_down((x_m + patch.radius_m + 1, y_m))
    assert canopy.render(outside)[..., 0].max() < 100
    assert canopy.sight(outside).diseased_leaves == ()


def test_far_views_show_sky_and_soil():
    canopy = painted_canopy()
    ahead = View((0, 0), 10, from_euler(0, 0, 0))
    frame = canopy.render(ahead)
    assert frame[0, 0].argmax() == 2
    assert frame[-1, 0].argmax() == 0
    assert canopy.sight(ahead).diseased_leaves is None
    assert canopy.render(View.straight_down((0, 0), 120)).mean((0, 1)).argmax() == 1


@pytest.mark.parametrize(
    ("colours", "cause"),
    [
        ({"common_rust": RED}, "no readable healthy"),
        ({"healthy": GREEN, "not_crop": RED}, "only healthy"),
        ({}, "no readable healthy"),
    ],
)
def test_a_folder_needs_healthy_and_diseased_photos(tmp_path, colours, cause):
    with pytest.raises(UserError, match=cause):
        Canopy(photos=photo_folder(tmp_path, colours))


def test_cotton_is_painted_with_its_own_diseases():
    diseases = {patch.disease for patch in Canopy("cotton").field.patches}
    assert diseases == {"bacterial_blight", "leaf_reddening"}
