"""The true aircraft: how it moves in the wind, what its battery holds and what its GPS says."""

from __future__ import annotations

import math
import random
from typing import NamedTuple

import numpy as np

from edge.records import Quaternion
from edge.sim.field import SimField
from edge.sim.options import SimOptions
from edge.sim.rotations import from_euler, wrap_rad

_GRAVITY_M_S2 = 9.81
_MAX_ACCELERATION_M_S2 = 2.5
_BRAKING_M_S2 = 1.5
_SPEED_GAIN_PER_S = 4.0
_TILT_LAG_S = 0.1
_DRAG_PER_S = 0.25
_TURN_RAD_S = math.radians(60)
_GUST_SHARE, _GUST_LASTS_S = 0.15, 4.0
_GPS_WANDER_S = 120.0


class Point(NamedTuple):
    x_m: float
    y_m: float
    alt_amsl_m: float


class Speeds(NamedTuple):
    across_m_s: float
    up_m_s: float
    down_m_s: float


class Wander:
    """Noise of unit spread that forgets its past over the given time."""

    def __init__(self, chance: random.Random, memory_s: float) -> None:
        self._chance, self._memory_s = chance, memory_s
        self.value = chance.gauss(0, 1)

    def step(self, dt_s: float) -> float:
        kept = math.exp(-dt_s / self._memory_s)
        self.value = kept * self.value + math.sqrt(1 - kept**2) * self._chance.gauss(0, 1)
        return self.value


class Gps:
    """A slowly wandering error. Height has a fixed offset and a barometer's slight drift."""

    def __init__(self, error_m: float, chance: random.Random) -> None:
        self.error_m = self._felt_error_m = error_m
        self.fix_type, self.satellites = 3, 16
        self._wanders = [Wander(chance, _GPS_WANDER_S) for _ in range(3)]
        self._height_offset_m = chance.gauss(0, 1.5 * error_m)
        self._height_drift_m = 0.15 * error_m
        self.step(0.0)

    @property
    def vertical_error_m(self) -> float:
        return 1.5 * self.error_m

    def step(self, dt_s: float) -> None:
        self._felt_error_m += (self.error_m - self._felt_error_m) * dt_s / 5
        east, north, up = (wander.step(dt_s) for wander in self._wanders)
        self.bias_m = (
            east * self._felt_error_m,
            north * self._felt_error_m,
            self._height_offset_m + up * self._height_drift_m,
        )


class Battery:
    """Four cells, which last the endurance in a hover."""

    CELLS = 4
    CAPACITY_MAH = 10_000

    def __init__(self, endurance_min: float) -> None:
        self.share = 1.0
        self.measured = True
        self.current_a = 0.0
        self._hover_a = self.CAPACITY_MAH / 1000 / (endurance_min / 60)

    @property
    def volts(self) -> float:
        shares, cell_volts = (0, 0.05, 0.1, 0.2, 0.5, 1), (3.2, 3.4, 3.55, 3.68, 3.83, 4.2)
        return self.CELLS * float(np.interp(self.share, shares, cell_volts))

    def drain(self, dt_s: float, load: float) -> None:
        self.current_a = self._hover_a * load
        self.share = max(0.0, self.share - self.current_a * dt_s / 3.6 / self.CAPACITY_MAH)


class Airframe:
    def __init__(self, field: SimField, options: SimOptions) -> None:
        chance = random.Random(options.seed)
        self.field = field
        self.gps = Gps(options.gps_error_m, chance)
        self.battery = Battery(options.endurance_min)
        self._gusts = [Wander(chance, _GUST_LASTS_S) for _ in range(2)]
        self._gust_m_s = _GUST_SHARE * options.wind_m_s
        upwind = math.radians(options.wind_from_deg)
        self._wind_m_s = -options.wind_m_s * complex(math.sin(upwind), math.cos(upwind))
        self.place_at_launch()

    def place_at_launch(self) -> None:
        self.position = Point(*self.field.launch_xy, self.field.ground_amsl_m)
        self.yaw_rad = 0.0
        self._rest()

    def _rest(self) -> None:
        # Horizontal vectors are complex numbers: east + north j.
        self.velocity_m_s = self._acceleration_m_s2 = 0j
        self.climb_m_s = self.roll_rad = self.pitch_rad = 0.0
        self.rates_rad_s = (0.0, 0.0, 0.0)

    @property
    def height_m(self) -> float:
        return self.position.alt_amsl_m - self.field.ground_amsl_m

    @property
    def attitude(self) -> Quaternion:
        return from_euler(self.roll_rad, self.pitch_rad, self.yaw_rad)

    @property
    def landed(self) -> bool:
        return self.height_m <= 0

    @property
    def estimate(self) -> Point:
        """Where the autopilot believes it is."""
        (x_m, y_m, alt_m), (east_m, north_m, up_m) = self.position, self.gps.bias_m
        return Point(x_m + east_m, y_m + north_m, alt_m + up_m)

    def stopping_point(self) -> Point:
        x_m, y_m, alt_m = self.estimate
        run = self.velocity_m_s * (abs(self.velocity_m_s) / (2 * _BRAKING_M_S2) + 0.3)
        return Point(x_m + run.real, y_m + run.imag, alt_m + 0.5 * self.climb_m_s)

    def idle(self, dt_s: float) -> None:
        self.gps.step(dt_s)
        self.battery.drain(dt_s, 0.01)
        self.position = self.position._replace(alt_amsl_m=self.field.ground_amsl_m)
        self._rest()

    def fly(self, dt_s: float, target: Point, speeds: Speeds, yaw_rad: float | None) -> None:
        """Move along the straight line to the target, facing it unless a yaw is given."""
        self.gps.step(dt_s)
        here = self.estimate
        offset_m = complex(target.x_m - here.x_m, target.y_m - here.y_m)
        wanted_m_s, wanted_climb_m_s = _approach(offset_m, target[2] - here[2], speeds)
        wanted_m_s2 = _capped((wanted_m_s - self.velocity_m_s) * _SPEED_GAIN_PER_S)
        self._acceleration_m_s2 += (wanted_m_s2 - self._acceleration_m_s2) * dt_s / _TILT_LAG_S
        gust_m_s = self._gust_m_s * complex(*(gust.step(dt_s) for gust in self._gusts))
        self.velocity_m_s += (self._acceleration_m_s2 + _DRAG_PER_S * gust_m_s) * dt_s
        self.climb_m_s += _capped((wanted_climb_m_s - self.climb_m_s) * 4).real * dt_s
        x_m, y_m, alt_m = self.position
        moved_m = self.velocity_m_s * dt_s
        alt_m = max(alt_m + self.climb_m_s * dt_s, self.field.ground_amsl_m)
        self.position = Point(x_m + moved_m.real, y_m + moved_m.imag, alt_m)

        if yaw_rad is None and abs(offset_m) > 2:
            yaw_rad = math.atan2(offset_m.real, offset_m.imag)
        airspeed_m_s = self.velocity_m_s - self._wind_m_s
        self._lean(dt_s, self._acceleration_m_s2 + _DRAG_PER_S * airspeed_m_s, yaw_rad)
        self.battery.drain(dt_s, 1 + 0.0015 * abs(airspeed_m_s) ** 2 + 0.05 * self.climb_m_s)

    def _lean(self, dt_s: float, thrust_m_s2: complex, yaw_rad: float | None) -> None:
        turn_rad = 0.0 if yaw_rad is None else wrap_rad(yaw_rad - self.yaw_rad)
        yaw_rad_s = max(-_TURN_RAD_S, min(_TURN_RAD_S, 3 * turn_rad))
        self.yaw_rad = wrap_rad(self.yaw_rad + yaw_rad_s * dt_s)
        right_forward = thrust_m_s2 * complex(math.cos(self.yaw_rad), math.sin(self.yaw_rad))
        pitch_rad = -math.atan2(right_forward.imag, _GRAVITY_M_S2)
        roll_rad = math.atan2(right_forward.real * math.cos(pitch_rad), _GRAVITY_M_S2)
        roll_rad_s = (roll_rad - self.roll_rad) / dt_s
        self.rates_rad_s = (roll_rad_s, (pitch_rad - self.pitch_rad) / dt_s, yaw_rad_s)
        self.roll_rad, self.pitch_rad = roll_rad, pitch_rad


def _approach(offset_m: complex, rise_m: float, speeds: Speeds) -> tuple[complex, float]:
    """The fastest velocity along the line that keeps every limit and can still stop in time."""
    distance_m = math.hypot(abs(offset_m), rise_m)
    per_s = 1.0
    if distance_m > _BRAKING_M_S2:
        per_s = math.sqrt(2 * _BRAKING_M_S2 * (distance_m - _BRAKING_M_S2 / 2)) / distance_m
    if offset_m:
        per_s = min(per_s, speeds.across_m_s / abs(offset_m))
    if rise_m:
        per_s = min(per_s, (speeds.up_m_s if rise_m > 0 else speeds.down_m_s) / abs(rise_m))
    return offset_m * per_s, rise_m * per_s


def _capped(acceleration_m_s2: complex) -> complex:
    return acceleration_m_s2 / max(1.0, abs(acceleration_m_s2) / _MAX_ACCELERATION_M_S2)
