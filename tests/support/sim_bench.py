"""Drives the simulated vehicle as a ground station would, with no socket and no clock."""

import math
from functools import cache

from edge.link.mavlink import Address, mav, sender_of
from edge.sim.bus import AUTOPILOT, build, sent_by
from edge.sim.canopy import Canopy
from edge.sim.options import SimOptions
from edge.sim.vehicle import Vehicle

STATION = Address(250, 191)


@cache
def painted_canopy():
    return Canopy()


class Bench:
    def __init__(self, autopilot="ardupilot", **options):
        calm = {"gps_error_m": 0, "wind_m_s": 0}
        self.drone = Vehicle(SimOptions(autopilot=autopilot, **calm | options), painted_canopy())
        self.field = self.drone.field
        self.heard = []
        self.run_until(lambda: self.drone.ready)

    @property
    def state(self):
        return self.drone.state

    def run(self, seconds):
        return self._hear(self.drone.step(seconds))

    def run_until(self, condition, limit_s=300):
        for _ in range(limit_s * 4):
            if condition():
                return
            self.run(0.25)
        raise AssertionError(f"still waiting, at {self.state}")

    def send(self, kind, sender=STATION, /, **fields):
        return self._hear(self.drone.handle(sent_by(sender, build(kind, **fields))))

    def ask(self, kind, to=AUTOPILOT, /, **fields):
        return self.send(kind, target_system=to.system, target_component=to.component, **fields)

    def command(self, number, *parameters, to=AUTOPILOT, **fields):
        numbered = {f"param{index}": value for index, value in enumerate(parameters, 1)}
        return _result(self.ask("COMMAND_LONG", to, command=number, **numbered, **fields))

    def place(self, east_m, north_m):
        """Latitude and longitude, from the launch point."""
        x_m, y_m = self.field.launch_xy
        return self.field.frame.to_latlon(x_m + east_m, y_m + north_m)

    def reposition(self, east_m, north_m, z=1065.0, **fields):
        lat, lon = self.place(east_m, north_m)
        fields = {"param1": -1, "param4": math.nan, "z": z, **fields}
        place = {"x": round(lat * 1e7), "y": round(lon * 1e7)}
        return _result(
            self.ask("COMMAND_INT", command=mav.MAV_CMD_DO_REPOSITION, **place, **fields)
        )

    def offset(self):
        """Metres east and north of the launch point, and above the ground."""
        (x_m, y_m), (x0_m, y0_m) = self.state.xy, self.field.launch_xy
        return x_m - x0_m, y_m - y0_m, self.state.position.alt_amsl_m - self.field.ground_amsl_m

    def request(self, kind, to=AUTOPILOT):
        start = len(self.heard)
        self.command(mav.MAV_CMD_REQUEST_MESSAGE, getattr(mav, f"MAVLINK_MSG_ID_{kind}"), to=to)
        return next((each for each in self.heard[start:] if each.get_type() == kind), None)

    def all(self, kind, sender=AUTOPILOT):
        return [m for m in self.heard if m.get_type() == kind and sender_of(m) == sender]

    def _hear(self, messages):
        decoded = [mav.MAVLink(None).decode(bytearray(each.get_msgbuf())) for each in messages]
        self.heard += decoded
        return decoded


def _result(replies):
    return next((each.result for each in replies if each.get_type() == "COMMAND_ACK"), None)
