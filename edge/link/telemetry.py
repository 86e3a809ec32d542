"""Follows one autopilot's messages. It has no clock or socket, so a tlog drives it as well."""

import math
from collections import deque

from edge.link.autopilots import autopilot_of
from edge.link.mavlink import Address, Message, Received, mav
from edge.records import Position
from edge.scout.aircraft import Aircraft, Gps
from edge.scout.guard import LOST_S

_REBOOT_STEP_S = 10.0
_SLOW_READING_LIFE_S = 6.0
_ORDERED = ("GLOBAL_POSITION_INT", "POSITION_TARGET_GLOBAL_INT", "ATTITUDE")
_ABOVE_SEA_FRAMES = (mav.MAV_FRAME_GLOBAL, mav.MAV_FRAME_GLOBAL_INT)
_UNKNOWN_UINT16 = 65535


class Telemetry:
    def __init__(self, autopilot: Address) -> None:
        self._autopilot = autopilot
        self._latest: dict[str, Received] = {}
        self._heard_s = -math.inf
        self._sync_requests: deque[tuple[int, float]] = deque(maxlen=256)
        self._round_trip_s = 0.0
        self._ranges: deque[tuple[float, float]] = deque(maxlen=3)
        self._reconnections = self._interruptions = 0
        self._last_interruption = ""

    def update(self, received: Received) -> None:
        kind, message = received.kind, received.message
        if received.sender != self._autopilot:
            if kind == "TIMESYNC" and received.sender.component == mav.MAV_COMP_ID_ONBOARD_COMPUTER:
                self._sync_requests.append((message.ts1, received.at_s))
            return
        if kind == "ATTITUDE" and not math.isfinite(message.roll + message.pitch + message.yaw):
            return
        if self._latest and received.at_s - self._heard_s > LOST_S:
            self._reconnections += 1
            self._interrupt("the link was lost")
        self._heard_s = received.at_s
        if kind in _ORDERED and kind in self._latest:
            step_s = (message.time_boot_ms - self._latest[kind].message.time_boot_ms) / 1000
            if step_s < -_REBOOT_STEP_S:
                self._latest.clear()
                self._reconnections += 1
                self._interrupt("the autopilot rebooted")
            elif step_s < 0 and received.at_s - self._latest[kind].at_s < LOST_S:
                return  # Overtaken on the way.
        if kind == "HEARTBEAT":
            self._note_heartbeat(message)
        elif kind == "TIMESYNC":
            self._note_round_trip(received)
        elif kind == "DISTANCE_SENSOR":
            self._note_range(received)
        self._latest[kind] = received

    def aircraft(self, now_s: float) -> Aircraft:
        heartbeat = self._message("HEARTBEAT")
        if heartbeat is None:
            return Aircraft(
                now_s, interruptions=self._interruptions, last_interruption=self._last_interruption
            )
        autopilot = autopilot_of(heartbeat)
        motion, attitude = self._message("GLOBAL_POSITION_INT"), self._message("ATTITUDE")
        landed, home = self._message("EXTENDED_SYS_STATE"), self._message("HOME_POSITION")
        turn_rates = (
            (attitude.rollspeed, attitude.pitchspeed, attitude.yawspeed) if attitude else ()
        )
        return Aircraft(
            now_s=now_s,
            boot_s=motion.time_boot_ms / 1000 if motion else 0.0,
            unsupported=None if autopilot else "Only ArduCopter and PX4 multicopters are commanded",
            simulated=bool(autopilot and autopilot.simulator_message in self._latest),
            mode=_mode_name(heartbeat),
            obeying_mode=autopilot.obeying_mode if autopilot else "",
            armed=_armed(heartbeat),
            airborne=bool(landed and landed.landed_state == mav.MAV_LANDED_STATE_IN_AIR),
            failsafe=_in_failsafe(heartbeat),
            fence_switched_off=self._fence_switched_off(heartbeat),
            reconnections=self._reconnections,
            interruptions=self._interruptions,
            last_interruption=self._last_interruption,
            position=motion and _position(motion.lat, motion.lon, motion.alt / 1000),
            speed_m_s=math.hypot(motion.vx, motion.vy, motion.vz) / 100 if motion else 0.0,
            turn_rate_deg_s=math.degrees(math.hypot(*turn_rates)),
            home=home and _position(home.latitude, home.longitude, home.altitude / 1000),
            target=self._target(),
            gps=self._gps(now_s),
            battery_percent=self._battery_percent(now_s),
            clearance_m=self._clearance_m(now_s),
            link_age_s=now_s - self._heard_s,
            mode_age_s=self._age_s("HEARTBEAT", now_s),
            position_age_s=self._age_s("GLOBAL_POSITION_INT", now_s),
            target_age_s=self._age_s("POSITION_TARGET_GLOBAL_INT", now_s),
        )

    def _interrupt(self, reason: str) -> None:
        self._interruptions += 1
        self._last_interruption = reason

    def _note_heartbeat(self, heartbeat: Message) -> None:
        previous = self._message("HEARTBEAT")
        if previous is None:
            return
        if _in_failsafe(heartbeat) and not _in_failsafe(previous):
            self._interrupt("the autopilot is in failsafe")
        elif heartbeat.custom_mode != previous.custom_mode:
            self._interrupt(f"the mode changed to {_mode_name(heartbeat)}")
        elif _armed(previous) and not _armed(heartbeat):
            self._interrupt("the aircraft disarmed")

    def _note_round_trip(self, received: Received) -> None:
        """A radio with a backlog delivers a steady stream of old news. This shows how old."""
        for stamp, sent_s in self._sync_requests:
            if received.message.tc1 != 0 and stamp == received.message.ts1:
                self._round_trip_s = received.at_s - sent_s

    def _note_range(self, received: Received) -> None:
        reading, attitude = received.message, self._message("ATTITUDE")
        if reading.orientation != mav.MAV_SENSOR_ROTATION_PITCH_270 or attitude is None:
            return
        no_signal = reading.signal_quality == 1
        if no_signal or not reading.min_distance < reading.current_distance < reading.max_distance:
            self._ranges.clear()
            return
        upright = math.cos(attitude.roll) * math.cos(attitude.pitch)
        self._ranges.append((received.at_s, reading.current_distance / 100 * upright))

    def _message(self, kind: str) -> Message:
        return self._latest[kind].message if kind in self._latest else None

    def _age_s(self, kind: str, now_s: float) -> float:
        if kind not in self._latest:
            return math.inf
        return now_s - self._latest[kind].at_s + self._round_trip_s

    def _recent(self, kind: str, now_s: float) -> Message:
        return self._message(kind) if self._age_s(kind, now_s) < _SLOW_READING_LIFE_S else None

    def _target(self) -> Position | None:
        echo, home = self._message("POSITION_TARGET_GLOBAL_INT"), self._message("HOME_POSITION")
        if echo is None:
            return None
        above_sea = echo.coordinate_frame in _ABOVE_SEA_FRAMES
        datum_m = 0.0 if above_sea or home is None else home.altitude / 1000
        return _position(echo.lat_int, echo.lon_int, echo.alt + datum_m)

    def _gps(self, now_s: float) -> Gps | None:
        if (gps := self._recent("GPS_RAW_INT", now_s)) is None:
            return None
        return Gps(
            has_3d_fix=mav.GPS_FIX_TYPE_3D_FIX <= gps.fix_type != mav.GPS_FIX_TYPE_STATIC,
            satellites=None if gps.satellites_visible == 255 else gps.satellites_visible,
            error_m=gps.h_acc / 1000 or None,
            hdop=None if gps.eph == _UNKNOWN_UINT16 else gps.eph / 100,
        )

    def _fence_switched_off(self, heartbeat: Message) -> bool:
        """ArduCopter's fence switch leaves FENCE_ENABLE as it was."""
        status = self._message("SYS_STATUS")
        if status is None or heartbeat.autopilot != mav.MAV_AUTOPILOT_ARDUPILOTMEGA:
            return False
        return not status.onboard_control_sensors_enabled & mav.MAV_SYS_STATUS_GEOFENCE

    def _battery_percent(self, now_s: float) -> float | None:
        status = self._recent("SYS_STATUS", now_s)
        if status and 0 <= status.battery_remaining <= 100 and status.voltage_battery > 0:
            return float(status.battery_remaining)
        return None

    def _clearance_m(self, now_s: float) -> float | None:
        """The greatest of the last three readings, so that one stray echo halts nothing."""
        if len(self._ranges) < 3 or now_s - self._ranges[-1][0] > LOST_S:
            return None
        return max(height_m for _, height_m in self._ranges)


def _position(lat_e7: int, lon_e7: int, alt_amsl_m: float) -> Position | None:
    on_earth = abs(lat_e7) < 90e7 and abs(lon_e7) <= 180e7 and math.isfinite(alt_amsl_m)
    if not on_earth or lat_e7 == lon_e7 == 0:
        return None
    return Position(lat_e7 / 1e7, lon_e7 / 1e7, alt_amsl_m)


def _mode_name(heartbeat: Message) -> str:
    autopilot = autopilot_of(heartbeat)
    return autopilot.mode_name(heartbeat.custom_mode) if autopilot else f"{heartbeat.custom_mode}"


def _armed(heartbeat: Message) -> bool:
    return bool(heartbeat.base_mode & mav.MAV_MODE_FLAG_SAFETY_ARMED)


def _in_failsafe(heartbeat: Message) -> bool:
    return bool(heartbeat.system_status >= mav.MAV_STATE_CRITICAL)
