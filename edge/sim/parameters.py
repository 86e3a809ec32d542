"""Parameters by name, with each autopilot's factory values and encoding."""

import math
import struct
from collections.abc import Mapping

from edge.link.mavlink import Message, mav
from edge.sim.airframe import Battery
from edge.sim.bus import Bus, build

_INT8, _INT16, _INT32 = mav.MAV_PARAM_TYPE_INT8, mav.MAV_PARAM_TYPE_INT16, mav.MAV_PARAM_TYPE_INT32
_REAL = mav.MAV_PARAM_TYPE_REAL32

Table = Mapping[str, tuple[int, float]]

ARDUPILOT: Table = {
    "BATT_CAPACITY": (_INT32, Battery.CAPACITY_MAH),
    "BATT_CRT_MAH": (_REAL, 0),
    "BATT_CRT_VOLT": (_REAL, 0),
    "BATT_FS_CRT_ACT": (_INT8, 0),
    "BATT_FS_LOW_ACT": (_INT8, 0),
    "BATT_LOW_MAH": (_REAL, 0),
    "BATT_LOW_VOLT": (_REAL, 10.5),
    "FENCE_ACTION": (_INT8, 1),
    "FENCE_ALT_MAX": (_REAL, 100),
    "FENCE_ALT_MIN": (_REAL, -10),
    "FENCE_ENABLE": (_INT8, 0),
    "FENCE_MARGIN": (_REAL, 2),
    "FENCE_RADIUS": (_REAL, 300),
    "FENCE_TYPE": (_INT8, 7),
    "FS_GCS_ENABLE": (_INT8, 0),
    "FS_GCS_TIMEOUT": (_REAL, 5),
    "FS_OPTIONS": (_INT32, 16),
    "FS_THR_ENABLE": (_INT8, 1),
    "RTL_ALT": (_INT32, 1500),
    "SIM_SPEEDUP": (_REAL, 1),
    "SYSID_ENFORCE": (_INT8, 0),
    "SYSID_MYGCS": (_INT16, 255),
    "WPNAV_SPEED": (_REAL, 1000),
    "WPNAV_SPEED_DN": (_REAL, 150),
    "WPNAV_SPEED_UP": (_REAL, 250),
}

PX4: Table = {
    "BAT_CRIT_THR": (_REAL, 0.07),
    "BAT_LOW_THR": (_REAL, 0.15),
    "COM_DL_LOSS_T": (_INT32, 10),
    "COM_FAIL_ACT_T": (_REAL, 5),
    "COM_LOW_BAT_ACT": (_INT32, 0),
    "COM_RCL_EXCEPT": (_INT32, 0),
    "COM_RC_IN_MODE": (_INT32, 3),
    "GF_ACTION": (_INT32, 2),
    "GF_MAX_HOR_DIST": (_REAL, 0),
    "GF_MAX_VER_DIST": (_REAL, 0),
    "MPC_XY_CRUISE": (_REAL, 5),
    "MPC_Z_V_AUTO_DN": (_REAL, 1.5),
    "MPC_Z_V_AUTO_UP": (_REAL, 3),
    "NAV_DLL_ACT": (_INT32, 0),
    "NAV_RCL_ACT": (_INT32, 2),
    "RTL_RETURN_ALT": (_REAL, 30),
    "SIH_MASS": (_REAL, 1),
    "SYS_AUTOSTART": (_INT32, 10040),  # The quadcopter of PX4's built-in simulator.
}


class Parameters:
    def __init__(self, bus: Bus, table: Table, bitwise: bool) -> None:
        """`bitwise` packs integers into the float's bytes, as PX4 does. ArduPilot converts them."""
        self._bus, self._bitwise = bus, bitwise
        self._types = {name: kind for name, (kind, _) in table.items()}
        self._values = {name: value for name, (_, value) in table.items()}

    def __getitem__(self, name: str) -> float:
        return self._values[name]

    def has_bit(self, name: str, bit: int) -> bool:
        return bool(int(self[name]) >> bit & 1)

    def set(self, name: str, value: float) -> None:
        """Change a value and announce it to every station."""
        self._values[name] = value if self._types[name] == _REAL else int(value)
        self._announce(name)

    def handle(self, message: Message) -> None:
        kind, names = message.get_type(), list(self._values)
        if kind == "PARAM_REQUEST_LIST":
            for name in names:
                self._announce(name, listed=True)
        elif kind == "PARAM_REQUEST_READ" and 0 <= message.param_index < len(names):
            self._announce(names[message.param_index], listed=True)
        elif kind == "PARAM_REQUEST_READ" and message.param_id in names:
            self._announce(message.param_id)
        elif kind == "PARAM_SET" and message.param_id in names:
            self._set_from(message)

    def _set_from(self, message: Message) -> None:
        name, value = message.param_id, message.param_value
        if self._bitwise and message.param_type != self._types[name]:
            return
        if self._bitwise and message.param_type != _REAL:
            value = struct.unpack("<i", struct.pack("<f", value))[0]
        if math.isfinite(value):
            self.set(name, value)

    def _announce(self, name: str, listed: bool = False) -> None:
        value = self[name]
        if self._bitwise and self._types[name] != _REAL:
            value = struct.unpack("<f", struct.pack("<i", int(value)))[0]
        message = build(
            "PARAM_VALUE",
            param_id=name.encode(),
            param_value=value,
            param_type=self._types[name],
            param_count=len(self._values),
            param_index=list(self._values).index(name) if listed or self._bitwise else 65535,
        )
        self._bus.send(message)
