"""The records that pass between the station's parts. Unknown values are None."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from shapely import MultiPolygon, Polygon
    from shapely.geometry.base import BaseGeometry

Crop = Literal["maize", "cotton"]
Verdict = Literal["diseased", "clear", "cannot_tell", "unreadable"]
Quaternion = tuple[float, float, float, float]
"""w, x, y, z."""
Box = tuple[int, int, int, int]
"""x0, y0, x1, y1 in the photo's own pixels."""


class LatLon(NamedTuple):
    lat: float
    lon: float


class Position(NamedTuple):
    lat: float
    lon: float
    alt_amsl_m: float


@dataclass(frozen=True)
class Field:
    """A field. Its shapes are in WGS 84, with x the longitude."""

    name: str
    crop: Crop
    boundary: Polygon | MultiPolygon
    canopy_height_m: float | None = None
    obstacles: tuple[BaseGeometry, ...] = ()
    """Wires, pivots and trees, before the guard's buffer is added."""
    dem: Path | None = None


Resistance = Literal["susceptible", "moderate", "resistant"]
Input = Literal["fungicide", "insecticide", "irrigation", "feed"]


@dataclass(frozen=True)
class Agronomy:
    """What the grower knows of this season's crop."""

    sown: date | None = None
    stage: tuple[str, date] | None = None
    """A growth stage, and the day that it was seen."""
    resistance: tuple[tuple[str, Resistance], ...] = ()
    """By disease. The rating under "all" serves for the others."""
    applied: tuple[tuple[Input, date], ...] = ()


@dataclass(frozen=True, eq=False)
class Scene:
    """A field's pixels in one day's satellite image."""

    day: date
    sensor: str
    pixel_m: float
    clear_share: float | None
    lat: NDArray[np.floating[Any]]
    lon: NDArray[np.floating[Any]]
    inner: NDArray[np.bool_]
    """Far enough from the edge to be all crop."""
    indices: dict[str, NDArray[np.floating[Any]]]
    """NaN under cloud, shadow and fill. There is always "ndvi"."""


class Stress(NamedTuple):
    """How a satellite pixel stands against its field and its own past."""

    lat: float
    lon: float
    pixel_m: float
    deviations: float
    """Positive where the crop looks worse than expected."""


@dataclass(frozen=True)
class Outlook:
    """What is known of a field before it is flown. It says where to look, and is no diagnosis."""

    weather_risk: float | None = None
    """0 where recent weather allowed no infection, to 1."""
    stress: tuple[Stress, ...] = ()


@dataclass(frozen=True)
class Lens:
    """A pinhole camera with Brown distortion, in OpenCV's pixel conventions."""

    width_px: int
    height_px: int
    fx_px: float
    fy_px: float
    cx_px: float
    cy_px: float
    distortion: tuple[float, float, float, float, float] = (0.0, 0.0, 0.0, 0.0, 0.0)
    """k1, k2, p1, p2, k3."""


@dataclass(frozen=True)
class CameraPose:
    """Where the camera was at exposure. Errors are one standard deviation per axis."""

    position: Position
    rotation: Quaternion
    """Turns camera axes (x along the view, y image right, z image down) into north-east-down."""
    horizontal_error_m: float
    vertical_error_m: float
    angle_error_deg: float


@dataclass(frozen=True)
class Exposure:
    """When a frame was taken, on each clock that reported it."""

    station_s: float
    """Best estimate on the station clock: a trigger report's arrival, or a video frame's
    arrival less the stream's latency. Shutter lag is not yet added."""
    error_s: float
    boot_s: float | None = None
    """The autopilot's boot clock, never a camera's."""
    utc_s: float | None = None
    """The autopilot's UTC, never a camera's."""


@dataclass(frozen=True)
class Frame:
    """A picture from the aircraft: a file's bytes, or a video frame's RGB pixels."""

    name: str
    image: bytes | NDArray[np.uint8]
    exposure: Exposure | None
    lens: Lens | None


@dataclass(frozen=True)
class Detection:
    disease: str
    confidence: float
    severity: float | None
    """Diseased share of the leaf area, where it was measured."""
    box: Box
    lat: float | None = None
    lon: float | None = None
    error_m: float | None = None
    area_m2: float | None = None


@dataclass(frozen=True)
class Diagnosis:
    verdict: Verdict
    reason: str | None = None
    assessed: tuple[str, ...] = ()
    """The diseases that this frame's GSD resolves. `clear` covers these alone."""
    detections: tuple[Detection, ...] = ()
    diseased_share: float | None = None
    """Share of the frame's crop tiles that show disease."""


class Sampling(NamedTuple):
    """What a stop may stand for in the field's incidence. It is settled before the photo."""

    representative: bool
    """No earlier find led to it."""
    suspect: bool = False
    """The priors marked its ground."""
    ground_share: float = 1.0
    """The share of the field that is as suspect, or as unsuspected."""


@dataclass(frozen=True)
class Observation:
    """One frame, diagnosed and placed."""

    file: str
    observed_at: datetime
    crop: Crop
    field: str | None
    model: str
    diagnosis: Diagnosis
    camera: LatLon | None = None
    centre: LatLon | None = None
    """The middle of the frame on the canopy."""
    gsd_mm: float | None = None
    area_m2: float | None = None
    simulated: bool = False
    sampling: Sampling | None = None
    """Of a stop that the station chose."""
