"""A weather file's rows, with a time and metric values each."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from edge.context.stamps import Floats, Stamps


@dataclass(frozen=True)
class Options:
    """What the user says of a file."""

    timezone: str | None = None
    units: str | None = None
    date_order: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Readings:
    stamps: Stamps
    values: dict[str, Floats]
    """By the quantity's name."""
    standard_time: bool = False
    """The clock is known to ignore summer time."""
    place: tuple[float, float] | None = None
    """The station's latitude and longitude."""
