"""Shortest routes that stay inside a polygon, round its holes and concave edges."""

import math
from itertools import pairwise

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.sparse.csgraph import shortest_path
from shapely import Point, Polygon
from shapely.ops import nearest_points

from edge.geo.local import XY

Points = NDArray[np.float64]


def length_m(path: list[XY]) -> float:
    return sum(math.dist(start, end) for start, end in pairwise(path))


class Router:
    """A shortest route bends only at corners that jut into the area."""

    def __init__(self, area: Polygon) -> None:
        self._area = area
        # A line from corner to corner touches the edge, so rounding must not put it outside.
        self._clear = area.buffer(0.01, join_style="mitre")
        shapely.prepare(self._clear)
        self._corners = _jutting_corners(area)
        if len(self._corners):
            hops = np.array([self._hops_m(corner) for corner in self._corners])
            self._between_m, self._previous = shortest_path(hops, return_predecessors=True)

    def route(self, start: XY, end: XY) -> list[XY] | None:
        """From a start in or just beside the area, to an end inside it."""
        nearest = nearest_points(self._area, Point(start))[0]
        origin = (nearest.x, nearest.y)
        if math.dist(origin, end) < 1e-6 or self._clear.covers(shapely.LineString([origin, end])):
            return [start, end]
        if not len(self._corners):
            return None
        totals_m = (
            self._hops_m(np.array(origin))[:, None] + self._between_m + self._hops_m(np.array(end))
        )
        first, last = np.unravel_index(np.argmin(totals_m), totals_m.shape)
        if not np.isfinite(totals_m[first, last]):
            return None
        bends = [last]
        while bends[-1] != first:
            bends.append(self._previous[first, bends[-1]])
        return [start, *[(x, y) for x, y in self._corners[bends[::-1]].tolist()], end]

    def _hops_m(self, point: Points) -> Points:
        """The distance to each corner that is in plain view."""
        ends = np.stack([np.broadcast_to(point, self._corners.shape), self._corners], axis=1)
        in_view = shapely.covers(self._clear, shapely.linestrings(ends))
        return np.where(in_view, np.linalg.norm(self._corners - point, axis=1), np.inf)


def _jutting_corners(area: Polygon) -> Points:
    oriented = shapely.orient_polygons(area)
    corners = []
    for ring in (oriented.exterior, *oriented.interiors):
        points = np.array(ring.coords)[:-1]
        before, after = points - np.roll(points, 1, 0), np.roll(points, -1, 0) - points
        corners.append(points[before[:, 0] * after[:, 1] < before[:, 1] * after[:, 0]])
    return np.concatenate(corners)
