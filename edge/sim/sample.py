"""A photo to time the models on, where there is no real one."""

import cv2
import numpy as np

from edge.records import Crop
from edge.sim.canopy import Canopy
from edge.sim.optics import View


def painted_photo(crop: Crop, width_px: int, height_px: int) -> bytes:
    """A JPEG of healthy canopy, from the height at which the leaves have their own pixel size."""
    canopy = Canopy(crop)
    middle = canopy.field.boundary_xy.representative_point()
    places = ((middle.x + east_m, middle.y) for east_m in range(0, 60, 5))
    views = (View.straight_down(xy, height_m=5.5, yaw_deg=20) for xy in places)
    rgb = canopy.render(next(view for view in views if not canopy.sight(view).patches))
    whole = np.pad(rgb, ((0, height_px), (0, width_px), (0, 0)), "symmetric")
    return cv2.imencode(".jpg", whole[:height_px, :width_px, ::-1])[1].tobytes()
