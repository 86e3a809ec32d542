"""What a photo's tags say of the lens, the pose and the time."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone

from edge.frames.card.tags import Tags
from edge.geo.lens import fit_lens, lens_from_sensor, lens_from_settings
from edge.geo.projection import HEADING_TO_TILT_ERROR, is_fix
from edge.geo.rotation import compose, from_degrees
from edge.records import CameraPose, LatLon, Lens, Position, Quaternion
from edge.settings.geotag import GeotagSettings

_FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
_FISHEYE_BELOW_MM = 13
_MM_PER_UNIT = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}
_DJI_RTK_FIXED = 50
_PLAIN_GPS_ERROR_M = 2.5
_BAROMETER_ERROR_M = 1.0
_RTK_ERROR_M = 0.1
_AIRFRAME_ERROR_DEG = 3.0
"""A camera with no gimbal, on a wing in gusts, tagged with the attitude at its trigger."""


@dataclass(frozen=True)
class Shot:
    lens: Lens | None = None
    camera: LatLon | None = None
    pose: CameraPose | None = None
    """At 0, 0 when there was no fix: height and angles still give the GSD."""
    launch_amsl_m: float | None = None
    """The launch point's altitude, on the same scale as the pose's."""
    launch: LatLon | None = None
    ranged_amsl_m: float | None = None
    """The altitude of what a rangefinder saw below."""
    surveyed: bool = False
    """Whether altitudes are from RTK, and so on a real datum."""
    taken_at: datetime | None = None


def read_shot(tags: Tags, settings: GeotagSettings) -> Shot:
    camera = _camera(tags)
    shot = Shot(lens=_choose_lens(tags, settings), camera=camera, taken_at=_taken_at(tags))
    height_m = tags.number("dji:RelativeAltitude", "sensefly:Height", "camera:AboveGroundAltitude")
    attitude = _attitude(tags, settings)
    if height_m is None or attitude is None:
        return shot
    altitude_m = tags.number("dji:AbsoluteAltitude", "sensefly:AltitudeAMSL")
    surveyed = altitude_m is not None and tags.number("dji:RtkFlag") == _DJI_RTK_FIXED
    altitude_m = height_m if altitude_m is None else altitude_m
    pose = CameraPose(
        Position(*(camera or LatLon(0.0, 0.0)), altitude_m),
        attitude[0],
        _RTK_ERROR_M if surveyed else _PLAIN_GPS_ERROR_M,
        _RTK_ERROR_M if surveyed else _BAROMETER_ERROR_M,
        attitude[1],
    )
    return replace(shot, pose=pose, launch_amsl_m=altitude_m - height_m, surveyed=surveyed)


def camera_clock_s(tags: Tags) -> float | None:
    """The camera's own clock, which may be set to anything."""
    date = tags.date("DateTimeOriginal")
    digits = tags.text("SubsecTimeOriginal")
    return date.timestamp() + (float(f"0.{digits}") if digits.isdecimal() else 0) if date else None


def _camera(tags: Tags) -> LatLon | None:
    in_exif = _degrees(tags, "GPSLatitude", "NS"), _degrees(tags, "GPSLongitude", "EW")
    in_xmp = (
        tags.number("dji:GpsLatitude", "sensefly:Latitude"),
        tags.number("dji:GpsLongitude", "dji:GpsLongtitude", "sensefly:Longitude"),
    )
    if tags.text("GPSStatus") == "V":  # Void: the last place at which there was a fix.
        return None
    for lat, lon in (in_xmp, in_exif):
        if lat is not None and lon is not None and is_fix(lat, lon):
            return LatLon(lat, lon)
    return None


def _degrees(tags: Tags, name: str, hemispheres: str) -> float | None:
    parts, hemisphere = tags.numbers(name), tags.text(f"{name}Ref").upper()
    if not parts or hemisphere not in tuple(hemispheres):
        return None
    degrees = sum(abs(part) / 60**place for place, part in enumerate(parts[:3]))
    return degrees if hemisphere == hemispheres[0] else -degrees


def _attitude(tags: Tags, settings: GeotagSettings) -> tuple[Quaternion, float] | None:
    """The camera's own angles, never the aircraft's when a gimbal lies between."""
    if turn := _turn(tags, "dji:GimbalRollDegree", "dji:GimbalPitchDegree", "dji:GimbalYawDegree"):
        # Most DJI gimbals follow the nose, and a yaw that does not may have drifted. Some models
        # write straight down with both roll and yaw turned by 180 degrees.
        yaws = tags.numbers("dji:GimbalYawDegree") + tags.numbers("dji:FlightYawDegree")
        doubt_deg = abs(math.remainder(yaws[0] - yaws[-1], 180)) / 2 / HEADING_TO_TILT_ERROR
        return turn, math.hypot(settings.angle_error_deg, doubt_deg)
    if turn := _turn(tags, *(f"parrot:Camera{axis}Degree" for axis in ("Roll", "Pitch", "Yaw"))):
        return turn, settings.angle_error_deg
    # In these, zero angles look straight down with the top of the picture ahead.
    for names in (
        ("sensefly:RollAngle", "sensefly:PitchAngle", "sensefly:Heading"),
        ("camera:Roll", "camera:Pitch", "camera:Yaw"),
    ):
        if turn := _turn(tags, *names):
            return compose(turn, from_degrees(0, -90, 0)), _AIRFRAME_ERROR_DEG
    return None


def _turn(tags: Tags, *names: str) -> Quaternion | None:
    angles = [angle for name in names if (angle := tags.number(name)) is not None]
    return from_degrees(*angles) if len(angles) == 3 else None


def _choose_lens(tags: Tags, settings: GeotagSettings) -> Lens | None:
    """The station's lens is for its own camera, and a card may come from any other."""
    if tags.size is None:
        return None
    width, height = tags.number("ExifImageWidth"), tags.number("ExifImageHeight")
    full_size = (int(width), int(height)) if width and height else tags.size
    if min(full_size) <= 0:
        return None
    if settings.lens and (settings.lens.width_px, settings.lens.height_px) == full_size:
        return lens_from_settings(settings.lens)
    # Makers disagree on whether their focal lengths include digital zoom.
    if (tags.number("DigitalZoomRatio") or 1) > 1.01:
        return None
    lens = _dji_calibration(tags) or _exif_lens(tags, *full_size)
    # Shrinking keeps a photo's shape. If that has changed, it was cut, and nobody knows where.
    if lens is None or abs(tags.size[0] * full_size[1] / (tags.size[1] * full_size[0]) - 1) > 0.02:
        return None
    return fit_lens(lens, *tags.size)


def _dji_calibration(tags: Tags) -> Lens | None:
    focal_px = tags.number("dji:CalibratedFocalLength")
    x_px, y_px = (tags.number(f"dji:CalibratedOpticalCenter{axis}") for axis in "XY")
    if not (focal_px and x_px and y_px and min(focal_px, x_px, y_px) >= 1):
        return None
    size = round(2 * x_px), round(2 * y_px)
    dewarp = Tags({"data": tags.text("dji:DewarpData").partition(";")[2]}).numbers("data")
    if tags.number("dji:DewarpFlag") == 1 or len(dewarp) != 9 or min(dewarp[:2]) < 1:
        return Lens(*size, focal_px, focal_px, x_px - 0.5, y_px - 0.5)
    fx_px, fy_px, right_px, down_px, k1, k2, p1, p2, k3 = dewarp
    centre = x_px - 0.5 + right_px, y_px - 0.5 + down_px
    return Lens(*size, fx_px, fy_px, *centre, (k1, k2, p1, p2, k3))


def _exif_lens(tags: Tags, width_px: int, height_px: int) -> Lens | None:
    by_equivalent = None
    if equivalent_mm := tags.number("FocalLengthIn35mmFilm"):
        if equivalent_mm < _FISHEYE_BELOW_MM:
            return None
        # The equivalent is for the whole sensor's diagonal, and 16:9 is cut from a 4:3 sensor.
        long_px, short_px = max(width_px, height_px), min(width_px, height_px)
        diagonal_px = math.hypot(long_px, short_px if short_px > 0.6 * long_px else 0.75 * long_px)
        width_mm = _FULL_FRAME_DIAGONAL_MM * width_px / diagonal_px
        by_equivalent = lens_from_sensor(equivalent_mm, width_mm, width_px, height_px)
    focal_mm, px_per_unit = tags.number("FocalLength"), tags.number("FocalPlaneXResolution")
    unit_mm = _MM_PER_UNIT.get(int(tags.number("FocalPlaneResolutionUnit") or 2))
    if not (focal_mm and px_per_unit and unit_mm and min(focal_mm, px_per_unit) > 0):
        return by_equivalent
    by_sensor = lens_from_sensor(focal_mm, width_px / px_per_unit * unit_mm, width_px, height_px)
    # Editors that shrink a photo may rewrite its size and leave the sensor's resolution.
    if by_equivalent and not 0.85 < by_sensor.fx_px / by_equivalent.fx_px < 1.15:
        return by_equivalent
    return by_sensor


def _taken_at(tags: Tags) -> datetime | None:
    if utc := tags.date("sensefly:UTCTime") or tags.date("dji:UTCAtExposure"):
        return utc
    local = tags.date("DateTimeOriginal")
    if local is None:
        return None
    zone = tags.text("OffsetTimeOriginal")
    try:
        return local - (datetime.strptime(zone, "%z").utcoffset() or timedelta())
    except ValueError:  # No zone is given, so the camera is taken to be on the station's.
        return local.replace(tzinfo=None).astimezone(timezone.utc)
