"""A pinhole camera with a long lens, above a flat canopy."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edge.geo.local import XY
from edge.records import Quaternion
from edge.sim.rotations import from_euler, to_matrix

WIDTH_PX, HEIGHT_PX = 1920, 1080
PIXEL_MM = 0.004
FOCAL_LENGTH_MM = 55.0
"""0.4 mm a pixel from 5.5 m."""

_CENTRE_PX = np.array([(WIDTH_PX - 1) / 2, (HEIGHT_PX - 1) / 2])
_CORNERS_PX = np.array([(0, 0), (WIDTH_PX, 0), (WIDTH_PX, HEIGHT_PX), (0, HEIGHT_PX)]) - 0.5

Points = NDArray[np.float64]


def field_of_view_deg(side_px: int) -> float:
    return math.degrees(2 * math.atan(side_px * PIXEL_MM / 2 / FOCAL_LENGTH_MM))


@dataclass(frozen=True)
class View:
    xy: XY
    height_m: float
    """Above the canopy."""
    rotation: Quaternion
    """Turns camera axes (x along the view, y image right, z image down) into north-east-down."""
    zoom: float = 1.0

    @classmethod
    def straight_down(cls, xy: XY, height_m: float = 5.5, yaw_deg: float = 0.0) -> View:
        return cls(xy, height_m, from_euler(0, -math.pi / 2, math.radians(yaw_deg)))

    @property
    def focal_px(self) -> float:
        return FOCAL_LENGTH_MM * self.zoom / PIXEL_MM

    @cached_property
    def _axes(self) -> Points:
        return to_matrix(self.rotation)

    def to_pixels(self, xy: Points) -> Points:
        """Where places on the canopy appear."""
        east_m, north_m = (xy - self.xy).T
        seen = np.column_stack([north_m, east_m, np.full(len(xy), self.height_m)]) @ self._axes
        return np.asarray(_CENTRE_PX + self.focal_px * seen[:, 1:] / seen[:, :1])

    def to_canopy(self, pixels: Points) -> Points:
        """What pixels show. NaN is the sky."""
        slopes = (pixels - _CENTRE_PX) / self.focal_px
        north, east, down = self._axes @ np.vstack([np.ones(len(pixels)), slopes.T])
        reach = self.height_m / np.where(down > 1e-3, down, np.nan)
        return np.asarray(np.column_stack([east * reach, north * reach]) + self.xy)

    def footprint(self) -> Points | None:
        """The frame's corners on the canopy, clockwise from top left, unless some are sky."""
        corners = self.to_canopy(_CORNERS_PX)
        return corners if np.isfinite(corners).all() else None

    def centre(self) -> XY | None:
        x_m, y_m = self.to_canopy(_CENTRE_PX[None])[0].tolist()
        return (x_m, y_m) if math.isfinite(x_m) else None
