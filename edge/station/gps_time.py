"""Takes UTC from the aircraft's GPS, for a board whose clock has no network to set it."""

import logging
import time
from collections import deque
from typing import Literal

from edge import clock
from edge.link.mavlink import Received
from edge.scout.aircraft import Aircraft

log = logging.getLogger(__name__)

Source = Literal["network", "gps", "unchecked"]

EARLIEST_UTC_S = 1_767_225_600.0
"""The start of 2026. An earlier time is an unset clock, or a receiver whose weeks rolled over."""
_LATEST_UTC_S = 4_102_444_800.0
_READINGS = 3
_SLACK_S = 2.0
_FRESH_S = 10.0


class GpsTime:
    def __init__(self, sets_system_clock: bool) -> None:
        self.source: Source = "unchecked"
        self._sets_system_clock = sets_system_clock
        self._offsets_s: deque[float] = deque(maxlen=_READINGS)
        self._read_s = 0.0

    def note(self, received: Received, aircraft: Aircraft) -> None:
        """Take in the autopilot's SYSTEM_TIME. A simulator's runs at any speed, from any date."""
        utc_s = received.message.time_unix_usec / 1e6
        has_fix = aircraft.gps is not None and aircraft.gps.has_3d_fix
        if has_fix and not aircraft.simulated and EARLIEST_UTC_S < utc_s < _LATEST_UTC_S:
            self._offsets_s.append(utc_s - received.at_s)
            self._read_s = received.at_s

    def update(self, flying: bool) -> None:
        offsets_s = self._offsets_s
        if clock.station_s() - self._read_s > _FRESH_S:
            offsets_s.clear()
        if clock.is_synchronised():
            self.source = "network"
            clock.correct_utc(None)
        elif len(offsets_s) == _READINGS and max(offsets_s) - min(offsets_s) < _SLACK_S:
            # The link only ever delays a reading, so the latest time is the truest.
            self._follow(clock.station_s() + max(offsets_s))
        elif self.source == "network":
            self.source = "unchecked"
        if self._sets_system_clock and self.source == "gps" and not flying:
            self._set_system_clock()

    def _follow(self, utc_s: float) -> None:
        error_s = clock.utc_now().timestamp() - utc_s
        if abs(error_s) > _SLACK_S:
            clock.correct_utc(utc_s)
            log.warning(
                "The clock was %.0f s %s. Records now take UTC from the aircraft's GPS: %s.",
                abs(error_s),
                "ahead" if error_s > 0 else "behind",
                f"{clock.utc_now():%Y-%m-%d %H:%M:%S}",
            )
        self.source = "gps"

    def _set_system_clock(self) -> None:
        utc_s = clock.utc_now().timestamp()
        # Python 3.10 times its waits by the system's clock. A step forward cuts them short, and a
        # step back would hold up the flight loop for as long as the step.
        if utc_s - time.time() > _SLACK_S:
            try:
                time.clock_settime(time.CLOCK_REALTIME, utc_s)
            except OSError as error:
                self._sets_system_clock = False
                log.warning("Cannot set the system's clock (board.set_clock): %s.", error.strerror)
