"""QGroundControl plans, and Mission Planner's waypoint, fence and polygon files."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, NamedTuple

from shapely import Point, Polygon
from shapely.geometry.base import BaseGeometry

from edge.errors import UserError
from edge.geo.drawings.drawn import Drawn, polygon
from edge.geo.local import LocalFrame
from edge.records import LatLon

# MAV_CMD numbers.
_WAYPOINTS = (16, 82)
_CAMERA_BY_DISTANCE = 206
_FENCE_IN, _FENCE_OUT, _CIRCLE_IN, _CIRCLE_OUT = 5001, 5002, 5003, 5004
_SQUARE_CORNERS = 4


class _Item(NamedTuple):
    command: int
    first_parameter: float
    place: LatLon


def of_qgroundcontrol(plan: dict[str, Any]) -> list[Drawn]:
    """The survey areas, else the fence, else the waypoints as corners. Exclusions always."""
    items = (plan.get("mission") or {}).get("items") or []
    fence = plan.get("geoFence") or {}
    fences = [
        Drawn(_ring(each["polygon"]), keep_out=not each.get("inclusion", True))
        for each in fence.get("polygons", [fence] if fence.get("polygon") else [])
    ] + [
        Drawn(
            _circle(each["circle"]["center"], each["circle"]["radius"]), (), not each["inclusion"]
        )
        for each in fence.get("circles", [])
    ]
    surveys = [
        Drawn(_ring(item["polygon"]))
        for item in items
        if str(item.get("complexItemType")).lower() == "survey"
    ]
    areas = surveys or [drawn for drawn in fences if not drawn.keep_out]
    if not areas:
        corners = [
            item.get("coordinate") or item["params"][4:6]
            for item in items
            if item.get("command") in _WAYPOINTS
        ]
        areas = [Drawn(_ring(corners))] if len(corners) > 2 else []
    return areas + [drawn for drawn in fences if drawn.keep_out]


def of_mission_planner(path: Path, text: str) -> list[Drawn]:
    lines = [line.strip() for line in text.splitlines()]
    rows = [_numbers(line) for line in lines if re.match(r"[-+]?\d", line)]
    if "QGC WPL" in text:
        items = [_Item(int(row[3]), row[4], LatLon(row[8], row[9])) for row in rows]
        return _fences(items) or _waypoint_ring(path, items[1:])  # Item 0 is home.
    if not rows or any(len(row) != 2 for row in rows):
        raise LookupError
    # A .fen file begins with the place to return to.
    return [Drawn(_ring(rows[1:] if path.suffix.lower() == ".fen" else rows))]


def _numbers(line: str) -> list[float]:
    """Where spaces part the cells, a comma inside one is a decimal comma."""
    cells = line.split() if len(line.split()) > 1 else re.split("[;]" if ";" in line else ",", line)
    try:
        return [float(cell.strip(",").replace(",", ".")) for cell in cells if cell]
    except ValueError as error:
        raise LookupError from error


def _fences(items: list[_Item]) -> list[Drawn]:
    found, corners = [], []
    for command, size, place in items:
        if command in (_CIRCLE_IN, _CIRCLE_OUT):
            found.append(Drawn(_circle(place, size), keep_out=command == _CIRCLE_OUT))
        elif command in (_FENCE_IN, _FENCE_OUT):
            corners.append(place)
            if len(corners) == size:
                found.append(Drawn(_ring(corners), keep_out=command == _FENCE_OUT))
                corners = []
    if corners:
        raise ValueError
    return found


def _waypoint_ring(path: Path, items: list[_Item]) -> list[Drawn]:
    corners = [item.place for item in items if item.command in _WAYPOINTS and any(item.place)]
    if len(corners) > _SQUARE_CORNERS and any(i.command == _CAMERA_BY_DISTANCE for i in items):
        raise UserError(
            f"{path} is a survey's path, not its edge. In Mission Planner choose Polygon, Save "
            "Polygon, and give that file."
        )
    return [Drawn(_ring(corners))]


def _ring(latlons: Any) -> Polygon:
    return polygon([[(place[1], place[0]) for place in latlons]])


def _circle(centre: Any, radius_m: float) -> BaseGeometry:
    if not abs(centre[0]) <= 90:
        raise ValueError
    return LocalFrame(LatLon(*centre[:2])).shape_to_lonlat(Point(0, 0).buffer(radius_m, 32))
