"""From a frame's pixels to places on the crop."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
import pyproj
import shapely
from numpy.typing import ArrayLike, NDArray

from edge.geo.lens import pixel_rays
from edge.geo.rotation import as_matrix
from edge.geo.terrain import Surface
from edge.records import CameraPose, Detection, LatLon, Lens

Floats = NDArray[np.float64]

WGS84 = pyproj.Geod(ellps="WGS84")

_MIN_DIP = math.sin(math.radians(3))
"""A ray nearer the horizon than this could land anywhere."""
_MIN_HEIGHT_M = 0.5
_DEM_STEP_M = 0.2
_MAX_DEM_STEPS = 2000
HEADING_TO_TILT_ERROR = 3.0
"""A compass is that much worse than an accelerometer."""
_FOCAL_ERROR = 0.02
_RADIUS_95 = (
    (0.0, 0.2, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0),
    (1.960, 1.970, 2.005, 2.036, 2.081, 2.146, 2.230, 2.332, 2.448),
)
"""For a normal error ellipse: its axes' ratio, and the radius that holds 95%, in long axes.
Real errors have longer tails, and the promise is 90%."""


def is_fix(lat: float, lon: float) -> bool:
    """False for what receivers and cameras write when they do not know where they are."""
    return abs(lat) <= 90 and abs(lon) <= 180 and max(abs(lat), abs(lon)) > 1e-4


@dataclass(frozen=True)
class Place:
    lat: float
    lon: float
    error_m: float
    """The radius that holds at least 90% of true positions."""


@dataclass(frozen=True)
class Footprint:
    gsd_mm: float
    """A pixel's size on the part of the canopy that is deepest in the view."""
    area_m2: float


class View:
    """One frame's sight of the crop. `lens` must already fit the frame's size."""

    def __init__(self, lens: Lens, pose: CameraPose, surface: Surface) -> None:
        self._lens = lens
        self._pose = pose
        self._surface = surface
        self._rotation = as_matrix(pose.rotation)
        self.footprint = self._find_footprint()
        """None when some of the frame is sky, or the camera is not above the crop."""

    def place(self, x_px: float, y_px: float) -> Place | None:
        """Where a pixel is. None, for every pixel, unless the pose can be trusted."""
        if self.footprint is None or not is_fix(*self._pose.position[:2]):
            return None
        (ray,) = self._rays([(x_px, y_px)])
        depth_m, on_dem = self._meet(ray)
        if math.isnan(depth_m):
            return None
        (lat,), (lon,) = self._latlon(ray, np.array([depth_m]))
        return Place(float(lat), float(lon), self._error_m(ray, depth_m, on_dem))

    def centre(self) -> LatLon | None:
        place = self.place((self._lens.width_px - 1) / 2, (self._lens.height_px - 1) / 2)
        return LatLon(place.lat, place.lon) if place else None

    def geotag(self, detection: Detection) -> Detection:
        # A box gives the edges of pixels, whose centres are half a pixel further on.
        x0, y0, x1, y1 = (edge - 0.5 for edge in detection.box)
        place = self.place((x0 + x1) / 2, (y0 + y1) / 2)
        if place is None:
            return detection
        corners = self._rays([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])
        area_m2 = _area_m2(corners * self._depths_m(corners)[:, None])
        return replace(
            detection, lat=place.lat, lon=place.lon, error_m=place.error_m, area_m2=area_m2
        )

    def _find_footprint(self) -> Footprint | None:
        lens = self._lens
        across = np.linspace(-0.5, lens.width_px - 0.5, 5)
        down = np.linspace(-0.5, lens.height_px - 0.5, 5)
        grid = np.stack(np.meshgrid(across, down), axis=-1)
        border = [*grid[0, :-1], *grid[:-1, -1], *grid[-1, :0:-1], *grid[:0:-1, 0]]
        rays = self._rays([*border, *grid[1:-1, 1:-1].reshape(-1, 2)])
        modelled = ~np.isnan(rays[:, 0])
        depths_m = self._depths_m(rays)
        area_m2 = _area_m2((rays * depths_m[:, None])[: len(border)])
        if area_m2 is None or np.isnan(depths_m[modelled]).any():
            return None
        return Footprint(1000 * float(np.nanmax(depths_m)) / min(lens.fx_px, lens.fy_px), area_m2)

    def _rays(self, pixels: ArrayLike) -> Floats:
        """North, east and down, for each metre of depth along the view."""
        return pixel_rays(self._lens, pixels) @ self._rotation.T

    def _depths_m(self, rays: Floats) -> Floats:
        return np.array([self._meet(ray)[0] for ray in rays])

    def _meet(self, ray: Floats) -> tuple[float, bool]:
        """The depth at which a ray meets the canopy, or NaN, and whether a DEM gave it."""
        if not ray[2] > _MIN_DIP * math.hypot(*ray):
            return math.nan, False
        dem_depth_m = self._meet_dem(ray)
        level_depth_m = (self._pose.position.alt_amsl_m - self._surface.level_top_m) / ray[2]
        depth_m = level_depth_m if dem_depth_m is None else dem_depth_m
        return (depth_m if depth_m * ray[2] >= _MIN_HEIGHT_M else math.nan), dem_depth_m is not None

    def _meet_dem(self, ray: Floats) -> float | None:
        """Walk down the ray to its first hit, so that a ridge hides what lies behind it."""
        surface = self._surface
        if surface.dem is None:
            return None
        camera_m = (
            self._pose.position.alt_amsl_m - surface.dem_offset_m - (surface.canopy_height_m or 0)
        )
        lowest_m, highest_m = surface.dem.range_m
        near_m = max(0.0, camera_m - highest_m - 0.1) / ray[2]
        far_m = max(0.0, camera_m - lowest_m + 0.1) / ray[2]
        steps = min(int((far_m - near_m) * math.hypot(*ray[:2]) / _DEM_STEP_M), _MAX_DEM_STEPS)
        depths_m = np.linspace(near_m, far_m, steps + 8)
        above_m = camera_m - depths_m * ray[2] - surface.dem.heights_m(*self._latlon(ray, depths_m))
        if above_m[0] <= 0:
            return 0.0
        hit = int(np.argmax(above_m <= 0))
        if hit == 0 or np.isnan(above_m[hit - 1]):
            return None
        return float(np.interp(0, above_m[[hit, hit - 1]], depths_m[[hit, hit - 1]]))

    def _latlon(self, ray: Floats, depths_m: Floats) -> tuple[Floats, Floats]:
        lat, lon, _ = self._pose.position
        each = np.ones(len(depths_m))
        bearing_deg = math.degrees(math.atan2(ray[1], ray[0]))
        distances_m = depths_m * math.hypot(*ray[:2])
        lons, lats, _ = WGS84.fwd(lon * each, lat * each, bearing_deg * each, distances_m)
        return lats, lons

    def _error_m(self, ray: Floats, depth_m: float, on_dem: bool) -> float:
        pose = self._pose
        sight = ray * depth_m
        tilt_rad = math.radians(pose.angle_error_deg)
        height_error_m = math.hypot(pose.vertical_error_m, self._surface.top_error_m(on_dem))
        # Each row is how far one independent error moves the end of the line of sight.
        moves = np.vstack(
            [
                np.diag([pose.horizontal_error_m, pose.horizontal_error_m, height_error_m]),
                np.cross(np.diag([1, 1, HEADING_TO_TILT_ERROR]) * tilt_rad, sight),
                _FOCAL_ERROR * (sight - self._rotation[:, 0] * depth_m),
            ]
        )
        on_ground = moves[:, :2] - np.outer(moves[:, 2], ray[:2] / ray[2])
        long_m, short_m = np.linalg.svd(on_ground, compute_uv=False)
        return float(long_m * np.interp(short_m / long_m, *_RADIUS_95))


def _area_m2(outline: Floats) -> float | None:
    known = outline[~np.isnan(outline[:, 0]), :2]
    return float(shapely.Polygon(known).area) if len(known) >= 3 else None
