"""Decides how much work a hot station may do."""

import logging
from typing import Literal

log = logging.getLogger(__name__)

Level = Literal["normal", "hot", "critical"]

CRITICAL_ABOVE_HOT_C = 7.0
"""By default that is 97 C. An Orin throttles itself at 99 C and shuts down at 104.5 C."""
TOO_HOT = "not seen: the station was too hot"

_COOLING_C = 5.0
_REST_PER_WORK = 3.0
_NEWS = {
    "normal": "The station has cooled to %.0f C, and analyses every frame again.",
    "hot": "The station is hot (%.0f C). Frames of a mission are now thinned out.",
    "critical": "The station is too hot (%.0f C), and analyses nothing. Shade it.",
}


def level_at(temperature_c: float, hot_c: float, before: Level = "normal") -> Level:
    """A level is left only well below where it began, so that it does not flap."""
    if temperature_c >= hot_c + CRITICAL_ABOVE_HOT_C - _COOLING_C * (before == "critical"):
        return "critical"
    return "hot" if temperature_c >= hot_c - _COOLING_C * (before != "normal") else "normal"


class Heat:
    def __init__(self, hot_c: float) -> None:
        self.level: Level = "normal"
        self._hot_c = hot_c
        self._rested_s = 0.0

    def note_temperature(self, temperature_c: float | None) -> None:
        if temperature_c is None:
            return
        before, self.level = self.level, level_at(temperature_c, self._hot_c, self.level)
        if self.level != before:
            severity = logging.INFO if self.level == "normal" else logging.WARNING
            log.log(severity, _NEWS[self.level], temperature_c)

    def note_work(self, began_s: float, ended_s: float) -> None:
        self._rested_s = ended_s + _REST_PER_WORK * (ended_s - began_s)

    def sheds(self, now_s: float, at_stop: bool) -> bool:
        """A stop's photo cost battery, and the flight to the next one is rest enough."""
        if self.level == "hot":
            return not at_stop and now_s < self._rested_s
        return self.level == "critical"
