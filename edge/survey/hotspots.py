"""Merges detections into hotspots, so that a patch of disease has one alert id.

A hotspot is a set of spots, the places where its disease was photographed. It carries running
totals, so adding a frame costs the same however large the patch has grown.
"""

from __future__ import annotations

import math
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple, Protocol, get_args

from edge.records import Crop, Detection, Observation

LINK_M = 30.0
"""Reaches the diagonal neighbour of a stop on a 20 m grid."""
SPOT_M = 3.0
"""Detections closer than this cannot be told apart by GPS, and count as one place."""
SEASON_GAP = timedelta(days=90)
SEVERITY_LEVELS = (0.05, 0.20)
SHARE_LEVELS = (0.20, 0.50)
MATERIAL_GROWTH = 2.0
MATERIAL_SEVERITY = 0.05
MATERIAL_GAP = timedelta(hours=12)
REJECTED_M = 10.0
REJECTED_FOR = timedelta(days=14)
"""A rejection silences only the ground that was walked, and only until disease could appear."""
_EARTH_RADIUS_M = 6_371_000.0

Event = Literal["new", "update", "end"]
Level = Literal["low", "moderate", "high"]
Point = tuple[float, float, float]
"""Metres from the Earth's centre, which needs no special case at the date line."""


@dataclass(frozen=True)
class Counts:
    """What was measured on foot."""

    plants_affected: int | None = None
    plants_checked: int | None = None
    severity_pct: float | None = None
    insects_per_leaf: float | None = None
    leaf: Literal["top", "middle", "bottom"] | None = None
    """The highest leaves affected."""

    @property
    def plants_affected_pct(self) -> float | None:
        if self.plants_affected is None or not self.plants_checked:
            return None
        return 100 * self.plants_affected / self.plants_checked


@dataclass(frozen=True)
class Review:
    """A check on foot."""

    checked_at: datetime
    disease: str | None
    """None where nothing was found."""
    counts: Counts = Counts()
    note: str | None = None


@dataclass(frozen=True)
class Alert:
    """The payload of the `alerts` topic."""

    schema: int
    id: str
    revision: int
    event: Event
    field: str | None
    crop: Crop
    disease: str
    confidence: float
    severity: float | None
    level: Level | None
    lat: float | None
    lon: float | None
    error_m: float | None
    area_m2: float | None
    observed_at: datetime
    confirmed: bool | None
    advice: dict[str, Any] | None
    model: str
    simulated: bool
    called: str
    counts: Counts | None


class Kind(NamedTuple):
    """Only findings of one kind are ever merged."""

    field: str | None
    crop: Crop
    disease: str
    simulated: bool


@dataclass(frozen=True)
class Spot:
    """A place with disease, at the position of one real detection."""

    lat: float
    lon: float
    error_m: float | None
    area_m2: float
    """The most diseased canopy that any one frame showed here, so a retake adds nothing."""

    @property
    def point(self) -> Point:
        lat, lon = math.radians(self.lat), math.radians(self.lon)
        ring_m = _EARTH_RADIUS_M * math.cos(lat)
        return ring_m * math.cos(lon), ring_m * math.sin(lon), _EARTH_RADIUS_M * math.sin(lat)


@dataclass(frozen=True)
class Totals:
    spots: int = 0
    x_m: float = 0.0
    y_m: float = 0.0
    z_m: float = 0.0
    area_m2: float = 0.0
    severities: int = 0
    severity: float = 0.0
    shares: int = 0
    share: float = 0.0

    def __add__(self, other: Totals) -> Totals:
        return Totals(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    @property
    def middle(self) -> Point:
        return self.x_m / self.spots, self.y_m / self.spots, self.z_m / self.spots


@dataclass(frozen=True)
class Hotspot:
    id: str
    kind: Kind
    first_seen: datetime
    last_seen: datetime
    model: str
    confidence: float
    """That of its surest detection."""
    position: Spot | None
    totals: Totals = Totals()
    announced: Alert | None = None
    announced_spots: int = 0
    review: Review | None = None

    @property
    def confirmed(self) -> bool | None:
        return None if self.review is None else self.review.disease is not None

    @property
    def disease(self) -> str:
        """As found on foot. `kind` keeps the model's call."""
        return (self.review and self.review.disease) or self.kind.disease

    @property
    def last_known(self) -> datetime:
        return max(self.last_seen, self.review.checked_at) if self.review else self.last_seen

    @property
    def severity(self) -> float | None:
        if self.review and self.review.counts.severity_pct is not None:
            return self.review.counts.severity_pct / 100
        return self.totals.severity / self.totals.severities if self.totals.severities else None

    @property
    def area_m2(self) -> float | None:
        """Diseased canopy that was photographed. The ground between stops is not counted."""
        return self.totals.area_m2 or None

    @property
    def level(self) -> Level | None:
        if self.severity is not None:
            return _level(self.severity, *SEVERITY_LEVELS)
        if self.totals.shares:
            return _level(self.totals.share / self.totals.shares, *SHARE_LEVELS)
        return None


class HotspotIndex(Protocol):
    """Where hotspots and their spots are kept."""

    def near(self, kind: Kind, point: Point, radius_m: float) -> list[Hotspot]:
        """The hotspots with a spot in reach, called or found to be this, in the order opened."""

    def unplaced(self, kind: Kind, day: datetime) -> Hotspot | None:
        """The unchecked hotspot that gathers this day's findings without a position."""

    def nearest_spot(self, hotspot_id: str, point: Point, radius_m: float) -> Spot | None: ...

    def save(self, hotspot: Hotspot) -> None: ...

    def save_spot(self, hotspot_id: str, spot: Spot) -> None:
        """Add the spot, or replace the hotspot's spot at the very same position."""

    def join(self, ended_id: str, survivor_id: str) -> None:
        """Hand one hotspot's spots to another."""


def merge(observation: Observation, index: HotspotIndex) -> list[Alert]:
    """Add a frame's detections to the hotspots, and return the alerts that this earns."""
    touched: dict[str, Hotspot] = {}
    ended: list[Hotspot] = []
    survivors: set[str] = set()
    for spot, detections in _sightings(observation.diagnosis.detections):
        seen = _hotspot_of(observation, detections, spot)
        if _was_rejected(seen, index):
            continue
        hotspot, *younger = _neighbours(seen, index) or [replace(seen, totals=Totals())]
        for other in younger:
            index.join(other.id, hotspot.id)
            touched.pop(other.id, None)
            hotspot = _combine(hotspot, other)
            survivors.add(hotspot.id)
        ended += younger
        hotspot = _combine(hotspot, seen)
        if spot:
            hotspot = _with_spot(hotspot, spot, index)
        index.save(hotspot)
        touched[hotspot.id] = hotspot

    alerts = []
    for hotspot in touched.values():
        hotspot = _recentred(hotspot, index)
        if hotspot.id in survivors or _changed_materially(hotspot):
            alert = _alert(hotspot, "update" if hotspot.announced else "new")
            hotspot = replace(hotspot, announced=alert, announced_spots=hotspot.totals.spots)
            alerts.append(alert)
        index.save(hotspot)
    # A hotspot that opened and joined another within this frame was never heard of.
    return alerts + [_alert(hotspot, "end") for hotspot in ended if hotspot.announced]


def reviewed(hotspot: Hotspot, review: Review) -> tuple[Hotspot, Alert]:
    """The hotspot after a check on foot, and the alert that tells of it."""
    hotspot = replace(hotspot, review=review)
    alert = _alert(hotspot, "update" if hotspot.confirmed else "end")
    return replace(hotspot, announced=alert, announced_spots=hotspot.totals.spots), alert


def _sightings(detections: Sequence[Detection]) -> Iterator[tuple[Spot | None, list[Detection]]]:
    """Group one frame's detections by disease and place, each group led by its surest."""
    groups: dict[str, dict[Point | None, list[Detection]]] = {}
    for detection in sorted(detections, key=lambda detection: -detection.confidence):
        places = groups.setdefault(detection.disease, {})
        place = None
        if spot := _spot_of([detection]):
            point = spot.point
            place = next((p for p in places if p and math.dist(p, point) <= SPOT_M), point)
        places.setdefault(place, []).append(detection)
    for places in groups.values():
        for group in places.values():
            yield _spot_of(group), group


def _spot_of(detections: Sequence[Detection]) -> Spot | None:
    surest = detections[0]
    if surest.lat is None or surest.lon is None:
        return None
    area_m2 = sum(detection.area_m2 or 0.0 for detection in detections)
    return Spot(surest.lat, surest.lon, surest.error_m, area_m2)


def _hotspot_of(frame: Observation, detections: Sequence[Detection], spot: Spot | None) -> Hotspot:
    measured = [detection.severity for detection in detections if detection.severity is not None]
    share = frame.diagnosis.diseased_share
    return Hotspot(
        id=secrets.token_hex(8),
        kind=Kind(frame.field, frame.crop, detections[0].disease, frame.simulated),
        first_seen=frame.observed_at,
        last_seen=frame.observed_at,
        model=frame.model,
        confidence=detections[0].confidence,
        position=spot,
        totals=Totals(
            severities=len(measured),
            severity=sum(measured),
            shares=int(share is not None),
            share=share or 0.0,
        ),
    )


def _neighbours(seen: Hotspot, index: HotspotIndex) -> list[Hotspot]:
    if seen.position is None:
        unplaced = index.unplaced(seen.kind, seen.last_seen)
        return [unplaced] if unplaced else []
    near = [
        hotspot
        for hotspot in index.near(seen.kind, seen.position.point, LINK_M)
        if hotspot.confirmed is not False
        and max(hotspot.first_seen - seen.last_seen, seen.last_seen - hotspot.last_seen)
        <= SEASON_GAP
    ]
    # A checked hotspot never ends by joining another, so that its counts are not lost.
    checked = [hotspot for hotspot in near if hotspot.review][:1]
    return checked + [hotspot for hotspot in near if not hotspot.review]


def _was_rejected(seen: Hotspot, index: HotspotIndex) -> bool:
    return seen.position is not None and any(
        hotspot.confirmed is False
        and hotspot.first_seen - REJECTED_FOR <= seen.last_seen <= hotspot.last_known + REJECTED_FOR
        for hotspot in index.near(seen.kind, seen.position.point, REJECTED_M)
    )


def _combine(older: Hotspot, other: Hotspot) -> Hotspot:
    latest = other if other.last_seen >= older.last_seen else older
    return replace(
        older,
        first_seen=min(older.first_seen, other.first_seen),
        last_seen=latest.last_seen,
        model=latest.model,
        confidence=max(older.confidence, other.confidence),
        totals=older.totals + other.totals,
    )


def _with_spot(hotspot: Hotspot, spot: Spot, index: HotspotIndex) -> Hotspot:
    known = index.nearest_spot(hotspot.id, spot.point, SPOT_M)
    if known is None:
        index.save_spot(hotspot.id, spot)
        return replace(hotspot, totals=hotspot.totals + Totals(1, *spot.point, spot.area_m2))
    if spot.area_m2 <= known.area_m2:
        return hotspot
    index.save_spot(hotspot.id, replace(known, area_m2=spot.area_m2))
    return replace(hotspot, totals=hotspot.totals + Totals(area_m2=spot.area_m2 - known.area_m2))


def _recentred(hotspot: Hotspot, index: HotspotIndex) -> Hotspot:
    """Move to a spot clearly nearer the middle. The middle itself may be healthy crop."""
    if hotspot.position is None:
        return hotspot
    middle = hotspot.totals.middle
    nearer_m = math.dist(hotspot.position.point, middle) - SPOT_M
    better = index.nearest_spot(hotspot.id, middle, nearer_m) if nearer_m > 0 else None
    return replace(hotspot, position=better) if better else hotspot


def _changed_materially(hotspot: Hotspot) -> bool:
    told, position = hotspot.announced, hotspot.position
    if told is None:
        return True
    doubled = position is not None and (
        hotspot.totals.spots >= MATERIAL_GROWTH * hotspot.announced_spots
    )
    if hotspot.review:  # Someone has been there, so only its spreading or worsening is news.
        levels = (None, *get_args(Level))
        return doubled or levels.index(hotspot.level) > levels.index(told.level)
    return (
        hotspot.level != told.level
        or (hotspot.severity is None) != (told.severity is None)
        or abs((hotspot.severity or 0.0) - (told.severity or 0.0)) >= MATERIAL_SEVERITY
        or (
            position is not None
            and (
                (position.lat, position.lon) != (told.lat, told.lon)
                or doubled
                or hotspot.last_seen - told.observed_at >= MATERIAL_GAP
            )
        )
    )


def _alert(hotspot: Hotspot, event: Event) -> Alert:
    position = hotspot.position
    return Alert(
        schema=1,
        id=hotspot.id,
        revision=hotspot.announced.revision + 1 if hotspot.announced else 1,
        event=event,
        confidence=hotspot.confidence,
        severity=hotspot.severity,
        level=hotspot.level,
        lat=position.lat if position else None,
        lon=position.lon if position else None,
        error_m=position.error_m if position else None,
        area_m2=hotspot.area_m2,
        observed_at=hotspot.last_seen,
        confirmed=hotspot.confirmed,
        advice=None,
        model=hotspot.model,
        called=hotspot.kind.disease,
        counts=hotspot.review.counts if hotspot.review else None,
        **hotspot.kind._replace(disease=hotspot.disease)._asdict(),
    )


def _level(value: float, moderate: float, high: float) -> Level:
    return "high" if value >= high else "moderate" if value >= moderate else "low"
