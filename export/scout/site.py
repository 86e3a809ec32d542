"""A field and launch point, laid out by the daemon's own airspace and router."""

from __future__ import annotations

import contextlib

import numpy as np
import shapely
from numpy.random import Generator
from shapely import affinity
from shapely.geometry.base import BaseGeometry

from edge.errors import UserError
from edge.geo.local import XY, LocalFrame
from edge.records import Field, LatLon, Position
from edge.scout.aircraft import Setup
from edge.scout.airspace import Airspace
from edge.scout.events import Begin
from edge.scout.routes import Router
from edge.settings.flight import FlightSettings
from edge.survey.cells import Cells, Flags
from export.scout.scenarios import Scenario, random_boundary

_FRAME = LocalFrame(LatLon(0.0, 0.0))


class Site:
    def __init__(self, boundary: BaseGeometry, launch: XY, range_m: float) -> None:
        outline = _FRAME.shape_to_lonlat(boundary)
        assert isinstance(outline, shapely.Polygon | shapely.MultiPolygon)
        field = Field("synthetic", "maize", outline, canopy_height_m=2.0)
        begin = Begin(1, field, 0.0, Setup(), FlightSettings(max_range_m=range_m))
        self.airspace = Airspace(begin, Position(*_FRAME.to_latlon(*launch), 0.0), None)
        self.router = Router(self.airspace.routable)
        self.cells = Cells(self.airspace.field)
        x_m, y_m = self.cells.centres.T
        self.reachable: Flags = np.asarray(shapely.contains_xy(self.airspace.routable, x_m, y_m))
        self.assessed = np.ones(len(self.cells), bool)
        """Where the truth is known."""

    @classmethod
    def random(
        cls, random: Generator, scenario: Scenario, boundary: BaseGeometry | None = None
    ) -> Site:
        """Launched from somewhere on the outer edge that the guard accepts."""
        while True:
            shape = boundary or random_boundary(random, scenario.area_ha)
            shape = affinity.translate(shape, -shape.centroid.x, -shape.centroid.y)
            edge = shapely.get_parts(shape)[0].exterior
            launch = edge.interpolate(random.random(), normalized=True)
            with contextlib.suppress(UserError):
                site = cls(shape, (launch.x, launch.y), scenario.range_m)
                if site.reachable.any():
                    return site
