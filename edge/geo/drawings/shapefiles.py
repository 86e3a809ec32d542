"""ESRI shapefiles, in any coordinate system."""

from __future__ import annotations

import io
from itertools import chain, repeat
from pathlib import Path, PurePath

import shapefile

from edge.geo.drawings.drawn import Drawn, into_wgs84
from edge.geo.drawings.geojson import walk


def shapes(path: Path, members: dict[PurePath, bytes], crs: str | None) -> list[Drawn]:
    layers: dict[PurePath, dict[str, bytes]] = {}
    for name, data in members.items():
        layers.setdefault(name.with_suffix(""), {})[name.suffix.lower()[1:]] = data
    return [
        drawn
        for name, parts in layers.items()
        if "shp" in parts
        for drawn in _layer(path, name.name, parts, crs)
    ]


def _layer(path: Path, name: str, parts: dict[str, bytes], crs: str | None) -> list[Drawn]:
    files = {key: io.BytesIO(parts[key]) if key in parts else None for key in ("shp", "shx", "dbf")}
    found: list[Drawn] = []
    with shapefile.Reader(
        shp=files["shp"], shx=files["shx"], dbf=files["dbf"], encodingErrors="replace"
    ) as reader:
        # A row that was deleted in a GIS keeps its shape until the file is packed.
        records = reader.iterRecords(deleted_as_None=True) if "dbf" in parts else ()
        for shape, record in zip(reader.iterShapes(), chain(records, repeat(())), strict=False):
            if record is not None and shape.shapeType != shapefile.NULL:
                found += walk(path, shape.__geo_interface__, (*map(str, record), name))
    return into_wgs84(path, found, parts.get("prj", b"").decode("utf-8-sig", "replace") or crs)
