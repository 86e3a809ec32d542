"""Flight modes: which point the aircraft is making for, and how fast."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from edge.link.mavlink import mav
from edge.sim.airframe import Point
from edge.sim.bus import AUTOPILOT, Command, build
from edge.sim.plans import MISSION

if TYPE_CHECKING:
    from edge.sim.autopilot import Autopilot

Mode = Literal[
    "stabilize", "altitude", "position", "guided", "takeoff", "mission", "return", "land", "brake"
]
"""`guided` is GUIDED or Hold. `position` is LOITER or Position."""
PILOT_MODES = ("stabilize", "altitude", "position")
ABOVE_HOME = (mav.MAV_FRAME_GLOBAL_RELATIVE_ALT, mav.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT)

_ARRIVED_M = 0.5
_TOUCHDOWN_M_S = 0.7


class Navigator:
    def __init__(self, autopilot: Autopilot, mode: Mode) -> None:
        self._autopilot, self._airframe = autopilot, autopilot.airframe
        self.mode = mode
        self.armed = False
        self.taking_off = False
        self.target = self._airframe.estimate
        self.has_waypoint = False
        """Whether the target was given, and is not just where the aircraft stopped."""
        self.speed_m_s: float | None = None
        self.yaw_rad: float | None = None
        self.throttle = 0.5
        self.mission_index = autopilot.FIRST_MISSION_ITEM
        self.landing = False
        self._legs: list[Point] = []

    def select(self, mode: Mode) -> None:
        """Enter a mode, which first stops the aircraft."""
        self.mode = mode
        self.target = self._airframe.stopping_point()
        self.has_waypoint = self.taking_off = False
        self.speed_m_s = self.yaw_rad = None
        self.landing = mode == "land"
        self._legs = []
        if mode == "return":
            self._return_home()
        elif mode == "mission" and self.armed:
            self.start_item()

    def go_to(self, target: Point) -> None:
        self.target, self.has_waypoint = target, True

    def take_off(self, alt_amsl_m: float) -> None:
        self.target = self._airframe.estimate._replace(alt_amsl_m=alt_amsl_m)
        self.taking_off = True

    def step(self, dt_s: float) -> None:
        body = self._airframe
        by_hand = self.mode in PILOT_MODES
        lifting = self.taking_off or (by_hand and self.throttle > 0.5)
        if not self.armed or (body.landed and not lifting):
            body.idle(dt_s)
            if self.armed and self.landing:
                self._autopilot.disarm()
            return
        speeds = self._autopilot.speeds()
        if self.speed_m_s:
            speeds = speeds._replace(across_m_s=self.speed_m_s)
        if by_hand and self.throttle != 0.5:
            rise_m = 6 * (self.throttle - 0.5)
            self.target = self.target._replace(alt_amsl_m=body.estimate.alt_amsl_m + rise_m)
        target = self.target
        if self.landing:
            target = target._replace(alt_amsl_m=body.estimate.alt_amsl_m - 2)
            if body.height_m < 5:
                speeds = speeds._replace(down_m_s=_TOUCHDOWN_M_S)
        body.fly(dt_s, target, speeds, self.yaw_rad)
        if not self.landing and math.dist(body.estimate, self.target) < _ARRIVED_M:
            self._arrive()

    def _arrive(self) -> None:
        self.taking_off = False
        if self._legs:
            self.go_to(self._legs.pop(0))
        elif self.mode == "return":
            self.landing = True
        elif self.mode == "takeoff":
            self._hold_at_target()
        elif self.mode == "mission" and self.mission_index < len(self._items):
            self._autopilot.bus.send(build("MISSION_ITEM_REACHED", seq=self.mission_index))
            self.mission_index += 1
            self.start_item()

    def _hold_at_target(self) -> None:
        target = self.target
        self._autopilot.set_mode("guided")
        self.go_to(target)

    def _return_home(self) -> None:
        home = self._autopilot.home
        alt_m = max(self.target.alt_amsl_m, home.alt_amsl_m + self._autopilot.return_height_m())
        self._legs = [home._replace(alt_amsl_m=alt_m)]
        self.landing = self._airframe.landed
        self.go_to(self.target._replace(alt_amsl_m=alt_m))

    @property
    def _items(self) -> list[Command]:
        stored = self._autopilot.plans.items[MISSION]
        return [replace(Command.of(item), sender=AUTOPILOT) for item in stored]

    def start_item(self) -> None:
        """Carry out items from the pending one, as far as the next that takes time."""
        for item in self._items[self.mission_index :]:
            above_m = self._autopilot.home.alt_amsl_m if item.frame in ABOVE_HOME else 0.0
            if item.number == mav.MAV_CMD_NAV_RETURN_TO_LAUNCH:
                self.mission_index = self._autopilot.FIRST_MISSION_ITEM
                self._autopilot.set_mode("return")
            elif item.number == mav.MAV_CMD_NAV_LAND:
                self.landing = True
            elif item.number == mav.MAV_CMD_NAV_TAKEOFF:
                self.take_off(max(item.z + above_m, self._airframe.estimate.alt_amsl_m))
            elif item.number == mav.MAV_CMD_NAV_WAYPOINT and (
                target := self._autopilot.locate(item.x, item.y, item.z + above_m)
            ):
                self.go_to(target)
            else:
                self._autopilot.operate(item)
                self.mission_index += 1
                continue
            return

    def rewind_to_previous_waypoint(self) -> None:
        """PX4 flies the broken leg again, with the mission's camera and gimbal items redone."""
        done = self._items[: self.mission_index]
        waypoints = [i for i, item in enumerate(done) if item.number == mav.MAV_CMD_NAV_WAYPOINT]
        if waypoints:
            self.mission_index = waypoints[-1]
        settings = {item.number: item for item in done[: self.mission_index]}
        for item in settings.values():
            self._autopilot.operate(item)
