"""Reads the shapes in a map file or flight plan, whatever program saved it."""

from __future__ import annotations

import json
import struct
import zipfile
import zlib
from pathlib import Path, PurePath
from typing import Any

import shapely
from defusedxml import ElementTree
from shapefile import ShapefileException

from edge.errors import UserError
from edge.geo.drawings import geojson, isoxml, kml, plans, shapefiles
from edge.geo.drawings.drawn import Drawn

MAX_FILE_MB = 20
_FORMATS = "GeoJSON, KML, KMZ, a zipped shapefile, ISOXML, or a flight plan"
_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj")


def read_drawing(path: Path, crs: str | None = None) -> list[Drawn]:
    """`crs` is for a file that does not name its own."""
    try:
        if path.is_dir():
            return _of_members(path, _loose(list(path.iterdir())), crs)
        _limit(path, path.stat().st_size)
        if path.suffix.lower() in _SHAPEFILE_PARTS:
            beside = [each for each in path.parent.iterdir() if each.stem == path.stem]
            return _of_members(path, _loose(beside), crs)
        if zipfile.is_zipfile(path):
            return _of_members(path, _zipped(path), crs)
        return _of_document(path, path.read_bytes(), crs)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except json.JSONDecodeError as error:
        raise UserError(
            f"{path} is not JSON (line {error.lineno}: {error.msg}). Export it again."
        ) from error
    except ElementTree.ParseError as error:
        raise UserError(f"{path} is not valid XML ({error}). Export it again.") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(f"{path} is not {_FORMATS}. Export it as one of these.") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        RuntimeError,
        ShapefileException,
        struct.error,
    ) as error:
        raise UserError(f"{path} is damaged or locked ({error}). Export it again.") from error
    except (ValueError, OverflowError, shapely.errors.GEOSException) as error:
        raise UserError(
            f"{path} has a shape with too few corners, or a position that is not a pair of "
            "numbers. Redraw it, and export it again."
        ) from error


def _of_document(path: Path, data: bytes, crs: str | None) -> list[Drawn]:
    opening = data[:200].lstrip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n")
    if opening.startswith((b"{", b"[")):
        document = json.loads(data)
        if isinstance(document, dict) and document.get("fileType") == "Plan":
            return plans.of_qgroundcontrol(document)
        return geojson.shapes(path, document, crs)
    if opening.startswith(b"<"):
        root = _xml(path, data)
        return isoxml.shapes(root) if root.tag in isoxml.ROOTS else kml.shapes(root)
    return plans.of_mission_planner(path, data.decode("utf-8-sig"))


def _xml(path: Path, data: bytes) -> Any:
    try:
        return ElementTree.fromstring(data.lstrip())
    except ValueError as error:
        raise UserError(f"{path} has XML entities or an odd encoding. Export it again.") from error


def _of_members(path: Path, members: dict[PurePath, bytes], crs: str | None) -> list[Drawn]:
    if any(name.suffix.lower() == ".shp" for name in members):
        return shapefiles.shapes(path, members, crs)
    documents = [
        data
        for name, data in members.items()
        if name.suffix.lower() in (".kml", ".geojson") or name.name.upper() == "TASKDATA.XML"
    ]
    if not documents:
        raise UserError(f"{path} has no .shp, .kml, .geojson or TASKDATA.XML. Give a boundary.")
    return [drawn for data in documents for drawn in _of_document(path, data, crs)]


def _wanted(name: PurePath) -> bool:
    suffixes = (*_SHAPEFILE_PARTS, ".kml", ".geojson", ".xml")
    return name.suffix.lower() in suffixes and not name.name.startswith("._")  # macOS's notes.


def _loose(files: list[Path]) -> dict[PurePath, bytes]:
    files = sorted(file for file in files if _wanted(file) and file.is_file())
    for file in files:
        _limit(file, file.stat().st_size)
    return {file: file.read_bytes() for file in files}


def _zipped(path: Path) -> dict[PurePath, bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [each for each in archive.infolist() if _wanted(PurePath(each.filename))]
        _limit(path, sum(member.file_size for member in members))
        return {PurePath(member.filename): archive.read(member) for member in members}


def _limit(path: Path, size: int) -> None:
    if size > MAX_FILE_MB * 1e6:
        raise UserError(f"{path} is over {MAX_FILE_MB} MB. Export this field alone.")
