"""Poses for a card's photos, from the telemetry log of their flight."""

from __future__ import annotations

import bisect
import logging
import math
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

from edge.errors import UserError
from edge.frames.card.pairing import pair_by_rhythm
from edge.frames.card.shot import Shot, camera_clock_s
from edge.frames.card.tags import read_tags
from edge.geo.projection import WGS84, is_fix
from edge.link.mavlink import is_autopilot_heartbeat
from edge.link.poses import PoseHistory
from edge.link.tlog import read_tlog
from edge.link.triggers import LoggedTriggers
from edge.records import Exposure, LatLon
from edge.settings.geotag import GeotagSettings

log = logging.getLogger(__name__)

_REPORT_ERROR_S = 0.2
_SAME_PLACE_M = 30.0


class LoggedFlight:
    def __init__(
        self, tlog: Path, photos: list[Path], settings: GeotagSettings, vehicle_id: int | None
    ) -> None:
        self._poses = PoseHistory(settings, keep_s=math.inf)
        self._homes: list[tuple[float, LatLon]] = []
        self._exposures = _pair(photos, self._read(tlog, vehicle_id))
        posed = sum(self._poses.pose_at(each) is not None for each in self._exposures.values())
        if not posed:
            raise UserError(
                f"{tlog} does not say where the camera was and pointed at any trigger. If the "
                "camera has no gimbal that reports its angles, set geotag.mount to fixed."
            )
        if posed < len(photos):
            log.warning(
                "%d of %d photos get no pose from %s.", len(photos) - posed, len(photos), tlog
            )

    def apply(self, photo: Path, shot: Shot) -> Shot:
        """The log's pose and time in place of the photo's own, where the log has them."""
        exposure = self._exposures.get(photo)
        pose = self._poses.pose_at(exposure) if exposure else None
        if exposure is None or pose is None:
            return shot
        lat, lon, _ = pose.position
        if shot.camera and WGS84.inv(lon, lat, *shot.camera[::-1])[2] > _SAME_PLACE_M:
            log.warning("%s was not taken where the log says. Its own tags are used.", photo)
            return shot
        homes = bisect.bisect(self._homes, exposure.station_s, key=lambda home: home[0])
        return replace(
            shot,
            camera=LatLon(lat, lon) if is_fix(lat, lon) else shot.camera,
            pose=pose,
            launch_amsl_m=self._poses.home_altitude_at(exposure),
            launch=self._homes[homes - 1][1] if homes else None,
            ranged_amsl_m=self._poses.ranged_altitude_at(exposure),
            surveyed=False,
            taken_at=datetime.fromtimestamp(exposure.station_s, timezone.utc),
        )

    def _read(self, tlog: Path, vehicle_id: int | None) -> list[Exposure]:
        """Feed the history, and return the triggers, each once."""
        triggers = LoggedTriggers()
        for received in read_tlog(tlog):
            message = received.message
            if vehicle_id is None and is_autopilot_heartbeat(message):
                vehicle_id = received.sender.system
            if received.sender.system == vehicle_id or received.kind == "TIMESYNC":
                self._poses.update(received)
            if received.sender.system != vehicle_id:
                continue
            if received.kind == "HOME_POSITION":
                home = LatLon(message.latitude / 1e7, message.longitude / 1e7)
                if is_fix(*home):
                    self._homes.append((received.at_s, home))
            triggers.update(received)
        return triggers.exposures()


def _pair(photos: list[Path], triggers: list[Exposure]) -> dict[Path, Exposure]:
    clocks = ((camera_clock_s(read_tags(photo)), photo) for photo in photos if photo.is_file())
    dated = sorted((clock_s, photo) for clock_s, photo in clocks if clock_s is not None)
    timed = sorted(zip(_steady_times_s(triggers), triggers, strict=True), key=lambda pair: pair[0])
    pairs = pair_by_rhythm([clock_s for clock_s, _ in dated], [time_s for time_s, _ in timed])
    return {dated[photo][1]: timed[trigger][1] for photo, trigger in pairs.items()}


def _steady_times_s(triggers: list[Exposure]) -> list[float]:
    """The triggers' times on the autopilot's UTC if all have it, since a radio delays some."""
    utcs_s = [each.utc_s for each in triggers if each.utc_s is not None]
    if len(utcs_s) == len(triggers):
        return utcs_s
    return [each.station_s for each in triggers]
