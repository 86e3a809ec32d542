"""A flat field with patches of disease, made from a seed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry import mapping

from edge.geo.local import XY, LocalFrame
from edge.records import Crop, Field, LatLon

# The Texas High Plains grow both crops, and are high enough to expose a confused altitude frame.
SITE = LatLon(34.18, -101.95)
GROUND_AMSL_M = 1050.0
CANOPY_HEIGHT_M = {"maize": 2.0, "cotton": 1.0}

_DISEASED_AREA_SHARE = 0.15
_PATCH_RADIUS_M = (12.0, 25.0)
_PATCH_GAP_M = 25.0
_LEAF_SHARE_AT_EDGE = 0.25
_LEAF_SHARE_AT_CENTRE = 0.65
_LAUNCH_INSET_M = 12.0
# A slanted side, a cut corner and a notch, so that straight legs can leave the field.
_OUTLINE = [(0, 0), (1.2, 0), (1.3, 0.62), (0.85, 0.6), (0.8, 1), (0.15, 1), (-0.03, 0.78)]


@dataclass(frozen=True)
class Patch:
    disease: str
    centre: LatLon
    centre_xy: XY
    radius_m: float


@dataclass(frozen=True)
class SimField:
    """The truth. Every `xy` is metres east and north in `frame`."""

    record: Field
    patches: tuple[Patch, ...]
    frame: LocalFrame
    boundary_xy: shapely.Polygon
    launch_xy: XY
    ground_amsl_m: float
    canopy_height_m: float

    @property
    def canopy_amsl_m(self) -> float:
        return self.ground_amsl_m + self.canopy_height_m

    def holds(self, xy: XY) -> bool:
        return bool(shapely.contains_xy(self.boundary_xy, *xy))

    def patch_at(self, lat: float, lon: float, margin_m: float = 0.0) -> int | None:
        """The index of the patch that holds a place, or comes within the margin of it."""
        place = self.frame.to_xy(lat, lon)
        for index, patch in enumerate(self.patches):
            if math.dist(place, patch.centre_xy) <= patch.radius_m + margin_m:
                return index
        return None

    def disease_at(self, xy: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """For each place, its patch's index (-1 for none) and the share of leaves diseased."""
        indices, shares = np.full(len(xy), -1), np.zeros(len(xy))
        for index, patch in enumerate(self.patches):
            east_m, north_m = (xy - patch.centre_xy).T
            depth = 1 - (east_m**2 + north_m**2) / patch.radius_m**2
            inside = depth >= 0
            indices[inside] = index
            shares[inside] = np.interp(
                depth[inside], (0, 1), (_LEAF_SHARE_AT_EDGE, _LEAF_SHARE_AT_CENTRE)
            )
        return indices, shares

    def geojson(self) -> dict[str, Any]:
        """The boundary alone: the patches stay secret."""
        feature = {
            "type": "Feature",
            "properties": {"name": self.record.name},
            "geometry": mapping(self.record.boundary),
        }
        return {"type": "FeatureCollection", "features": [feature]}


def make_field(crop: Crop, diseases: Sequence[str], seed: int, area_ha: float = 8.0) -> SimField:
    random = np.random.default_rng(seed)
    corners = np.array(_OUTLINE) + random.uniform(-0.04, 0.04, (len(_OUTLINE), 2))
    turn = random.uniform(-0.4, 0.4)
    corners = corners @ [[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]]
    unit = shapely.Polygon(corners)
    boundary = shapely.Polygon(
        (corners - unit.centroid.coords[0]) * math.sqrt(area_ha * 1e4 / unit.area)
    )
    shapely.prepare(boundary)
    frame = LocalFrame(SITE)
    south_edge = shapely.LineString(boundary.exterior.coords[:2])
    launch = shapely.shortest_line(boundary.buffer(-_LAUNCH_INSET_M), south_edge.centroid)
    launch_x_m, launch_y_m = launch.coords[0]
    order = random.permutation(len(diseases))
    patches = tuple(
        Patch(diseases[order[index % len(diseases)]], frame.to_latlon(*centre), centre, radius_m)
        for index, (centre, radius_m) in enumerate(_scatter_discs(boundary, random))
    )
    return SimField(
        record=Field("sim", crop, frame.shape_to_lonlat(boundary), CANOPY_HEIGHT_M[crop]),
        patches=patches,
        frame=frame,
        boundary_xy=boundary,
        launch_xy=(launch_x_m, launch_y_m),
        ground_amsl_m=GROUND_AMSL_M,
        canopy_height_m=CANOPY_HEIGHT_M[crop],
    )


def _scatter_discs(
    boundary: shapely.Polygon, random: np.random.Generator
) -> list[tuple[XY, float]]:
    discs: list[tuple[XY, float]] = []
    wanted_m2 = _DISEASED_AREA_SHARE * boundary.area
    west, south, east, north = boundary.bounds
    while wanted_m2 > math.pi * _PATCH_RADIUS_M[0] ** 2:
        radius_m = random.triangular(*_PATCH_RADIUS_M, _PATCH_RADIUS_M[1])
        radius_m = min(radius_m, math.sqrt(wanted_m2 / math.pi))
        room = boundary.buffer(-radius_m - 1)
        places = random.uniform((west, south), (east, north), (500, 2))
        free = shapely.contains_xy(room, places)
        for centre, other_m in discs:
            free &= np.hypot(*(places - centre).T) >= radius_m + other_m + _PATCH_GAP_M
        if not free.any():
            break
        x_m, y_m = places[free][0]
        discs.append(((float(x_m), float(y_m)), radius_m))
        wanted_m2 -= math.pi * radius_m**2
    return discs
