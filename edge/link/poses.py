"""The aircraft's recent telemetry, and from it the camera's pose at an exposure."""

from __future__ import annotations

import bisect
import math
import statistics
import threading
from typing import NamedTuple

from edge.geo.projection import is_fix
from edge.link.clock_sync import BootTime, CameraStamp, ClockSync
from edge.link.mavlink import Address, Message, Received, mav
from edge.link.mount import MAX_GAP_S, MAX_REPORT_GAP_S, REPORTS, Mount
from edge.link.track import Span, Track
from edge.records import CameraPose, Exposure, Position
from edge.settings.geotag import GeotagSettings

KEEP_S = 30 * 60.0

_REBOOT_STEP_S = 10.0
"""A smaller step back of the boot clock is a message that was overtaken on the way."""
_SILENCE_S = 5.0
_GPS_REACH_S = 5.0
_RANGE_REACH_S = 1.0
_ACCELERATION_M_S2 = 2.0
_LAG_ERROR = 0.2
_INVALID_SIGNAL = 1
_STAMPED = ("GLOBAL_POSITION_INT", "ATTITUDE")
_CAMERA_STAMPED = (
    "CAMERA_IMAGE_CAPTURED",
    "CAMERA_CAPTURE_STATUS",
    "CAMERA_SETTINGS",
    "CAMERA_INFORMATION",
)


class _Fix(NamedTuple):
    position: Position
    home_amsl_m: float
    speed_m_s: float
    climb_m_s: float


class _GpsError(NamedTuple):
    horizontal_m: float
    vertical_m: float
    """Of the height above the launch point: what GPS gets wrong about both cancels."""


_GPS_FLOORS = {
    mav.GPS_FIX_TYPE_RTK_FIXED: _GpsError(0.2, 0.2),
    mav.GPS_FIX_TYPE_RTK_FLOAT: _GpsError(0.5, 0.7),
    mav.GPS_FIX_TYPE_DGPS: _GpsError(1.0, 1.0),
}
"""Receivers flatter themselves, and the antenna is not where the lens is."""
_PLAIN_GPS = _GpsError(1.5, 1.0)


class _Stretch:
    """Telemetry that was heard without a reboot, or a silence long enough to hide one."""

    def __init__(self, settings: GeotagSettings, keep_s: float, at_s: float, boot_s: float) -> None:
        self.first_at_s = self.last_at_s = at_s
        self.last_boot_s = boot_s
        self.clock = ClockSync(keep_s)
        self.mount = Mount(settings, keep_s)
        self.fixes: Track[_Fix] = Track(keep_s)
        self.ranges_m: Track[float] = Track(keep_s)
        self.gps: Track[_GpsError | None] = Track(keep_s)

    def ranged_altitude(self, boot_s: float) -> float | None:
        altitudes_m = []
        for at_s, range_m in self.ranges_m.near(boot_s, _RANGE_REACH_S):
            # The beam follows the airframe, so a tilt lengthens it.
            span, upright = self.fixes.around(at_s, MAX_GAP_S), self.mount.upright_share(at_s)
            if span and upright:
                altitudes_m.append(_interpolate(span).position.alt_amsl_m - range_m * upright)
        return statistics.median(altitudes_m) if altitudes_m else None

    def holds(self, boot_s: float) -> bool:
        """False for the first stamps after a reboot, which come before position is sent again."""
        return abs(boot_s - self.last_boot_s) < _REBOOT_STEP_S


class PoseHistory:
    """Has no clock of its own, so a log gives what the flight gave. Any thread may use it."""

    def __init__(self, settings: GeotagSettings, keep_s: float = KEEP_S) -> None:
        self._settings = settings
        self._keep_s = keep_s
        self._stretches: list[_Stretch] = []
        self._autopilot: Address | None = None
        self._lock = threading.Lock()

    def update(self, received: Received) -> None:
        """Take any message of one aircraft's system, or of our own."""
        kind = received.kind
        with self._lock:
            if kind in _STAMPED and received.sender.component == mav.MAV_COMP_ID_AUTOPILOT1:
                self._note_stamped(received)
            elif self._stretches:
                self._note_other(self._stretches[-1], kind, received)

    def pose_at(self, exposure: Exposure) -> CameraPose | None:
        """None unless position and attitude were both heard just before and just after.

        Without a GPS fix the pose is at 0, 0, which gives a frame its GSD and no position.
        """
        with self._lock:
            found = self._find(exposure)
            if found is None:
                return None
            stretch, (boot_s, error_s), span = found
            pointing = stretch.mount.pointing(boot_s, error_s)
            report = stretch.gps.nearest(boot_s, _GPS_REACH_S)
        gps = report[1] if report else _PLAIN_GPS
        if pointing is None:
            return None
        fix = _interpolate(span)
        if gps is None:
            nowhere = Position(0.0, 0.0, fix.position.alt_amsl_m)
            fix, gps = fix._replace(position=nowhere), _PLAIN_GPS
        bend_m = _ACCELERATION_M_S2 * span.length_s**2 / 2 * span.share * (1 - span.share)
        return CameraPose(
            fix.position,
            pointing.rotation,
            math.hypot(gps.horizontal_m, fix.speed_m_s * error_s, bend_m),
            math.hypot(gps.vertical_m, fix.climb_m_s * error_s),
            math.hypot(self._settings.angle_error_deg, pointing.error_deg),
        )

    def speed_at(self, exposure: Exposure) -> float | None:
        """Metres a second over the ground."""
        fix = self._fix_at(exposure)
        return fix.speed_m_s if fix else None

    def home_altitude_at(self, exposure: Exposure) -> float | None:
        """The launch point's altitude, on the same scale as the pose's."""
        fix = self._fix_at(exposure)
        return fix.home_amsl_m if fix else None

    def ranged_altitude_at(self, exposure: Exposure) -> float | None:
        """The altitude of whatever a rangefinder saw below the aircraft, for `Surface.ranged`."""
        with self._lock:
            found = self._find(exposure)
            return found[0].ranged_altitude(found[1].boot_s) if found else None

    def settled(self, exposure: Exposure) -> bool:
        """Whether waiting for more telemetry can no longer bring a pose."""
        with self._lock:
            stretch = self._stretch_at(exposure.station_s)
            if stretch is None:
                return bool(self._stretches)
            time = self._exposed(stretch, exposure)
            if time is None or stretch is not self._stretches[-1]:
                return self._stretches[-1].last_at_s > exposure.station_s + MAX_REPORT_GAP_S
            return stretch.last_boot_s > time.boot_s + MAX_REPORT_GAP_S or (
                stretch.fixes.reaches(time.boot_s) and stretch.mount.reaches(time.boot_s)
            )

    def _fix_at(self, exposure: Exposure) -> _Fix | None:
        with self._lock:
            found = self._find(exposure)
        return _interpolate(found[2]) if found else None

    def _find(self, exposure: Exposure) -> tuple[_Stretch, BootTime, Span[_Fix]] | None:
        stretch = self._stretch_at(exposure.station_s)
        time = self._exposed(stretch, exposure) if stretch else None
        if stretch is None or time is None:
            return None
        span = stretch.fixes.around(time.boot_s, MAX_GAP_S)
        return (stretch, time, span) if span else None

    def _stretch_at(self, station_s: float) -> _Stretch | None:
        index = bisect.bisect(self._stretches, station_s, key=lambda each: each.first_at_s)
        return self._stretches[index - 1] if index else None

    def _exposed(self, stretch: _Stretch, exposure: Exposure) -> BootTime | None:
        if exposure.boot_s is not None:
            triggered: BootTime | None = BootTime(exposure.boot_s, 0.0)
        elif exposure.utc_s is not None:
            triggered = stretch.clock.from_utc(exposure.utc_s)
        else:
            # A camera reports, and a video shows, the exposure itself: there is no lag to add.
            return stretch.clock.from_station(exposure.station_s, exposure.error_s)
        triggered = triggered or stretch.clock.from_station(exposure.station_s, exposure.error_s)
        if triggered is None:
            return None
        lag_s = self._settings.shutter_lag_s
        return BootTime(triggered.boot_s + lag_s, math.hypot(triggered.error_s, _LAG_ERROR * lag_s))

    def _note_stamped(self, received: Received) -> None:
        message, at_s = received.message, received.at_s
        boot_s = message.time_boot_ms / 1000
        self._autopilot = received.sender
        stretch = self._stretches[-1] if self._stretches else None
        if (
            stretch is None
            or boot_s < stretch.last_boot_s - _REBOOT_STEP_S
            or at_s > stretch.last_at_s + _SILENCE_S
        ):
            stretch = _Stretch(self._settings, self._keep_s, at_s, boot_s)
            kept = [old for old in self._stretches if at_s - old.last_at_s < self._keep_s]
            self._stretches = [*kept, stretch]
        stretch.last_at_s, stretch.last_boot_s = at_s, max(boot_s, stretch.last_boot_s)
        if received.kind == "ATTITUDE":
            stretch.mount.note_attitude(boot_s, message)
            return
        # One stream only: of two messages with one stamp, the quicker would hide the slower.
        stretch.clock.note_arrival(boot_s, at_s)
        if is_fix(message.lat / 1e7, message.lon / 1e7):
            stretch.fixes.add(boot_s, _read_fix(message))

    def _note_other(self, stretch: _Stretch, kind: str, received: Received) -> None:
        message, at_s = received.message, received.at_s
        from_autopilot = received.sender == self._autopilot
        if kind == "TIMESYNC":
            if message.tc1 == 0 and not from_autopilot:
                stretch.clock.note_request(message.ts1, at_s)
            elif message.tc1 and from_autopilot and stretch.holds(message.tc1 / 1e9):
                stretch.clock.note_reply(message.ts1, message.tc1 / 1e9, at_s)
        elif kind in REPORTS:
            # A gimbal that speaks for itself stamps its reports with a clock of its own.
            if not from_autopilot or kind == "MOUNT_STATUS":
                stretch.mount.note_report(stretch.last_boot_s, message)
            elif stretch.holds(message.time_boot_ms / 1000):
                stretch.mount.note_report(message.time_boot_ms / 1000, message)
        elif not from_autopilot:
            if kind in _CAMERA_STAMPED:
                camera, camera_s = received.sender.component, message.time_boot_ms / 1000
                announces = kind == "CAMERA_IMAGE_CAPTURED"
                stretch.clock.note_camera_stamp(CameraStamp(at_s, camera, camera_s, announces))
        elif kind == "GPS_RAW_INT":
            stretch.gps.add(stretch.last_boot_s, _read_gps_error(message))
        elif kind == "DISTANCE_SENSOR":
            if (
                message.orientation == mav.MAV_SENSOR_ROTATION_PITCH_270
                and message.min_distance < message.current_distance < message.max_distance
                and message.signal_quality != _INVALID_SIGNAL
            ):
                stretch.ranges_m.add(stretch.last_boot_s, message.current_distance / 100)
        elif kind == "SYSTEM_TIME" and message.time_unix_usec:
            boot_s = message.time_boot_ms / 1000
            if stretch.holds(boot_s):
                stretch.clock.note_utc(boot_s, message.time_unix_usec / 1e6)


def _read_fix(message: Message) -> _Fix:
    return _Fix(
        Position(message.lat / 1e7, message.lon / 1e7, message.alt / 1000),
        (message.alt - message.relative_alt) / 1000,
        math.hypot(message.vx, message.vy) / 100,
        -message.vz / 100,
    )


def _read_gps_error(message: Message) -> _GpsError | None:
    """None without a 3D fix, when the autopilot's position is only dead reckoning."""
    if message.fix_type < mav.GPS_FIX_TYPE_3D_FIX:
        return None
    floor = _GPS_FLOORS.get(message.fix_type, _PLAIN_GPS)
    dilution = message.eph / 100 if message.eph != 0xFFFF else 1.0
    stated_m = message.h_acc / 1000 or floor.horizontal_m * dilution
    return floor._replace(horizontal_m=max(floor.horizontal_m, stated_m))


def _interpolate(span: Span[_Fix]) -> _Fix:
    def between(before: float, after: float) -> float:
        return before + span.share * (after - before)

    before, after = span.before, span.after
    lat, lon, alt_amsl_m = before.position
    east_deg = math.remainder(after.position.lon - lon, 360)
    return _Fix(
        Position(
            between(lat, after.position.lat),
            math.remainder(between(lon, lon + east_deg), 360),
            between(alt_amsl_m, after.position.alt_amsl_m),
        ),
        between(before.home_amsl_m, after.home_amsl_m),
        between(before.speed_m_s, after.speed_m_s),
        between(before.climb_m_s, after.climb_m_s),
    )
