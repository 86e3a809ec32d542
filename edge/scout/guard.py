"""The guard. Every flight command is made here, whichever policy asked for it.

A guard stands for one grant of authority. Once that has ended it permits nothing, for good.
"""

import math
from enum import Enum, auto

from shapely import Point

from edge.records import Position
from edge.scout.aircraft import Aircraft
from edge.scout.airspace import SLACK_M, Airspace, Spot, track
from edge.scout.energy import Energy
from edge.scout.events import Reposition
from edge.scout.routes import Router, length_m
from edge.settings.flight import FlightSettings

FRESH_S = 1.5
"""No command rests on telemetry older than this."""
LOST_S = 3.0
_MODE_LOST_S = 8.0
_ECHO_TOLERANCE_M = 0.3
_UPRIGHT_M = 1.5
"""A leg that moves less than this sideways is a climb or a descent."""
_MIN_SATELLITES = 8
_MAX_HDOP = 2.0


class Purpose(Enum):
    SURVEY = auto()
    HOME = auto()


class Forbidden(Exception):
    """The guard will not send this command now."""


def fault(aircraft: Aircraft) -> str | None:
    """Why this aircraft must not be commanded at all."""
    if aircraft.link_age_s > LOST_S:
        return "the link is lost"
    if aircraft.position_age_s > LOST_S or aircraft.mode_age_s > _MODE_LOST_S:
        return "telemetry is stale"
    if aircraft.failsafe:
        return "the autopilot is in failsafe"
    if not (aircraft.armed and aircraft.airborne):
        return "the aircraft is not flying"
    if aircraft.mode != aircraft.obeying_mode:
        return f"the mode is {aircraft.mode}"
    if aircraft.position is None or aircraft.gps is None or not aircraft.gps.has_3d_fix:
        return "there is no GPS fix"
    return None


def doubt(aircraft: Aircraft, settings: FlightSettings) -> str | None:
    """Why this aircraft may be halted but not sent on."""
    gps = aircraft.gps
    if gps and (
        (gps.satellites is not None and gps.satellites < _MIN_SATELLITES)
        or (gps.error_m or 0.0) > settings.max_gps_error_m
        or (gps.hdop or 0.0) > _MAX_HDOP
    ):
        return "GPS is too poor"
    return "the fence is switched off" if aircraft.fence_switched_off else None


class Guard:
    def __init__(
        self, airspace: Airspace, router: Router, energy: Energy, aircraft: Aircraft
    ) -> None:
        self.ended: str | None = None
        self._airspace = airspace
        self._router = router
        self._energy = energy
        self._interruptions = aircraft.interruptions
        self._undoubted_s = aircraft.now_s
        self._echo = aircraft.target
        self._echo_is_ours = False
        self._unechoed: list[tuple[Position, float]] = []
        self._leg: tuple[Spot, Spot] | None = None

    def watch(self, aircraft: Aircraft) -> None:
        """End authority if the pilot, the autopilot or the link has had a say."""
        if aircraft.interruptions != self._interruptions:
            self.ended = self.ended or aircraft.last_interruption
        self.ended = self.ended or fault(aircraft) or self._follow_echo(aircraft)
        if not doubt(aircraft, self._airspace.settings):
            self._undoubted_s = aircraft.now_s

    def accepted(self, target: Position) -> bool:
        """Only the autopilot's echo counts. Its ACK can be wrong either way."""
        return self._echo_is_ours and not self._unechoed and self._same(self._echo, target)

    def permit(self, aircraft: Aircraft, target: Position, purpose: Purpose) -> Reposition:
        """The command for the whole leg from the aircraft to `target`, or Forbidden."""
        start = self._require_authority(aircraft)
        airspace = self._airspace
        if reason := doubt(aircraft, airspace.settings):
            raise Forbidden(reason)
        if not (
            all(map(math.isfinite, target)) and abs(target.lat) < 90 and abs(target.lon) <= 180
        ):
            raise Forbidden("the target is not a place")
        end = airspace.spot(target)
        path = [start.xy, end.xy]
        if not airspace.area.covers(track(path)):
            raise Forbidden("the leg leaves the permitted area")
        if end.alt_amsl_m > airspace.ceiling_amsl_m:
            raise Forbidden("the leg is above the ceiling")
        transit = length_m(path) > _UPRIGHT_M
        lowest_m = min(start.alt_amsl_m, end.alt_amsl_m) if transit else end.alt_amsl_m
        if lowest_m < airspace.floor_amsl_m(path, transit):
            raise Forbidden("the leg is below the floor")
        if reason := self._too_close(aircraft, start, end):
            raise Forbidden(reason)
        if purpose is Purpose.SURVEY:
            leg_s = self._energy.flight_s(length_m(path), abs(end.alt_amsl_m - start.alt_amsl_m), 1)
            if self._energy.usable_s(aircraft) < leg_s + self.homeward_s(end):
                raise Forbidden("the battery would not get it home")
        self._leg = start, end
        return self._command(aircraft, target)

    def permit_halt(self, aircraft: Aircraft, target: Position) -> Reposition:
        """The command to stop at a point of the leg that was last permitted."""
        self._require_authority(aircraft)
        if not self._same(self.nearest_on_leg(target), target):
            raise Forbidden("the halt is off the leg")
        return self._command(aircraft, target)

    def nearest_on_leg(self, position: Position) -> Position | None:
        if self._leg is None:
            return None
        start, end = self._leg
        here = self._airspace.spot(position)
        span = math.dist(start, end) ** 2
        along = sum((h - s) * (e - s) for h, s, e in zip(here, start, end, strict=True))
        share = min(max(along / span, 0.0), 1.0) if span else 0.0
        nearest = Spot(*(s + share * (e - s) for s, e in zip(start, end, strict=True)))
        return self._airspace.position(nearest)

    def hazard(self, aircraft: Aircraft) -> str | None:
        """Why to halt: the world is not as it was when the leg was checked."""
        if self._leg is None or aircraft.position is None or aircraft.home is None:
            return None
        airspace, (start, end) = self._airspace, self._leg
        here = airspace.spot(aircraft.position)
        if aircraft.now_s - self._undoubted_s > LOST_S:
            return doubt(aircraft, airspace.settings)
        if math.dist(airspace.spot(aircraft.home), airspace.home) > 1.5:
            return "the home position moved"
        off_leg_m = track([start.xy, end.xy]).distance(Point(here.xy))
        sunk_m = min(start.alt_amsl_m, end.alt_amsl_m) - here.alt_amsl_m
        if off_leg_m > airspace.settings.edge_margin_m + SLACK_M or sunk_m > 1.5:
            return "the aircraft is off its route"
        return self._too_close(aircraft, here, end)

    def homeward_s(self, spot: Spot) -> float:
        route = self._router.route(spot.xy, self._airspace.home.xy)
        if route is None:
            return math.inf
        floor_m = self._airspace.floor_amsl_m(route, transit=True)
        up_m = max(floor_m - spot.alt_amsl_m, 0.0)
        return self._energy.homeward_s(length_m(route), up_m, len(route))

    def _too_close(self, aircraft: Aircraft, here: Spot, end: Spot) -> str | None:
        climbing = end.alt_amsl_m > here.alt_amsl_m + 0.5
        clearance_m = math.inf if aircraft.clearance_m is None else aircraft.clearance_m
        if not climbing and clearance_m < self._airspace.settings.stop_floor_m - 1.0:
            return "the crop or ground is higher than entered"
        return None

    def _require_authority(self, aircraft: Aircraft) -> Spot:
        self.watch(aircraft)
        if self.ended or aircraft.position is None:
            raise Forbidden(self.ended)
        echo_age_s = aircraft.target_age_s if self._echo_is_ours else 0.0
        if max(aircraft.position_age_s, aircraft.mode_age_s, echo_age_s) > FRESH_S:
            raise Forbidden("telemetry is stale")
        return self._airspace.spot(aircraft.position)

    def _command(self, aircraft: Aircraft, target: Position) -> Reposition:
        self._unechoed.append((target, aircraft.now_s))
        return Reposition(target)

    def _follow_echo(self, aircraft: Aircraft) -> str | None:
        # ArduCopter falls silent when GUIDED is left and re-entered between two heartbeats.
        if self._echo_is_ours and aircraft.target_age_s > LOST_S:
            # Echoes are sparse, so on a dead link they are the first thing to be missed.
            is_heard = aircraft.link_age_s <= FRESH_S
            return "the autopilot dropped our target" if is_heard else "the link is lost"
        sent = [n for n, (to, _) in enumerate(self._unechoed) if self._same(aircraft.target, to)]
        if not sent:
            foreign = aircraft.target is not None and not self._same(aircraft.target, self._echo)
            return "the aircraft has a target that we did not send" if foreign else None
        # A halt can equal the target before last, so an echo already under way is no proof.
        target, sent_s = self._unechoed[sent[0]]
        if aircraft.now_s - aircraft.target_age_s > sent_s:
            self._echo, self._echo_is_ours = target, True
            del self._unechoed[: sent[-1] + 1]
        return None

    def _same(self, one: Position | None, other: Position | None) -> bool:
        if one is None or other is None:
            return False
        return math.dist(self._airspace.spot(one), self._airspace.spot(other)) <= _ECHO_TOLERANCE_M
