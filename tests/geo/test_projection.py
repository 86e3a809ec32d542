import math

import numpy as np
import pytest

from edge.geo.lens import lens_from_fov
from edge.geo.projection import View
from edge.geo.rotation import from_degrees
from edge.geo.terrain import Dem, Surface
from edge.records import CameraPose, Detection, Position
from tests.support.terrain import FIELD, FRAME, ORIGIN, write_dem
from tests.support.tuniu import Tuniu

LENS = lens_from_fov(90, 2000, 1000)
LEVEL = Surface(300, 2)
SPOT = Detection("common_rust", 0.9, None, (1450, 450, 1550, 550))


def view(pitch=-90, yaw=0, surface=LEVEL, alt_m=322, at=ORIGIN, errors=(1.5, 1, 1)):
    return View(
        LENS, CameraPose(Position(*at, alt_m), from_degrees(0, pitch, yaw), *errors), surface
    )


def xy(place):
    return FRAME.to_xy(place.lat, place.lon)


def test_gsd_and_area_are_measured_to_the_canopy():
    assert view().footprint.gsd_mm == pytest.approx(20)
    assert view().footprint.area_m2 == pytest.approx(40 * 20)


def test_a_tilted_frame_has_the_gsd_of_its_far_edge():
    drop = math.sin(math.radians(60)) - 0.5 * math.cos(math.radians(60))
    assert view(pitch=-60).footprint.gsd_mm == pytest.approx(20 / drop)


@pytest.mark.parametrize(("yaw", "east_north"), [(0, (10, 0)), (90, (0, -10)), (-90, (0, 10))])
def test_the_right_of_the_picture_is_right_of_the_heading(yaw, east_north):
    placed = view(yaw=yaw).geotag(SPOT)
    assert xy(placed) == pytest.approx(east_north, abs=1e-3)
    assert placed.area_m2 == pytest.approx(4)


def test_the_centre_lies_ahead_of_a_tilted_camera():
    assert xy(view(pitch=-45, yaw=90).centre()) == pytest.approx((20, 0), abs=1e-3)


@pytest.mark.parametrize("pose", [{"pitch": -12}, {"pitch": 90}, {"alt_m": 301}])
def test_sky_in_view_or_no_height_gives_no_position(pose):
    assert view(**pose).footprint is None
    assert view(**pose).geotag(SPOT) == SPOT


def test_gps_at_zero_gives_a_gsd_and_no_position():
    lost = view(at=(0, 0))
    assert lost.footprint.gsd_mm == pytest.approx(20)
    assert (lost.centre(), lost.geotag(SPOT)) == (None, SPOT)


def test_the_radius_is_that_of_gps_when_nothing_else_is_wrong():
    radius_m = view(errors=(2, 0, 0)).place(999.5, 499.5).error_m
    assert radius_m == pytest.approx(2 * math.sqrt(-2 * math.log(0.05)), rel=1e-3)


def test_a_ridge_hides_the_ground_behind_it(tmp_path):
    path = write_dem(
        tmp_path / "dem.tif", lambda x, y: np.where((y > 5) & (y < 15), 280, 270), cell=1
    )
    surface = Surface(300, 2, dem=Dem.read(path, FIELD), dem_offset_m=30)
    assert xy(view(pitch=-45, surface=surface).centre()) == pytest.approx((0, 10), abs=0.01)


def test_beyond_the_dem_the_launch_level_is_used_with_a_wider_radius(tmp_path):
    dem = Dem.read(write_dem(tmp_path / "dem.tif", lambda x, y: 300 + 0.05 * x), FIELD)
    away = FRAME.to_latlon(450, 0)
    beyond = view(surface=Surface(300, 2, dem=dem), at=away).geotag(SPOT)
    assert xy(beyond) == pytest.approx((460, 0), abs=0.01)
    assert beyond.error_m > 2 * view().geotag(SPOT).error_m


@pytest.fixture(scope="module")
def tuniu(shared_data):
    return Tuniu(shared_data)


def test_projection_agrees_with_orthority(tuniu):
    assert tuniu.same_pose_on_level().max() < 0.1
    on_dsm = tuniu.same_pose_on_dsm()
    assert len(on_dsm) > 500
    assert on_dsm.max() < 0.1


def test_tags_alone_place_points_within_their_radius(tuniu):
    errors_m, radii_m = tuniu.from_tags(with_dsm=True)
    assert np.median(errors_m) < 3
    assert np.mean(errors_m <= radii_m) >= 0.9
