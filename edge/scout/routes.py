"""Shortest routes that stay inside a polygon, round its holes and concave edges."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra
from shapely import Point, Polygon
from shapely.ops import nearest_points

from edge.errors import UserError
from edge.geo.local import XY

Points = NDArray[np.float64]
MAX_CORNERS = 1500


def length_m(path: list[XY]) -> float:
    return sum(math.dist(start, end) for start, end in pairwise(path))


class Router:
    """A shortest route bends only at corners that jut into the area."""

    def __init__(self, area: Polygon) -> None:
        self._area = area
        # A line from corner to corner touches the edge, so rounding must not put it outside.
        self._clear = area.buffer(0.01, join_style="mitre")
        shapely.prepare(self._clear)
        self._corners, before, after = _jutting_corners(area)
        if len(self._corners) > MAX_CORNERS:
            raise UserError(
                f"The field and its no-fly shapes have over {MAX_CORNERS:,} corners to fly round. "
                "Draw one shape round each group of trees, or split the field."
            )
        if len(self._corners):
            hops_m = self._grazing_hops_m(before, after)
            self._between_m, self._previous = dijkstra(
                hops_m, directed=False, return_predecessors=True
            )

    def route(self, start: XY, end: XY) -> list[XY] | None:
        """From a start in or just beside the area, to an end inside it."""
        if start != end and self._clear.covers(shapely.linestrings([start, end])):
            return [start, end]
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

    def _grazing_hops_m(self, before: Points, after: Points) -> Any:
        """Only a line that grazes the corners at both its ends can be part of a shortest route."""
        east_m, north_m = (axis - axis[:, None] for axis in self._corners.T)
        side_before = before[:, :1] * north_m - before[:, 1:] * east_m
        side_after = after[:, :1] * north_m - after[:, 1:] * east_m
        grazes = side_before * side_after <= 1e-3
        first, second = np.nonzero(np.triu(grazes & grazes.T, 1))
        lengths_m = self._in_view_m(self._corners[first], self._corners[second])
        clear = np.isfinite(lengths_m)
        return csr_matrix((lengths_m[clear], (first[clear], second[clear])), grazes.shape)

    def _hops_m(self, point: Points) -> Points:
        return self._in_view_m(np.broadcast_to(point, self._corners.shape), self._corners)

    def _in_view_m(self, starts: Points, ends: Points) -> Points:
        """Each line's length, or infinity where it leaves the area."""
        in_view = shapely.covers(self._clear, shapely.linestrings(np.stack([starts, ends], axis=1)))
        return np.where(in_view, np.linalg.norm(ends - starts, axis=1), np.inf)


def _jutting_corners(area: Polygon) -> tuple[Points, Points, Points]:
    """The corners, the edges that lead to them, and those that lead away."""
    oriented = shapely.orient_polygons(area)
    rings = [np.array(ring.coords)[:-1] for ring in (oriented.exterior, *oriented.interiors)]
    corners = np.concatenate(rings)
    before = np.concatenate([ring - np.roll(ring, 1, 0) for ring in rings])
    after = np.concatenate([np.roll(ring, -1, 0) - ring for ring in rings])
    juts = before[:, 0] * after[:, 1] < before[:, 1] * after[:, 0]
    return corners[juts], before[juts], after[juts]
