"""Keeps the autopilot's streams running, and notices when its safety settings change."""

import contextlib
import logging
import threading
import time
from dataclasses import replace

from edge.errors import UserError
from edge.link.autopilots import Autopilot, autopilot_of, is_pilots_station_id
from edge.link.mavlink import Address
from edge.link.vehicle_setup import read_fence, read_parameters, request_streams
from edge.scout.aircraft import FenceZone, Setup
from edge.scout.events import Halt
from edge.scout.guard import LOST_S
from edge.station.flight_loop import FlightLoop

log = logging.getLogger(__name__)

_RECHECK_S = 10.0
# While we download the fence, PX4 refuses the pilot's own transfers.
_FENCE_RECHECK_S = 60.0
_MASKING = (
    "link.system_id is the id of the pilot's ground station (SYSID_MYGCS or MAV_GCS_SYSID), and "
    "would hide its loss from the autopilot. Give the station another id."
)


class AutopilotWatch:
    def __init__(self, loop: FlightLoop) -> None:
        self._loop = loop
        self._link = loop.link
        self._reading = threading.Lock()
        self._streams_asked_at: int | None = None
        self._recheck_due_s = 0.0
        self._fence_due_s = 0.0
        self._optional_names: list[str] = []
        self._setup = Setup()

    def read_setup(self) -> tuple[Address, Setup]:
        """The autopilot's safety settings as they are now, which a survey then keeps to."""
        target, autopilot = self._autopilot()
        if target is None:
            raise UserError(
                f"No aircraft is heard{f' ({self._link.error})' if self._link.error else ''}. "
                "Check its power, the radio, link.address and the signing key."
            )
        with self._reading:
            self._setup = self._read_setup(target, autopilot, None) if autopilot else Setup()
            return target, self._setup

    def step(self) -> None:
        self._link.closed.wait(0.1)
        target, autopilot = self._autopilot()
        if target is None:
            return
        aircraft = self._loop.aircraft
        due = time.monotonic() >= self._recheck_due_s
        # A reboot forgets the streams, and shows as a reconnection or as silence.
        silent = due and aircraft.position_age_s > LOST_S
        if silent or self._streams_asked_at != aircraft.reconnections:
            if request_streams(self._link, target, autopilot):
                self._streams_asked_at = aircraft.reconnections
            self._optional_names, due = [], True
        if due:
            # A failing link is the guard's to judge, and `start` names any other trouble.
            with contextlib.suppress(UserError), self._reading:
                if autopilot:
                    self._recheck(target, autopilot)
            self._recheck_due_s = time.monotonic() + _RECHECK_S

    def _autopilot(self) -> tuple[Address | None, Autopilot | None]:
        target = self._link.autopilot
        heartbeat = self._link.components().get(target) if target else None
        if heartbeat is None or self._loop.aircraft.link_age_s > LOST_S:
            return None, None
        return target, autopilot_of(heartbeat)

    def _recheck(self, target: Address, autopilot: Autopilot) -> None:
        if self._loop.phase is None:
            self._read_optional(target, autopilot)
            return
        zones = None if time.monotonic() >= self._fence_due_s else self._setup.zones
        if self._read_setup(target, autopilot, zones) != self._setup:
            self._loop.post(Halt("Survey paused: the fence or a failsafe was changed"))

    def _read_setup(
        self, target: Address, autopilot: Autopilot, zones: tuple[FenceZone, ...] | None
    ) -> Setup:
        names = autopilot.required_parameters
        values = read_parameters(self._link, target, autopilot, names, required=True)
        if zones is None:
            zones = read_fence(self._link, target)
            self._fence_due_s = time.monotonic() + _FENCE_RECHECK_S
        setup = autopilot.setup(values | self._read_optional(target, autopilot), zones)
        if not self._link.sends_heartbeats:
            return replace(setup, problems=(*setup.problems, _MASKING))
        return setup

    def _read_optional(self, target: Address, autopilot: Autopilot) -> dict[str, float]:
        """Read the parameters that this version has, and stop our heartbeat if it would mask."""
        known = self._optional_names
        names = known or autopilot.optional_parameters
        values = read_parameters(self._link, target, autopilot, names, required=bool(known))
        if (masking := is_pilots_station_id(values, self._link.address.system)) is None:
            return values
        self._optional_names = list(values)
        if masking and self._link.sends_heartbeats:
            log.error("%s Heartbeats have stopped.", _MASKING)
        self._link.sends_heartbeats = not masking
        return values
