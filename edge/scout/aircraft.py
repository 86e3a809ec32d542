"""What the flight logic knows of the aircraft, whichever autopilot it has."""

import math
from dataclasses import dataclass

from edge.records import LatLon, Position


@dataclass(frozen=True)
class FenceZone:
    """A polygon, or with a radius, a circle round its one point."""

    inclusion: bool
    points: tuple[LatLon, ...]
    radius_m: float | None = None


@dataclass(frozen=True)
class Setup:
    """The autopilot's safety settings. Heights and the radius are measured from home."""

    problems: tuple[str, ...] = ()
    """What must be put right before a survey, each with its remedy."""
    zones: tuple[FenceZone, ...] = ()
    fence_radius_m: float | None = None
    fence_top_m: float | None = None
    fence_bottom_m: float | None = None
    fence_margin_m: float = 0.0
    battery_failsafe_percent: float = 0.0


@dataclass(frozen=True)
class Gps:
    has_3d_fix: bool
    satellites: int | None
    error_m: float | None
    hdop: float | None


@dataclass(frozen=True)
class Aircraft:
    """A snapshot. A reading that was never heard is None, and infinitely old."""

    now_s: float
    """The station clock, which times the link."""
    boot_s: float = 0.0
    """The autopilot's clock, which times the flight."""
    unsupported: str | None = None
    """Why this kind of aircraft cannot be commanded."""
    simulated: bool = False
    mode: str = "unknown"
    obeying_mode: str = "GUIDED"
    armed: bool = False
    airborne: bool = False
    failsafe: bool = False
    fence_switched_off: bool = False
    reconnections: int = 0
    """Counts reboots and link losses."""
    interruptions: int = 0
    """Counts mode changes, failsafes, reboots and link losses, so that none slips by unseen."""
    last_interruption: str = ""
    position: Position | None = None
    speed_m_s: float = 0.0
    turn_rate_deg_s: float = 0.0
    home: Position | None = None
    target: Position | None = None
    """The autopilot's own report of where it is flying to."""
    gps: Gps | None = None
    battery_percent: float | None = None
    clearance_m: float | None = None
    """Height above whatever the rangefinder sees."""
    link_age_s: float = math.inf
    mode_age_s: float = math.inf
    position_age_s: float = math.inf
    target_age_s: float = math.inf
