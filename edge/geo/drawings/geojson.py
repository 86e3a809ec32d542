"""GeoJSON."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from edge.geo.drawings.drawn import Drawn, into_wgs84, line, point, polygon

log = logging.getLogger(__name__)

_MEMBERS = {"FeatureCollection": "features", "GeometryCollection": "geometries"}


def shapes(path: Path, document: Any, crs: str | None) -> list[Drawn]:
    return into_wgs84(path, list(walk(path, document)), _declared_crs(document) or crs)


def walk(path: Path, node: Any, names: tuple[str, ...] = ()) -> Iterator[Drawn]:
    if isinstance(node, list):
        for member in node:
            yield from walk(path, member, names)
    elif (kind := node["type"]) in _MEMBERS:
        yield from walk(path, node[_MEMBERS[kind]], names)
    elif kind == "Feature":
        if node["geometry"] is None:
            log.warning("%s: one feature has no shape, and is left out.", path)
        else:
            values = (node.get("properties") or {}).values()
            yield from walk(path, node["geometry"], tuple(map(str, values)))
    else:
        single = kind.removeprefix("Multi")
        build = {"Point": point, "LineString": line, "Polygon": polygon}[single]
        for part in [node["coordinates"]] if single == kind else node["coordinates"]:
            yield Drawn(build(part), names)


def _declared_crs(document: Any) -> str | None:
    """QGIS and GDAL name a layer's coordinate system in the "crs" member of older GeoJSON."""
    declared = json.dumps(document.get("crs") if isinstance(document, dict) else None)
    if declared == "null":
        return None
    if "CRS84" in declared:
        return "EPSG:4326"
    code = re.search(r"EPSG.*?(\d{4,6})\"", declared, re.IGNORECASE)
    return f"EPSG:{code[1] if code else 0}"
