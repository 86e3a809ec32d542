"""ArduCopter 4.6."""

from __future__ import annotations

import copy
import math
from typing import ClassVar

from edge.link.mavlink import Message, mav, sender_of
from edge.sim.airframe import Battery, Point, Speeds
from edge.sim.autopilot import Autopilot, Hardware
from edge.sim.bus import ACCEPTED, AUTOPILOT, DENIED, FAILED, UNSUPPORTED, Command, build, whole
from edge.sim.failsafes import Hazard, Response
from edge.sim.navigator import ABOVE_HOME, PILOT_MODES, Mode
from edge.sim.optics import HEIGHT_PX, WIDTH_PX, field_of_view_deg
from edge.sim.plans import MISSION, item

_ABOVE_SEA = (mav.MAV_FRAME_GLOBAL, mav.MAV_FRAME_GLOBAL_INT)
_ABOVE_TERRAIN = (mav.MAV_FRAME_GLOBAL_TERRAIN_ALT, mav.MAV_FRAME_GLOBAL_TERRAIN_ALT_INT)
_CEILING, _CIRCLE, _ZONES, _FLOOR = range(4)
_RC_SPARES_MISSION, _STATION_SPARES_MISSION, _RC_SPARES_GUIDED, _STATION_SPARES_PILOT = 0, 1, 2, 4
_STREAMS = {
    mav.MAV_DATA_STREAM_EXTENDED_STATUS: (
        "SYS_STATUS",
        "GPS_RAW_INT",
        "MISSION_CURRENT",
        "FENCE_STATUS",
        "POSITION_TARGET_GLOBAL_INT",
    ),
    mav.MAV_DATA_STREAM_POSITION: ("GLOBAL_POSITION_INT",),
    mav.MAV_DATA_STREAM_EXTRA1: ("ATTITUDE", "SIMSTATE"),
    mav.MAV_DATA_STREAM_EXTRA2: ("VFR_HUD",),
    mav.MAV_DATA_STREAM_EXTRA3: (
        "SYSTEM_TIME",
        "BATTERY_STATUS",
        "DISTANCE_SENSOR",
        "TERRAIN_REPORT",
        "GIMBAL_DEVICE_ATTITUDE_STATUS",
    ),
}


class ArduCopter(Autopilot):
    KIND = mav.MAV_AUTOPILOT_ARDUPILOTMEGA
    BOOT_MODE = "stabilize"
    MODES: ClassVar = {
        "stabilize": (81, 0),
        "altitude": (81, 2),
        "mission": (89, 3),
        "guided": (89, 4),
        "position": (89, 5),
        "return": (89, 6),
        "land": (81, 9),
        "brake": (89, 17),
    }
    FIRST_MISSION_ITEM = 1
    WARNINGS: ClassVar = {
        "rc": "Radio Failsafe",
        "ground_station": "GCS Failsafe",
        "battery_low": "Battery Failsafe",
        "battery_critical": "Battery Failsafe",
        "fence": "Fence Breached",
        "position": "EKF Failsafe",
    }
    UNASKED_HZ: ClassVar = {"HEARTBEAT": 1, "TIMESYNC": 0.1}
    MAY_BE_SILENT = ("POSITION_TARGET_GLOBAL_INT", "FENCE_STATUS", "VIDEO_STREAM_INFORMATION")
    NOT_AVAILABLE = FAILED

    def __init__(self, hardware: Hardware) -> None:
        super().__init__(hardware)
        self._feedback: Message | None = None
        self._target_is_over_terrain = False

    def hears(self, message: Message) -> bool:
        trusted = (self.parameters["SYSID_MYGCS"], AUTOPILOT.system)
        return not self.parameters["SYSID_ENFORCE"] or sender_of(message).system in trusted

    def handle(self, message: Message) -> int | None:
        if message.get_type() == "REQUEST_DATA_STREAM":
            rate_hz = message.req_message_rate if message.start_stop else 0
            for stream, kinds in _STREAMS.items():
                if message.req_stream_id in (stream, mav.MAV_DATA_STREAM_ALL):
                    for kind in kinds:
                        self.telemetry.stream(kind, rate_hz)
        elif (
            message.get_type() == "SET_POSITION_TARGET_GLOBAL_INT"
            and self.navigator.mode == "guided"
            and not message.type_mask & 0b111
        ):
            place = {"x": message.lat_int / 1e7, "y": message.lon_int / 1e7, "z": message.alt}
            self.reposition(
                Command(mav.MAV_CMD_DO_REPOSITION, frame=message.coordinate_frame, **place)
            )
        return super().handle(message)

    def operate(self, command: Command) -> int:
        if command.number == mav.MAV_CMD_IMAGE_START_CAPTURE and command.p3 == 1:
            self.trigger()
            return ACCEPTED
        result = super().operate(command)
        return self.camera.obey(command) if result == UNSUPPORTED else result

    def reposition(self, command: Command) -> int:
        if command.frame is None:
            return UNSUPPORTED
        if self.navigator.mode != "guided" and not whole(command.p2) & 1:
            return DENIED
        zero_m = 0.0 if command.frame in _ABOVE_SEA else math.nan
        if command.frame in ABOVE_HOME:
            zero_m = self.home.alt_amsl_m
        elif command.frame in _ABOVE_TERRAIN:
            zero_m = self.airframe.estimate.alt_amsl_m - self.airframe.height_m
        lat, lon = command.x, command.y
        if lat == lon == 0:
            lat, lon = (degrees / 1e7 for degrees in self.e7(self.airframe.estimate))
        if (target := self.locate(lat, lon, zero_m + command.z)) is None:
            return DENIED
        if not self.fence_allows(target):
            return FAILED
        self.set_mode("guided")
        if not self.navigator.has_waypoint:
            self.navigator.speed_m_s = None  # Starting position control resets the speed.
        self.navigator.go_to(target)
        self.navigator.taking_off = False
        self._target_is_over_terrain = command.frame in _ABOVE_TERRAIN
        return ACCEPTED

    def take_off(self, command: Command) -> int:
        navigator = self.navigator
        ready = navigator.mode == "guided" and navigator.armed and self.airframe.landed
        if not (ready and 0 < command.z < 1e4):
            return FAILED
        navigator.has_waypoint = False
        navigator.take_off(self.home.alt_amsl_m + command.z)
        return ACCEPTED

    def custom_mode_in(self, command: Command) -> int:
        return whole(command.p2)

    def changing_mode(self, mode: Mode) -> None:
        self._target_is_over_terrain = False
        self.telemetry.request(mav.MAVLINK_MSG_ID_HEARTBEAT)

    def stick_flicked(self) -> None:
        """Only the mode switch takes over."""

    def speeds(self) -> Speeds:
        names = ("WPNAV_SPEED", "WPNAV_SPEED_UP", "WPNAV_SPEED_DN")
        return Speeds(*(self.parameters[name] / 100 for name in names))

    def return_height_m(self) -> float:
        return self.parameters["RTL_ALT"] / 100

    def read_back(self, kind: int, seq: int, stored: Message) -> Message:
        if (kind, seq) == (MISSION, 0):
            lat, lon = self.e7(self.home)
            return item(mav.MAV_CMD_NAV_WAYPOINT, lat / 1e7, lon / 1e7, z=self.home.alt_amsl_m)
        stored = copy.copy(stored)
        stored.frame = mav.MAV_FRAME_GLOBAL_RELATIVE_ALT if stored.frame in ABOVE_HOME else 0
        return stored

    def report_trigger(self) -> None:
        body = self.airframe
        lat, lon = self.e7(body.estimate)
        self._feedback = build(
            "CAMERA_FEEDBACK",
            time_usec=self.bus.utc_us,
            img_idx=self.triggers % 65536,
            lat=lat,
            lng=lon,
            alt_msl=body.estimate.alt_amsl_m,
            alt_rel=body.estimate.alt_amsl_m - self.home.alt_amsl_m,
            # The airframe's angles, although the message's definition says the camera's.
            roll=math.degrees(body.roll_rad),
            pitch=math.degrees(body.pitch_rad),
            yaw=math.degrees(body.yaw_rad) % 360,
        )
        self.bus.send(self._feedback)

    def own_message(self, kind: str) -> Message | None:
        body = self.airframe
        match kind:
            case "POSITION_TARGET_GLOBAL_INT":
                if self.navigator.has_waypoint and not self._target_is_over_terrain:
                    return self.telemetry.target_echo(mav.MAV_FRAME_GLOBAL, 0xFDF8)
            case "AUTOPILOT_VERSION":
                return build(kind, capabilities=64495, flight_sw_version=0x040602FF)
            case "SIMSTATE":
                lat, lon = self.e7(body.position)
                angles = {"roll": body.roll_rad, "pitch": body.pitch_rad, "yaw": body.yaw_rad}
                return build(kind, lat=lat, lng=lon, **angles)
            case "TIMESYNC":
                return build(kind, ts1=round(self.boot_s * 1e9) + 1)
            case "FENCE_STATUS" if self.fence_enabled():
                return build(kind, breach_status="fence" in self.failsafes.active)
            case "TERRAIN_REPORT":  # With no terrain data, its height is above the sea.
                lat, lon = self.e7(body.estimate)
                return build(kind, lat=lat, lon=lon, current_height=body.estimate.alt_amsl_m)
            case "CAMERA_FOV_STATUS":  # Never with a point on the ground.
                lat, lon = self.e7(body.estimate)
                return build(
                    kind,
                    time_boot_ms=self.boot_ms,
                    lat_camera=lat,
                    lon_camera=lon,
                    alt_camera=round(body.estimate.alt_amsl_m * 1000),
                    q=self.gimbal.rotation,
                    hfov=field_of_view_deg(WIDTH_PX),
                    vfov=field_of_view_deg(HEIGHT_PX),
                    **dict.fromkeys(("lat_image", "lon_image", "alt_image"), 2**31 - 1),
                )
            case "CAMERA_FEEDBACK":
                return self._feedback
            case "CAMERA_INFORMATION":
                sizes = dict.fromkeys(("focal_length", "sensor_size_h", "sensor_size_v"), math.nan)
                return build(kind, time_boot_ms=self.boot_ms, **sizes)
        return None

    def fence_enabled(self) -> bool:
        return bool(self.parameters["FENCE_ENABLE"])

    def fence_allows(self, point: Point) -> bool:
        if not self.fence_enabled():
            return True
        height_m = point.alt_amsl_m - self.home.alt_amsl_m
        kept = {
            _CEILING: height_m <= self.parameters["FENCE_ALT_MAX"],
            _CIRCLE: math.dist(point[:2], self.home[:2]) <= self.parameters["FENCE_RADIUS"],
            _ZONES: self.plans.zones_allow(point[:2]),
            _FLOOR: height_m >= self.parameters["FENCE_ALT_MIN"],
        }
        return all(
            holds for bit, holds in kept.items() if self.parameters.has_bit("FENCE_TYPE", bit)
        )

    def keeps_link_alive(self, message: Message) -> bool:
        return bool(
            message.get_type() == "HEARTBEAT"
            and sender_of(message).system == self.parameters["SYSID_MYGCS"]
        )

    def patience_s(self) -> float:
        return self.parameters["FS_GCS_TIMEOUT"]

    def battery_alarms(self) -> tuple[bool, bool]:
        battery, parameters = self.airframe.battery, self.parameters
        left_mah = parameters["BATT_CAPACITY"] - (1 - battery.share) * Battery.CAPACITY_MAH
        low, critical = (
            battery.volts < parameters[f"BATT_{level}_VOLT"]
            or max(left_mah, 0) < parameters[f"BATT_{level}_MAH"]
            for level in ("LOW", "CRT")
        )
        return low, critical

    def response_to(self, hazard: Hazard) -> Response:
        parameters, mode = self.parameters, self.navigator.mode
        if hazard == "position":
            return "land"
        if hazard == "fence":
            actions: dict[float, Response] = {0: "warn", 2: "land", 4: "brake"}
            return actions.get(parameters["FENCE_ACTION"], "return")
        if hazard in ("battery_low", "battery_critical"):
            name = "BATT_FS_LOW_ACT" if hazard == "battery_low" else "BATT_FS_CRT_ACT"
            actions = {0: "warn", 1: "land", 5: "land"}
            return actions.get(parameters[name], "return")
        if hazard == "rc":
            action = parameters["FS_THR_ENABLE"]
            spares = {"mission": _RC_SPARES_MISSION, "guided": _RC_SPARES_GUIDED}
            actions = {0: None, 3: "land"}
        else:
            action = parameters["FS_GCS_ENABLE"]
            spares = {"mission": _STATION_SPARES_MISSION}
            spares |= dict.fromkeys(PILOT_MODES, _STATION_SPARES_PILOT)
            actions = {0: None, 5: "land"}
        if action and mode in spares and parameters.has_bit("FS_OPTIONS", spares[mode]):
            return "warn"
        return actions.get(action, "return")

    def hold_first_s(self) -> float:
        return 0.0

    def shows_failsafe(self) -> bool:
        """For as long as the fault lasts. A fence breach does not count."""
        return bool(self.failsafes.active - {"fence"})
