import io
import math

import cv2
import numpy as np
import pytest
from PIL import Image

from edge.link.mavlink import mav
from edge.sim.bus import ACCEPTED, CAMERA, UNSUPPORTED
from tests.support.sim_bench import Bench

CAPTURED = "CAMERA_IMAGE_CAPTURED"


def at_a_stop(autopilot="ardupilot", **options):
    bench = Bench(autopilot, **options)
    bench.command(1001, 250, 191, -1, -1)
    bench.command(1000, -90, 0)
    bench.reposition(0, 0, bench.field.canopy_amsl_m + 5.5)
    bench.run(15)
    return bench


def shoot(bench):
    assert bench.command(2000, 0, 0, 1, to=CAMERA) == ACCEPTED
    bench.run(0.5)
    return bench.drone.shots[-1]


def sharpness(bench):
    data = np.frombuffer(bench.drone.card.read(shoot(bench).path), np.uint8)
    return cv2.Laplacian(cv2.imdecode(data, cv2.IMREAD_GRAYSCALE), cv2.CV_32F).var()


def test_the_reported_lens_gives_the_true_footprint():
    bench = at_a_stop()
    for zoom, width_m in [(100, 0.768), (0, 3.072)]:
        assert bench.command(mav.MAV_CMD_SET_CAMERA_ZOOM, 2, zoom, to=CAMERA) == ACCEPTED
        lens = bench.request("CAMERA_INFORMATION", CAMERA)
        corners = shoot(bench).view.footprint()
        assert 5.5 * lens.sensor_size_h / lens.focal_length == pytest.approx(width_m)
        assert math.dist(*corners[:2]) == pytest.approx(width_m, rel=0.001)


def test_the_shutter_opens_after_its_lag():
    bench = Bench("px4", shutter_lag_s=0.13)
    bench.reposition(0, 100)
    bench.run(8)
    before = bench.state
    shot = shoot(bench)
    assert shot.at_s - before.at_s == pytest.approx(0.13)
    assert shot.view.xy[1] - before.xy[1] == pytest.approx(5 * 0.13, abs=0.01)


def test_a_fixed_camera_looks_behind_while_the_nose_is_down():
    bench = Bench(mount="fixed")
    bench.reposition(0, 100)
    bench.run(2)
    before = bench.state
    behind_m = before.above_canopy_m * math.tan(math.radians(before.tilt_deg))
    assert shoot(bench).view.centre()[1] == pytest.approx(before.xy[1] - behind_m, abs=0.01)


def test_trigger_reports_differ_by_autopilot():
    ardupilot, px4 = at_a_stop(), at_a_stop("px4")
    assert ardupilot.command(2000, 0, 0, 1) == ACCEPTED
    assert px4.command(2000, 0, 0, 1) == UNSUPPORTED
    px4.command(mav.MAV_CMD_DO_DIGICAM_CONTROL, 0, 0, 0, 0, 1)
    for bench in (ardupilot, px4):
        bench.run(1)
        shoot(bench)
        assert [each.image_index for each in bench.all(CAPTURED, CAMERA)] == [0, 1]
    [feedback], [report] = ardupilot.all("CAMERA_FEEDBACK"), px4.all(CAPTURED)
    assert (feedback.img_idx, round(feedback.pitch), ardupilot.all(CAPTURED)) == (1, 0, [])
    assert (report.image_index, report.file_url) == (0, "")


def test_a_resent_command_is_one_shot_and_a_series_stops():
    bench = Bench()
    for confirmation in (0, 1):
        bench.command(2000, 0, 0, 1, 7, to=CAMERA, confirmation=confirmation)
    bench.run(1)
    assert len(bench.drone.shots) == 1
    bench.command(2000, 0, 2, 0, to=CAMERA)
    bench.run(5)
    bench.command(2001, to=CAMERA)
    bench.run(5)
    assert len(bench.drone.shots) == 4


def test_a_lost_announcement_is_counted_and_can_be_asked_for():
    bench = Bench()
    for fault in ("drop_announcement", "duplicate"):
        bench.drone.spoil_next_frame(fault)
        shoot(bench)
    assert bench.request("CAMERA_CAPTURE_STATUS", CAMERA).image_count == 2
    bench.command(512, 263, 0, to=CAMERA)
    assert [each.image_index for each in bench.all(CAPTURED, CAMERA)] == [1, 1, 0]


def test_a_corrupt_file_cannot_be_decoded():
    bench = at_a_stop()
    bench.drone.spoil_next_frame("corrupt")
    with pytest.raises(OSError, match="truncated"):
        Image.open(io.BytesIO(bench.drone.card.read(shoot(bench).path))).load()


def test_speed_wrong_focus_and_the_blur_fault_each_soften_the_frame():
    bench = at_a_stop()
    sharp = sharpness(bench)
    bench.drone.spoil_next_frame("blur")
    assert sharpness(bench) < sharp / 10
    bench.command(mav.MAV_CMD_SET_CAMERA_FOCUS, mav.FOCUS_TYPE_METERS, 100, to=CAMERA)
    assert sharpness(bench) < sharp / 10
    bench.command(mav.MAV_CMD_SET_CAMERA_FOCUS, mav.FOCUS_TYPE_AUTO, to=CAMERA)
    bench.reposition(0, 150, bench.field.canopy_amsl_m + 5.5)
    bench.run(6)
    assert sharp / 10 < sharpness(bench) < sharp * 0.7
    assert bench.drone.shots[-1].smear_px == pytest.approx((0, 10 / 8000 / 0.0004), abs=0.1)
