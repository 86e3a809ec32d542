"""Flat coordinates for one field."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pyproj
import shapely
from shapely.geometry.base import BaseGeometry

from edge.records import Field, LatLon

Shape = TypeVar("Shape", bound=BaseGeometry)
XY = tuple[float, float]
"""Metres east and north."""


class LocalFrame:
    """Metres east and north of an origin, where grid north is true north."""

    def __init__(self, origin: LatLon) -> None:
        self.origin = origin
        self._projection = pyproj.Proj(
            proj="aeqd", lat_0=origin.lat, lon_0=origin.lon, ellps="WGS84"
        )

    @classmethod
    def of(cls, field: Field) -> LocalFrame:
        centre = field.boundary.centroid
        return cls(LatLon(centre.y, centre.x))

    def to_xy(self, lat: float, lon: float) -> XY:
        x_m, y_m = self._projection(lon, lat)
        return x_m, y_m

    def to_latlon(self, x_m: float, y_m: float) -> LatLon:
        lon, lat = self._projection(x_m, y_m, inverse=True)
        return LatLon(lat, lon)

    def shape_to_xy(self, shape: Shape) -> Shape:
        return reproject(shape, self._projection)

    def shape_to_lonlat(self, shape: Shape) -> Shape:
        return reproject(shape, lambda x, y: self._projection(x, y, inverse=True))


def reproject(shape: Shape, move: Callable[[Any, Any], tuple[Any, Any]]) -> Shape:
    """`move` takes and returns arrays of x and of y, as pyproj does."""
    return shapely.transform(shape, lambda xy: np.column_stack(move(xy[:, 0], xy[:, 1])))
