"""What goes into the flight logic besides telemetry, and what comes out."""

from dataclasses import dataclass
from typing import Literal

from edge.records import Diagnosis, Field, LatLon, Outlook, Position, Sampling
from edge.scout.aircraft import Setup
from edge.settings.flight import FlightSettings
from edge.survey.visits import Memory


@dataclass(frozen=True)
class Begin:
    """The technician grants authority."""

    system_id: int
    field: Field
    highest_ground_m: float | None
    """Above the launch point. Not needed with a DEM."""
    setup: Setup
    settings: FlightSettings
    stops: tuple[tuple[LatLon, Diagnosis], ...] = ()
    """What this survey has photographed so far."""
    outlook: Outlook = Outlook()  # noqa: RUF009 (it is frozen)
    earlier: tuple[Memory, ...] = ()
    """What earlier visits saw."""
    others: tuple[tuple[LatLon, Diagnosis], ...] = ()
    """What other aircraft and camera cards have shown during this survey."""


@dataclass(frozen=True)
class Halt:
    reason: str


@dataclass(frozen=True)
class PhotoDone:
    stop: LatLon
    diagnosis: Diagnosis | None
    """None when no photo could be taken and recorded."""
    worth_retaking: bool


@dataclass(frozen=True)
class Seen:
    """Frames of the field from another aircraft or a camera card."""

    frames: tuple[tuple[LatLon, Diagnosis], ...]


@dataclass(frozen=True)
class Tick:
    """Time to look at the aircraft and decide."""


Event = Begin | Halt | PhotoDone | Seen | Tick


@dataclass(frozen=True)
class Reposition:
    """A flight command. Only the guard makes one."""

    target: Position


@dataclass(frozen=True)
class Bound:
    """The aircraft is setting out for a new place."""

    purpose: Literal["stop", "home"]
    destination: Position


@dataclass(frozen=True)
class Aim:
    """Point the camera down, zoom and focus."""


@dataclass(frozen=True)
class Shoot:
    stop: LatLon
    sampling: Sampling | None = None


@dataclass(frozen=True)
class Tell:
    """News for the pilot."""

    text: str


@dataclass(frozen=True)
class Refused:
    reasons: tuple[str, ...]


@dataclass(frozen=True)
class Ended:
    """Authority is over."""

    reason: str
    complete: bool = False


Effect = Reposition | Bound | Aim | Shoot | Tell | Refused | Ended
