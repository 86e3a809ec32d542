"""The whole aircraft, with no socket and no clock: `step` it, and hand it messages."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass

from edge.geo.local import XY
from edge.link.mavlink import Address, Message, mav, sender_of
from edge.records import Position
from edge.sim import parameters, pilot
from edge.sim.airframe import Airframe
from edge.sim.ardupilot import ArduCopter
from edge.sim.autopilot import Autopilot, Hardware
from edge.sim.bus import ACCEPTED, AUTOPILOT, CAMERA, Bus, build, sent_by
from edge.sim.camera import Camera
from edge.sim.canopy import Canopy
from edge.sim.card import Card, Fault, Shot
from edge.sim.downloads import FtpServer
from edge.sim.failsafes import Hazard
from edge.sim.gimbal import Gimbal
from edge.sim.navigator import Mode
from edge.sim.options import SimOptions
from edge.sim.plans import Plans
from edge.sim.px4 import OlderPx4, Px4

_AUTOPILOTS: dict[str, type[Autopilot]] = {
    "ardupilot": ArduCopter,
    "px4": Px4,
    "px4-1.15": OlderPx4,
}
_MAX_STEP_S = 0.05
_TRACK_EVERY_S = 0.25
_LOG_LENGTH = 100_000
_COMMANDS = ("COMMAND_LONG", "COMMAND_INT")
_LOGGED = (
    *_COMMANDS,
    "SET_MODE",
    "SET_POSITION_TARGET_GLOBAL_INT",
    "SET_POSITION_TARGET_LOCAL_NED",
    "MANUAL_CONTROL",
    "RC_CHANNELS_OVERRIDE",
    "PARAM_SET",
    "MISSION_COUNT",
    "MISSION_CLEAR_ALL",
    "STATUSTEXT",
)


@dataclass(frozen=True)
class TrueState:
    at_s: float
    position: Position
    xy: XY
    above_canopy_m: float
    speed_m_s: float
    tilt_deg: float
    yaw_deg: float
    mode: Mode
    armed: bool
    landed: bool
    battery_percent: float
    failsafes: frozenset[Hazard]


@dataclass(frozen=True)
class Heard:
    """A command, or another message that could change something, as it arrived."""

    at_s: float
    sender: Address
    message: Message
    mode: Mode
    """The mode before it."""
    result: int | None

    @property
    def command(self) -> int | None:
        return self.message.command if self.message.get_type() in _COMMANDS else None


class Vehicle:
    """`step` and `handle` return what the aircraft sends, packed and ready for the wire."""

    def __init__(
        self, options: SimOptions, canopy: Canopy | None = None, start_utc_s: float = 1.8e9
    ) -> None:
        self._options = options
        canopy = canopy or Canopy(options.crop, options.seed, options.photos, options.area_ha)
        self.field, self.card = canopy.field, Card(canopy)
        self.bus = Bus(start_utc_s, options.signing_key)
        self.airframe = Airframe(self.field, options)
        px4 = options.autopilot != "ardupilot"
        gimbal = Gimbal(self.airframe, options.mount, px4)
        self.camera = Camera(self.bus, self.airframe, gimbal, self.card, options.shutter_lag_s)
        self._ftp = FtpServer(self.bus, self.card)
        self._hardware = Hardware(
            self.bus,
            self.airframe,
            gimbal,
            self.camera,
            parameters.Parameters(self.bus, parameters.PX4 if px4 else parameters.ARDUPILOT, px4),
            Plans(self.bus, self.field.frame, "MISSION_REQUEST_INT" if px4 else "MISSION_REQUEST"),
        )
        self._boot()
        if not px4:
            self.set_parameter("SIM_SPEEDUP", options.speedup)
        if self._pilot:
            pilot.prepare(self.autopilot, with_mission=options.pilot == "mission")
        self.bus.drain()
        self._track: deque[TrueState] = deque([self.state], _LOG_LENGTH)
        self._heard: deque[Heard] = deque(maxlen=_LOG_LENGTH)

    def _boot(self) -> None:
        plan = self._options.pilot
        self.autopilot = _AUTOPILOTS[self._options.autopilot](self._hardware)
        self._pilot = None if plan == "none" else pilot.Pilot(self.autopilot, plan == "mission")

    def step(self, dt_s: float) -> list[Message]:
        end_s = self.bus.now_s + dt_s
        self.camera.step()
        while (left_s := end_s - self.bus.now_s) > 1e-6:
            # Stopping where the camera is due puts each exposure at its exact instant.
            step_s = min(left_s, _MAX_STEP_S, self.camera.next_due_s - self.bus.now_s)
            self.bus.advance(step_s)
            if self._pilot:
                self._pilot.step()
            self.autopilot.step(step_s)
            self.camera.step()
            if self.bus.now_s - self._track[-1].at_s >= _TRACK_EVERY_S - 1e-6:
                self._track.append(self.state)
        return self.bus.drain()

    def handle(self, message: Message) -> list[Message]:
        self._deliver(message)
        return self.bus.drain()

    def _deliver(self, message: Message) -> None:
        kind, mode, result = message.get_type(), self.autopilot.navigator.mode, None
        component = getattr(message, "target_component", 0)
        if getattr(message, "target_system", 0) in (0, AUTOPILOT.system):
            if component in (0, CAMERA.component) and kind in _COMMANDS:
                result = self.camera.handle(message)
            elif component in (0, CAMERA.component) and kind == "FILE_TRANSFER_PROTOCOL":
                self._ftp.handle(message)
            if component in (0, AUTOPILOT.component) and self.autopilot.hears(message):
                result = self.autopilot.handle(message)
        if kind in _LOGGED:
            self._heard.append(Heard(self.bus.now_s, sender_of(message), message, mode, result))
        if result == ACCEPTED and message.command == mav.MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN:
            self._boot()

    # The truth, which no station can see.

    @property
    def state(self) -> TrueState:
        body, navigator = self.airframe, self.autopilot.navigator
        x_m, y_m, alt_m = body.position
        return TrueState(
            at_s=self.bus.now_s,
            position=Position(*self.field.frame.to_latlon(x_m, y_m), alt_m),
            xy=(x_m, y_m),
            above_canopy_m=alt_m - self.field.canopy_amsl_m,
            speed_m_s=math.hypot(abs(body.velocity_m_s), body.climb_m_s),
            tilt_deg=math.degrees(math.acos(math.cos(body.roll_rad) * math.cos(body.pitch_rad))),
            yaw_deg=math.degrees(body.yaw_rad) % 360,
            mode=navigator.mode,
            armed=navigator.armed,
            landed=body.landed,
            battery_percent=100 * body.battery.share,
            failsafes=frozenset(self.autopilot.failsafes.active),
        )

    @property
    def ready(self) -> bool:
        """Whether the pilot, if there is one, has taken off and handed over."""
        return self._pilot is None or self._pilot.handed_over

    @property
    def track(self) -> list[TrueState]:
        return list(self._track)

    @property
    def shots(self) -> list[Shot]:
        return list(self.card.shots)

    @property
    def commands(self) -> list[Heard]:
        return list(self._heard)

    # What people and mishaps do. Any messages come out of the next step.

    def switch_mode(self, mode: Mode, throttle: float = 0.5) -> None:
        """The pilot's switch. In the pilot's own modes, a throttle under 0.5 descends."""
        if mode not in self.autopilot.MODES:
            raise ValueError(f"{self._options.autopilot} has no {mode} mode")
        self.autopilot.set_mode(mode)
        self.autopilot.navigator.throttle = throttle

    def flick_stick(self) -> None:
        self.autopilot.stick_flicked()

    def send_target(self, position: Position) -> None:
        """Tell the aircraft where to go, from the pilot's own ground station."""
        command = build(
            "COMMAND_INT",
            command=mav.MAV_CMD_DO_REPOSITION,
            target_system=AUTOPILOT.system,
            target_component=AUTOPILOT.component,
            param1=-1,
            param4=math.nan,
            x=round(position.lat * 1e7),
            y=round(position.lon * 1e7),
            z=position.alt_amsl_m,
        )
        self._deliver(sent_by(pilot.STATION, command))

    def lose_rc(self, lost: bool = True) -> None:
        self.autopilot.failsafes.rc_lost = lost

    def lose_ground_station(self, lost: bool = True) -> None:
        """Silence the pilot's own ground station."""
        if self._pilot:
            self._pilot.station_on = not lost

    def set_battery(self, percent: float | None) -> None:
        """None breaks the battery monitor."""
        self.airframe.battery.measured = percent is not None
        if percent is not None:
            self.airframe.battery.share = percent / 100

    def set_gps(self, error_m: float, satellites: int = 16, fix_type: int = 3) -> None:
        gps = self.airframe.gps
        gps.error_m, gps.satellites, gps.fix_type = error_m, satellites, fix_type

    def set_parameter(self, name: str, value: float) -> None:
        self.autopilot.parameters.set(name, value)

    def spoil_next_frame(self, fault: Fault) -> None:
        self.camera.faults.append(fault)

    def reboot(self) -> None:
        """As after a change of battery: at the launch point, with the boot clock at zero."""
        self.airframe.place_at_launch()
        self.airframe.battery.share = 1.0
        self._hardware.gimbal.swing_forward()
        self._hardware.gimbal.release()
        self._boot()
