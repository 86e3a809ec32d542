"""How each autopilot takes a target, case by case."""

import math

import pytest

from edge.link.mavlink import mav
from edge.sim.bus import ACCEPTED, CAMERA, DENIED, FAILED, UNSUPPORTED
from edge.sim.plans import FENCE, item
from edge.sim.rotations import to_matrix
from tests.support.sim_bench import Bench

ECHO = "POSITION_TARGET_GLOBAL_INT"
both = pytest.mark.parametrize("autopilot", ["ardupilot", "px4"])


def near(*place):
    return pytest.approx(place, abs=0.05)


def looks_down(bench):
    return to_matrix(bench.drone.autopilot.gimbal.rotation)[2, 0] > 0.999


@both
def test_it_flies_to_a_target_within_its_limits_and_echoes_it(autopilot):
    bench = Bench(autopilot)
    assert bench.reposition(10, 60, 1070) == ACCEPTED
    echo = bench.request(ECHO)
    assert (echo.lat_int / 1e7, echo.lon_int / 1e7) == pytest.approx(bench.place(10, 60), abs=1e-7)
    bench.run(25)
    assert bench.offset() == near(10, 60, 20)
    assert 4.9 < max(state.speed_m_s for state in bench.drone.track) < 10.1
    assert 10 < max(state.tilt_deg for state in bench.drone.track) < 30


@pytest.mark.parametrize("frame", [3, 6, 11])
@pytest.mark.parametrize(("autopilot", "height_m"), [("ardupilot", 25), ("px4", 0)])
def test_px4_takes_every_frame_as_sea_level_and_descends(autopilot, height_m, frame):
    bench = Bench(autopilot)
    assert bench.reposition(0, 0, 25, frame=frame) == ACCEPTED
    bench.run(20)
    assert bench.offset() == near(0, 0, height_m)


def test_ardupilot_does_not_echo_a_target_over_terrain():
    bench = Bench()
    bench.reposition(0, 5)
    bench.reposition(0, 10, 25, frame=11)
    assert bench.request(ECHO) is None


def test_ardupilot_descends_to_a_target_under_the_ground():
    bench = Bench()
    assert bench.reposition(0, 0, 25) == ACCEPTED
    bench.run(20)
    assert bench.state.landed


@pytest.mark.parametrize(
    ("autopilot", "result", "north_m"), [("ardupilot", DENIED, 0), ("px4", ACCEPTED, 10)]
)
def test_nan_altitude(autopilot, result, north_m):
    bench = Bench(autopilot)
    bench.run(5)
    height_m = bench.offset()[2]
    assert bench.reposition(0, 10, math.nan) == result
    bench.run(12)
    assert bench.offset() == near(0, north_m, height_m)


@pytest.mark.parametrize(("autopilot", "speed", "yaw"), [("ardupilot", 10, 0), ("px4", 2, 90)])
def test_only_px4_obeys_speed_and_yaw(autopilot, speed, yaw):
    bench = Bench(autopilot)
    bench.reposition(0, 120, param1=2, param4=math.pi / 2)
    bench.run(7)
    assert bench.state.speed_m_s == pytest.approx(speed, abs=0.1)
    assert math.remainder(bench.state.yaw_deg - yaw, 360) == pytest.approx(0, abs=1)


def test_ardupilot_loses_a_speed_sent_before_the_first_target():
    bench = Bench()
    assert bench.command(mav.MAV_CMD_DO_CHANGE_SPEED, 1, 2) == ACCEPTED
    bench.reposition(0, 120)
    bench.run(6)
    assert bench.state.speed_m_s > 9
    bench.command(mav.MAV_CMD_DO_CHANGE_SPEED, 1, 2)
    bench.reposition(0, 130)
    bench.run(6)
    assert bench.state.speed_m_s == pytest.approx(2, abs=0.1)


def test_command_long_is_unsupported_or_rounded():
    def send(bench):
        return bench.command(192, -1, 0, 0, math.nan, *bench.place(3, 10), 1065)

    assert send(Bench()) == UNSUPPORTED
    px4 = Bench("px4")
    assert send(px4) == ACCEPTED
    px4.run(15)
    assert 0.02 < math.dist(px4.offset()[:2], (3, 10)) < 0.6


@both
@pytest.mark.parametrize("mode", ["mission", "return", "position", "failsafe"])
def test_other_modes_deny_unless_told_to_change(autopilot, mode):
    bench = Bench(autopilot, pilot="mission")
    if mode == "failsafe":
        bench.drone.lose_rc()
        bench.run_until(lambda: bench.state.mode == "return")
    else:
        bench.drone.switch_mode(mode)
    assert bench.reposition(0, 20) == DENIED
    assert bench.state.mode != "guided"
    assert bench.reposition(0, 20, param2=1) == ACCEPTED
    bench.run(40)
    assert bench.offset() == near(0, 20, 15)


@pytest.mark.parametrize(("autopilot", "echoed"), [("ardupilot", True), ("px4", False)])
def test_disarmed(autopilot, echoed):
    bench = Bench(autopilot, pilot="none")
    assert bench.reposition(0, 20, param2=1) == ACCEPTED
    bench.run(5)
    assert (bench.state.mode, bench.state.landed) == ("guided", True)
    assert (bench.request(ECHO) is not None) == echoed


@pytest.mark.parametrize(("autopilot", "result"), [("ardupilot", FAILED), ("px4", ACCEPTED)])
def test_the_fence_checks_the_target_and_not_the_way_there(autopilot, result):
    bench = Bench(autopilot)
    plans = bench.drone.autopilot.plans
    plans.store(FENCE, [*plans.items[FENCE], item(5004, *bench.place(0, 40), param1=10)])
    bench.reposition(0, 5)
    kept = bench.request(ECHO).lat_int
    for forbidden in [(0, -100), (0, 40), (0, 0, 1120)]:
        assert bench.reposition(*forbidden) == result
        assert bench.request(ECHO).lat_int == kept
    assert bench.reposition(0, 80) == ACCEPTED
    bench.run_until(lambda: bench.state.mode == "return")
    assert any("fence" in state.failsafes for state in bench.drone.track)


@pytest.mark.parametrize(("autopilot", "goes_on"), [("ardupilot", True), ("px4", False)])
def test_leaving_a_survey_mission_and_going_back(autopilot, goes_on):
    bench = Bench(autopilot, pilot="mission")
    bench.run_until(lambda: len(bench.all("CAMERA_IMAGE_CAPTURED", CAMERA)) == 2)
    pending = bench.request("MISSION_CURRENT").seq
    row_end = bench.request(ECHO).lon_int
    bench.reposition(0, 90, param2=1)
    bench.run(30)
    assert (len(bench.drone.shots) > 2) == goes_on
    assert looks_down(bench) == goes_on

    bench.drone.switch_mode("mission")
    bench.run(2)
    assert (bench.request("MISSION_CURRENT").seq == pending) == goes_on
    assert (bench.request(ECHO).lon_int == row_end) == goes_on
    assert looks_down(bench)  # The mission's own gimbal item is replayed.


def test_px4_does_not_restore_a_commanded_gimbal_angle():
    bench = Bench("px4", pilot="mission")
    del bench.drone.autopilot.plans.items[0][0]
    bench.command(1001, -2, -2, -1, -1)
    assert bench.command(1000, -90, 0) == ACCEPTED
    bench.reposition(0, 20, param2=1)
    bench.drone.switch_mode("mission")
    bench.run(3)
    assert not looks_down(bench)
    assert bench.command(1000, -90, 0) == DENIED


def test_older_px4_says_unsupported_but_flies_if_in_hold():
    bench = Bench("px4-1.15")
    assert bench.reposition(0, 10) == UNSUPPORTED
    bench.run(12)
    bench.drone.switch_mode("position")
    assert bench.reposition(0, 30) == UNSUPPORTED
    bench.run(12)
    assert bench.offset() == near(0, 10, 15)


@pytest.mark.parametrize(("autopilot", "north_m"), [("ardupilot", 10), ("px4", 0)])
def test_a_single_position_target(autopilot, north_m):
    bench = Bench(autopilot)
    lat, lon = bench.place(0, 10)
    place = {"lat_int": round(lat * 1e7), "lon_int": round(lon * 1e7), "alt": 15}
    replies = bench.ask(
        "SET_POSITION_TARGET_GLOBAL_INT", coordinate_frame=6, type_mask=0xDF8, **place
    )
    bench.run(12)
    assert not replies
    assert bench.offset()[:2] == near(0, north_m)


@both
def test_a_lawn_mower_mission_covers_the_field_and_lands(autopilot):
    bench = Bench(autopilot, pilot="mission")
    while bench.state.armed:
        bench.drone.step(50)
    assert not any(state.failsafes for state in bench.drone.track)
    assert bench.offset() == near(0, 0, 0)
    seen = {patch for shot in bench.drone.shots for patch in shot.sight.patches}
    assert len(seen) == len(bench.field.patches)


@both
@pytest.mark.parametrize("value", [math.nan, math.inf, -1e30, 0, 1])
def test_no_parameter_of_any_command_breaks_it(autopilot, value):
    bench = Bench(autopilot, pilot="mission")
    numbers = [22, 176, 178, 192, 203, 206, 400, 511, 512, 530, 531, 532, 1000, 1001, 2000, 2001]
    for number in numbers:
        for first in (value, 1):
            for to in (CAMERA, CAMERA._replace(component=1)):
                assert bench.command(number, first, *[value] * 6, to=to) is not None
            bench.run(0.1)
    assert all(map(math.isfinite, bench.offset()))
