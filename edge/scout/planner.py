"""Turns the policy's choice of stop into legs: climb, cross, then descend."""

import math
from dataclasses import dataclass

import numpy as np
import shapely

from edge.geo.local import XY
from edge.records import Diagnosis, LatLon, Position
from edge.scout.aircraft import Aircraft
from edge.scout.airspace import SLACK_M, Airspace, Spot
from edge.scout.energy import PHOTO_S, Energy
from edge.scout.guard import Guard
from edge.scout.policy import Policy, Situation
from edge.scout.routes import Router, length_m
from edge.settings.flight import FlightSettings
from edge.survey.belief import BeliefMap

_HEIGHT_MARGIN_M = 0.5
"""Targets lie this far above the floor, so that an aircraft that has arrived is not below it."""
_CHOICES = 8
_SPARE_S = 10.0


def stop_height_m(settings: FlightSettings) -> float:
    return settings.stop_floor_m + _HEIGHT_MARGIN_M


@dataclass(frozen=True)
class Trip:
    legs: tuple[Position, ...]
    cell: int | None = None


class Planner:
    def __init__(
        self,
        airspace: Airspace,
        router: Router,
        energy: Energy,
        guard: Guard,
        policy: Policy,
        belief: BeliefMap,
    ) -> None:
        self._airspace = airspace
        self._router = router
        self._energy = energy
        self._guard = guard
        self._policy = policy
        self._belief = belief
        self._stops = self._belief.centres
        self._reachable = np.array(shapely.contains_xy(airspace.routable, *self._stops.T), bool)
        self._visited = np.zeros(len(self._stops), dtype=bool)

    @property
    def stops_made(self) -> int:
        return int(self._visited.sum())

    @property
    def stops_in_reach(self) -> int:
        return int((self._reachable & ~self._visited).sum())

    @property
    def stops_left(self) -> int:
        """Those too that are cut off from this launch point, or were passed over."""
        scoutable = shapely.contains_xy(self._airspace.scoutable, *self._stops.T)
        return int(np.sum(scoutable & ~self._visited))

    def observe(self, stop: LatLon, diagnosis: Diagnosis) -> None:
        xy = self._airspace.frame.to_xy(*stop)
        self._belief.observe(xy, diagnosis)
        self._visited[np.argmin(np.linalg.norm(self._stops - xy, axis=1))] = True

    def pass_over(self, cell: int) -> None:
        """Leave a stop out of this flight."""
        self._reachable[cell] = False

    def next_stop(self, aircraft: Aircraft) -> Trip | None:
        assert aircraft.position
        here, settings = self._airspace.spot(aircraft.position), self._airspace.settings
        usable_s = self._energy.usable_s(aircraft) - _SPARE_S
        hop_m = 2 * (settings.transit_floor_m - settings.stop_floor_m)
        stop_s = self._energy.flight_s(0, hop_m, 2) + PHOTO_S
        allowed = self._reachable & ~self._visited
        for _ in range(_CHOICES):
            situation = Situation(
                position=here.xy,
                home=self._airspace.home.xy,
                usable_s=min(usable_s, self._time_for_last_stops_s(here, stop_s)),
                speed_m_s=self._energy.speed_m_s,
                stop_s=stop_s,
                allowed=allowed.copy(),
            )
            cell = self._policy.choose(self._belief, situation)
            if cell is None or not 0 <= cell < len(allowed) or not allowed[cell]:
                return None
            legs = self._legs_to_stop(
                here, (float(self._stops[cell, 0]), float(self._stops[cell, 1]))
            )
            if legs is None:
                self.pass_over(cell)
                allowed[cell] = False
            elif self._cost_s(here, legs) <= usable_s:
                return Trip(tuple(map(self._airspace.position, legs)), cell)
            else:
                # Whatever is as far from home is as dear, so the policy must look nearer.
                from_home_m = np.linalg.norm(self._stops - self._airspace.home.xy, axis=1)
                allowed &= from_home_m < 0.85 * from_home_m[cell]
        return None

    def way_home(self, aircraft: Aircraft) -> Trip | None:
        assert aircraft.position
        legs = self._crossing(self._airspace.spot(aircraft.position), self._airspace.home.xy)
        return Trip(tuple(map(self._airspace.position, legs))) if legs else None

    def _time_for_last_stops_s(self, here: Spot, stop_s: float) -> float:
        """Policies pace themselves by time, so a limit on stops is put to them as one."""
        most = self._airspace.settings.max_stops
        if most is None:
            return math.inf
        left, speed_m_s = most - self.stops_made, self._energy.speed_m_s
        spacing_m = math.sqrt(self._airspace.routable.area / most)
        home_m = math.dist(here.xy, self._airspace.home.xy)
        open_stops = self._stops[self._reachable & ~self._visited]
        nearest_m = np.linalg.norm(open_stops - here.xy, axis=1).min(initial=1e6)
        return left * stop_s + (left * spacing_m + home_m + 2 * float(nearest_m)) / speed_m_s

    def _legs_to_stop(self, here: Spot, stop: XY) -> list[Spot] | None:
        floor_m = self._airspace.floor_amsl_m([stop], transit=False, slack_m=SLACK_M)
        down = Spot(*stop, floor_m + _HEIGHT_MARGIN_M)
        out = self._crossing(here, stop)
        return [*out, down] if out and self._crossing(down, self._airspace.home.xy) else None

    def _crossing(self, here: Spot, end: XY) -> list[Spot] | None:
        route = self._router.route(here.xy, end)
        if route is None:
            return None
        ceiling_m = self._airspace.ceiling_amsl_m - _HEIGHT_MARGIN_M
        least_m = (
            self._airspace.floor_amsl_m(route, transit=True, slack_m=SLACK_M) + _HEIGHT_MARGIN_M
        )
        if least_m > ceiling_m:
            return None
        if here.alt_amsl_m >= least_m:
            return [Spot(*point, min(here.alt_amsl_m, ceiling_m)) for point in route[1:]]
        return [Spot(*point, least_m) for point in route]

    def _cost_s(self, here: Spot, legs: list[Spot]) -> float:
        path = [here, *legs]
        vertical_m = float(np.abs(np.diff([spot.alt_amsl_m for spot in path])).sum())
        out_s = self._energy.flight_s(length_m([spot.xy for spot in path]), vertical_m, len(legs))
        return out_s + PHOTO_S + self._guard.homeward_s(legs[-1])
