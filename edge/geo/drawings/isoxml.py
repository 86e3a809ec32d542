"""The field boundaries in an ISO 11783-10 task file."""

from __future__ import annotations

from xml.etree.ElementTree import Element

from edge.geo.drawings.drawn import Drawn, polygon

ROOTS = ("ISO11783_TaskData", "XFC")
_BOUNDARY, _OBSTACLE = "1", "6"
_EXTERIOR, _INTERIOR = "1", "2"


def shapes(root: Element) -> list[Drawn]:
    found = []
    for partfield in root.iter("PFD"):
        names = tuple(name for key in "CBA" if (name := partfield.get(key)))
        for outline in partfield.iterfind("PLN"):
            if outline.get("A") not in (_BOUNDARY, _OBSTACLE):
                continue
            holes = [polygon([ring]) for ring in _rings(outline, _INTERIOR)]
            for ring in _rings(outline, _EXTERIOR):
                inside = [hole.exterior.coords for hole in holes if hole.within(polygon([ring]))]
                found.append(Drawn(polygon([ring, *inside]), names, outline.get("A") == _OBSTACLE))
    return found


def _rings(outline: Element, kind: str) -> list[list[tuple[str, str]]]:
    return [
        [(corner.attrib["D"], corner.attrib["C"]) for corner in ring.iterfind("PNT")]
        for ring in outline.iterfind(f"LSG[@A='{kind}']")
    ]
