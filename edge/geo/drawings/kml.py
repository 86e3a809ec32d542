"""KML, of any version and namespace."""

from __future__ import annotations

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from shapely.geometry.base import BaseGeometry

from edge.geo.drawings.drawn import Drawn, line, point, polygon


def shapes(root: Element) -> list[Drawn]:
    return [
        Drawn(shape, _names(placemark))
        for placemark in root.iterfind(".//{*}Placemark")
        for shape in _geometries(placemark)
    ]


def _names(placemark: Element) -> tuple[str, ...]:
    paths = "{*}name", ".//{*}SimpleData", ".//{*}value"
    return tuple(each.text for path in paths for each in placemark.iterfind(path) if each.text)


def _geometries(parent: Element) -> Iterator[BaseGeometry]:
    for element in parent:
        tag = element.tag.rpartition("}")[2]
        if tag == "Polygon":
            sides = "{*}outerBoundaryIs//{*}coordinates", "{*}innerBoundaryIs//{*}coordinates"
            yield polygon([_positions(ring) for side in sides for ring in element.iterfind(side)])
        elif tag == "LinearRing":
            yield polygon([_positions(element.find("{*}coordinates"))])
        elif tag == "LineString":
            yield line(_positions(element.find("{*}coordinates")))
        elif tag == "Point":
            yield point(_positions(element.find("{*}coordinates"))[0])
        elif tag == "Track":
            yield line([(each.text or "").split() for each in element.iterfind("{*}coord")])
        elif tag in ("MultiGeometry", "MultiTrack"):
            yield from _geometries(element)


def _positions(coordinates: Element | None) -> list[list[str]]:
    """The standard forbids spaces beside the commas, but Google Earth reads them."""
    text = "" if coordinates is None else coordinates.text or ""
    return [position.split(",") for position in re.sub(r"\s*,\s*", ",", text).split()]
