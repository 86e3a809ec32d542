"""PX4."""

from __future__ import annotations

import copy
import math
from typing import ClassVar

from edge.link.mavlink import Message, mav
from edge.sim.airframe import Point, Speeds
from edge.sim.autopilot import Autopilot, Hardware
from edge.sim.bus import ACCEPTED, DENIED, UNSUPPORTED, Command, build, whole
from edge.sim.failsafes import Hazard, Response
from edge.sim.navigator import ABOVE_HOME, PILOT_MODES, Mode

_AUTO = 4
_DEFAULT_TAKEOFF_M = 2.5
_STICKS_DISABLED = 4
_RC_LOSS_EXCEPTIONS = {"mission": 0, "guided": 1}
_LINK_LOSS: dict[float, Response] = {0: None, 1: "guided", 2: "return"}
_FENCE_BREACH: dict[float, Response] = {0: None, 1: "warn", 2: "guided", 3: "return"}


def _custom_mode(main: int, sub: int = 0) -> int:
    return main << 16 | sub << 24


class Px4(Autopilot):
    KIND = mav.MAV_AUTOPILOT_PX4
    VERSION: ClassVar[int] = 0x011200FF
    BOOT_MODE = "guided"
    MODES: ClassVar = {
        "altitude": (81, _custom_mode(2)),
        "position": (81, _custom_mode(3)),
        "stabilize": (81, _custom_mode(7)),
        "takeoff": (29, _custom_mode(_AUTO, 2)),
        "guided": (29, _custom_mode(_AUTO, 3)),
        "mission": (29, _custom_mode(_AUTO, 4)),
        "return": (29, _custom_mode(_AUTO, 5)),
        "land": (29, _custom_mode(_AUTO, 6)),
    }
    FIRST_MISSION_ITEM = 0
    WARNINGS: ClassVar = {
        "rc": "Manual control lost\t",
        "ground_station": "Connection to ground station lost\t",
        "battery_low": "Low battery level\t",
        "battery_critical": "Critical battery level\t",
        "fence": "Geofence violated\t",
        "position": "Failsafe activated\t",
    }
    UNASKED_HZ: ClassVar = {
        "HEARTBEAT": 1,
        "ATTITUDE": 10,
        "GLOBAL_POSITION_INT": 5,
        "GPS_RAW_INT": 1,
        "SYS_STATUS": 1,
        "BATTERY_STATUS": 0.5,
        "EXTENDED_SYS_STATE": 1,
        "HOME_POSITION": 0.5,
        "POSITION_TARGET_GLOBAL_INT": 1,
        "MISSION_CURRENT": 1,
        "VFR_HUD": 1,
        "DISTANCE_SENSOR": 0.5,
        "GIMBAL_DEVICE_ATTITUDE_STATUS": 1,
        "GIMBAL_MANAGER_STATUS": 0.5,
    }
    MAY_BE_SILENT = ("POSITION_TARGET_GLOBAL_INT",)
    NOT_AVAILABLE = DENIED

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        self._stick = (0, 0)
        self._stick_moves = 0

    def handle(self, message: Message) -> int | None:
        if message.get_type() == "MANUAL_CONTROL":
            # PX4 filters the stick's speed: a flick counts, and a single step does not.
            stick = (message.x, message.y)
            self._stick_moves = self._stick_moves + 1 if math.dist(stick, self._stick) > 150 else 0
            self._stick = stick
            if self._stick_moves >= 3:
                self.stick_flicked()
        return super().handle(message)

    def reposition(self, command: Command) -> int:
        navigator = self.navigator
        if navigator.mode != "guided" and not whole(command.p2) & 1:
            return DENIED
        if whole(command.p2) & 1:
            self.set_mode("guided")
        # Whatever the frame says, the altitude is taken as above the sea.
        alt_m = command.z if math.isfinite(command.z) else self.airframe.estimate.alt_amsl_m
        target = self.locate(command.x, command.y, alt_m)
        if math.isnan(command.x) or math.isnan(command.y):
            target = self.airframe.stopping_point()._replace(alt_amsl_m=alt_m)
        warns_only = self.parameters["GF_ACTION"] == 1
        if navigator.armed and target and (warns_only or self.fence_allows(target)):
            navigator.go_to(target)
            navigator.speed_m_s = command.p1 if command.p1 > 0 else None
            navigator.yaw_rad = command.p4 if math.isfinite(command.p4) else None
        return ACCEPTED

    def take_off(self, command: Command) -> int:
        self.set_mode("takeoff")
        lowest_m = self.airframe.estimate.alt_amsl_m + _DEFAULT_TAKEOFF_M
        self.navigator.take_off(command.z if lowest_m < command.z < 1e5 else lowest_m)
        return ACCEPTED

    def custom_mode_in(self, command: Command) -> int:
        return _custom_mode(whole(command.p2), whole(command.p3))

    def changing_mode(self, mode: Mode) -> None:
        if self.navigator.mode == "mission":
            self.trigger_every_m = 0.0
            self.gimbal.swing_forward()
        if mode in ("mission", "return"):
            self.gimbal.release()
        if mode == "mission":
            self.navigator.rewind_to_previous_waypoint()

    def stick_flicked(self) -> None:
        if self.navigator.armed and self.navigator.mode not in PILOT_MODES:
            self.set_mode("position")

    def speeds(self) -> Speeds:
        names = ("MPC_XY_CRUISE", "MPC_Z_V_AUTO_UP", "MPC_Z_V_AUTO_DN")
        return Speeds(*(self.parameters[name] for name in names))

    def return_height_m(self) -> float:
        return self.parameters["RTL_RETURN_ALT"]

    def read_back(self, kind: int, seq: int, stored: Message) -> Message:
        stored = copy.copy(stored)
        if stored.frame in ABOVE_HOME:
            stored.frame = mav.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT
        elif stored.frame == mav.MAV_FRAME_GLOBAL:
            stored.frame = mav.MAV_FRAME_GLOBAL_INT
        return stored

    def report_trigger(self) -> None:
        body = self.airframe
        lat, lon = self.e7(body.estimate)
        report = build(
            "CAMERA_IMAGE_CAPTURED",
            time_boot_ms=self.boot_ms,
            time_utc=self.bus.utc_us,
            camera_id=1,
            lat=lat,
            lon=lon,
            alt=round(body.estimate.alt_amsl_m * 1000),
            relative_alt=round(body.height_m * 1000),
            q=self.gimbal.rotation if self.gimbal.present else body.attitude,
            image_index=self.triggers - 1,
            capture_result=1,
        )
        self.bus.send(report)

    def own_message(self, kind: str) -> Message | None:
        navigator = self.navigator
        if kind == "AUTOPILOT_VERSION":
            return build(kind, capabilities=321791, flight_sw_version=self.VERSION)
        if kind == "HIL_STATE_QUATERNION":
            body = self.airframe
            lat, lon = self.e7(body.position)
            return build(
                kind,
                time_usec=round(self.boot_s * 1e6),
                attitude_quaternion=body.attitude,
                lat=lat,
                lon=lon,
                alt=round(body.position.alt_amsl_m * 1000),
            )
        if kind == "POSITION_TARGET_GLOBAL_INT" and navigator.armed:
            automatic = navigator.mode not in PILOT_MODES
            return self.telemetry.target_echo(mav.MAV_FRAME_GLOBAL_INT, 0) if automatic else None
        return None

    def fence_enabled(self) -> bool:
        return bool(self.parameters["GF_ACTION"])

    def fence_allows(self, point: Point) -> bool:
        range_m = self.parameters["GF_MAX_HOR_DIST"] or math.inf
        ceiling_m = self.parameters["GF_MAX_VER_DIST"] or math.inf
        return not self.fence_enabled() or (
            math.dist(point[:2], self.home[:2]) <= range_m
            and point.alt_amsl_m - self.home.alt_amsl_m <= ceiling_m
            and self.plans.zones_allow(point[:2])
        )

    def keeps_link_alive(self, message: Message) -> bool:
        return bool(message.get_type() == "HEARTBEAT" and message.type == mav.MAV_TYPE_GCS)

    def patience_s(self) -> float:
        return self.parameters["COM_DL_LOSS_T"]

    def battery_alarms(self) -> tuple[bool, bool]:
        share = self.airframe.battery.share
        return share < self.parameters["BAT_LOW_THR"], share < self.parameters["BAT_CRIT_THR"]

    def response_to(self, hazard: Hazard) -> Response:
        parameters = self.parameters
        match hazard:
            case "rc":
                bit = _RC_LOSS_EXCEPTIONS.get(self.navigator.mode)
                excepted = bit is not None and parameters.has_bit("COM_RCL_EXCEPT", bit)
                if excepted or parameters["COM_RC_IN_MODE"] == _STICKS_DISABLED:
                    return None
                return _LINK_LOSS.get(parameters["NAV_RCL_ACT"], "land")
            case "ground_station":
                return _LINK_LOSS.get(parameters["NAV_DLL_ACT"], "land")
            case "fence":
                return _FENCE_BREACH.get(parameters["GF_ACTION"], "land")
            case "battery_low":
                return "warn"
            case "battery_critical":
                actions: dict[float, Response] = {0: "warn", 2: "land"}
                return actions.get(parameters["COM_LOW_BAT_ACT"], "return")
        return "land"

    def hold_first_s(self) -> float:
        return self.parameters["COM_FAIL_ACT_T"]

    def shows_failsafe(self) -> bool:
        """Until someone chooses a mode, even if the fault lasts."""
        return self.failsafes.in_charge


class OlderPx4(Px4):
    """From September 2023 to June 2026."""

    VERSION = 0x010F04FF

    def reposition(self, command: Command) -> int:
        result = super().reposition(command)
        return result if whole(command.p2) & 1 else UNSUPPORTED
