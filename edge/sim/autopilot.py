"""What ArduCopter and PX4 have in common. Their own modules hold where they differ."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from edge.link.mavlink import Message, mav
from edge.sim.airframe import Airframe, Point, Speeds
from edge.sim.bus import ACCEPTED, DENIED, FAILED, UNSUPPORTED, Bus, Command, build, whole
from edge.sim.camera import Camera
from edge.sim.failsafes import Failsafes, Hazard, Response
from edge.sim.gimbal import Gimbal
from edge.sim.navigator import Mode, Navigator
from edge.sim.parameters import Parameters
from edge.sim.plans import MISSION, Plans
from edge.sim.telemetry import Telemetry


@dataclass(frozen=True)
class Hardware:
    """What outlasts a reboot."""

    bus: Bus
    airframe: Airframe
    gimbal: Gimbal
    camera: Camera
    parameters: Parameters
    plans: Plans


class Autopilot(ABC):
    KIND: ClassVar[int]
    BOOT_MODE: ClassVar[Mode]
    MODES: ClassVar[Mapping[Mode, tuple[int, int]]]
    """Each mode's base_mode and custom_mode in the heartbeat."""
    FIRST_MISSION_ITEM: ClassVar[int]
    WARNINGS: ClassVar[Mapping[Hazard, str]]
    UNASKED_HZ: ClassVar[Mapping[str, float]]
    MAY_BE_SILENT: ClassVar[tuple[str, ...]]
    """Requests for these are accepted even when there is nothing to send."""
    NOT_AVAILABLE: ClassVar[int]
    """The answer to a request for a message that it does not have."""

    def __init__(self, hardware: Hardware) -> None:
        self.bus, self.airframe, self.gimbal = hardware.bus, hardware.airframe, hardware.gimbal
        self.camera, self.parameters = hardware.camera, hardware.parameters
        self.plans = hardware.plans
        self._booted_s = self.bus.now_s
        self.home = self.airframe.estimate
        self.navigator = Navigator(self, self.BOOT_MODE)
        self.failsafes = Failsafes(self)
        self.telemetry = Telemetry(self)
        self.triggers = 0
        self.trigger_every_m = 0.0
        self._triggered_at = self.home

    @property
    def boot_s(self) -> float:
        return self.bus.now_s - self._booted_s

    @property
    def boot_ms(self) -> int:
        return round(self.boot_s * 1000)

    def step(self, dt_s: float) -> None:
        self.navigator.step(dt_s)
        self.gimbal.step(dt_s)
        self.failsafes.step()
        self.plans.step()
        if (
            0
            < self.trigger_every_m
            <= math.dist(self.airframe.estimate[:2], self._triggered_at[:2])
        ):
            self.trigger()
        self.telemetry.step()

    def handle(self, message: Message) -> int | None:
        """Act on a message. A command's result is returned as well as sent."""
        kind = message.get_type()
        if self.keeps_link_alive(message):
            self.failsafes.station_heard_s = self.bus.now_s
        if kind in ("COMMAND_LONG", "COMMAND_INT"):
            command = Command.of(message)
            result = self.obey(command)
            self.bus.reply(command.sender, "COMMAND_ACK", command=command.number, result=result)
            self.telemetry.step()
            return result
        if kind == "TIMESYNC" and message.tc1 == 0:
            self.bus.send(build("TIMESYNC", tc1=round(self.boot_s * 1e9), ts1=message.ts1))
        elif kind == "SET_MODE":
            self._choose_mode(message.custom_mode)
        elif kind.startswith("PARAM_"):
            self.parameters.handle(message)
        elif kind.startswith("MISSION_") and kind != "MISSION_ACK":
            before = self.plans.items[MISSION]
            self.plans.handle(message, self.read_back)
            if self.plans.items[MISSION] is not before:
                self.navigator.mission_index = self.FIRST_MISSION_ITEM
        return None

    def obey(self, command: Command) -> int:
        match command.number:
            case mav.MAV_CMD_DO_REPOSITION:
                return self.reposition(command)
            case mav.MAV_CMD_NAV_TAKEOFF:
                return self.take_off(command)
            case mav.MAV_CMD_COMPONENT_ARM_DISARM:
                return self.arm() if command.p1 == 1 else self.disarm()
            case mav.MAV_CMD_DO_SET_MODE:
                return self._choose_mode(self.custom_mode_in(command))
            case mav.MAV_CMD_NAV_RETURN_TO_LAUNCH:
                return self.set_mode("return")
            case mav.MAV_CMD_NAV_LAND:
                return self.set_mode("land")
            case mav.MAV_CMD_MISSION_START:
                return self.set_mode("mission")
            case mav.MAV_CMD_REQUEST_MESSAGE:
                return self.telemetry.request(whole(command.p1))
            case mav.MAV_CMD_GET_HOME_POSITION:
                return self.telemetry.request(mav.MAVLINK_MSG_ID_HOME_POSITION)
            case mav.MAV_CMD_REQUEST_AUTOPILOT_CAPABILITIES:
                return self.telemetry.request(mav.MAVLINK_MSG_ID_AUTOPILOT_VERSION)
            case mav.MAV_CMD_SET_MESSAGE_INTERVAL:
                return self.telemetry.set_interval(whole(command.p1), whole(command.p2) / 1e6)
            case mav.MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN:
                return ACCEPTED if command.p1 == 1 and not self.navigator.armed else DENIED
        return self.operate(command)

    def operate(self, command: Command) -> int:
        """The commands that may also be mission items."""
        match command.number:
            case mav.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE:
                return self.gimbal.configure(command)
            case mav.MAV_CMD_DO_GIMBAL_MANAGER_PITCHYAW:
                return self.gimbal.point(command)
            case mav.MAV_CMD_DO_CHANGE_SPEED:
                if command.p1 in (0, 1) and command.p2 > 0:
                    self.navigator.speed_m_s = command.p2
            case mav.MAV_CMD_DO_DIGICAM_CONTROL:
                if command.x == 1:
                    self.trigger()
            case mav.MAV_CMD_DO_SET_CAM_TRIGG_DIST:
                self.trigger_every_m, self._triggered_at = command.p1, self.airframe.estimate
                if command.p3 == 1:
                    self.trigger()
            case _:
                return UNSUPPORTED
        return ACCEPTED

    def arm(self) -> int:
        navigator = self.navigator
        if self.airframe.gps.fix_type < 3:
            self.bus.say("Arm: Need Position Estimate", mav.MAV_SEVERITY_CRITICAL)
            return FAILED
        if not navigator.armed:
            navigator.armed = True
            self.home = self.airframe.estimate
            self.camera.home_amsl_m = self.home.alt_amsl_m
            self.telemetry.request(mav.MAVLINK_MSG_ID_HOME_POSITION)
            if navigator.mode != "takeoff":
                navigator.select(navigator.mode)
        return ACCEPTED

    def disarm(self) -> int:
        if not self.airframe.landed:
            return FAILED
        self.navigator.armed = False
        return ACCEPTED

    def set_mode(self, mode: Mode, failsafe: bool = False) -> int:
        if mode == "mission" and len(self.plans.items[MISSION]) <= self.FIRST_MISSION_ITEM:
            return FAILED
        if failsafe:
            self.failsafes.in_charge = True
        else:
            self.failsafes.overruled()
        if mode != self.navigator.mode or failsafe:
            self.changing_mode(mode)
            self.navigator.select(mode)
        return ACCEPTED

    def _choose_mode(self, custom_mode: int) -> int:
        for mode, (_, number) in self.MODES.items():
            if number == custom_mode:
                return self.set_mode(mode)
        return FAILED

    def trigger(self) -> None:
        self._triggered_at = self.airframe.estimate
        self.triggers += 1
        self.report_trigger()
        self.camera.trigger()

    def locate(self, lat: float, lon: float, alt_amsl_m: float) -> Point | None:
        if not (abs(lat) <= 90 and abs(lon) <= 180 and abs(alt_amsl_m) < 1e5):
            return None
        return Point(*self.airframe.field.frame.to_xy(lat, lon), alt_amsl_m)

    def e7(self, point: Point) -> tuple[int, int]:
        lat, lon = self.airframe.field.frame.to_latlon(point.x_m, point.y_m)
        return round(lat * 1e7), round(lon * 1e7)

    def hears(self, message: Message) -> bool:
        return True

    @abstractmethod
    def reposition(self, command: Command) -> int: ...
    @abstractmethod
    def take_off(self, command: Command) -> int: ...
    @abstractmethod
    def custom_mode_in(self, command: Command) -> int: ...
    @abstractmethod
    def changing_mode(self, mode: Mode) -> None: ...
    @abstractmethod
    def stick_flicked(self) -> None: ...
    @abstractmethod
    def speeds(self) -> Speeds: ...
    @abstractmethod
    def return_height_m(self) -> float: ...
    @abstractmethod
    def read_back(self, kind: int, seq: int, stored: Message) -> Message: ...
    @abstractmethod
    def report_trigger(self) -> None: ...
    @abstractmethod
    def own_message(self, kind: str) -> Message | None:
        """A message that the two autopilots fill differently, if this one has it now."""

    @abstractmethod
    def fence_enabled(self) -> bool: ...
    @abstractmethod
    def fence_allows(self, point: Point) -> bool: ...
    @abstractmethod
    def keeps_link_alive(self, message: Message) -> bool:
        """Whether the ground-station failsafe takes this for its station."""

    @abstractmethod
    def patience_s(self) -> float:
        """How long the ground station may be silent."""

    @abstractmethod
    def battery_alarms(self) -> tuple[bool, bool]:
        """Low, and critical."""

    @abstractmethod
    def response_to(self, hazard: Hazard) -> Response: ...
    @abstractmethod
    def hold_first_s(self) -> float:
        """How long a failsafe hovers before it acts."""

    @abstractmethod
    def shows_failsafe(self) -> bool: ...
