"""A point-mass aircraft wired straight to the flight core, for flights without a clock."""

import math

import numpy as np
import shapely

from edge.geo.local import LocalFrame
from edge.link.mavlink import Received, mav
from edge.records import Diagnosis, Field, LatLon
from edge.scout.aircraft import Setup
from edge.scout.events import Begin, Ended, PhotoDone, Refused, Reposition, Shoot, Tell, Tick
from edge.settings.flight import FlightSettings
from edge.station.core import Core

FRAME = LocalFrame(LatLon(46.5, 7.2))
HOME_AMSL_M = 600.0
CANOPY_M = 2.0
GUIDED, LOITER, RTL = 4, 5, 6
SQUARE = shapely.box(-20, -20, 180, 180)


def field_of(shape, obstacles=(), canopy_height_m=CANOPY_M, dem=None):
    obstacles = tuple(FRAME.shape_to_lonlat(each) for each in obstacles)
    return Field("test", "maize", FRAME.shape_to_lonlat(shape), canopy_height_m, obstacles, dem)


def e7(x_m, y_m):
    return [round(degrees * 1e7) for degrees in FRAME.to_latlon(x_m, y_m)]


class BenchFlight:
    """Home is at the origin, and heights are above it. Change any attribute between steps."""

    def __init__(self, height_m=15.0, step_s=1.0):
        self.core = Core()
        self.step_s = step_s
        self.now_s, self.boot_s = 1000.0, 100.0
        self.position = np.array([0.0, 0.0, height_m])
        self.velocity = np.zeros(3)
        self.gust = np.zeros(3)
        self.speed_m_s = 6.0
        self.home = (0.0, 0.0, 0.0)
        self.target = None
        self.mode, self.status, self.armed = GUIDED, mav.MAV_STATE_ACTIVE, True
        self.battery, self.drain_per_s = 100.0, 0.05
        self.satellites, self.gps_error_m = 14, 0.8
        self.range_m, self.fence_on, self.fix = None, True, 3
        self.obeys, self.silent = True, set()
        self.commands, self.effects = [], []
        """Each command is (from, to)."""
        self.diagnosis, self.retake = Diagnosis("clear", assessed=("common_rust",)), False
        self.report()

    def begin(self, field=None, setup=None, highest_ground_m=0.0, stops=(), known=(), **settings):
        begin = Begin(
            1,
            field or field_of(SQUARE),
            highest_ground_m,
            setup or Setup(),
            FlightSettings(**{"policy": "grid", **settings}),
            stops,
            **dict(known),
        )
        refused = [e for e in self.core.handle(self.now_s, begin) if isinstance(e, Refused)]
        return " ".join(refused[0].reasons) if refused else None

    def step(self):
        self.now_s += 0.25
        self.boot_s += self.step_s
        self.battery = max(self.battery - self.drain_per_s * self.step_s, 0)
        self._move()
        self.report()
        for effect in self.core.handle(self.now_s, Tick()):
            self.effects.append(effect)
            if isinstance(effect, Reposition):
                self._command(effect.target)
            elif isinstance(effect, Shoot):
                self.core.handle(self.now_s, PhotoDone(effect.stop, self.diagnosis, self.retake))

    def run(self, until=lambda: False, steps=20_000):
        for _ in range(steps):
            if until() or self.core.sortie is None:
                return
            self.step()
        raise AssertionError("the flight never ended")

    def run_until_crossing(self):
        self.run(lambda: np.linalg.norm(self.velocity[:2]) > 3)
        assert self.core.sortie

    def of(self, kind):
        return [effect for effect in self.effects if isinstance(effect, kind)]

    @property
    def ended(self):
        (ended,) = self.of(Ended)
        assert Tell(ended.reason) in self.effects
        return ended

    def report(self):
        boot_ms, (x, y, height_m) = round(self.boot_s * 1000), self.position
        east, north, up = (round(100 * each) for each in self.velocity)
        armed = mav.MAV_MODE_FLAG_SAFETY_ARMED * self.armed
        alt_mm = round((HOME_AMSL_M + height_m) * 1000)
        fence = mav.MAV_SYS_STATUS_GEOFENCE * self.fence_on
        messages = [
            mav.MAVLink_heartbeat_message(2, 3, armed | 1, self.mode, self.status, 3),
            mav.MAVLink_extended_sys_state_message(0, 2 if self.armed else 1),
            mav.MAVLink_global_position_int_message(
                boot_ms, *e7(x, y), alt_mm, 0, north, east, -up, 0
            ),
            mav.MAVLink_attitude_message(boot_ms, 0, 0, 0, 0, 0, 0),
            mav.MAVLink_gps_raw_int_message(
                0,
                self.fix,
                0,
                0,
                0,
                80,
                100,
                0,
                0,
                self.satellites,
                0,
                round(self.gps_error_m * 1000),
            ),
            mav.MAVLink_sys_status_message(0, fence, 0, 0, 16000, 900, int(self.battery), *[0] * 6),
            mav.MAVLink_home_position_message(
                *e7(*self.home[:2]),
                round((HOME_AMSL_M + self.home[2]) * 1000),
                0,
                0,
                0,
                [0] * 4,
                0,
                0,
                0,
            ),
        ]
        if self.target is not None:
            place = (*e7(*self.target[:2]), HOME_AMSL_M + self.target[2])
            messages.append(
                mav.MAVLink_position_target_global_int_message(boot_ms, 0, 0, *place, *[0] * 8)
            )
        if self.range_m is not None:
            centimetres = round(self.range_m * 100)
            messages.append(
                mav.MAVLink_distance_sensor_message(boot_ms, 20, 4000, centimetres, 0, 0, 25, 0)
            )
        for message in messages:
            if message.get_type() not in self.silent and "ALL" not in self.silent:
                self.hear(message)

    def hear(self, message, sender=(1, 1)):
        message._header.srcSystem, message._header.srcComponent = sender
        self.core.receive(Received(self.now_s, message))

    def _command(self, target):
        to = np.array([*FRAME.to_xy(target.lat, target.lon), target.alt_amsl_m - HOME_AMSL_M])
        self.commands.append((self.position.copy(), to))
        if self.obeys and self.mode == GUIDED:
            self.target = to

    def _move(self):
        if self.target is None:
            return
        to_go = self.target + self.gust - self.position
        needed_s = max(math.hypot(*to_go[:2]) / self.speed_m_s, abs(to_go[2]) / 2)
        arrives = needed_s <= self.step_s
        self.position = self.position + (to_go if arrives else to_go * self.step_s / needed_s)
        self.velocity = np.zeros(3) if arrives else to_go / needed_s
