"""The camera's mount: where it truly points, and what each autopilot says about it."""

from __future__ import annotations

import math

from edge.link.mavlink import Address, Message, mav
from edge.records import Quaternion
from edge.sim.airframe import Airframe
from edge.sim.bus import ACCEPTED, AUTOPILOT, DENIED, UNSUPPORTED, Command, build, whole
from edge.sim.options import Mount
from edge.sim.rotations import from_euler, multiply, wrap_rad

_SLEW_RAD_S = math.radians(90)
_NOBODY = Address(0, 0)
_LEVELLED = mav.GIMBAL_DEVICE_FLAGS_ROLL_LOCK | mav.GIMBAL_DEVICE_FLAGS_PITCH_LOCK
_YAW_LOCK = mav.GIMBAL_DEVICE_FLAGS_YAW_LOCK
_FROM_NOSE = mav.GIMBAL_DEVICE_FLAGS_YAW_IN_VEHICLE_FRAME


class Gimbal:
    """A `gimbal` reports where it is, a `servo` its demand, and a `fixed` mount nothing."""

    def __init__(self, airframe: Airframe, mount: Mount, px4: bool) -> None:
        self._airframe, self._mount, self._px4 = airframe, mount, px4
        self.present = mount != "fixed"
        self.controller = _NOBODY
        self._levelled = _LEVELLED
        # Yaw is from north while locked, and otherwise from the nose.
        self._locked = False
        self._pitch_rad = self._yaw_rad = self._wanted_pitch_rad = self._wanted_yaw_rad = 0.0

    def step(self, dt_s: float) -> None:
        most_rad = _SLEW_RAD_S * dt_s
        self._pitch_rad += max(-most_rad, min(most_rad, self._wanted_pitch_rad - self._pitch_rad))
        turn_rad = wrap_rad(self._wanted_yaw_rad - self._yaw_rad)
        self._yaw_rad += max(-most_rad, min(most_rad, turn_rad))

    @property
    def rotation(self) -> Quaternion:
        """The true turn from camera axes to north-east-down."""
        body = self._airframe
        if not self.present:
            return multiply(body.attitude, from_euler(0, -math.pi / 2, 0))
        return from_euler(0, self._pitch_rad, self._yaw_rad + (0 if self._locked else body.yaw_rad))

    def configure(self, command: Command) -> int:
        if not self.present:
            return UNSUPPORTED
        if command.p1 == -2:
            self.controller = command.sender
        elif command.p1 == -3 and self.controller == command.sender:
            self.release()
        elif 0 <= command.p1 <= 255 and 0 <= command.p2 <= 255:
            self.controller = Address(int(command.p1), int(command.p2))
        return ACCEPTED

    def point(self, command: Command) -> int:
        if not self.present:
            return UNSUPPORTED
        if self._px4 and command.sender not in (self.controller, AUTOPILOT):
            return DENIED
        self._levelled = _LEVELLED
        self._lock(bool(whole(command.x) & _YAW_LOCK))
        if math.isfinite(command.p1):
            self._wanted_pitch_rad = math.radians(max(-90, min(30, command.p1)))
        if math.isfinite(command.p2):
            self._wanted_yaw_rad = math.radians(command.p2)
        return ACCEPTED

    def release(self) -> None:
        self.controller = _NOBODY

    def swing_forward(self) -> None:
        self._lock(False)
        self._levelled = 0
        self._wanted_pitch_rad = self._wanted_yaw_rad = 0.0

    def _lock(self, locked: bool) -> None:
        self._yaw_rad += (locked - self._locked) * self._airframe.yaw_rad
        self._locked = locked

    def attitude_status(self, boot_ms: int) -> Message:
        body, roll_rad = self._airframe, 0.0
        pitch_rad, yaw_rad = self._pitch_rad, self._yaw_rad
        if self._mount == "servo":
            pitch_rad, yaw_rad = self._wanted_pitch_rad, self._wanted_yaw_rad
        if self._locked and not self._px4:
            yaw_rad = wrap_rad(yaw_rad - body.yaw_rad)
        if self._mount == "servo" and not self._px4:
            # ArduPilot reports the servos' own angles, which undo the airframe's lean.
            cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
            roll_rad -= body.roll_rad * cos + body.pitch_rad * sin
            pitch_rad -= body.pitch_rad * cos - body.roll_rad * sin
        unknown = 0.0 if self._px4 else math.nan
        return build(
            "GIMBAL_DEVICE_ATTITUDE_STATUS",
            time_boot_ms=boot_ms,
            flags=self._flags | (0 if self._px4 and self._locked else _FROM_NOSE),
            q=from_euler(roll_rad, pitch_rad, yaw_rad),
            angular_velocity_x=unknown,
            angular_velocity_y=unknown,
            angular_velocity_z=unknown,
            delta_yaw=unknown,
            delta_yaw_velocity=unknown,
            gimbal_device_id=1,
        )

    @property
    def _flags(self) -> int:
        return int(self._levelled | (_YAW_LOCK if self._locked else 0))

    def manager_status(self, boot_ms: int) -> Message:
        return build(
            "GIMBAL_MANAGER_STATUS",
            time_boot_ms=boot_ms,
            flags=self._flags,
            gimbal_device_id=1,
            primary_control_sysid=self.controller.system,
            primary_control_compid=self.controller.component,
        )

    def manager_information(self, boot_ms: int) -> Message:
        return build(
            "GIMBAL_MANAGER_INFORMATION",
            time_boot_ms=boot_ms,
            cap_flags=mav.GIMBAL_MANAGER_CAP_FLAGS_HAS_PITCH_AXIS
            | mav.GIMBAL_MANAGER_CAP_FLAGS_HAS_PITCH_LOCK
            | mav.GIMBAL_MANAGER_CAP_FLAGS_HAS_YAW_AXIS
            | mav.GIMBAL_MANAGER_CAP_FLAGS_HAS_YAW_FOLLOW
            | mav.GIMBAL_MANAGER_CAP_FLAGS_HAS_YAW_LOCK,
            gimbal_device_id=1,
            pitch_min=-math.pi / 2,
            pitch_max=math.radians(30),
            yaw_min=-math.pi,
            yaw_max=math.pi,
        )
