import random
from datetime import datetime, timezone

import cv2
import numpy as np
import pytest

from edge.frames.card.ground import Ground
from edge.frames.card.shot import read_shot
from edge.frames.card.tags import read_tags
from edge.geo.projection import WGS84, View
from edge.geo.rotation import from_degrees
from edge.settings.geotag import GeotagSettings, LensSettings
from tests.support.tagged_photos import NADIR, tagged_photo

SENECA = "sensefly_swinglet_seneca/IMG_044{}.jpg"


def shot_of(photo, **settings):
    return read_shot(read_tags(photo), GeotagSettings(**settings))


def view_of(photo):
    shot = shot_of(photo)
    return View(shot.lens, shot.pose, Ground(None).under(shot))


@pytest.mark.parametrize(
    ("name", "camera", "height_m", "focal_px"),
    [
        ("dji_p4rtk_tuniu/100_0005_0018.tif", (24.680278, 120.951702), 99.96, 3657.02 / 4),
        ("dji_p3_brighton/DJI_0021.JPG", (46.842865, -91.994177), 40.1, 3.61 / 6.17 * 2000),
        (SENECA.format(6), (41.034671, -83.305725), 66.11, 4.3 / 6.2 * 3240),
        ("single/dji_p4rtk_pasture_thumbnail.jpg", (55.261333, -1.877662), 54.89, 183),
        ("single/parrot_bebop2.jpg", (47.206107, -1.564786), 24.96, None),
        ("single/parrot_anafi.jpg", None, None, None),
        ("canon_copr_gcp/IMG_0031.jpg", None, None, 30 / 22.3 * 1068),
    ],
)
def test_real_photos(shared_data, name, camera, height_m, focal_px):
    shot = shot_of(shared_data / "photos" / name)
    above_launch_m = shot.pose and shot.pose.position.alt_amsl_m - shot.launch_amsl_m
    assert shot.camera == pytest.approx(camera, abs=1e-6)
    assert above_launch_m == pytest.approx(height_m, abs=0.01)
    assert (shot.lens and shot.lens.fx_px) == (focal_px and pytest.approx(focal_px, rel=0.015))


@pytest.mark.parametrize(
    ("name", "utc"),
    [
        (SENECA.format(6), (2013, 6, 4, 17, 38, 3)),
        ("single/parrot_anafi.jpg", (2018, 5, 20, 18, 23, 28)),
    ],
)
def test_times_are_utc(shared_data, name, utc):
    assert shot_of(shared_data / "photos" / name).taken_at == datetime(*utc, tzinfo=timezone.utc)


@pytest.mark.parametrize(
    ("names", "apart_m"),
    [
        ((SENECA.format(6), SENECA.format(7)), 12),
        (("dji_p3_brighton/DJI_0021.JPG", "dji_p3_brighton/DJI_0022.JPG"), 2),
    ],
)
def test_a_feature_in_two_photos_lands_in_one_place(shared_data, names, apart_m):
    """With the camera turned the wrong way on its mount, these land 20 m or more apart."""
    paths = [shared_data / "photos" / name for name in names]
    views = [view_of(path) for path in paths]
    small = [cv2.imread(str(path), cv2.IMREAD_REDUCED_GRAYSCALE_4) for path in paths]
    (first, a), (second, b) = (cv2.SIFT_create(800).detectAndCompute(each, None) for each in small)
    distances_m = []
    for best, other in cv2.BFMatcher().knnMatch(a, b, k=2):
        if best.distance < 0.6 * other.distance:
            one = views[0].place(*np.multiply(first[best.queryIdx].pt, 4))
            two = views[1].place(*np.multiply(second[best.trainIdx].pt, 4))
            distances_m.append(WGS84.inv(one.lon, one.lat, two.lon, two.lat)[2])
    assert len(distances_m) >= 5
    assert np.median(distances_m) < apart_m


def test_parrot_gives_the_cameras_yaw_not_the_drones(shared_data):
    tags = read_tags(shared_data / "photos/single/parrot_anafi.jpg")
    tags.values["camera:AboveGroundAltitude"] = "2200/100"
    pose = read_shot(tags, GeotagSettings()).pose
    assert pose.rotation == pytest.approx(from_degrees(0, -12.041464, -10.7827))
    assert pose.position.alt_amsl_m == 22


def test_a_dji_mini_that_writes_zeros_for_its_gimbal_gets_no_footprint():
    assert view_of(tagged_photo(NADIR | {"GimbalPitchDegree": "+0.00"})).footprint is None


def test_a_gimbal_yaw_far_from_the_aircrafts_widens_the_radius():
    agreed, drifted = (
        view_of(tagged_photo(NADIR | {"FlightYawDegree": yaw})).place(299, 100) for yaw in (1, 40)
    )
    assert drifted.error_m > 2 * agreed.error_m


@pytest.mark.parametrize(
    ("changes", "camera"),
    [({}, (-17.5, -31.25)), ({"GPSStatus": "V"}, None), ({"GPSLatitudeRef": ""}, None)],
)
def test_exif_position(changes, camera):
    gps = {"GPSLatitude": (17, 30, 0), "GPSLatitudeRef": "S"}
    gps |= {"GPSLongitude": (31, 15, 0), "GPSLongitudeRef": "W"}
    assert shot_of(tagged_photo({}, gps=gps | changes)).camera == camera


@pytest.mark.parametrize(
    ("tags", "focal_px"),
    [
        ({"ExifImageWidth": 6000, "ExifImageHeight": 4000}, 150),
        ({"FocalLength": 18.0, "FocalPlaneXResolution": 4233.0}, 150),
        ({"ExifImageWidth": 4000, "ExifImageHeight": 3000}, None),
        ({"DigitalZoomRatio": 2.0}, None),
        ({"FocalLengthIn35mmFilm": 0}, None),
    ],
    ids=["shrunk", "stale sensor resolution", "cut", "digital zoom", "unknown"],
)
def test_edited_photos_get_the_right_lens_or_none(tags, focal_px):
    lens = shot_of(tagged_photo(**tags)).lens
    assert (lens and lens.fx_px) == pytest.approx(focal_px)


def test_the_stations_lens_applies_only_to_its_own_camera():
    own, other = (LensSettings(width_px=w, height_px=200, hfov_deg=53.13) for w in (300, 400))
    assert shot_of(tagged_photo(), lens=own).lens.fx_px == pytest.approx(300, abs=0.01)
    assert shot_of(tagged_photo(), lens=other).lens.fx_px == pytest.approx(150)


def test_damaged_tags_never_raise():
    rng = random.Random(0)
    photo = tagged_photo(FocalLength=18.0, FocalPlaneXResolution=211.7, SubsecTimeOriginal="25")
    posed = 0
    for _ in range(300):
        damaged = bytearray(photo)
        damaged[rng.randrange(4, 600)] = rng.randrange(256)
        posed += shot_of(bytes(damaged)).pose is not None
    assert 0 < posed < 300
