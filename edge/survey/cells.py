"""Divides a field into square cells, each with one place to stop."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from edge.errors import UserError

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

CELL_M = 20.0
RIM_M = 35.0
"""Cells this near the edge are the field's rim."""
MOST_SQUARES = 250_000
# Both in cells. A stop keeps away from the field's edge for the guard's sake, and from its own
# square's edge so that GPS error does not put its photo in the next cell.
_INSET = 0.4
_WANDER = 0.3


class Cells:
    """A north-aligned raster of squares. A sliver at the edge joins the nearest cell."""

    def __init__(self, boundary_xy: BaseGeometry, cell_m: float = CELL_M) -> None:
        if not boundary_xy.area > 0:
            raise UserError("The field's boundary encloses no area. Add the field again.")
        west, south, east, north = boundary_xy.bounds
        self.boundary = boundary_xy
        self.cell_m = cell_m
        self.shape = (math.ceil((north - south) / cell_m), math.ceil((east - west) / cell_m))
        if math.prod(self.shape) > MOST_SQUARES:
            raise UserError(
                f"The field spans {east - west:.0f} by {north - south:.0f} m, more than "
                f"{MOST_SQUARES:,} cells of {cell_m:g} m. Split it into smaller fields."
            )
        self._corner = (np.array([west + east, south + north]) - cell_m * np.flip(self.shape)) / 2
        shapely.prepare(boundary_xy)

        rows, columns = np.indices(self.shape).reshape(2, -1)
        self._middles = self._corner + (np.column_stack([columns, rows]) + 0.5) * cell_m
        stops = self._place_stops()
        self._squares = np.flatnonzero(~np.isnan(stops[:, 0]))
        self.centres: Floats = stops[self._squares]
        self.points: NDArray[np.complex128] = self.centres @ np.array([1, 1j])
        """The centres again, as east + north j."""
        self.rows: Indices = rows[self._squares]
        self.columns: Indices = columns[self._squares]
        self._owner = np.empty(len(stops), np.intp)
        self._owner[self._squares] = np.arange(len(self._squares))
        spare = np.isnan(stops[:, 0])
        self._owner[spare] = KDTree(self.centres).query(self._middles[spare])[1]

    def __len__(self) -> int:
        return len(self.centres)

    def index_at(self, xy: tuple[float, float]) -> int | None:
        """The cell that holds a point, or None outside the field."""
        if not shapely.intersects_xy(self.boundary, *xy):
            return None
        column, row = (np.asarray(xy) - self._corner) // self.cell_m
        height, width = self.shape
        return int(self._owner[int(min(row, height - 1) * width + min(column, width - 1))])

    def distances_m(self, xy: tuple[float, float] | Floats) -> Floats:
        return np.abs(self.points - complex(xy[0], xy[1]))

    @cached_property
    def inset_m(self) -> Floats:
        """Roughly how far each cell is from the field's edge."""
        inside = np.pad(self.raster(np.ones(len(self))), 1)
        depth = ndimage.distance_transform_edt(inside)[1:-1, 1:-1]
        return np.asarray((self.sample(depth) - 0.5) * self.cell_m)

    def raster(self, values: NDArray[Any]) -> NDArray[np.float32]:
        """One value per cell as an image, south row first, with 0 outside the field."""
        image = np.zeros(math.prod(self.shape), np.float32)
        image[self._squares] = values
        return image.reshape(self.shape)

    def sample(self, image: NDArray[Any]) -> NDArray[Any]:
        """The inverse of `raster`."""
        return image.take(self._squares)

    @cached_property
    def outlines(self) -> list[BaseGeometry]:
        """Each cell's ground. Together they cover the field exactly."""
        pieces = self._boxes(self._middles, 0.5)
        cut = ~shapely.contains(self.boundary, pieces)
        pieces[cut] = shapely.intersection(pieces[cut], self.boundary)
        parts, squares = shapely.get_parts(pieces, return_index=True)
        owned: list[list[BaseGeometry]] = [[] for _ in self.centres]
        for part, square in zip(parts, squares, strict=True):
            if part.area > 0:
                owned[self._owner[square]].append(part)
        return [group[0] if len(group) == 1 else shapely.union_all(group) for group in owned]

    def _boxes(self, middles: Floats, half_cells: float) -> NDArray[Any]:
        low, high = middles - half_cells * self.cell_m, middles + half_cells * self.cell_m
        return np.asarray(shapely.box(low[:, 0], low[:, 1], high[:, 0], high[:, 1]))

    def _place_stops(self) -> Floats:
        """A stop for each square that has room for one, else NaN."""
        middles, cell_m = self._middles, self.cell_m
        core = self.boundary.buffer(-_INSET * cell_m)
        shapely.prepare(core)
        inner = shapely.contains_xy(core, middles[:, 0], middles[:, 1])
        stops = np.where(inner[:, None], middles, np.nan)

        close = shapely.contains_xy(self.boundary.buffer(cell_m), middles[:, 0], middles[:, 1])
        rim = np.flatnonzero(close & ~inner)
        roomy = rim[shapely.intersects(core, self._boxes(middles[rim], _WANDER))]
        room = shapely.intersection(self._boxes(middles[roomy], _WANDER), core)
        stops[roomy] = _line_starts(shapely.shortest_line(room, shapely.points(middles[roomy])))

        # What is still far from every stop is a strip too thin for the inset: use its middle.
        rim = rim[shapely.intersects(self.boundary, self._boxes(middles[rim], 0.5))]
        placed = stops[~np.isnan(stops[:, 0])]
        thin = rim[KDTree(placed).query(middles[rim])[0] > 1.5 * cell_m]
        pieces = shapely.intersection(self._boxes(middles[thin], 0.5), self.boundary)
        pieces = shapely.buffer(pieces, 0)  # Drops the lines where a square only touches.
        thin, pieces = thin[shapely.area(pieces) > 0], pieces[shapely.area(pieces) > 0]
        radii = shapely.maximum_inscribed_circle(pieces, cell_m / 100)
        points, depths_m = _line_starts(radii), shapely.length(radii)
        kept: list[int] = []
        for piece in np.argsort(-depths_m, kind="stable"):
            # A square that only clips the strip yields to a neighbour that spans it.
            apart_m = cell_m * np.where(depths_m[piece] < 0.8 * depths_m[kept], 1.2, 0.6)
            if np.all(np.linalg.norm(points[kept] - points[piece], axis=1) > apart_m):
                kept.append(int(piece))
        stops[thin[kept]] = points[kept]
        return stops


def _line_starts(lines: NDArray[Any]) -> Floats:
    return shapely.get_coordinates(lines)[::2]
