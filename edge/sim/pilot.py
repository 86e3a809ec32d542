"""A careful pilot, who sets up the fence and failsafes, takes off and hands over."""

from __future__ import annotations

import math

import numpy as np
import shapely

from edge.link.mavlink import Address, Message, mav
from edge.sim.ardupilot import ArduCopter
from edge.sim.autopilot import Autopilot
from edge.sim.bus import build, sent_by
from edge.sim.field import SimField
from edge.sim.plans import FENCE, MISSION, item

STATION = Address(255, mav.MAV_COMP_ID_MISSIONPLANNER)
HANDOVER_ABOVE_CANOPY_M = 13.0

_FENCE_CLEARANCE_M = 15.0
_CEILING_M = 60.0
_CHECKS_S = 2.0
_MISSION_ABOVE_CANOPY_M = 5.5
_MISSION_M_S = 5.0
_ROW_M = _TRIGGER_M = 20.0
_HEARTBEAT = sent_by(
    STATION, build("HEARTBEAT", type=mav.MAV_TYPE_GCS, autopilot=mav.MAV_AUTOPILOT_INVALID)
)


def prepare(autopilot: Autopilot, with_mission: bool) -> None:
    """Set what a pilot sets once, on the bench."""
    field = autopilot.airframe.field
    fence = field.boundary_xy.buffer(_FENCE_CLEARANCE_M, join_style="mitre")
    assert isinstance(fence, shapely.Polygon)
    corners = [(x_m, y_m) for x_m, y_m in fence.exterior.coords[:-1]]
    radius_m = math.ceil(max(math.dist(field.launch_xy, corner) for corner in corners))
    vertex = mav.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION
    vertices = [item(vertex, *field.frame.to_latlon(*xy), param1=len(corners)) for xy in corners]
    autopilot.plans.store(FENCE, vertices)
    if with_mission:
        home = [item(mav.MAV_CMD_NAV_WAYPOINT)] * autopilot.FIRST_MISSION_ITEM
        autopilot.plans.store(MISSION, home + _lawn_mower(field))
    if isinstance(autopilot, ArduCopter):
        settings = {
            "FENCE_ENABLE": 1,
            "FENCE_ALT_MAX": _CEILING_M,
            "FENCE_RADIUS": radius_m,
            "BATT_LOW_MAH": 1500,
            "BATT_LOW_VOLT": 14.2,
            "BATT_FS_LOW_ACT": 2,
            "BATT_CRT_MAH": 500,
            "BATT_CRT_VOLT": 13.4,
            "BATT_FS_CRT_ACT": 1,
            "FS_GCS_ENABLE": 1,
        }
    else:
        settings = {
            "GF_ACTION": 3,
            "GF_MAX_VER_DIST": _CEILING_M,
            "GF_MAX_HOR_DIST": radius_m,
            "BAT_LOW_THR": 0.2,
            "BAT_CRIT_THR": 0.15,
            "COM_LOW_BAT_ACT": 3,
            "NAV_DLL_ACT": 2,
        }
    for name, value in settings.items():
        autopilot.parameters.set(name, value)


class Pilot:
    def __init__(self, autopilot: Autopilot, flies_mission: bool) -> None:
        self._autopilot, self._flies_mission = autopilot, flies_mission
        self.station_on = True
        self.handed_over = False
        self._launched = False
        self._next_heartbeat_s = 0.0

    def step(self) -> None:
        autopilot, navigator = self._autopilot, self._autopilot.navigator
        if self.station_on and autopilot.boot_s >= self._next_heartbeat_s:
            self._next_heartbeat_s = autopilot.boot_s + 1
            autopilot.handle(_HEARTBEAT)
        if not self._launched and autopilot.boot_s >= _CHECKS_S:
            autopilot.set_mode("position")
            if autopilot.airframe.gps.fix_type >= 3:
                autopilot.arm()
                height_m = autopilot.airframe.field.canopy_height_m + HANDOVER_ABOVE_CANOPY_M
                navigator.take_off(autopilot.home.alt_amsl_m + height_m)
                self._launched = True
        elif self._launched and not self.handed_over and not navigator.taking_off:
            if navigator.mode == "position":
                autopilot.set_mode("mission" if self._flies_mission else "guided")
            self.handed_over = True


def _lawn_mower(field: SimField) -> list[Message]:
    area = field.boundary_xy.buffer(-_ROW_M / 4)
    west, south, east, north = area.bounds
    ends = []
    for number, y_m in enumerate(np.arange(south + _ROW_M / 2, north, _ROW_M)):
        parts = shapely.get_parts(area & shapely.LineString([(west, y_m), (east, y_m)]))
        row = max(parts, key=lambda part: part.length)
        ends += sorted(row.coords, reverse=bool(number % 2))
    # A leg that would cut across the notch, and so the fence, goes by the middle of the field.
    middle = area.centroid.coords[0]
    route = ends[:1]
    for end in [*ends[1:], field.launch_xy]:
        direct = field.boundary_xy.buffer(_FENCE_CLEARANCE_M / 2).contains(
            shapely.LineString([route[-1], end])
        )
        route += [end] if direct else [middle, end]
    height_m = field.canopy_height_m + _MISSION_ABOVE_CANOPY_M
    frame = mav.MAV_FRAME_GLOBAL_RELATIVE_ALT
    first, *rest, last = (
        item(mav.MAV_CMD_NAV_WAYPOINT, *field.frame.to_latlon(*xy), z=height_m, frame=frame)
        for xy in route
    )
    return [
        _do(mav.MAV_CMD_DO_GIMBAL_MANAGER_PITCHYAW, param1=-90),
        _do(mav.MAV_CMD_DO_CHANGE_SPEED, param1=1, param2=_MISSION_M_S),
        first,
        _do(mav.MAV_CMD_DO_SET_CAM_TRIGG_DIST, param1=_TRIGGER_M, param3=1),
        *rest,
        _do(mav.MAV_CMD_DO_SET_CAM_TRIGG_DIST),
        last,
        _do(mav.MAV_CMD_NAV_RETURN_TO_LAUNCH),
    ]


def _do(command: int, **parameters: float) -> Message:
    return item(command, frame=mav.MAV_FRAME_MISSION, **parameters)
