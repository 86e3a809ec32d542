"""Where the aircraft may be sent: an area, a floor and a ceiling."""

import math
from typing import NamedTuple

import shapely
from shapely import LineString, MultiPolygon, Point, Polygon
from shapely.geometry.base import BaseGeometry
from shapely.ops import nearest_points

from edge.errors import UserError
from edge.geo.local import XY, LocalFrame
from edge.geo.terrain import Dem
from edge.records import Position
from edge.scout.aircraft import FenceZone
from edge.scout.events import Begin

SLACK_M = 2.0
"""Routes keep this much further in than the limits, since no aircraft hovers on a point."""
MAX_LAUNCH_GAP_M = 30.0
_OUTLINE_TOLERANCE_M = 0.3


class Spot(NamedTuple):
    x_m: float
    y_m: float
    alt_amsl_m: float

    @property
    def xy(self) -> XY:
        return self.x_m, self.y_m


class Airspace:
    def __init__(self, begin: Begin, home: Position, dem: Dem | None) -> None:
        self.frame = LocalFrame.of(begin.field)
        self.settings = begin.settings
        self.home = self.spot(home)
        self.field = self.frame.shape_to_xy(begin.field.boundary)
        self._begin = begin
        self._dem = dem
        clear = self.field.difference(self._obstacles())
        self.scoutable = _within_reach(_shrunk(clear, self.settings.edge_margin_m))
        """Where stops could be made from some launch point, with some fence."""
        self.area = _shrunk(self._permitted(), self.settings.edge_margin_m)
        """No commanded leg leaves this."""
        self.routable = self._part_with_home(_within_reach(self.area))
        """Stops and routes are planned in this."""
        shapely.prepare([self.area, self.routable])

        setup = begin.setup
        fence_top_m = math.inf if setup.fence_top_m is None else setup.fence_top_m
        fence_bottom_m = -math.inf if setup.fence_bottom_m is None else setup.fence_bottom_m
        margin_m = max(setup.fence_margin_m, 1.0)
        self.ceiling_amsl_m = home.alt_amsl_m + min(self.settings.ceiling_m, fence_top_m - margin_m)
        self._fence_floor_amsl_m = home.alt_amsl_m + fence_bottom_m + margin_m
        self._dem_offset_m = self._anchor_dem(dem, home) if dem else 0.0

    def spot(self, position: Position) -> Spot:
        return Spot(*self.frame.to_xy(position.lat, position.lon), position.alt_amsl_m)

    def position(self, spot: Spot) -> Position:
        return Position(*self.frame.to_latlon(*spot.xy), spot.alt_amsl_m)

    def floor_amsl_m(self, path: list[XY], transit: bool, slack_m: float = 0.0) -> float:
        """The least altitude along a path. Infinite where the ground is unknown."""
        reach_m = self.settings.edge_margin_m + slack_m
        swath = shapely.buffer(track(path), reach_m * 1.1, quad_segs=2)
        height_m = self.settings.transit_floor_m if transit else self.settings.stop_floor_m
        canopy_m = self._begin.field.canopy_height_m or 0.0
        return max(self._ground_amsl_m(swath) + canopy_m + height_m, self._fence_floor_amsl_m)

    def _ground_amsl_m(self, swath: Polygon | MultiPolygon) -> float:
        if self._dem:
            highest_m = self._dem.highest_m(self.frame.shape_to_lonlat(swath))
            return math.inf if highest_m is None else highest_m + self._dem_offset_m
        rise_m = self._begin.highest_ground_m
        # Never below the launch point's level: a wrong minus sign must not bury a target.
        return math.inf if rise_m is None else self.home.alt_amsl_m + max(rise_m, 0.0)

    def _anchor_dem(self, dem: Dem, home: Position) -> float:
        """GPS altitude and a DEM disagree by metres, but they agree on slopes."""
        at_home_m = dem.height_m(home.lat, home.lon)
        if at_home_m is None or dem.highest_m(self.frame.shape_to_lonlat(self.routable)) is None:
            raise UserError(
                "The DEM does not cover the launch point and all of the field. Launch inside it, "
                "or give a wider one with `cropscout field edit --dem`."
            )
        return home.alt_amsl_m - at_home_m

    def _launch_strip(self) -> BaseGeometry:
        """The way between the launch point and the field: pilots launch from the headland."""
        inset_m = self.settings.edge_margin_m + SLACK_M + 2.0
        inside = _shrunk(self.field, inset_m)
        home = Point(self.home.xy)
        if inside.is_empty:
            raise UserError("The field is too narrow to fly in. Check its boundary.")
        # Measured to the inside, since a boundary may take in a long, narrow track.
        if (gap_m := inside.distance(home) - inset_m) > MAX_LAUNCH_GAP_M:
            raise UserError(
                f"The launch point is {gap_m:.0f} m from the body of the field. Check the field's "
                f"name, or launch within {MAX_LAUNCH_GAP_M:.0f} m of it."
            )
        if inside.covers(home):
            return Polygon()
        strip = LineString(nearest_points(home, inside)).buffer(inset_m, quad_segs=4)
        holes = [Polygon(ring) for part in shapely.get_parts(self.field) for ring in part.interiors]
        return strip.difference(shapely.union_all([h for h in holes if not h.covers(home)]))

    def _permitted(self) -> BaseGeometry:
        setup = self._begin.setup
        # The autopilot stops at its own margin, which may be wider than ours.
        fence_extra_m = max(0.0, setup.fence_margin_m - self.settings.edge_margin_m)
        home = Point(self.home.xy)
        area = self.field.union(self._launch_strip()) & home.buffer(self.settings.max_range_m)
        if setup.fence_radius_m is not None:
            area &= home.buffer(setup.fence_radius_m - fence_extra_m)
        for zone in setup.zones:
            shape, radius_m = self._zone_shape(zone), zone.radius_m or 0.0
            if zone.inclusion:
                area &= _shrunk(shape.buffer(radius_m), fence_extra_m)
            else:
                area -= _grown(shape, radius_m + fence_extra_m)
        return area - self._obstacles()

    def _obstacles(self) -> BaseGeometry:
        buffer_m, shapes = self.settings.obstacle_buffer_m, self._begin.field.obstacles
        grown = [_grown(self.frame.shape_to_xy(shape), buffer_m) for shape in shapes]
        return shapely.union_all([Polygon(), *grown])

    def _zone_shape(self, zone: FenceZone) -> BaseGeometry:
        points = [self.frame.to_xy(*point) for point in zone.points]
        return shapely.make_valid(Polygon(points)) if zone.radius_m is None else Point(points[0])

    def _part_with_home(self, area: BaseGeometry) -> Polygon:
        for part in shapely.get_parts(area):
            if isinstance(part, Polygon) and part.covers(Point(self.home.xy)):
                return part
        raise UserError(
            "The launch point is outside the aircraft's fence, or too near it, a hole or a no-fly "
            "shape. Widen the fence or launch further in."
        )


def track(path: list[XY]) -> Point | LineString:
    return LineString(path) if len(set(path)) > 1 else Point(path[0])


def _within_reach(area: BaseGeometry) -> BaseGeometry:
    return _shrunk(area.simplify(_OUTLINE_TOLERANCE_M), SLACK_M + _OUTLINE_TOLERANCE_M)


def _shrunk(shape: BaseGeometry, by_m: float) -> BaseGeometry:
    # Mitred corners err on the safe side, and add no vertices for the router to try.
    return shape.buffer(-by_m, join_style="mitre", mitre_limit=1.5)


def _grown(shape: BaseGeometry, by_m: float) -> BaseGeometry:
    # Buffers are drawn with chords, which cut up to 8% inside the true arc.
    return shape.buffer(by_m * 1.09, quad_segs=3)
