"""Sorts a field's frames into the latest visit and what is remembered of earlier ones."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from edge.records import Diagnosis, LatLon, Observation

VISIT = timedelta(hours=48)
"""Long enough for a survey that runs into a second day, too short for disease to move far."""
FORGOTTEN = timedelta(days=90)
JUDGED = ("diseased", "clear")


class Memory(NamedTuple):
    """A frame of an earlier visit."""

    place: LatLon
    diagnosis: Diagnosis
    age_days: float


def latest_visit(observations: Iterable[Observation]) -> list[Observation]:
    """The frames within VISIT of the newest. Simulated frames never mix with real ones."""
    frames = list(observations)
    frames = [frame for frame in frames if not frame.simulated] or frames
    if not frames:
        return []
    newest = max(frame.observed_at for frame in frames)
    return [frame for frame in frames if newest - frame.observed_at <= VISIT]


def memories(frames: Iterable[Observation], now: datetime) -> list[Memory]:
    """Those that were judged and placed, and are not too old to matter."""
    return [
        Memory(frame.centre, frame.diagnosis, max((now - frame.observed_at) / timedelta(1), 0))
        for frame in frames
        if frame.centre
        and frame.diagnosis.verdict in JUDGED
        and now - frame.observed_at < FORGOTTEN
    ]


def before_visit(observations: Iterable[Observation], visit: list[Observation]) -> list[Memory]:
    """What was known when `visit` began."""
    if not visit:
        return []
    began = min(frame.observed_at for frame in visit)
    alike = (frame for frame in observations if frame.simulated == visit[0].simulated)
    return memories((frame for frame in alike if frame.observed_at < began), began)
