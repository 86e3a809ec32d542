"""How much flying the battery has left, from what it has used so far."""

from collections import deque

from edge.scout.aircraft import Aircraft, Setup
from edge.settings.flight import FlightSettings

CLIMB_M_S = 1.5
PHOTO_S = 8.0
TURN_S = 3.0
_WINDOW_S = 240.0
_MEASURABLE_PERCENT = 3.0
_FAILSAFE_CLEARANCE_PERCENT = 5.0
# The way home may be into a wind that the way out never met.
HOMEWARD_FACTOR = 1.5


class Energy:
    def __init__(self, settings: FlightSettings, setup: Setup) -> None:
        self.reserve_percent = max(
            settings.reserve_percent, setup.battery_failsafe_percent + _FAILSAFE_CLEARANCE_PERCENT
        )
        self._assumed_percent_s = 100 / (settings.endurance_min * 60)
        self._readings: deque[tuple[float, float]] = deque()
        self._slowest_m_s = settings.speed_m_s

    def observe(self, aircraft: Aircraft) -> None:
        if aircraft.battery_percent is None:
            return
        if not self._readings or aircraft.boot_s >= self._readings[-1][0] + 1:
            self._readings.append((aircraft.boot_s, aircraft.battery_percent))
        while self._readings[0][0] < aircraft.boot_s - _WINDOW_S:
            self._readings.popleft()

    def note_progress(self, covered_m: float, elapsed_s: float) -> None:
        """Learn from a crossing that is slower than assumed: a headwind, or a slow autopilot."""
        if elapsed_s >= 15:
            self._slowest_m_s = min(self._slowest_m_s, max(covered_m / (elapsed_s - TURN_S), 0.5))

    @property
    def speed_m_s(self) -> float:
        return self._slowest_m_s

    @property
    def percent_per_s(self) -> float:
        if len(self._readings) < 2:
            return self._assumed_percent_s
        (first_s, first), (last_s, last) = self._readings[0], self._readings[-1]
        # Readings are whole percents, so the true drop is within one of this.
        drop, elapsed_s = first - last, last_s - first_s
        if drop < _MEASURABLE_PERCENT or elapsed_s < 30:
            return max(self._assumed_percent_s, (drop - 1) / max(elapsed_s, 30))
        return (drop + 1) / elapsed_s

    def usable_s(self, aircraft: Aircraft) -> float:
        """Flying time left before the reserve. None is left when the battery is unknown."""
        return ((aircraft.battery_percent or 0.0) - self.reserve_percent) / self.percent_per_s

    def flight_s(self, across_m: float, up_and_down_m: float, legs: int) -> float:
        return across_m / self.speed_m_s + up_and_down_m / CLIMB_M_S + legs * TURN_S

    def homeward_s(self, across_m: float, up_m: float, legs: int) -> float:
        return HOMEWARD_FACTOR * self.flight_s(across_m, up_m, legs)
