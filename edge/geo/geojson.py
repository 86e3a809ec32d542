"""Reads a field's boundary and its no-fly shapes from GeoJSON."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import shapely
from shapely import LineString, MultiPolygon, Point, Polygon
from shapely.geometry.base import BaseGeometry

from edge.errors import UserError
from edge.geo.local import reproject
from edge.geo.projection import WGS84

log = logging.getLogger(__name__)

MAX_FILE_MB = 20
MAX_ACROSS_KM = 20
_MIN_AREA_HA = 0.001
_FARMED_LATITUDES = (-60, 72)
_MEMBERS = {"FeatureCollection": "features", "GeometryCollection": "geometries"}


def area_ha(boundary: Polygon | MultiPolygon) -> float:
    return float(WGS84.geometry_area_perimeter(shapely.orient_polygons(boundary))[0]) / 10_000


def read_boundary(path: Path) -> Polygon | MultiPolygon:
    """All of a file's polygons, as one field."""
    shapes = _read_shapes(path)
    if len(shapes) == 1 and isinstance(shapes[0], LineString) and _is_loop(shapes[0]):
        shapes = [_valid(path, Polygon(shapes[0].coords))]  # A track driven round the edge.
    polygons = [shape for shape in shapes if isinstance(shape, Polygon)]
    if not polygons:
        raise UserError(f"{path} holds only points or lines. Draw the field as a polygon.")
    _refuse_nested(path, polygons)
    boundary = shapely.union_all(polygons)
    assert isinstance(boundary, Polygon | MultiPolygon)
    if (across_km := _across_km(boundary)) > MAX_ACROSS_KM:
        raise UserError(
            f"{path} is {across_km:.0f} km across, and the limit for a field is "
            f"{MAX_ACROSS_KM} km. Save each field in a file of its own."
        )
    if area_ha(boundary) < _MIN_AREA_HA:
        raise UserError(f"{path} encloses under 10 m2. Draw the whole field.")
    if others := len(shapes) - len(polygons):
        log.warning(
            "%s: %d points or lines are no part of the boundary. If they mark obstacles, "
            "give them with --no-fly.",
            path,
            others,
        )
    if isinstance(boundary, MultiPolygon):
        log.warning("%s: its %d separate parts are taken as one field.", path, len(boundary.geoms))
    return boundary


def read_obstacles(path: Path, boundary: Polygon | MultiPolygon) -> tuple[BaseGeometry, ...]:
    """Every point, line and polygon of a file."""
    shapes = _read_shapes(path)
    nearest = min(shapes, key=boundary.distance)
    if (away_km := _across_km(shapely.shortest_line(boundary, nearest))) > MAX_ACROSS_KM:
        raise UserError(
            f"The nearest shape in {path} is {away_km:.0f} km from the field. Check that it is "
            "the right file, and that each position gives longitude first."
        )
    return tuple(shapes)


def _read_shapes(path: Path) -> list[BaseGeometry]:
    try:
        if path.stat().st_size > MAX_FILE_MB * 1e6:
            raise UserError(f"{path} is over {MAX_FILE_MB} MB. Export this field alone.")
        document = json.loads(path.read_bytes())
        shapes = list(_shapes(path, document))
        shapes = _into_wgs84(path, document, shapes)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except json.JSONDecodeError as error:
        raise UserError(
            f"{path} is not JSON (line {error.lineno}: {error.msg}). Export it as GeoJSON."
        ) from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Export it as GeoJSON.") from error
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(f"{path} is JSON, but not GeoJSON. Export it as GeoJSON.") from error
    except (ValueError, OverflowError, shapely.errors.GEOSException) as error:
        raise UserError(
            f"{path} has a shape with too few corners, or a position that is not a pair of "
            "numbers. Redraw it, and export it again."
        ) from error
    if not shapes:
        raise UserError(f"{path} holds no shapes. Draw them, and export it again.")
    _check_degrees(path, shapely.get_coordinates(shapes))
    return [_valid(path, shape) for shape in shapes]


def _shapes(path: Path, node: Any) -> Iterator[BaseGeometry]:
    if isinstance(node, list):
        for member in node:
            yield from _shapes(path, member)
    elif (kind := node["type"]) in _MEMBERS:
        yield from _shapes(path, node[_MEMBERS[kind]])
    elif kind == "Feature":
        if node["geometry"] is None:
            log.warning("%s: one feature has no shape, and is left out.", path)
        else:
            yield from _shapes(path, node["geometry"])
    else:
        single = kind.removeprefix("Multi")
        build = {"Point": _point, "LineString": _line, "Polygon": _polygon}[single]
        yield from map(build, [node["coordinates"]] if single == kind else node["coordinates"])


def _point(position: Any) -> Point:
    return Point(_flat([position])[0])


def _line(positions: Any) -> LineString:
    return LineString(_flat(positions))


def _polygon(rings: Any) -> Polygon:
    return Polygon(_flat(rings[0]), [_flat(ring) for ring in rings[1:]])


def _flat(positions: Any) -> Any:
    flat = np.array([position[:2] for position in positions], float)
    if flat.shape[1:] != (2,) or not np.isfinite(flat).all():
        raise ValueError
    return flat


def _into_wgs84(path: Path, document: Any, shapes: list[BaseGeometry]) -> list[BaseGeometry]:
    """QGIS and GDAL name a layer's coordinate system in the "crs" member of older GeoJSON."""
    declared = json.dumps(document.get("crs") if isinstance(document, dict) else None)
    if declared == "null" or "CRS84" in declared:
        return shapes
    code = re.search(r"EPSG.*?(\d{4,6})\"", declared, re.IGNORECASE)
    try:
        source = f"EPSG:{code[1] if code else 0}"
        to_wgs84 = pyproj.Transformer.from_crs(source, "EPSG:4326", always_xy=True)
    except pyproj.exceptions.ProjError as error:
        raise UserError(
            f"{path} names an unknown coordinate system. Export it in WGS 84 (EPSG:4326)."
        ) from error
    return [reproject(shape, to_wgs84.transform) for shape in shapes]


def _check_degrees(path: Path, positions: Any) -> None:
    if (abs(positions) > 180).any():
        raise UserError(
            f"{path} is not in degrees of longitude and latitude; it looks projected, as UTM is. "
            "Export it in WGS 84 (EPSG:4326)."
        )
    south, north = _FARMED_LATITUDES
    if strays := [lat for lat in positions[:, 1] if not south <= lat <= north]:
        raise UserError(
            f"{path} has a latitude of {strays[0]:g}, so latitude and longitude seem swapped. "
            "Write each position as [longitude, latitude]."
        )


def _valid(path: Path, shape: BaseGeometry) -> BaseGeometry:
    if isinstance(shape, Polygon) and not shape.is_valid:
        raise UserError(
            f"{path} has a polygon whose edges cross, or whose hole lies outside it "
            f"({shapely.is_valid_reason(shape)}). Redraw it there."
        )
    return shape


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
