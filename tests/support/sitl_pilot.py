"""A scripted pilot for real ArduCopter or PX4 flight code in its own simulator."""

import contextlib
import math
import struct
import threading
import time

from edge.link.autopilots import PX4, autopilot_of
from edge.link.commands import request_message, send_command
from edge.link.connection import Link
from edge.link.mavlink import Address, mav
from edge.link.vehicle_setup import read_parameters
from edge.records import Position
from edge.settings.link import LinkSettings
from tests.support.mosquitto import wait_until

_PX4_SITL_AIRFRAMES = range(10040, 10046)


class NotASimulatorError(Exception):
    pass


class Pilot:
    """Until the vehicle has shown that it is a simulator, it only asks questions."""

    def __init__(self, address):
        self.link = Link(LinkSettings(address=address), self._hear)
        self.link.address, self.link.sends_heartbeats = Address(255, 190), False
        self.latest, self.track, self.texts = {}, [], []
        self.has_radio, self.waggles, self.throttle, self.switch = True, False, 0, 0
        self._resources = contextlib.ExitStack()

    def __enter__(self):
        with contextlib.ExitStack() as resources:
            resources.enter_context(self.link)
            wait_until(lambda: self.link.autopilot and "HEARTBEAT" in self.latest)
            self.autopilot = autopilot_of(self.latest["HEARTBEAT"])
            self.is_px4 = self.autopilot is PX4
            self._require_simulator()
            threading.Thread(target=self._hold_sticks, daemon=True).start()
            self._resources = resources.pop_all()
        for kind in ("GLOBAL_POSITION_INT", "ATTITUDE"):
            self.command(
                mav.MAV_CMD_SET_MESSAGE_INTERVAL, getattr(mav, f"MAVLINK_MSG_ID_{kind}"), 1e5
            )
        return self

    def __exit__(self, *_):
        self._resources.close()

    @property
    def mode(self):
        return self.autopilot.mode_name(self.latest["HEARTBEAT"].custom_mode)

    @property
    def position(self):
        now = self.latest["GLOBAL_POSITION_INT"]
        return Position(now.lat / 1e7, now.lon / 1e7, now.alt / 1000)

    @property
    def speed_m_s(self):
        now = self.latest["GLOBAL_POSITION_INT"]
        return math.hypot(now.vx, now.vy) / 100

    def command(self, command, *params):
        return send_command(self.link, self.link.autopilot, command, *params)

    def wait(self, simulated_s):
        until_ms = self.latest["GLOBAL_POSITION_INT"].time_boot_ms + 1000 * simulated_s
        wait_until(lambda: self.latest["GLOBAL_POSITION_INT"].time_boot_ms > until_ms)

    def hand_over(self):
        """Select the mode in which the station may command."""
        self._insist(
            lambda: self.command(mav.MAV_CMD_DO_SET_MODE, 1, 4, 3 if self.is_px4 else 0),
            lambda: self.mode == self.autopilot.obeying_mode,
        )

    def take_off(self, height_m):
        def armed():
            return self.latest["HEARTBEAT"].base_mode & mav.MAV_MODE_FLAG_SAFETY_ARMED

        def climb():
            if not armed():
                self.command(mav.MAV_CMD_COMPONENT_ARM_DISARM, 1)
            elif self.is_px4:
                here = [math.nan] * 3
                self.command(
                    mav.MAV_CMD_NAV_TAKEOFF, math.nan, 0, 0, *here, self.position[2] + height_m
                )
            else:
                self.command(mav.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, 0, 0, 0, height_m)

        def above_m():
            return self.latest["GLOBAL_POSITION_INT"].relative_alt / 1000

        self.hand_over()
        self._insist(climb, lambda: armed() and above_m() > 1.5)
        self.throttle = 500
        wait_until(lambda: above_m() > height_m - 1 and self.mode == self.autopilot.obeying_mode)

    def take_over(self):
        """With the mode switch on ArduCopter, and the sticks on PX4."""
        self.switch, self.waggles = 1100, True
        wait_until(lambda: self.mode in ("LOITER", "Position"))
        self.waggles = False

    def lose_radio(self, lost=True):
        # ArduCopter's own simulated receiver holds the throttle low, so it must never be heard.
        if not self.is_px4:
            self.set("SIM_RC_FAIL", 1)
        self.has_radio = not lost

    def set(self, name, value):
        kind, packed = mav.MAV_PARAM_TYPE_REAL32, value
        if self.is_px4 and isinstance(value, int):
            kind, (packed,) = (
                mav.MAV_PARAM_TYPE_INT32,
                struct.unpack("<f", struct.pack("<i", value)),
            )
        request = mav.MAVLink_param_set_message(*self.link.autopilot, name.encode(), packed, kind)
        self._insist(lambda: self.link.send(request), lambda: self._get(name) == value)

    def upload_fence(self, zones):
        """Each zone is (command, first parameter, lat, lon)."""
        target, fence = self.link.autopilot, mav.MAV_MISSION_TYPE_FENCE
        with self.link.listen("MISSION_REQUEST", "MISSION_REQUEST_INT", "MISSION_ACK") as replies:
            self.link.send(mav.MAVLink_mission_count_message(*target, len(zones), fence))
            while (reply := replies.get(20)).kind != "MISSION_ACK":
                command, first, lat, lon = zones[reply.message.seq]
                place = (round(lat * 1e7), round(lon * 1e7), 0)
                self.link.send(
                    mav.MAVLink_mission_item_int_message(
                        *target, reply.message.seq, 0, command, 0, 0, first, 0, 0, 0, *place, fence
                    )
                )
        assert reply.message.type == mav.MAV_MISSION_ACCEPTED

    def _require_simulator(self):
        # A real board can carry PX4's simulator module, so its parameters alone prove nothing.
        if self.is_px4:
            shown = self._get("SYS_AUTOSTART") in _PX4_SITL_AIRFRAMES and self._get("SIH_MASS")
        else:
            shown = self.autopilot and self._get("SIM_SPEEDUP") is not None
            shown = shown and request_message(self.link, self.link.autopilot, "SIMSTATE")
        if not shown:
            raise NotASimulatorError("the vehicle has not shown that it is a simulator")

    def _get(self, name):
        link = self.link
        return read_parameters(link, link.autopilot, self.autopilot, [name], required=False).get(
            name
        )

    def _insist(self, action, done):
        for _ in range(180):
            action()
            time.sleep(0.7)
            if done():
                return
        raise AssertionError(f"the autopilot would not do it: {self.texts[-5:]}")

    def _hear(self, received):
        if received.kind == "STATUSTEXT":
            self.texts.append(received.message.text)
        if received.sender == self.link.autopilot:
            self.latest[received.kind] = received.message
            if received.kind == "GLOBAL_POSITION_INT":
                self.track.append(self.position)

    def _hold_sticks(self):
        system = self.link.autopilot.system
        for beat in range(10**9):
            if self.link.closed.wait(0.02):
                return
            if beat % 10 == 0:
                self.link.send(mav.MAVLink_heartbeat_message(mav.MAV_TYPE_GCS, 8, 0, 0, 4, 3))
            if self.has_radio and self.is_px4:
                pitch = int(900 * math.sin(beat / 3)) * self.waggles
                self.link.send(
                    mav.MAVLink_manual_control_message(system, pitch, 0, self.throttle, 0, 0)
                )
            elif self.has_radio:
                sticks = (1500, 1500, 1000 + self.throttle, 1500, self.switch, 0, 0, 0)
                self.link.send(mav.MAVLink_rc_channels_override_message(system, 1, *sticks))
