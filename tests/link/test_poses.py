import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from edge.link.mavlink import mav
from edge.link.poses import PoseHistory
from edge.link.tlog import read_tlog
from edge.records import Exposure
from edge.settings.geotag import GeotagSettings
from tests.support.simulated_mission import mission_errors
from tests.support.survey_flight import (
    AUTOPILOT,
    CAMERA,
    GIMBAL,
    GROUND_M,
    MAP,
    STATION,
    Flight,
    announcement,
    attitude,
    gimbal,
    gps,
    heard,
    position,
    turned,
)

DOWN = turned(0, -90, 0)


class Recording:
    """An aircraft that flies north at 5 m/s, whose boot clock is 1000 s behind the station's."""

    def __init__(self, keep_s=1800, **settings):
        self.history = PoseHistory(GeotagSettings(**settings), keep_s)
        self.boot_at_s = 1000.0
        self.delay_s = 0.0

    def hear(self, boot_s, message, sender=AUTOPILOT):
        self.history.update(heard(self.boot_at_s + boot_s + self.delay_s, message, sender))

    def fly(self, start_s, end_s, angles=(0, 0, 0), report=lambda t: gimbal(t, DOWN), step_s=0.2):
        for boot_s in np.arange(start_s, end_s + 1e-6, step_s):
            self.hear(boot_s, position(boot_s, 5 * boot_s, velocity=(5, 0)))
            self.hear(boot_s, attitude(boot_s, *angles))
            if report:
                self.hear(boot_s, report(boot_s))
        return self

    def exposure(self, boot_s):
        return Exposure(self.boot_at_s + boot_s, 0.0, boot_s=boot_s)

    def pose(self, boot_s):
        return self.history.pose_at(self.exposure(boot_s))


def north_m(pose):
    return MAP(pose.position.lon, pose.position.lat)[1]


def as_rotation(pose):
    return Rotation.from_quat(np.roll(pose.rotation, -1))


def degrees_off(pose, expected):
    return math.degrees((as_rotation(pose) * expected.inv()).magnitude())


@pytest.mark.parametrize(
    "flight",
    [
        Flight("autopilot", "fixed", seconds=40),
        Flight("announcement"),
        Flight("announcement", rate=20, seconds=60),
        Flight("video", "fixed", seconds=60),
        Flight("video", rate=20),
        Flight("video", timesync=False, seconds=40),
    ],
    ids=lambda flight: f"{flight.timing}-{flight.mount}-x{flight.rate}-{flight.timesync}",
)
def test_our_own_error_is_under_half_a_metre_with_tilt_and_jitter(flight):
    assert np.percentile(flight.errors()[0], 95) < 0.5


@pytest.mark.parametrize("timing", ["autopilot", "announcement"])
def test_the_radius_holds_nine_in_ten_true_positions_without_being_vast(timing):
    errors_m, radii_m = Flight(timing, seconds=60).errors(sensor_noise=True)
    assert 0.9 <= np.mean(errors_m <= radii_m) < 0.99


@pytest.mark.parametrize(("autopilot", "mount"), [("ardupilot", "servo"), ("px4", "gimbal")])
def test_our_own_error_on_the_simulated_aircrafts_mission(autopilot, mount):
    for errors_m, _ in mission_errors(autopilot, mount, shots=15).values():
        assert np.percentile(errors_m, 95) < 0.5


def test_the_radius_holds_the_simulated_aircrafts_gps_error():
    # GPS error drifts slowly, so many short flights say more than one long one.
    flights = [mission_errors("px4", "gimbal", 1.5, shots=2, seed=seed) for seed in range(8)]
    for timing in ("autopilot", "announcement"):
        errors_m, radii_m = np.concatenate([flight[timing] for flight in flights], axis=1)
        assert np.mean(errors_m <= radii_m) >= 0.9


def test_a_camera_whose_clock_stands_still_is_timed_by_arrival():
    errors_m, _ = Flight("announcement", camera_clock=False, seconds=40).errors()
    assert errors_m.max() < 1.2


def test_a_pose_is_interpolated_at_the_trigger_plus_the_shutter_lag():
    flight = Recording(shutter_lag_s=0.25).fly(10, 12)
    assert north_m(flight.pose(11.03)) == pytest.approx(5 * 11.28, abs=0.02)
    assert flight.pose(11).position.alt_amsl_m == GROUND_M + 20
    assert flight.history.home_altitude_at(flight.exposure(11)) == GROUND_M
    assert flight.history.speed_at(flight.exposure(11)) == 5


def test_nothing_is_bridged_or_extrapolated():
    flight = Recording().fly(10, 12).fly(15, 17)
    assert [flight.pose(boot_s) for boot_s in (9, 13.5, 17.1)] == [None] * 3
    settled = [flight.history.settled(flight.exposure(boot_s)) for boot_s in (13.5, 16.9, 17.1)]
    assert settled == [True, True, False]


def test_settling_waits_for_the_gimbal_but_not_for_ever():
    flight = Recording().fly(10, 11).fly(11.2, 12, report=None)
    assert not flight.history.settled(flight.exposure(11.5))
    flight.fly(12.2, 14.2, report=None)
    assert flight.history.settled(flight.exposure(11.5))
    assert flight.pose(11.5) is None


def test_a_reboot_does_not_mix_two_flights():
    flight = Recording().fly(10, 40)
    before = flight.exposure(11)
    flight.boot_at_s += 33
    flight.fly(10, 12, angles=(0, 0, 90))
    assert degrees_off(flight.history.pose_at(before), DOWN) < 0.01
    assert degrees_off(flight.pose(11), turned(0, -90, 90)) < 0.01
    assert flight.pose(30) is None


def test_old_history_is_forgotten():
    flight = Recording(keep_s=20).fly(10, 60, step_s=0.5)
    assert flight.pose(15) is None
    assert flight.pose(41) is not None


def test_the_autopilots_utc_is_not_taken_for_ours():
    flight = Recording().fly(10, 14)
    flight.hear(14, mav.MAVLink_system_time_message(0, 13_000))
    flight.hear(14, mav.MAVLink_system_time_message(round(1012.6e6), 14_000))
    pose = flight.history.pose_at(Exposure(1013.0, 0.1, utc_s=1010.6))
    assert north_m(pose) == pytest.approx(60, abs=0.02)


def test_timesync_removes_a_links_delay_and_counts_only_our_own_echoes():
    flight = Recording()
    flight.delay_s = 0.4
    flight.fly(10, 12)
    flight.history.update(heard(1011.7, mav.MAVLink_timesync_message(0, 42), STATION))
    flight.hear(12, mav.MAVLink_timesync_message(0, 7))
    flight.hear(12, mav.MAVLink_timesync_message(15 * 10**9, 7))
    flight.hear(12, mav.MAVLink_timesync_message(15 * 10**9, 42), CAMERA)
    flight.hear(12.1, mav.MAVLink_timesync_message(round(12.1e9), 42))
    flight.fly(12.2, 14)
    assert north_m(flight.history.pose_at(Exposure(1013.0, 0.0))) == pytest.approx(65, abs=0.05)


def test_a_cameras_own_clock_places_a_late_announcement():
    flight = Recording()
    for second, late_s in ((10, 0), (12, 0), (14, 0), (16, 1.5)):
        flight.fly(second - 1.8, second)
        flight.hear(second + late_s, announcement(second + 500), CAMERA)
    flight.fly(16.2, 18)
    assert north_m(flight.history.pose_at(Exposure(1017.5, 0.0))) == pytest.approx(80, abs=0.05)


@pytest.mark.parametrize(
    ("flags", "yaw_deg"), [(44, 100), (60, 100), (28, 30), (76, 30), (12, 100)]
)
def test_gimbal_yaw_follows_its_flags_and_ignores_the_airframes_tilt(flags, yaw_deg):
    flight = Recording().fly(10, 11, (8, -25, 70), lambda t: gimbal(t, turned(0, -60, 30), flags))
    assert degrees_off(flight.pose(10.5), turned(0, -60, yaw_deg)) < 0.01


def test_heading_is_interpolated_the_short_way_round_while_looking_straight_down():
    flight = Recording().fly(10, 11, (0, 0, 178)).fly(11.2, 12, (0, 0, -178))
    assert degrees_off(flight.pose(11.1), turned(0, -90, 180)) < 0.01


@pytest.mark.parametrize(
    ("airframe", "servos", "earth"),
    [
        ((0, -25, 40), turned(0, -65, 0), (0, -90, 40)),
        ((16, 0, 40), turned(-16, -90, 0), (0, -90, 40)),
        ((16, 5, 40), turned(-16, -95, 0), (0, -90, 40)),
        ((10, -20, 40), turned(20, -50, 90), (0, -60, 130)),
        ((16, 0, 0), turned(0, 0, 0), (16, 0, 0)),
    ],
)
def test_ardupilots_servo_mount_reports_angles_to_the_airframe(airframe, servos, earth):
    flight = Recording(mount="servo").fly(10, 11, airframe, lambda t: gimbal(t, servos))
    assert degrees_off(flight.pose(10.5), turned(*earth)) < 0.05


def test_a_fixed_camera_tilts_with_the_airframe():
    flight = Recording(mount="fixed", fixed_yaw_deg=90).fly(10, 11, (5, -20, 40), report=None)
    assert degrees_off(flight.pose(10.5), turned(5, -20, 40) * turned(0, -90, 90)) < 0.01


@pytest.mark.parametrize(
    "message",
    [
        lambda t: mav.MAVLink_mount_status_message(0, 0, -6000, 200, 3000),
        lambda t: mav.MAVLink_mount_orientation_message(round(t * 1e3), 2, -60, 30, math.nan),
        lambda t: mav.MAVLink_mount_orientation_message(round(t * 1e3), 2, -60, math.nan, 100),
    ],
)
def test_older_mount_messages(message):
    flight = Recording().fly(10, 11, (8, -25, 70), message)
    assert degrees_off(flight.pose(10.5), turned(2, -60, 100)) < 0.01


def test_a_gimbal_that_speaks_for_itself_has_its_own_clock():
    flight = Recording()
    for boot_s in (10, 10.5, 11):
        flight.fly(boot_s, boot_s, report=None).hear(boot_s, gimbal(boot_s + 999, DOWN), GIMBAL)
    assert degrees_off(flight.pose(10.7), DOWN) < 0.01


@pytest.mark.parametrize("report", [None, lambda t: gimbal(t, DOWN, failures=32)])
def test_a_silent_or_failed_gimbal_is_not_assumed_to_look_down(report):
    assert Recording().fly(10, 11, report=report).pose(10.5) is None


@pytest.mark.parametrize(
    ("report", "error_m"),
    [(gps(6, 14), 0.2), (gps(3, 900), 1.5), (gps(3, 4000), 4), (gps(eph=200), 3)],
)
def test_gps_quality_sets_the_error(report, error_m):
    flight = Recording().fly(10, 11)
    flight.hear(11, report)
    assert flight.pose(10.6).horizontal_error_m == pytest.approx(error_m)


def test_a_lost_fix_keeps_the_height_and_gives_no_place():
    flight = Recording().fly(10, 11)
    flight.hear(11, gps(fix_type=1))
    assert flight.pose(10.5).position == (0, 0, GROUND_M + 20)


@pytest.mark.parametrize(
    ("range_cm", "facing", "below_m"),
    [(2128, 25, 20), (4000, 25, None), (10, 25, None), (900, 0, None)],
)
def test_a_rangefinder_measures_along_the_tilted_airframe(range_cm, facing, below_m):
    flight = Recording().fly(10, 11, (0, -20, 0))
    flight.hear(
        11, mav.MAVLink_distance_sensor_message(11_000, 20, 4000, range_cm, 0, 0, facing, 0)
    )
    expected = below_m and pytest.approx(GROUND_M + 20 - below_m, abs=0.01)
    assert flight.history.ranged_altitude_at(flight.exposure(10.8)) == expected


def replay(shared_data, name, kind, **settings):
    history = PoseHistory(GeotagSettings(**settings))
    reports = []
    for received in read_tlog(shared_data / "tlogs" / name):
        history.update(received)
        if received.kind == kind:
            reports.append((received.at_s, received.message))
    return history, reports


def test_px4s_own_trigger_poses_are_reproduced_despite_its_level_mount_orientation(shared_data):
    history, reports = replay(shared_data, "px4-sim-guided-camera.tlog", "CAMERA_IMAGE_CAPTURED")
    assert len(reports) == 6
    for at_s, shot in reports:
        for exposure in (Exposure(at_s, 0, boot_s=shot.time_boot_ms / 1e3), Exposure(at_s, 0)):
            pose = history.pose_at(exposure)
            assert pose.position[:2] == pytest.approx((shot.lat / 1e7, shot.lon / 1e7), abs=3e-6)
            assert degrees_off(pose, Rotation.from_quat(np.roll(shot.q, -1))) < 3


def test_ardupilots_servo_looks_down_while_its_report_gives_the_airframes_angles(shared_data):
    history, reports = replay(
        shared_data, "arducopter-sim-guided-camera.tlog", "CAMERA_FEEDBACK", mount="servo"
    )
    for at_s, shot in reports:
        exposure = Exposure(at_s, 0, utc_s=shot.time_usec / 1e6)
        pose = history.pose_at(exposure)
        assert pose.position[:2] == pytest.approx((shot.lat / 1e7, shot.lng / 1e7), abs=3e-6)
        # Its TERRAIN_REPORT, with no data, puts the ground 604 m below.
        assert history.ranged_altitude_at(exposure) == pytest.approx(584.1, abs=0.6)
        if shot.img_idx in (1, 2, 5, 6, 7, 8, 9):
            assert math.hypot(shot.roll, shot.pitch) > 15
            assert as_rotation(pose).apply([1, 0, 0])[2] > math.cos(math.radians(1.5))


def test_a_real_slow_radio_log_with_a_reboot(shared_data):
    history, fixes = replay(
        shared_data, "arducopter-real-2015.tlog", "GLOBAL_POSITION_INT", mount="fixed"
    )
    fixes = [(at_s, fix) for at_s, fix in fixes[::10] if fix.lat]
    poses = [
        history.pose_at(Exposure(at_s, 0, boot_s=fix.time_boot_ms / 1e3)) for at_s, fix in fixes
    ]
    posed = [(pose, fix) for pose, (_, fix) in zip(poses, fixes, strict=True) if pose]
    assert len(posed) > 0.9 * len(fixes)
    assert all(pose.position.alt_amsl_m == fix.alt / 1000 for pose, fix in posed)
