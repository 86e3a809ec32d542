"""The surface under a card's photos, which know their height only above the launch point."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import shapely

from edge.frames.card.shot import Shot
from edge.geo.terrain import DEM_ERROR_M, Dem, Surface
from edge.records import Field, Position


class Ground:
    def __init__(self, field: Field | None) -> None:
        self._field = field
        self._dem = Dem.read(field.dem, field) if field and field.dem else None

    def under(self, shot: Shot) -> Surface | None:
        if shot.launch_amsl_m is None:
            return None
        launch_m, dem = shot.launch_amsl_m, self._dem
        canopy_m = self._field.canopy_height_m if self._field else None
        if dem is None or shot.camera is None or dem.height_m(*shot.camera) is None:
            return Surface(launch_m, canopy_m).ranged(shot.ranged_amsl_m)
        if shot.launch and dem.height_m(*shot.launch) is not None:
            return Surface.from_launch(Position(*shot.launch, launch_m), canopy_m, dem)
        # Tags give the launch point's altitude but not its place, which is taken to be somewhere
        # on the field's edge. An RTK altitude among the DEM's own heights needs no such guess.
        edge_m, spread_m = self._edge_height_m
        same_datum = shot.surveyed and dem.range_m[0] <= launch_m <= dem.range_m[1]
        offset_m = 0.0 if same_datum else launch_m - edge_m
        return Surface(launch_m, canopy_m, float(np.hypot(DEM_ERROR_M, spread_m)), dem, offset_m)

    @cached_property
    def _edge_height_m(self) -> tuple[float, float]:
        assert self._field
        assert self._dem
        shares = np.linspace(0, 1, 200)
        edge = shapely.line_interpolate_point(
            self._field.boundary.boundary, shares, normalized=True
        )
        lons, lats = shapely.get_coordinates(edge).T
        heights_m = self._dem.heights_m(lats, lons)
        return float(np.nanmean(heights_m)), float(np.nanstd(heights_m))
