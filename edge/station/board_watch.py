"""Follows the board's heat, power mode and clock, away from the flight loop."""

import time
from typing import Any

from edge.link.connection import Inbox
from edge.scout.events import Halt
from edge.settings.board import BoardSettings
from edge.station import board
from edge.station.flight_loop import FlightLoop
from edge.station.gps_time import GpsTime
from edge.station.heat import Heat

_LOOK_S = 0.5
_POWER_MODE_S = 60.0


class BoardWatch:
    def __init__(self, settings: BoardSettings, loop: FlightLoop) -> None:
        self.heat = Heat(settings.hot_c)
        self._thermal_dir = settings.thermal_dir
        self._loop = loop
        self._gps_time = GpsTime(settings.set_clock)
        self._power_mode: str | None = None
        self._power_mode_due_s = 0.0

    def status(self) -> dict[str, Any]:
        return {
            "temperature_c": board.temperature_c(self._thermal_dir),
            "heat": self.heat.level,
            "power_mode": self._power_mode,
            "clock": self._gps_time.source,
        }

    def step(self, system_times: Inbox) -> None:
        self.heat.note_temperature(board.chip_temperature_c(self._thermal_dir))
        # The way home needs no pictures, and is where the aircraft should go.
        if self.heat.level == "critical" and self._loop.phase == "surveying":
            self._loop.post(Halt("Survey paused: the station is too hot"))
        while received := system_times.get(0):
            if received.sender == self._loop.link.autopilot:
                self._gps_time.note(received, self._loop.aircraft)
        self._gps_time.update(flying=self._loop.phase is not None)
        if time.monotonic() >= self._power_mode_due_s:
            self._power_mode_due_s = time.monotonic() + _POWER_MODE_S
            self._power_mode = board.power_mode()
        self._loop.link.closed.wait(_LOOK_S)
