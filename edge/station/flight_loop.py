"""The live flight loop: read, decide, send. Nothing in it waits for a model, disk or broker."""

import contextlib
import logging
import queue
from collections.abc import Callable
from concurrent.futures import Future

from edge.clock import station_s
from edge.link.connection import Link
from edge.link.mavlink import Address, Received, mav
from edge.link.outgoing import pilot_messages, reposition_message
from edge.link.poses import PoseHistory
from edge.scout.aircraft import Aircraft
from edge.scout.events import Effect, Ended, Event, Reposition, Tell, Tick
from edge.scout.guard import LOST_S
from edge.settings.station import Settings
from edge.station.core import Core
from edge.station.flight_log import FlightLog
from edge.station.journal import JournalWriter, is_journal_entry

log = logging.getLogger(__name__)

_TICK_S = 0.025
_TIMESYNC_S = 0.5
_MAX_BACKLOG = 20_000


class FlightLoop:
    def __init__(
        self, settings: Settings, flight_log: FlightLog, on_effect: Callable[[Effect], None]
    ) -> None:
        self.link = Link(settings.link, self._tap)
        self.poses = PoseHistory(settings.geotag)
        self.aircraft = Aircraft(station_s())
        self.phase: str | None = None
        """What the sortie is doing. None while the station has no authority."""
        self.link_losses = 0
        self._heard = False
        self._core = Core()
        self._flight_log = flight_log
        self._on_effect = on_effect
        self._journal = JournalWriter(self.link.address)
        self._messages: queue.Queue[Received] = queue.Queue(_MAX_BACKLOG)
        self._events: queue.Queue[tuple[Event, Future[list[Effect]]]] = queue.Queue(100)
        self._timesync_due_s = 0.0

    @property
    def aircraft_heard(self) -> list[int]:
        return sorted(self._core.telemetry.copy())

    def post(self, event: Event) -> Future[list[Effect]]:
        effects: Future[list[Effect]] = Future()
        self._events.put((event, effects))
        return effects

    def step(self) -> None:
        self.link.closed.wait(_TICK_S)
        self._read()
        while not self._events.empty():
            event, effects = self._events.get()
            effects.set_result(self._handle(event))
            self._read()  # Laying out a survey takes a moment, and the pilot may have acted.
        if self._core.sortie:
            self._handle(Tick())
        if self.link.autopilot:
            self.aircraft = self._core.aircraft(self.link.autopilot.system, station_s())
            self._note_link()
            self._sync_clocks()

    def _tap(self, received: Received) -> None:
        # Only the station itself may write its journal.
        if not is_journal_entry(received):
            with contextlib.suppress(queue.Full):
                self._messages.put_nowait(received)

    def _read(self) -> None:
        for _ in range(self._messages.qsize()):
            received = self._messages.get()
            self._core.receive(received)
            if self._core.telemetry:
                self._flight_log.add(received)
            autopilot = self.link.autopilot
            if autopilot and received.sender.system in (autopilot.system, self.link.address.system):
                self.poses.update(received)

    def _handle(self, event: Event) -> list[Effect]:
        now_s = station_s()
        for entry in self._journal.entries(now_s, event):
            self._flight_log.add(entry)
        effects = self._core.handle(now_s, event)
        for effect in effects:
            self._send(effect)
            self._on_effect(effect)
        self.phase = self._core.sortie.phase if self._core.sortie else None
        return effects

    def _send(self, effect: Effect) -> None:
        if (autopilot := self.link.autopilot) is None:
            return
        if isinstance(effect, Reposition):
            self.link.send(reposition_message(autopilot, effect.target))
        elif isinstance(effect, Tell | Ended):
            # Text is never acknowledged, so the last word goes twice: once as each.
            text = effect.text if isinstance(effect, Tell) else effect.reason
            # Ground stations show only the text that comes from the aircraft's own system id.
            on_board = Address(autopilot.system, mav.MAV_COMP_ID_ONBOARD_COMPUTER4)
            for message in pilot_messages(text):
                self.link.send(message, on_board)

    def _note_link(self) -> None:
        heard = self.aircraft.link_age_s <= LOST_S
        if heard and not self._heard:
            log.info("The aircraft is heard.")
        elif self._heard and not heard:
            self.link_losses += 1
            log.warning("The link to the aircraft is lost.")
        self._heard = heard

    def _sync_clocks(self) -> None:
        if (now_s := station_s()) >= self._timesync_due_s:
            self._timesync_due_s = now_s + _TIMESYNC_S
            self.link.send(mav.MAVLink_timesync_message(0, round(now_s * 1e6) * 1000))
