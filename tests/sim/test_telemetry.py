import math
import statistics
import struct
from collections import Counter

import pytest
from scipy.spatial.transform import Rotation

from edge.link.mavlink import mav
from edge.sim.bus import ACCEPTED, UNSUPPORTED
from tests.support.sim_bench import Bench


def kinds(messages):
    return Counter(each.get_type() for each in messages)


def euler_deg(quaternion):
    w, x, y, z = quaternion
    yaw, pitch, roll = Rotation.from_quat([x, y, z, w]).as_euler("ZYX", degrees=True)
    return roll, pitch, yaw


def test_ardupilot_streams_only_what_is_asked_for():
    bench = Bench()
    assert set(kinds(bench.run(10))) == {"HEARTBEAT", "TIMESYNC"}
    assert bench.command(511, mav.MAVLINK_MSG_ID_ATTITUDE, 100_000) == ACCEPTED
    assert kinds(bench.run(10))["ATTITUDE"] == 100
    bench.command(511, mav.MAVLINK_MSG_ID_ATTITUDE, -1)
    assert "ATTITUDE" not in kinds(bench.run(1))
    bench.ask("REQUEST_DATA_STREAM", req_message_rate=4, start_stop=1)
    assert kinds(bench.run(10))["SIMSTATE"] in (40, 41)


def test_px4_streams_unasked_and_shows_that_it_is_simulated():
    bench = Bench("px4")
    assert kinds(bench.run(10))["GLOBAL_POSITION_INT"] == 50
    assert bench.request("SIMSTATE") is None
    assert bench.request("HIL_STATE_QUATERNION").alt == pytest.approx(1_065_000, abs=500)


def test_timesync_answers_with_the_boot_clock():
    bench = Bench()
    [reply] = bench.send("TIMESYNC", ts1=123)
    assert (reply.ts1, reply.tc1) == (123, pytest.approx(bench.state.at_s * 1e9))


def test_each_autopilot_encodes_integers_its_own_way():
    def read(bench, name):
        return bench.ask("PARAM_REQUEST_READ", param_id=name, param_index=-1)

    ardupilot, px4 = Bench(), Bench("px4")
    assert read(ardupilot, b"FENCE_TYPE")[0].param_value == 7
    assert struct.pack("<f", read(px4, b"GF_ACTION")[0].param_value) == struct.pack("<i", 3)
    assert read(ardupilot, b"GF_ACTION") == read(px4, b"FENCE_TYPE") == []
    listed = px4.ask("PARAM_REQUEST_LIST")
    assert [each.param_index for each in listed] == list(range(listed[0].param_count))


def test_reported_gps_accuracy_is_the_true_spread():
    bench = Bench(pilot="none", gps_error_m=0.8)
    errors_m = []
    for _ in range(400):
        bench.drone.airframe.gps.step(300)
        gps = bench.request("GPS_RAW_INT")
        errors_m.append(
            bench.field.frame.to_xy(gps.lat / 1e7, gps.lon / 1e7)[0] - bench.state.xy[0]
        )
    assert statistics.pstdev(errors_m, 0) == pytest.approx(gps.h_acc / 1000, rel=0.12)
    assert gps.h_acc == 800


def test_the_battery_lasts_its_endurance():
    bench = Bench(endurance_min=4)
    bench.run(120 - bench.state.at_s + 2)
    battery = bench.request("BATTERY_STATUS")
    assert battery.battery_remaining == pytest.approx(50, abs=1)
    assert battery.current_consumed == pytest.approx(5000, abs=100)
    bench.drone.set_battery(None)
    assert bench.request("SYS_STATUS").battery_remaining == -1


def test_it_leans_into_the_wind_and_ranges_along_the_lean():
    bench = Bench(wind_m_s=10, wind_from_deg=90)
    bench.run(10)
    attitude = bench.request("ATTITUDE")
    assert math.degrees(attitude.roll) == pytest.approx(14, abs=6)
    slant_m = bench.state.above_canopy_m / math.cos(math.radians(bench.state.tilt_deg))
    assert bench.request("DISTANCE_SENSOR").current_distance == round(slant_m * 100)


@pytest.mark.parametrize(
    ("autopilot", "mount", "relative"),
    [("ardupilot", "servo", True), ("ardupilot", "gimbal", False), ("px4", "servo", False)],
)
def test_only_ardupilots_servo_reports_relative_to_the_airframe(autopilot, mount, relative):
    bench = Bench(autopilot, mount=mount)
    bench.command(1001, 250, 191, -1, -1)
    bench.command(1000, -80, 0)
    bench.reposition(0, 100)
    bench.run(1.5)
    lean_deg = math.degrees(bench.request("ATTITUDE").pitch)
    assert lean_deg < -15
    _, pitch_deg, _ = euler_deg(bench.request("GIMBAL_DEVICE_ATTITUDE_STATUS").q)
    assert pitch_deg == pytest.approx(-80 - relative * lean_deg, abs=0.01)


@pytest.mark.parametrize(
    ("autopilot", "flags", "yaw_deg"), [("ardupilot", 60, -60), ("px4", 28, 30)]
)
def test_locked_yaw_is_from_the_nose_or_from_north(autopilot, flags, yaw_deg):
    bench = Bench(autopilot)
    bench.reposition(20, 0)
    bench.command(1001, 250, 191, -1, -1)
    bench.command(1000, -60, 30, math.nan, math.nan, 16)
    bench.run(12)
    status = bench.request("GIMBAL_DEVICE_ATTITUDE_STATUS")
    assert (status.flags, euler_deg(status.q)[2]) == (flags, pytest.approx(yaw_deg, abs=0.5))
    assert euler_deg(bench.drone.autopilot.gimbal.rotation) == pytest.approx((0, -60, 30), abs=0.01)


def test_a_fixed_mount_has_no_gimbal_to_talk_to():
    bench = Bench(mount="fixed")
    assert bench.command(1000, -90, 0) == UNSUPPORTED
    assert bench.request("GIMBAL_DEVICE_ATTITUDE_STATUS") is None
