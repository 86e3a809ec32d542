"""Points the gimbal straight down, by version 2 of the gimbal protocol."""

import functools
import math
from contextlib import ExitStack

from edge.clock import station_s
from edge.link.commands import send_command
from edge.link.connection import Link
from edge.link.mavlink import Address, Received, mav

_TURN_S = 4.0
_FRESH_S = 0.5
_ANSWER_S = 0.4
_LEVEL_WITH_THE_HORIZON = mav.GIMBAL_MANAGER_FLAGS_ROLL_LOCK | mav.GIMBAL_MANAGER_FLAGS_PITCH_LOCK


class Gimbal:
    def __init__(self, link: Link, resources: ExitStack, tolerance_deg: float) -> None:
        self._link = link
        self._tolerance_deg = tolerance_deg
        self._inbox = resources.enter_context(
            link.listen("GIMBAL_DEVICE_ATTITUDE_STATUS", "GIMBAL_MANAGER_STATUS")
        )
        self._manager: Address | None = None
        self._status: Received | None = None

    def point_down(self) -> None:
        """Asks for control every time, because PX4 takes it back at each mission or return."""
        self._read(0.0)
        if (manager := self._manager or self._link.autopilot) is None:
            return
        command = functools.partial(send_command, self._link, manager, timeout_s=_ANSWER_S)
        command(mav.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE, *self._link.address, -1, -1)
        angles = (-90, 0, math.nan, math.nan, _LEVEL_WITH_THE_HORIZON)
        command(mav.MAV_CMD_DO_GIMBAL_MANAGER_PITCHYAW, *angles)

    def wait_until_down(self) -> float | None:
        """How many degrees it stays off, or None if it is down or does not say."""
        started_s = station_s()
        self._read(0.0)
        asked_again = False
        while self._status and not self._link.closed.is_set():
            off_deg = _degrees_off_nadir(self._status.message.q)
            fresh = self._status.at_s > started_s - _FRESH_S
            if fresh and not off_deg > self._tolerance_deg:
                break
            waited_s = station_s() - started_s
            if waited_s > _TURN_S:
                if fresh:
                    return off_deg
                self._status = None
            elif waited_s > _TURN_S / 4 and not asked_again:
                asked_again = True
                self.point_down()
            else:
                self._read(0.1)
        return None

    def _read(self, wait_s: float) -> None:
        while received := self._inbox.get(wait_s, self._is_aboard):
            wait_s = 0.0
            if received.kind == "GIMBAL_MANAGER_STATUS":
                self._manager = received.sender
            else:
                self._status = received

    def _is_aboard(self, received: Received) -> bool:
        autopilot = self._link.autopilot
        return autopilot is not None and received.sender.system == autopilot.system


def _degrees_off_nadir(quaternion: list[float]) -> float:
    """From the view's own direction, since Euler angles break down here. NaN if unknown."""
    w, x, y, z = quaternion
    norm = w * w + x * x + y * y + z * z
    if not 0.5 < norm < 2:
        return math.nan
    return math.degrees(math.acos(max(-1.0, min(1.0, 2 * (x * z - w * y) / norm))))
