"""One shape of a file, and what the formats share in building it."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyproj
from shapely import LineString, Point, Polygon
from shapely.geometry.base import BaseGeometry

from edge.errors import UserError
from edge.geo.local import reproject


class Drawn(NamedTuple):
    shape: BaseGeometry
    """A point, line or polygon in WGS 84, with x the longitude."""
    names: tuple[str, ...] = ()
    """Its name and attributes, by which it can be picked."""
    keep_out: bool = False
    """The file itself marks it as a place not to enter."""


def point(position: Any) -> Point:
    return Point(_flat([position])[0])


def line(positions: Any) -> LineString:
    return LineString(_flat(positions))


def polygon(rings: Any) -> Polygon:
    return Polygon(_flat(rings[0]), [_flat(ring) for ring in rings[1:]])


def into_wgs84(path: Path, shapes: list[Drawn], crs: str | None) -> list[Drawn]:
    if crs is None:
        return shapes
    try:
        move = pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform
    except pyproj.exceptions.ProjError as error:
        raise UserError(
            f"{path} is in an unknown coordinate system. Export it in WGS 84 (EPSG:4326)."
        ) from error
    return [drawn._replace(shape=reproject(drawn.shape, move)) for drawn in shapes]


def _flat(positions: Any) -> Any:
    flat = np.array([position[:2] for position in positions], float)
    if flat.shape[1:] != (2,) or not np.isfinite(flat).all():
        raise ValueError
    return flat
