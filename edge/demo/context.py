"""Made-up weather and a made-up satellite scene, imported as a user's files would be."""

from __future__ import annotations

import math
from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import shapely
from rasterio.transform import from_origin

from edge.advice.adviser import Adviser
from edge.context.satellite.importing import import_scenes
from edge.context.weather.importing import import_weather
from edge.context.weather.readings import Options
from edge.geo.local import XY
from edge.records import LatLon
from edge.settings.advice import AdviceSettings
from edge.sim.field import SimField
from edge.store import Store

WET_HOURS = {"wet": 14, "dry": 0}
_PATCH_RADIUS_M = 35.0
_PIXEL_M = 10
_RETAKE_M = 5


def give_weather(store: Store, field: SimField, folder: Path, kind: str, now: datetime) -> None:
    """A warm week and three days' forecast, with long dews or none."""
    rows = ["time,temperature (C),humidity (%),wind (m/s)"]
    for hour in range(-7 * 24, 3 * 24 + 2):
        humidity = 97 if hour % 24 < WET_HOURS[kind] else 45
        rows.append(f"{now + timedelta(hours=hour):%Y-%m-%dT%H:00Z},25,{humidity},2")
    path = folder / f"{kind}-weather.csv"
    path.write_text("\n".join(rows))
    import_weather(store, field.record, path, Options(), now)


def give_anomaly(store: Store, field: SimField, folder: Path, now: datetime) -> None:
    west, south, east, north = field.boundary_xy.bounds
    x, y = np.meshgrid(np.arange(west, east, _PIXEL_M), np.arange(north, south, -_PIXEL_M))
    patch_x, patch_y = _patch(field)
    poor = np.hypot(x + _PIXEL_M / 2 - patch_x, y - _PIXEL_M / 2 - patch_y) <= _PATCH_RADIUS_M
    bands = {"B04": np.full(x.shape, 0.04), "B08": np.where(poor, 0.2, 0.4), "SCL": 0 * x + 4}
    lat, lon = field.frame.origin
    path = folder / f"made-up-scene-{now:%Y-%m-%d}.tif"
    with rasterio.open(
        path,
        "w",
        "GTiff",
        *x.shape[::-1],
        len(bands),
        f"+proj=aeqd +lat_0={lat} +lon_0={lon} +datum=WGS84",
        from_origin(west, north, _PIXEL_M, _PIXEL_M),
        "float32",
    ) as raster:
        raster.write(np.array(list(bands.values()), np.float32))
        raster.descriptions = tuple(bands)
    import_scenes(store, field.record, [path])


def first_stop_in_patch(field: SimField, photographed: Iterable[LatLon]) -> int | None:
    """Counted from 1. A retake is no new stop."""
    number, last = 0, (math.inf, math.inf)
    for place in (field.frame.to_xy(*each) for each in photographed):
        number, last = number + (math.dist(place, last) > _RETAKE_M), place
        if math.dist(place, _patch(field)) <= _PATCH_RADIUS_M:
            return number
    return None


def urgencies(
    store: Store, field: SimField, folder: Path, flown_in: str, now: datetime
) -> list[dict[str, Any]]:
    """Each hotspot's advice in both weathers. The store is left with the one that was flown in."""
    adviser, rows = Adviser(store, AdviceSettings()), dict[str, dict[str, Any]]()
    for kind in sorted(WET_HOURS, key=lambda kind: kind == flown_in):
        give_weather(store, field, folder, kind, now)
        for hotspot, advice in adviser.on_field(field.record, now):
            row = rows.setdefault(hotspot.id, {"id": hotspot.id, "disease": hotspot.disease})
            row |= {kind: advice.urgency, f"{kind}_label": advice.actions[0].label}
    return list(rows.values())


def _patch(field: SimField) -> XY:
    """The far end of the field, whatever grows there, so that the scene gives no answer away."""
    corners = shapely.get_coordinates(field.boundary_xy.buffer(-_PATCH_RADIUS_M - _PIXEL_M))
    x, y = max(corners.tolist(), key=lambda corner: math.dist(corner, field.launch_xy))
    return x, y
