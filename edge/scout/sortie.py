"""One stretch of flying under our authority, from the technician's word to its end.

The flight is written as scripts that yield while they wait. There is no clock or socket here:
the same events always give the same decisions.
"""

import logging
import math
from collections.abc import Callable, Generator
from typing import TypeVar

from edge.geo.terrain import Dem
from edge.records import LatLon, Position
from edge.scout.aircraft import Aircraft
from edge.scout.airspace import Airspace
from edge.scout.energy import Energy
from edge.scout.events import (
    Aim,
    Begin,
    Bound,
    Effect,
    Ended,
    PhotoDone,
    Reposition,
    Seen,
    Shoot,
    Tell,
)
from edge.scout.guard import Forbidden, Guard, Purpose
from edge.scout.planner import Planner, Trip
from edge.scout.policy import Policy
from edge.scout.preflight import check_starting_point
from edge.scout.routes import Router
from edge.survey.belief import BeliefMap
from edge.survey.cells import Cells
from edge.survey.prior import Prior
from edge.survey.prospects import prospects

log = logging.getLogger(__name__)

Result = TypeVar("Result")
Script = Generator[None, None, Result]

_RESEND_S = 0.7
_ECHO_WAIT_S = 8.0
_ARRIVED_ACROSS_M, _ARRIVED_HEIGHT_M, _ARRIVED_M_S = 0.8, 0.3, 0.7
_STEADY_M_S, _STEADY_DEG_S, _STEADY_FOR_S, _STEADY_WAIT_S = 0.3, 8.0, 0.5, 8.0
_PHOTO_WAIT_S = 120.0
_BLIND_STOPS = 3
_ENOUGH = "more flying would add little"


class _CannotGoOn(Exception):
    """A leg could not be flown."""


class Sortie:
    def __init__(self, begin: Begin, aircraft: Aircraft, policy: Policy, dem: Dem | None) -> None:
        assert aircraft.home
        self._settings = begin.settings
        self._airspace = Airspace(begin, aircraft.home, dem)
        check_starting_point(self._airspace, aircraft)
        router = Router(self._airspace.routable)
        self._energy = Energy(begin.settings, begin.setup)
        self._guard = Guard(self._airspace, router, self._energy, aircraft)
        cells = Cells(self._airspace.field)
        prior = Prior.of(cells, self._airspace.frame, begin.outlook, begin.earlier)
        self._belief = BeliefMap(cells, prior)
        self._planner = Planner(
            self._airspace, router, self._energy, self._guard, policy, self._belief
        )
        for stop, diagnosis in begin.stops:
            self._planner.observe(stop, diagnosis)
        self.seen(Seen(begin.others))
        self._told_enough = False
        self.phase = "surveying"
        self.ended: Ended | None = None
        self._aircraft = aircraft
        self._effects: list[Effect] = []
        self._photo: PhotoDone | None = None
        self._energy_checked_s = aircraft.boot_s
        self._script = self._survey()

    def halt(self, reason: str) -> None:
        if self.phase != "halting":
            self.phase, self._script = "halting", self._halt(reason)

    def photo_done(self, photo: PhotoDone) -> None:
        self._photo = photo
        if photo.diagnosis:
            self._planner.observe(photo.stop, photo.diagnosis)

    def seen(self, seen: Seen) -> None:
        for place, diagnosis in seen.frames:
            self._belief.observe(self._airspace.frame.to_xy(*place), diagnosis)

    def step(self, aircraft: Aircraft) -> list[Effect]:
        self._aircraft, self._effects = aircraft, []
        self._guard.watch(aircraft)
        if self._guard.ended:
            return self._end(Ended(f"Survey paused: {self._guard.ended}"))
        try:
            self._look_out()
            next(self._script)
        except StopIteration as finished:
            return self._end(finished.value)
        except _CannotGoOn as error:
            self.halt(f"Survey paused: {error}")
        except Exception:
            if self.phase == "halting":
                raise
            log.exception("The flight logic failed.")
            self.halt("Survey paused: a fault in the station")
        return self._effects

    def _look_out(self) -> None:
        if self.phase == "halting":
            return
        self._energy.observe(self._aircraft)
        if hazard := self._guard.hazard(self._aircraft):
            self.halt(f"Survey paused: {hazard}")
        elif self.phase == "surveying" and self._battery_is_short():
            self.phase, self._script = "returning", self._turn_back()

    def _end(self, ended: Ended) -> list[Effect]:
        self.ended = ended
        self._guard.ended = ended.reason
        return [*self._effects, Tell(ended.reason), ended]

    def _battery_is_short(self) -> bool:
        aircraft = self._aircraft
        if aircraft.position is None or aircraft.boot_s < self._energy_checked_s + 1:
            return False
        self._energy_checked_s = aircraft.boot_s
        here = self._airspace.spot(aircraft.position)
        return self._energy.usable_s(aircraft) < self._guard.homeward_s(here)

    def _survey(self) -> Script[Ended]:
        planner, blind_stops = self._planner, 0
        while planner.stops_made < (self._settings.max_stops or math.inf):
            if not self._told_enough and prospects(self._belief).adds_little:
                self._told_enough = True
                self._effects.append(Tell(_ENOUGH.capitalize()))
            in_reach = planner.stops_in_reach
            trip = planner.next_stop(self._aircraft)
            if trip is None and planner.stops_in_reach < in_reach:
                yield  # It ruled some stops out. Others may do.
                continue
            if trip is None and in_reach:
                return (yield from self._go_home("Battery low"))
            if trip is None and planner.stops_left:
                return (yield from self._go_home(f"{planner.stops_left} stops out of reach"))
            if trip is None or trip.cell is None:
                break
            self._effects.append(Bound("stop", trip.legs[-1]))
            yield from self._fly_out(trip)
            if (yield from self._photograph(trip)):
                blind_stops = 0
            else:
                planner.pass_over(trip.cell)
                blind_stops += 1
            if blind_stops == _BLIND_STOPS:
                return (yield from self._go_home("No usable photos"))
        return (yield from self._go_home("Survey complete", complete=True))

    def _fly_out(self, trip: Trip) -> Script[None]:
        *crossing, descent = trip.legs
        for leg in crossing:
            yield from self._fly(leg, Purpose.SURVEY)
        self._effects.append(Aim())
        yield from self._fly(descent, Purpose.SURVEY)

    def _photograph(self, trip: Trip) -> Script[bool]:
        """Whether the stop gave a usable photo."""
        place = LatLon(*trip.legs[-1][:2])
        for _ in range(1 + self._settings.retakes):
            yield from self._steady()
            self._photo = None
            self._effects.append(Shoot(place, trip.sampling))
            deadline_s = self._aircraft.now_s + _PHOTO_WAIT_S
            while (photo := self._photo_of(place)) is None:
                if self._aircraft.now_s > deadline_s:
                    return False
                yield
            if not photo.worth_retaking:
                return photo.diagnosis is not None
        return False

    def _photo_of(self, stop: LatLon) -> PhotoDone | None:
        return self._photo if self._photo and self._photo.stop == stop else None

    def _steady(self) -> Script[None]:
        """In gusts it never will be, and then the quality gate has the last word."""
        began_s = shaken_s = self._aircraft.boot_s
        while (now_s := self._aircraft.boot_s) < min(
            shaken_s + _STEADY_FOR_S, began_s + _STEADY_WAIT_S
        ):
            yield
            aircraft = self._aircraft
            if aircraft.speed_m_s > _STEADY_M_S or aircraft.turn_rate_deg_s > _STEADY_DEG_S:
                shaken_s = max(now_s, aircraft.boot_s)

    def _turn_back(self) -> Script[Ended]:
        if stop := (yield from self._stop_here()):
            yield from self._arrive(stop)
        known = self._aircraft.battery_percent is not None
        return (yield from self._go_home("Battery low" if known else "Battery unknown"))

    def _go_home(self, reason: str, complete: bool = False) -> Script[Ended]:
        self.phase = "returning"
        if not complete and prospects(self._belief).adds_little:
            reason += f", and {_ENOUGH}"
        trip = self._planner.way_home(self._aircraft)
        if trip is None:
            raise _CannotGoOn(f"{reason.lower()}, and no safe way home. Fly it back")
        self._effects += [Tell(f"{reason}: returning to launch"), Bound("home", trip.legs[-1])]
        for leg in trip.legs:
            yield from self._fly(leg, Purpose.HOME)
        return Ended(f"{reason}: over launch, land now", complete)

    def _halt(self, reason: str) -> Script[Ended]:
        try:
            yield from self._stop_here()
        except _CannotGoOn:
            return Ended(f"{reason}. The halt was NOT confirmed: take over")
        return Ended(reason)

    def _stop_here(self) -> Script[Position | None]:
        assert self._aircraft.position
        if stop := self._guard.nearest_on_leg(self._aircraft.position):
            yield from self._send(stop, lambda: self._guard.permit_halt(self._aircraft, stop))
        return stop

    def _fly(self, target: Position, purpose: Purpose) -> Script[None]:
        yield from self._send(target, lambda: self._guard.permit(self._aircraft, target, purpose))
        yield from self._arrive(target)

    def _send(self, target: Position, permit: Callable[[], Reposition]) -> Script[None]:
        """Repeat a command until it is echoed. Each repeat passes the guard anew."""
        due_s = self._aircraft.now_s
        deadline_s = due_s + _ECHO_WAIT_S
        while True:
            if self._aircraft.now_s >= due_s:
                try:
                    self._effects.append(permit())
                    due_s = self._aircraft.now_s + _RESEND_S
                    trouble = "the autopilot did not take the target"
                except Forbidden as forbidden:
                    trouble = str(forbidden)
            yield
            if self._guard.accepted(target):
                return
            if self._aircraft.now_s > deadline_s:
                raise _CannotGoOn(trouble)

    def _arrive(self, target: Position) -> Script[None]:
        began_s = self._aircraft.boot_s
        first_across_m, first_height_m = self._distance_to(target)
        allowed_s = 30 + first_across_m / 1.0 + first_height_m / 0.3
        while True:
            across_m, height_m = self._distance_to(target)
            close = across_m <= _ARRIVED_ACROSS_M and height_m <= _ARRIVED_HEIGHT_M
            if close and self._aircraft.speed_m_s <= _ARRIVED_M_S:
                return
            elapsed_s = self._aircraft.boot_s - began_s
            if elapsed_s > allowed_s:
                raise _CannotGoOn("the aircraft is not reaching its target")
            if across_m > 10:
                self._energy.note_progress(first_across_m - across_m, elapsed_s)
            yield

    def _distance_to(self, target: Position) -> tuple[float, float]:
        assert self._aircraft.position
        here, there = self._airspace.spot(self._aircraft.position), self._airspace.spot(target)
        return math.dist(here.xy, there.xy), abs(here.alt_amsl_m - there.alt_amsl_m)
