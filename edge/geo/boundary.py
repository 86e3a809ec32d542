"""Makes a field's boundary and its no-fly shapes of what a file holds, and checks them."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Any, NamedTuple

import shapely
from shapely import LineString, MultiPolygon, Polygon
from shapely.geometry.base import BaseGeometry

from edge.errors import UserError
from edge.geo.drawings import read_drawing
from edge.geo.drawings.drawn import Drawn
from edge.geo.projection import WGS84

log = logging.getLogger(__name__)

MAX_ACROSS_KM = 20
_MIN_AREA_HA = 0.001
_SLIVER_HA = 0.0001
_FARMED_LATITUDES = (-60, 72)
_KINK_SHARE = 0.002


class Outline(NamedTuple):
    boundary: Polygon | MultiPolygon
    keep_out: tuple[BaseGeometry, ...]
    """A plan's exclusion zones, which are also cut out of the boundary."""


def area_ha(boundary: Polygon | MultiPolygon) -> float:
    return float(WGS84.geometry_area_perimeter(shapely.orient_polygons(boundary))[0]) / 10_000


def read_outline(path: Path, crs: str | None = None, part: str | None = None) -> Outline:
    """All of a file's polygons, or those named `part`, as one field."""
    drawing = _read_shapes(path, crs, part)
    shapes = [drawn.shape for drawn in drawing if not drawn.keep_out]
    keep_out = tuple(drawn.shape for drawn in drawing if drawn.keep_out)
    if len(shapes) == 1 and isinstance(shapes[0], LineString) and _is_loop(shapes[0]):
        shapes = _valid(path, Polygon(shapes[0].coords))  # A track driven round the edge.
    polygons = [shape for shape in shapes if isinstance(shape, Polygon)]
    if not polygons:
        raise UserError(
            f"{path} holds only points or lines, or places to keep out of. Draw the field as a "
            "polygon."
        )
    _refuse_nested(path, polygons)
    boundary = _without_slivers(shapely.union_all(polygons) - shapely.union_all(keep_out))
    if area_ha(boundary) < _MIN_AREA_HA:
        raise UserError(f"{path} encloses under 10 m2. Draw the whole field.")
    if (across_km := _across_km(boundary)) > MAX_ACROSS_KM:
        raise UserError(
            f"{path} is {across_km:.0f} km across, and the limit for a field is "
            f"{MAX_ACROSS_KM} km. Pick one field with --part NAME, or save it alone."
        )
    if others := len(shapes) - len(polygons):
        log.warning(
            "%s: %d points or lines are no part of the boundary. If they mark obstacles, "
            "give them with --no-fly.",
            path,
            others,
        )
    if isinstance(boundary, MultiPolygon):
        log.warning(
            "%s: its %d separate parts are taken as one field. --part NAME picks one.",
            path,
            len(boundary.geoms),
        )
    return Outline(boundary, keep_out)


def read_obstacles(path: Path, boundary: Polygon | MultiPolygon) -> tuple[BaseGeometry, ...]:
    """A plan's exclusion zones, or every point, line and polygon of a file that has none."""
    drawing = _read_shapes(path)
    shapes = [drawn.shape for drawn in [each for each in drawing if each.keep_out] or drawing]
    nearest = min(shapes, key=boundary.distance)
    if (away_km := _across_km(shapely.shortest_line(boundary, nearest))) > MAX_ACROSS_KM:
        raise UserError(
            f"The nearest shape in {path} is {away_km:.0f} km from the field. Check that it is "
            "the right file, and that each position gives longitude first."
        )
    return tuple(shapes)


def _read_shapes(path: Path, crs: str | None = None, part: str | None = None) -> list[Drawn]:
    drawing = read_drawing(path, crs)
    if not drawing:
        raise UserError(f"{path} holds no shapes. Draw them, and export it again.")
    if part is not None:
        drawing = _named(path, drawing, part)
    _check_degrees(path, shapely.get_coordinates([drawn.shape for drawn in drawing]))
    return [drawn._replace(shape=shape) for drawn in drawing for shape in _valid(path, drawn.shape)]


def _named(path: Path, drawing: list[Drawn], part: str) -> list[Drawn]:
    picked = [
        drawn
        for drawn in drawing
        if part.strip().casefold() in (name.strip().casefold() for name in drawn.names)
    ]
    if not picked:
        names = list(dict.fromkeys(name for drawn in drawing for name in drawn.names))
        remedy = f"It has {', '.join(names[:12])}" if names else "Leave out --part"
        raise UserError(f"{path} has no shape named '{part}'. {remedy}.")
    return picked + [drawn for drawn in drawing if drawn.keep_out and drawn not in picked]


def _check_degrees(path: Path, positions: Any) -> None:
    if not (abs(positions) <= 180).all():
        raise UserError(
            f"{path} is not in degrees of longitude and latitude; it looks projected, as UTM is. "
            "Include its .prj, name its system as in --crs EPSG:32615, or export it in WGS 84."
        )
    south, north = _FARMED_LATITUDES
    for lon, lat in positions:
        if abs(lat) > 90 or (south <= lon <= north and not south <= lat <= north):
            raise UserError(
                f"{path} has a latitude of {lat:g}, so latitude and longitude seem swapped. "
                "Write each position as [longitude, latitude]."
            )


def _valid(path: Path, shape: BaseGeometry) -> list[BaseGeometry]:
    """Mends a kink that changes no area to speak of, as where a driven edge overlaps its start."""
    if not isinstance(shape, Polygon) or shape.is_valid:
        return [shape]
    mended = shapely.make_valid(shape, method="structure", keep_collapsed=False)
    if not abs(mended.area - shape.area) < _KINK_SHARE * mended.area:
        raise UserError(
            f"{path} has a polygon whose edges cross, or whose hole lies outside it "
            f"({shapely.is_valid_reason(shape)}). Redraw it there."
        )
    return list(shapely.get_parts(mended))


def _without_slivers(area: BaseGeometry) -> Polygon | MultiPolygon:
    """Zones that were drawn side by side leave hairline gaps, which the guard would fly round."""
    parts = [
        Polygon(part.exterior, [r for r in part.interiors if area_ha(Polygon(r)) > _SLIVER_HA])
        for part in shapely.get_parts(area)
        if area_ha(part) > _SLIVER_HA
    ]
    return parts[0] if len(parts) == 1 else MultiPolygon(parts)


def _refuse_nested(path: Path, polygons: list[Polygon]) -> None:
    """A polygon inside another may be a zone of the crop, or a pond that must be kept clear of."""
    for inner, outer in shapely.STRtree(polygons).query(polygons, "intersects").T:
        small, large = polygons[inner], polygons[outer]
        if small.area < large.area and small.intersection(large).area > small.area / 2:
            raise UserError(
                f"{path} has a polygon inside another, near {small.centroid.y:.5f}, "
                f"{small.centroid.x:.5f}. Make it a hole, move it to a --no-fly file, or delete it."
            )


def _is_loop(line: LineString) -> bool:
    return line.is_closed and len(line.coords) > 3


def _across_km(shape: BaseGeometry) -> float:
    return float(WGS84.inv(*shape.bounds)[2]) / 1000
