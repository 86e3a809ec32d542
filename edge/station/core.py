"""From messages and events to decisions. The live loop and `replay` both drive this."""

from edge.errors import UserError
from edge.geo.terrain import Dem
from edge.link.mavlink import Received, is_autopilot_heartbeat
from edge.link.telemetry import Telemetry
from edge.scout.aircraft import Aircraft
from edge.scout.events import Begin, Effect, Event, Halt, PhotoDone, Refused, Seen, Tell
from edge.scout.policy import load_policy
from edge.scout.preflight import refusals
from edge.scout.sortie import Sortie


class Core:
    def __init__(self) -> None:
        self.sortie: Sortie | None = None
        """Present only while the station has authority."""
        self.telemetry: dict[int, Telemetry] = {}
        self._system_id = 0

    def receive(self, received: Received) -> None:
        system_id = received.sender.system
        if system_id not in self.telemetry and is_autopilot_heartbeat(received.message):
            self.telemetry[system_id] = Telemetry(received.sender)
        for telemetry in self.telemetry.values():
            telemetry.update(received)

    def aircraft(self, system_id: int, now_s: float) -> Aircraft:
        telemetry = self.telemetry.get(system_id)
        return telemetry.aircraft(now_s) if telemetry else Aircraft(now_s)

    def handle(self, now_s: float, event: Event) -> list[Effect]:
        if isinstance(event, Begin):
            return self._begin(now_s, event)
        if self.sortie is None:
            return []
        if isinstance(event, Halt):
            self.sortie.halt(event.reason)
        elif isinstance(event, PhotoDone):
            self.sortie.photo_done(event)
        elif isinstance(event, Seen):
            self.sortie.seen(event)
        else:
            effects = self.sortie.step(self.aircraft(self._system_id, now_s))
            if self.sortie.ended:
                self.sortie = None
            return effects
        return []

    def _begin(self, now_s: float, begin: Begin) -> list[Effect]:
        if self.sortie:
            return [Refused(("The survey is already flying.",))]
        aircraft = self.aircraft(begin.system_id, now_s)
        if reasons := refusals(begin, aircraft):
            return [Refused(tuple(reasons))]
        try:
            dem = Dem.read(begin.field.dem, begin.field) if begin.field.dem else None
            self.sortie = Sortie(begin, aircraft, load_policy(begin.settings.policy), dem)
        except UserError as error:
            return [Refused((str(error),))]
        self._system_id = begin.system_id
        return [Tell("Survey flying. Change mode to take over")]
