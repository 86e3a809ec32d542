"""Feeds the commands of two flights of the real flight code to the model, and compares."""

import copy
import dataclasses
import math
from collections import defaultdict

import pytest
from pymavlink import mavutil

from edge.geo.local import LocalFrame
from edge.link.mavlink import mav, sender_of
from edge.records import LatLon
from edge.sim.bus import AUTOPILOT, build, sent_by
from edge.sim.options import SimOptions
from edge.sim.vehicle import Vehicle
from tests.support.sim_bench import STATION, painted_canopy

FLIGHTS = {
    "ardupilot": "arducopter-sim-guided-camera.tlog",
    "px4": "px4-sim-guided-camera.tlog",
}
ECHO = "POSITION_TARGET_GLOBAL_INT"
ARDUPILOT_LOITER = 5


def read_tlog(path):
    log = mavutil.mavlink_connection(str(path))
    log.mav = mav.MAVLink(None)
    log.mav.robust_parsing = True
    log.first_byte = False
    messages = list(iter(log.recv_msg, None))
    log.close()
    return [each for each in messages if not each.get_type().startswith(("UNKNOWN", "BAD"))]


def vehicle_at(home, autopilot):
    canopy = copy.copy(painted_canopy())
    canopy.field = dataclasses.replace(
        canopy.field,
        frame=LocalFrame(LatLon(home.latitude / 1e7, home.longitude / 1e7)),
        launch_xy=(0.0, 0.0),
        ground_amsl_m=home.altitude / 1000,
    )
    options = SimOptions(autopilot=autopilot, pilot="none", mount="servo", gps_error_m=0)
    return Vehicle(options, canopy)


@dataclasses.dataclass
class Side:
    """What one of the two aircraft sent, and its last words before each command."""

    sent: dict = dataclasses.field(default_factory=lambda: defaultdict(list))
    echoes: list = dataclasses.field(default_factory=list)

    def hear(self, messages):
        for message in messages:
            if sender_of(message) == AUTOPILOT:
                self.sent[message.get_type()].append(message)

    def column(self, kind, *names):
        return [tuple(getattr(each, name) for name in names) for each in self.sent[kind]]

    def changes(self, kind, *names):
        values = self.column(kind, *names)
        return [now for now, before in zip(values, [None, *values], strict=False) if now != before]


@pytest.fixture(scope="module", params=FLIGHTS)
def flights(request, shared_data):
    log = read_tlog(shared_data / "tlogs" / FLIGHTS[request.param])
    home = next(each for each in log if each.get_type() == "HOME_POSITION")
    drone = vehicle_at(home, request.param)
    for kind in (ECHO, "GIMBAL_DEVICE_ATTITUDE_STATUS", "HEARTBEAT"):
        rate = {"param1": getattr(mav, f"MAVLINK_MSG_ID_{kind}"), "param2": 100_000}
        drone.handle(sent_by(STATION, build("COMMAND_LONG", command=511, **rate)))
    real, model, clock_ms = Side(), Side(), None
    for message in log:
        kind = message.get_type()
        if sender_of(message) != AUTOPILOT:
            if kind.startswith("COMMAND") and real.sent[ECHO] and drone.state.mode == "guided":
                for side in (real, model):
                    side.echoes.append(side.sent[ECHO][-1])
            model.hear(drone.handle(message))
            continue
        real.hear([message])
        if kind == "ATTITUDE":
            model.hear(
                drone.step((message.time_boot_ms - (clock_ms or message.time_boot_ms)) / 1e3)
            )
            clock_ms = message.time_boot_ms
        # Two things reached ArduCopter by other ways: its position estimate and the mode switch.
        elif kind == "STATUSTEXT" and ("Need Position" in message.text or "GPS" in message.text):
            drone.set_gps(0, fix_type=3 if "GPS" in message.text else 1)
        elif kind == "HEARTBEAT" and message.custom_mode == ARDUPILOT_LOITER:
            drone.switch_mode("position")
    return real, model


def test_every_command_gets_the_same_answer(flights):
    real, model = (side.column("COMMAND_ACK", "command", "result") for side in flights)
    assert len(real) > 40
    assert model == real


def test_modes_and_failsafes_follow_in_the_same_order(flights):
    def story(side):
        beats = side.changes("HEARTBEAT", "base_mode", "custom_mode", "system_status")
        return [beat for beat in beats if beat[2] != mav.MAV_STATE_STANDBY]

    real, model = map(story, flights)
    assert len(real) > 10
    assert model == real


def test_the_same_targets_are_echoed(flights):
    real, model = flights
    assert len(real.echoes) > 20
    for theirs, ours in zip(real.echoes, model.echoes, strict=True):
        assert (ours.coordinate_frame, ours.type_mask) == (
            theirs.coordinate_frame,
            theirs.type_mask,
        )
        assert ours.lat_int == pytest.approx(theirs.lat_int, abs=2)
        assert ours.lon_int == pytest.approx(theirs.lon_int, abs=2)
        # After a NaN altitude PX4 echoes the height it happened to have, in mid-descent.
        kept_height = math.isclose(theirs.alt, 505.98, abs_tol=0.01)
        assert ours.alt == pytest.approx(theirs.alt, abs=3 if kept_height else 0.05)


def test_plans_go_up_and_come_back_alike(flights):
    real, model = flights
    assert len(real.sent["MISSION_ITEM_INT"]) == 13
    for kind, *names in [
        ("MISSION_REQUEST", "seq", "mission_type"),
        ("MISSION_REQUEST_INT", "seq", "mission_type"),
        ("MISSION_ACK", "type", "mission_type"),
        ("MISSION_COUNT", "count", "mission_type"),
        ("MISSION_ITEM_INT", "seq", "frame", "command", "param1", "x", "y"),
    ]:
        assert model.column(kind, *names) == real.column(kind, *names)


def test_the_gimbal_shows_the_same_flags(flights):
    real, model = (side.changes("GIMBAL_DEVICE_ATTITUDE_STATUS", "flags") for side in flights)
    assert len(real) >= 3
    assert model == real
