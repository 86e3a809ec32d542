import pytest

from edge.link.mavlink import Address, mav
from edge.records import Position
from edge.sim.bus import ACCEPTED, DENIED
from tests.support.sim_bench import STATION, Bench

both = pytest.mark.parametrize("autopilot", ["ardupilot", "px4"])


@pytest.mark.parametrize(
    ("autopilot", "system", "kind", "masked"),
    [
        ("ardupilot", 255, mav.MAV_TYPE_ONBOARD_CONTROLLER, True),
        ("ardupilot", 250, mav.MAV_TYPE_GCS, False),
        ("ardupilot", 250, mav.MAV_TYPE_ONBOARD_CONTROLLER, False),
        ("px4", 255, mav.MAV_TYPE_ONBOARD_CONTROLLER, False),
        ("px4", 250, mav.MAV_TYPE_GCS, True),
        ("px4", 250, mav.MAV_TYPE_ONBOARD_CONTROLLER, False),
    ],
)
def test_which_heartbeats_mask_the_loss_of_the_pilots_station(autopilot, system, kind, masked):
    bench = Bench(autopilot)
    bench.drone.lose_ground_station()
    for _ in range(17):
        bench.send("HEARTBEAT", Address(system, 191), type=kind)
        bench.run(1)
    assert bench.state.mode == ("guided" if masked else "return")
    assert bench.request("HEARTBEAT").system_status == (4 if masked else 5)


@both
@pytest.mark.parametrize("mishap", [lambda d: d.lose_rc(), lambda d: d.set_battery(12)])
def test_a_failsafe_returns_and_lands(autopilot, mishap):
    bench = Bench(autopilot)
    bench.reposition(0, 40)
    bench.run(15)
    mishap(bench.drone)
    bench.run(1)
    assert bench.request("HEARTBEAT").system_status == mav.MAV_STATE_CRITICAL
    # PX4 hovers first, in the very mode that obeys targets.
    assert bench.state.mode == ("guided" if autopilot == "px4" else "return")
    bench.run_until(lambda: not bench.state.armed)
    assert bench.offset() == pytest.approx((0, 0, 0), abs=0.1)


@pytest.mark.parametrize(
    ("autopilot", "name", "value"),
    [
        ("ardupilot", "FS_THR_ENABLE", 0),
        ("ardupilot", "FS_OPTIONS", 4),
        ("px4", "COM_RCL_EXCEPT", 2),
        ("px4", "COM_RC_IN_MODE", 4),
    ],
)
def test_settings_that_defeat_the_rc_failsafe(autopilot, name, value):
    bench = Bench(autopilot)
    bench.drone.set_parameter(name, value)
    bench.drone.lose_rc()
    bench.run(10)
    assert bench.state.mode == "guided"


@both
def test_it_lands_without_gps(autopilot):
    bench = Bench(autopilot)
    bench.drone.set_gps(9, satellites=3, fix_type=1)
    bench.run(1)
    gps = bench.request("GPS_RAW_INT")
    assert (gps.fix_type, gps.satellites_visible, gps.h_acc) == (1, 3, 9000)
    assert bench.state.mode == "land"


@pytest.mark.parametrize(("autopilot", "mode"), [("ardupilot", "guided"), ("px4", "position")])
def test_a_stick_takes_over_on_px4_only(autopilot, mode):
    bench = Bench(autopilot)
    bench.drone.flick_stick()
    assert bench.state.mode == mode


def test_loiter_with_a_low_throttle_comes_down():
    bench = Bench()
    bench.drone.switch_mode("position", throttle=0)
    bench.run(15)
    assert bench.state.landed


def test_sysid_enforce_drops_other_stations():
    bench = Bench()
    bench.drone.set_parameter("SYSID_ENFORCE", 1)
    assert bench.reposition(0, 10) is None
    bench.drone.send_target(Position(*bench.place(0, 5), 1065))
    heard = [(each.sender.system, each.command, each.result) for each in bench.drone.commands]
    assert heard == [(STATION.system, 192, None), (255, 192, ACCEPTED)]


def test_a_reboot_resets_the_clock_and_streams_and_keeps_parameters():
    bench = Bench()
    assert bench.command(mav.MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN, 1) == DENIED
    bench.command(511, mav.MAVLINK_MSG_ID_ATTITUDE, 100_000)
    bench.drone.set_parameter("FENCE_MARGIN", 7)
    bench.run(60)
    bench.drone.reboot()
    assert "ATTITUDE" not in {each.get_type() for each in bench.run(1)}
    assert bench.request("SYSTEM_TIME").time_boot_ms == 1000
    [margin] = bench.ask("PARAM_REQUEST_READ", param_id=b"FENCE_MARGIN", param_index=-1)
    assert margin.param_value == 7
    assert not bench.state.armed
