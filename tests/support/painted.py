"""Small frames of the simulator's painted canopy, at 0.4 mm a pixel."""

from functools import cache

from edge.sim.canopy import Canopy
from edge.sim.optics import View


@cache
def painted_frame(crop, disease=None):
    canopy = Canopy(crop)
    if disease:
        places = [patch.centre_xy for patch in canopy.field.patches if patch.disease == disease]
    else:
        middle = canopy.field.boundary_xy.representative_point()
        places = [(middle.x + east_m, middle.y) for east_m in range(0, 60, 5)]
    views = (View.straight_down(xy, height_m=5.5, yaw_deg=20) for xy in places)
    view = next(view for view in views if disease or not canopy.sight(view).patches)
    return canopy.render(view)[200:872, 500:1396]
