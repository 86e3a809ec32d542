"""From the times on a station's clock to UTC."""

from __future__ import annotations

import logging
import math
from datetime import datetime, timedelta, timezone, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from edge.context.stamps import Floats, offset_s
from edge.context.weather.readings import Readings
from edge.errors import UserError
from edge.records import LatLon

log = logging.getLogger(__name__)


def parse_zone(name: str) -> tzinfo:
    if not math.isnan(offset := offset_s(name.strip())) and abs(offset) <= 14 * 3600:
        return timezone(timedelta(seconds=offset))
    known = {zone.casefold(): zone for zone in available_timezones()}
    if (key := name.strip().casefold().replace(" ", "_")) not in known:
        raise UserError(f"Unknown time zone '{name}'. Write it as America/Chicago, UTC or UTC-6.")
    return ZoneInfo(known[key])


def utc_s(path: Path, readings: Readings, given: str | None, field: LatLon) -> Floats:
    """By the file's own offsets, else the zone given, else that of the station or the field."""
    face_s, offsets = readings.stamps
    zone = parse_zone(given) if given else None
    if np.isfinite(offsets).all():
        if zone and not np.isin(offsets, [*_offsets(zone, face_s), 0]).any():
            log.warning("%s states its own time zone, which is used instead of %s.", path, given)
        return face_s - offsets
    if zone is None:
        import tzfpy

        lat, lon = readings.place or field
        zone = parse_zone(tzfpy.get_tz(lon, lat) or "UTC")
        log.warning("%s names no time zone, so %s is assumed; else give --timezone.", path, zone)
    standard_s = face_s - min(_offsets(zone, face_s))
    local_s = standard_s if readings.standard_time else _civil(face_s, zone)
    if np.isnan(local_s).any():
        log.warning("%s has the hour that summer time skips, so it is read as standard time.", path)
        local_s = standard_s
    return np.where(np.isfinite(offsets), face_s - offsets, local_s)


def _offsets(zone: tzinfo, face_s: Floats) -> list[float]:
    """In January and July of the last year."""
    year = datetime.fromtimestamp(face_s.max(), timezone.utc).year
    moments = (datetime(year, month, 15, tzinfo=zone) for month in (1, 7))
    return [(moment.utcoffset() or timedelta()).total_seconds() for moment in moments]


def _civil(face_s: Floats, zone: tzinfo) -> Floats:
    """NaN for a time that never was. Of a time that came twice, the first is summer time."""
    faces = pd.DatetimeIndex(face_s.astype("datetime64[s]"))
    summer = ~faces.duplicated(keep="last" if face_s[0] > face_s[-1] else "first")
    moments = faces.tz_localize(zone, ambiguous=summer, nonexistent="NaT")
    return np.asarray((moments - pd.Timestamp(0, tz="UTC")).total_seconds())
