import math
import struct

import pytest

from edge.errors import UserError
from edge.link.autopilots import ARDUCOPTER, PX4, is_pilots_station_id
from edge.link.mavlink import Address, mav
from edge.link.outgoing import pilot_messages, reposition_message
from edge.link.tlog import read_tlog
from edge.link.vehicle_setup import fence_zones
from edge.records import Position
from edge.station.core import Core
from tests.support.bench_flight import BenchFlight

ARDUCOPTER_READY = {
    **{"FENCE_ENABLE": 1, "FENCE_TYPE": 7, "FENCE_ACTION": 1, "FENCE_RADIUS": 300},
    **{"FENCE_MARGIN": 2, "FENCE_ALT_MAX": 100, "FENCE_ALT_MIN": -10, "FS_THR_ENABLE": 1},
    **{"FS_OPTIONS": 16, "BATT_FS_LOW_ACT": 2, "BATT_LOW_VOLT": 0, "BATT_LOW_MAH": 1500},
    **{"BATT_CAPACITY": 5000, "SYSID_MYGCS": 255},
}
PX4_READY = {
    **{"GF_ACTION": 2, "GF_MAX_HOR_DIST": 300, "GF_MAX_VER_DIST": 100, "COM_LOW_BAT_ACT": 3},
    **{"BAT_LOW_THR": 0.3, "NAV_RCL_ACT": 2, "COM_RCL_EXCEPT": 0, "COM_RC_IN_MODE": 3},
}


@pytest.mark.parametrize(
    ("autopilot", "values"), [(ARDUCOPTER, ARDUCOPTER_READY), (PX4, PX4_READY)]
)
def test_a_ready_autopilot_gives_its_limits(autopilot, values):
    setup = autopilot.setup(values, ())
    assert (setup.problems, setup.fence_radius_m, setup.fence_top_m) == ((), 300, 100)
    assert setup.battery_failsafe_percent == pytest.approx(30)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("FENCE_ENABLE", 0), ("FENCE_ACTION", 0), ("FENCE_TYPE", 5), ("BATT_FS_LOW_ACT", 0)],
        *[("BATT_LOW_MAH", 0), ("FS_THR_ENABLE", 0), ("FS_OPTIONS", 20), ("GF_ACTION", 1)],
        *[("GF_MAX_HOR_DIST", 0), ("COM_LOW_BAT_ACT", 0), ("NAV_RCL_ACT", 0)],
        *[
            ("COM_RCL_EXCEPT", 2),
            ("COM_RC_IN_MODE", 4),
            ("NAV_RCL_ACT", 7),
            ("FENCE_ALT_MAX_TP", 0),
        ],
    ],
)
def test_an_unsafe_parameter_is_named(name, value):
    autopilot, values = (PX4, PX4_READY) if name in PX4_READY else (ARDUCOPTER, ARDUCOPTER_READY)
    (problem,) = autopilot.setup({**values, name: value}, ()).problems
    assert name in problem


def test_px4_packs_integers_into_the_float():
    (packed,) = struct.unpack("<f", struct.pack("<i", 5))
    assert PX4.parameter_value(mav.MAVLink_param_value_message(b"X", packed, 6, 1, 0)) == 5
    assert ARDUCOPTER.parameter_value(mav.MAVLink_param_value_message(b"X", 5.0, 6, 1, 0)) == 5


def test_the_pilots_station_id_is_known_in_old_and_new_ardupilot():
    assert is_pilots_station_id({"SYSID_MYGCS": 250}, 250)
    assert is_pilots_station_id({"MAV_GCS_SYSID": 240, "MAV_GCS_SYSID_HI": 255}, 250)
    assert not is_pilots_station_id({"MAV_GCS_SYSID": 240, "MAV_GCS_SYSID_HI": 0}, 250)


def test_the_flight_command_is_above_sea_level_and_never_takes_the_mode():
    sent = reposition_message(Address(1, 1), Position(47.3977430, 8.5455940, 509.5))
    assert (sent.get_type(), sent.command, sent.frame) == ("COMMAND_INT", 192, 0)
    assert (sent.param1, sent.param2, sent.x, sent.y, sent.z) == (-1, 0, 473977430, 85455940, 509.5)
    assert math.isnan(sent.param4)


def test_long_news_reaches_the_pilot_whole():
    text = "Survey paused: the aircraft has a target that we did not send"
    assert " ".join(message.text for message in pilot_messages(text)) == text


def clearance_m(readings_cm, pitch_deg=0.0, orientation=25):
    flight = BenchFlight()
    flight.hear(mav.MAVLink_attitude_message(200_000, 0, math.radians(pitch_deg), 0, 0, 0, 0))
    flight.hear(mav.MAVLink_terrain_report_message(0, 0, 0, 0, 604.0, 0, 0))
    for cm in readings_cm:
        flight.hear(mav.MAVLink_distance_sensor_message(0, 20, 4000, cm, 0, 0, orientation, 0))
    return flight.core.aircraft(1, flight.now_s).clearance_m


def test_clearance_is_upright_and_only_from_a_valid_downward_range():
    assert clearance_m([2130] * 3, pitch_deg=20) == pytest.approx(20.0, abs=0.05)
    assert clearance_m([600, 600, 90]) == 6
    assert clearance_m([0] * 3) is None
    assert clearance_m([4000] * 3) is None
    assert clearance_m([300] * 3, orientation=0) is None


def test_an_overtaken_position_does_not_replace_a_newer_one():
    flight = BenchFlight(height_m=15)
    flight.hear(mav.MAVLink_global_position_int_message(99_900, 1, 1, 0, 0, 0, 0, 0, 0))
    assert flight.core.aircraft(1, flight.now_s).position.alt_amsl_m == 615


def test_a_cameras_heartbeat_is_not_the_aircrafts():
    flight = BenchFlight()
    flight.hear(mav.MAVLink_heartbeat_message(30, 8, 0, 0, 4, 3), sender=(1, 100))
    aircraft = flight.core.aircraft(1, flight.now_s)
    assert (aircraft.mode, aircraft.interruptions) == ("GUIDED", 0)


def history(tlog):
    core, seen = Core(), []
    for received in read_tlog(tlog):
        core.receive(received)
        if received.kind == "HEARTBEAT":
            seen += [core.aircraft(system, received.at_s) for system in core.telemetry]
    return seen


@pytest.mark.parametrize(
    ("name", "modes", "home_m"),
    [
        ("arducopter", {"STABILIZE", "GUIDED", "AUTO", "LOITER", "RTL"}, 584),
        ("px4", {"Hold", "Takeoff", "Mission", "Position", "Return"}, 489),
    ],
)
def test_recorded_flights_read_as_they_were_flown(shared_data, name, modes, home_m):
    tlog = shared_data / "tlogs" / f"{name}-sim-guided-camera.tlog"
    seen = history(tlog)
    assert {aircraft.mode for aircraft in seen} == modes
    assert any(aircraft.failsafe for aircraft in seen)
    assert int(seen[-1].home.alt_amsl_m) == home_m
    assert seen[-1].airborne
    items = [
        r.message for r in read_tlog(tlog) if r.kind == "MISSION_ITEM_INT" and r.sender == (1, 1)
    ]
    polygon, circle = fence_zones([item for item in items if item.mission_type == 1])
    assert (polygon.inclusion, len(polygon.points), circle.inclusion) == (True, 4, False)


def test_a_real_reboot_is_noticed_and_a_plane_is_not_commanded(shared_data):
    copter = history(shared_data / "tlogs" / "arducopter-real-2015.tlog")
    assert "the autopilot rebooted" in {aircraft.last_interruption for aircraft in copter}
    assert history(shared_data / "tlogs" / "arduplane-real-2016.tlog")[-1].unsupported


def test_half_a_fence_polygon_is_refused():
    vertex = mav.MAVLink_mission_item_int_message(1, 1, 0, 0, 5001, 0, 0, 4, 0, 0, 0, 1, 1, 0, 1)
    with pytest.raises(UserError, match="Upload it again"):
        list(fence_zones([vertex] * 3))
