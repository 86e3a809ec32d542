"""Where the camera points: the airframe's attitude, and what the mount says of itself."""

from __future__ import annotations

import math
from typing import NamedTuple

from edge.geo import rotation
from edge.link.mavlink import Message, mav
from edge.link.track import Track
from edge.records import Quaternion
from edge.settings.geotag import GeotagSettings

REPORTS = ("GIMBAL_DEVICE_ATTITUDE_STATUS", "MOUNT_ORIENTATION", "MOUNT_STATUS")
"""Best first. Only the best that was heard is used: PX4 goes on sending a level
MOUNT_ORIENTATION while its gimbal looks straight down."""

MAX_GAP_S = 1.5
MAX_REPORT_GAP_S = 2.5
_ATTITUDE_REACH_S = 0.3
_SERVO_SLACK_RAD = math.radians(3)
_HARMLESS_FAILURES = (
    mav.GIMBAL_DEVICE_ERROR_FLAGS_AT_ROLL_LIMIT
    | mav.GIMBAL_DEVICE_ERROR_FLAGS_AT_PITCH_LIMIT
    | mav.GIMBAL_DEVICE_ERROR_FLAGS_AT_YAW_LIMIT
    | mav.GIMBAL_DEVICE_ERROR_FLAGS_NO_MANAGER
)


class Pointing(NamedTuple):
    """An attitude in north-east-down."""

    rotation: Quaternion
    error_deg: float


class _Report(NamedTuple):
    rotation: Quaternion
    from_north: bool


class _Airframe(NamedTuple):
    roll_rad: float
    pitch_rad: float
    yaw_rad: float


class Mount:
    def __init__(self, settings: GeotagSettings, keep_s: float) -> None:
        self._settings = settings
        self._attitudes: Track[_Airframe] = Track(keep_s)
        self._reports: dict[str, Track[_Report | None]] = {kind: Track(keep_s) for kind in REPORTS}

    def note_attitude(self, boot_s: float, message: Message) -> None:
        airframe = _Airframe(message.roll, message.pitch, message.yaw)
        if math.isfinite(sum(airframe)):
            self._attitudes.add(boot_s, airframe)

    def note_report(self, boot_s: float, message: Message) -> None:
        self._reports[message.get_type()].add(boot_s, _read_report(message))

    def reaches(self, boot_s: float) -> bool:
        """Whether all that will ever be known of a moment has arrived."""
        reports = self._best_reports()
        return self._attitudes.reaches(boot_s) and (reports is None or reports.reaches(boot_s))

    def pointing(self, boot_s: float, time_error_s: float) -> Pointing | None:
        if self._settings.mount == "fixed":
            return self._fixed(boot_s, time_error_s)
        reports = self._best_reports()
        span = reports.around(boot_s, MAX_REPORT_GAP_S) if reports else None
        if span is None:
            return None
        # Each report is turned to the earth at its own moment. There a stabilised camera is still,
        # however the airframe moves between reports.
        before = self._to_earth(span.before, boot_s - span.share * span.length_s)
        after = self._to_earth(span.after, boot_s + (1 - span.share) * span.length_s)
        if before is None or after is None:
            return None
        return _between(before, after, span.share, span.length_s, time_error_s)

    def upright_share(self, boot_s: float) -> float | None:
        """The cosine of the airframe's tilt."""
        airframe = self._airframe(boot_s)
        return math.cos(airframe.roll_rad) * math.cos(airframe.pitch_rad) if airframe else None

    def _best_reports(self) -> Track[_Report | None] | None:
        heard = (track for track in self._reports.values() if track.times_s)
        return None if self._settings.mount == "fixed" else next(heard, None)

    def _fixed(self, boot_s: float, time_error_s: float) -> Pointing | None:
        span = self._attitudes.around(boot_s, MAX_GAP_S)
        if span is None:
            return None
        settings = self._settings
        held = rotation.from_degrees(
            settings.fixed_roll_deg, settings.fixed_pitch_deg, settings.fixed_yaw_deg
        )
        before, after = (
            Pointing(rotation.compose(rotation.from_angles(*airframe), held), 0.0)
            for airframe in (span.before, span.after)
        )
        return _between(before, after, span.share, span.length_s, time_error_s)

    def _to_earth(self, report: _Report | None, boot_s: float) -> Pointing | None:
        if report is None:
            return None
        servo = self._settings.mount == "servo"
        if report.from_north and not servo:
            return Pointing(report.rotation, 0.0)
        airframe = self._airframe(boot_s)
        if airframe is None:
            return None
        if not servo:
            heading = rotation.from_angles(0, 0, airframe.yaw_rad)
            return Pointing(rotation.compose(heading, report.rotation), 0.0)
        # The report is a demand, and a mount with no roll servo ignores that part of it.
        doubt_deg = 0.5 * abs(math.degrees(airframe.roll_rad))
        return Pointing(_servo_to_earth(report.rotation, airframe), doubt_deg)

    def _airframe(self, boot_s: float) -> _Airframe | None:
        if span := self._attitudes.around(boot_s, MAX_GAP_S):
            pairs = zip(span.before, span.after, strict=True)
            return _Airframe(*(a + span.share * math.remainder(b - a, math.tau) for a, b in pairs))
        sample = self._attitudes.nearest(boot_s, _ATTITUDE_REACH_S)
        return sample[1] if sample else None


def _servo_to_earth(servos: Quaternion, airframe: _Airframe) -> Quaternion:
    """ArduPilot levels a servo mount by subtracting the airframe's lean from each servo's angle.

    That is no rotation: looking straight down, its roll would only spin the picture. So the lean
    is added back. Euler angles cannot tell roll from pan there, but the roll is known for each pan.
    """
    roll_rad, pitch_rad, yaw_rad = airframe
    pan_rad = 0.0
    for _ in range(8):
        sideways_rad = roll_rad * math.cos(pan_rad) + pitch_rad * math.sin(pan_rad)
        unrolled = rotation.compose(servos, rotation.from_angles(sideways_rad, 0, 0))
        ahead, right, _ = rotation.as_matrix(unrolled).T
        pan_rad = math.atan2(-right[0], right[1])
    if abs(right[2]) > _SERVO_SLACK_RAD:  # The mount is not being levelled.
        return rotation.compose(rotation.from_angles(*airframe), servos)
    cos, sin = math.cos(pan_rad), math.sin(pan_rad)
    tilt_rad = math.atan2(-ahead[2], ahead[0] * cos + ahead[1] * sin)
    return rotation.from_angles(0, tilt_rad + pitch_rad * cos - roll_rad * sin, yaw_rad + pan_rad)


def _between(
    before: Pointing, after: Pointing, share: float, length_s: float, time_error_s: float
) -> Pointing:
    turn_deg = rotation.degrees_between(before.rotation, after.rotation)
    error_deg = math.hypot(
        max(before.error_deg, after.error_deg),
        turn_deg * share * (1 - share),  # The turn need not have been even.
        turn_deg / length_s * time_error_s if length_s else 0.0,
    )
    return Pointing(rotation.blend(before.rotation, after.rotation, share), error_deg)


def _read_report(message: Message) -> _Report | None:
    """None when the mount has failed, or does not know its angles."""
    kind = message.get_type()
    from_north = False
    if kind == "MOUNT_STATUS":
        centidegrees = message.pointing_b, message.pointing_a, message.pointing_c
        turn = rotation.from_degrees(*(angle / 100 for angle in centidegrees))
    elif kind == "MOUNT_ORIENTATION":
        from_north = math.isnan(message.yaw)
        angles = message.roll, message.pitch, message.yaw_absolute if from_north else message.yaw
        if not math.isfinite(sum(angles)):
            return None
        turn = rotation.from_degrees(*angles)
    elif message.failure_flags & ~_HARMLESS_FAILURES:
        return None
    else:
        turn, from_north = tuple(message.q), _yaw_is_from_north(message.flags)
    size = math.hypot(*turn)
    if not 0.9 < size < 1.1:
        return None
    w, x, y, z = (part / size for part in turn)
    return _Report((w, x, y, z), from_north)


def _yaw_is_from_north(flags: int) -> bool:
    # delta_yaw would say the same, but ArduPilot sends NaN and PX4 sends 0 whatever the heading.
    if flags & mav.GIMBAL_DEVICE_FLAGS_YAW_IN_VEHICLE_FRAME:
        return False
    return bool(
        flags & (mav.GIMBAL_DEVICE_FLAGS_YAW_IN_EARTH_FRAME | mav.GIMBAL_DEVICE_FLAGS_YAW_LOCK)
    )
