"""Watches for the faults on which an autopilot acts by itself."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from edge.link.mavlink import mav
from edge.sim.navigator import Mode

if TYPE_CHECKING:
    from edge.sim.autopilot import Autopilot

Hazard = Literal["rc", "ground_station", "battery_low", "battery_critical", "fence", "position"]
Response = Mode | Literal["warn"] | None
"""None means that this failsafe is switched off."""

_CHECK_EVERY_S = 0.2


class Failsafes:
    def __init__(self, autopilot: Autopilot) -> None:
        self._autopilot = autopilot
        self.rc_lost = False
        self.station_heard_s: float | None = None
        self.active: set[Hazard] = set()
        self.in_charge = False
        """A failsafe has acted, and nobody has chosen a mode since."""
        self._pending: tuple[float, Mode] | None = None
        self._next_check_s = 0.0

    def overruled(self) -> None:
        self.in_charge, self._pending = False, None

    def step(self) -> None:
        autopilot, now_s = self._autopilot, self._autopilot.bus.now_s
        if now_s < self._next_check_s:
            return
        self._next_check_s = now_s + _CHECK_EVERY_S
        if not autopilot.navigator.armed:
            self.active.clear()
            self.overruled()
            return
        hazards = self._hazards(now_s)
        self.active &= set(hazards)
        for hazard in hazards:
            if hazard not in self.active and (response := autopilot.response_to(hazard)):
                self.active.add(hazard)
                autopilot.bus.say(autopilot.WARNINGS[hazard], mav.MAV_SEVERITY_WARNING)
                if response != "warn" and autopilot.navigator.mode != "land":
                    self._begin(response, 0 if hazard == "position" else autopilot.hold_first_s())
        if autopilot.airframe.battery.share <= 0 and autopilot.navigator.mode != "land":
            self._begin("land", 0)
        if self._pending and now_s >= self._pending[0]:
            self._begin(self._pending[1], 0)

    def _begin(self, mode: Mode, hold_s: float) -> None:
        if self._autopilot.navigator.mode == "return":
            hold_s = 0
        self._autopilot.set_mode("guided" if hold_s else mode, failsafe=True)
        self._pending = (self._autopilot.bus.now_s + hold_s, mode) if hold_s else None

    def _hazards(self, now_s: float) -> list[Hazard]:
        """The mildest first, so that the gravest has the last word."""
        autopilot, heard_s = self._autopilot, self.station_heard_s
        low, critical = autopilot.battery_alarms()
        present: dict[Hazard, bool] = {
            "ground_station": heard_s is not None and now_s - heard_s > autopilot.patience_s(),
            "rc": self.rc_lost,
            "fence": not autopilot.fence_allows(autopilot.airframe.estimate),
            "battery_low": low,
            "battery_critical": critical,
            "position": autopilot.airframe.gps.fix_type < 3,
        }
        return [hazard for hazard, holds in present.items() if holds]
