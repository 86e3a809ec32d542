"""Turns the policy's choice of stop into legs: climb, cross, then descend."""

import math
from dataclasses import dataclass

import numpy as np
import shapely

from edge.geo.local import XY
from edge.records import Diagnosis, LatLon, Position, Sampling
from edge.scout.aircraft import Aircraft
from edge.scout.airspace import SLACK_M, Airspace, Spot
from edge.scout.energy import PHOTO_S, Energy
from edge.scout.guard import Guard
from edge.scout.policy import Policy, Situation
from edge.scout.revisit import balanced
from edge.scout.routes import Router, length_m
from edge.settings.flight import FlightSettings
from edge.survey.belief import BeliefMap
from edge.survey.cells import Cells, Flags

_HEIGHT_MARGIN_M = 0.5
"""Targets lie this far above the floor, so that an aircraft that has arrived is not below it."""
_CHOICES = 8
_SPARE_S = 10.0


def stop_height_m(settings: FlightSettings) -> float:
    return settings.stop_floor_m + _HEIGHT_MARGIN_M


def nearer_home(cells: Cells, home: XY, too_dear: int) -> Flags:
    """Whatever is as far from home is as dear, so the policy must look nearer."""
    from_home_m = cells.distances_m(home)
    return np.asarray(from_home_m < 0.85 * from_home_m[too_dear])


@dataclass(frozen=True)
class Trip:
    legs: tuple[Position, ...]
    cell: int | None = None
    sampling: Sampling | None = None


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
        self._made = np.zeros(len(self._stops), dtype=bool)

    @property
    def _visited(self) -> Flags:
        """By this survey or by another aircraft."""
        return self._made | self._belief.seen()

    @property
    def stops_made(self) -> int:
        return int(self._made.sum())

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
        self._made[np.argmin(np.linalg.norm(self._stops - xy, axis=1))] = True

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
                usable_s=usable_s - self._energy.homeward_s(0, hop_m / 2, 2),
                speed_m_s=self._energy.speed_m_s,
                stop_s=stop_s,
                allowed=allowed.copy(),
                stops_left=(settings.max_stops or math.inf) - self.stops_made,
            )
            cell = self._policy.choose(self._belief, situation)
            if cell is None or not 0 <= cell < len(allowed) or not allowed[cell]:
                return None
            cell = balanced(self._belief, allowed, cell)
            legs = self._legs_to_stop(
                here, (float(self._stops[cell, 0]), float(self._stops[cell, 1]))
            )
            if legs is None:
                self.pass_over(cell)
                allowed[cell] = False
            elif self._cost_s(here, legs) <= usable_s:
                sampling = self._policy.sampling(self._belief, cell)
                return Trip(tuple(map(self._airspace.position, legs)), cell, sampling)
            else:
                allowed &= nearer_home(self._belief.cells, self._airspace.home.xy, cell)
        return None

    def way_home(self, aircraft: Aircraft) -> Trip | None:
        assert aircraft.position
        legs = self._crossing(self._airspace.spot(aircraft.position), self._airspace.home.xy)
        return Trip(tuple(map(self._airspace.position, legs))) if legs else None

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
