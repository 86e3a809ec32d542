"""What ArduCopter and PX4 mean by their modes and safety parameters."""

import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from edge.link.mavlink import Message, mav
from edge.scout.aircraft import FenceZone, Setup

Parameters = Mapping[str, float]

_MULTICOPTERS = {
    mav.MAV_TYPE_QUADROTOR,
    mav.MAV_TYPE_HEXAROTOR,
    mav.MAV_TYPE_OCTOROTOR,
    mav.MAV_TYPE_TRICOPTER,
    mav.MAV_TYPE_DECAROTOR,
    mav.MAV_TYPE_DODECAROTOR,
}
_PX4_MODES = {1: "Manual", 2: "Altitude", 3: "Position", 5: "Acro", 6: "Offboard", 7: "Stabilized"}
_PX4_AUTO_MODES = {2: "Takeoff", 3: "Hold", 4: "Mission", 5: "Return", 6: "Land"}
_PX4_INTEGERS = {mav.MAV_PARAM_TYPE_INT32: "<i", mav.MAV_PARAM_TYPE_UINT32: "<I"}


@dataclass(frozen=True)
class Autopilot:
    obeying_mode: str
    simulator_message: str
    """One that it sends only in a simulator."""
    mode_name: Callable[[int], str]
    parameter_value: Callable[[Message], float]
    required_parameters: tuple[str, ...]
    optional_parameters: tuple[str, ...]
    """Those that only some versions have."""
    setup: Callable[[Parameters, tuple[FenceZone, ...]], Setup]


def autopilot_of(heartbeat: Message) -> Autopilot | None:
    """None for anything that the station has not been built to command."""
    if heartbeat.type not in _MULTICOPTERS:
        return None
    kinds = {mav.MAV_AUTOPILOT_ARDUPILOTMEGA: ARDUCOPTER, mav.MAV_AUTOPILOT_PX4: PX4}
    return kinds.get(heartbeat.autopilot)


def is_pilots_station_id(parameters: Parameters, system_id: int) -> bool | None:
    """ArduPilot takes any heartbeat from these ids as proof that the pilot's station is alive."""
    first = parameters.get("SYSID_MYGCS", parameters.get("MAV_GCS_SYSID"))
    if first is None:
        return None
    return first <= system_id <= max(first, parameters.get("MAV_GCS_SYSID_HI", 0))


def _arducopter_mode(custom_mode: int) -> str:
    entry = mav.enums["COPTER_MODE"].get(custom_mode)
    return str(entry.name.removeprefix("COPTER_MODE_")) if entry else f"mode {custom_mode}"


def _px4_mode(custom_mode: int) -> str:
    main, sub = (custom_mode >> 16) & 0xFF, custom_mode >> 24
    name = _PX4_AUTO_MODES.get(sub) if main == 4 else _PX4_MODES.get(main)
    return name or f"mode {main}.{sub}"


def _px4_value(message: Message) -> float:
    """PX4 packs an integer's bits into the float."""
    if layout := _PX4_INTEGERS.get(message.param_type):
        return float(struct.unpack(layout, struct.pack("<f", message.param_value))[0])
    return float(message.param_value)


def _arducopter_setup(values: Parameters, zones: tuple[FenceZone, ...]) -> Setup:
    top, circle, polygon, bottom = (int(values["FENCE_TYPE"]) & bit for bit in (1, 2, 4, 8))
    enclosed = circle or (polygon and any(zone.inclusion for zone in zones))
    has_low_level = values["BATT_LOW_VOLT"] > 0 or values["BATT_LOW_MAH"] > 0
    continues_in_guided = int(values["FS_OPTIONS"]) & 4
    checks = [
        (values["FENCE_ENABLE"], "The fence is off. Set FENCE_ENABLE to 1."),
        (values["FENCE_ACTION"], "The fence only reports. Set FENCE_ACTION to RTL or Brake."),
        (
            enclosed,
            "The fence encloses nothing. Add a circle or an inclusion polygon (FENCE_TYPE).",
        ),
        (
            values["BATT_FS_LOW_ACT"] and has_low_level,
            "The battery failsafe is off. Set BATT_FS_LOW_ACT, and BATT_LOW_VOLT or BATT_LOW_MAH.",
        ),
        (
            values.get("FENCE_ALT_MAX_TP", 1) == 1 == values.get("FENCE_ALT_MIN_TP", 1),
            "Fence heights must be above home. Set FENCE_ALT_MAX_TP and FENCE_ALT_MIN_TP to 1.",
        ),
        (
            "SYSID_MYGCS" in values or "MAV_GCS_SYSID" in values,
            "The autopilot did not give SYSID_MYGCS or MAV_GCS_SYSID. Try again.",
        ),
        (values["FS_THR_ENABLE"], "The RC-loss failsafe is off. Set FS_THR_ENABLE."),
        (
            not continues_in_guided,
            "The RC-loss failsafe is ignored in GUIDED. Clear bit 2 of FS_OPTIONS.",
        ),
    ]
    capacity_mah = values["BATT_CAPACITY"]
    return Setup(
        problems=tuple(remedy for passed, remedy in checks if not passed),
        zones=zones,
        fence_radius_m=values["FENCE_RADIUS"] if circle else None,
        fence_top_m=values["FENCE_ALT_MAX"] if top else None,
        fence_bottom_m=values["FENCE_ALT_MIN"] if bottom else None,
        fence_margin_m=max(values["FENCE_MARGIN"], values.get("FENCE_MARGIN_XY", 0)),
        battery_failsafe_percent=100 * values["BATT_LOW_MAH"] / capacity_mah if capacity_mah else 0,
    )


def _px4_setup(values: Parameters, zones: tuple[FenceZone, ...]) -> Setup:
    radius_m, top_m = values["GF_MAX_HOR_DIST"], values["GF_MAX_VER_DIST"]
    excepted_in_hold = int(values["COM_RCL_EXCEPT"]) & 2
    sticks_disabled = values["COM_RC_IN_MODE"] == 4
    checks = [
        (
            values["GF_ACTION"] >= 2,
            "The fence is off or only warns. Set GF_ACTION to Hold or Return.",
        ),
        (
            radius_m > 0 or any(zone.inclusion for zone in zones),
            "The fence encloses nothing. Set GF_MAX_HOR_DIST or upload an inclusion polygon.",
        ),
        (
            values["COM_LOW_BAT_ACT"] >= 1,
            "The battery failsafe only warns. Set COM_LOW_BAT_ACT to Return or Land.",
        ),
        (
            1 <= values["NAV_RCL_ACT"] <= 6 and not sticks_disabled,
            "The RC-loss failsafe is off. Set NAV_RCL_ACT, and enable sticks in COM_RC_IN_MODE.",
        ),
        (
            not excepted_in_hold,
            "The RC-loss failsafe is ignored in Hold. Clear bit 1 of COM_RCL_EXCEPT.",
        ),
    ]
    return Setup(
        problems=tuple(remedy for passed, remedy in checks if not passed),
        zones=zones,
        fence_radius_m=radius_m if radius_m > 0 else None,
        fence_top_m=top_m if top_m > 0 else None,
        battery_failsafe_percent=100 * values["BAT_LOW_THR"],
    )


ARDUCOPTER = Autopilot(
    obeying_mode="GUIDED",
    simulator_message="SIMSTATE",
    mode_name=_arducopter_mode,
    parameter_value=lambda message: float(message.param_value),
    required_parameters=(
        *("FENCE_ENABLE", "FENCE_TYPE", "FENCE_ACTION", "FENCE_RADIUS", "FENCE_MARGIN"),
        *("FENCE_ALT_MAX", "FENCE_ALT_MIN", "FS_THR_ENABLE", "FS_OPTIONS"),
        *("BATT_FS_LOW_ACT", "BATT_LOW_VOLT", "BATT_LOW_MAH", "BATT_CAPACITY"),
    ),
    optional_parameters=(
        *("SYSID_MYGCS", "MAV_GCS_SYSID", "MAV_GCS_SYSID_HI"),
        *("FENCE_ALT_MAX_TP", "FENCE_ALT_MIN_TP", "FENCE_MARGIN_XY"),
    ),
    setup=_arducopter_setup,
)
PX4 = Autopilot(
    obeying_mode="Hold",
    simulator_message="HIL_STATE_QUATERNION",
    mode_name=_px4_mode,
    parameter_value=_px4_value,
    required_parameters=(
        *("GF_ACTION", "GF_MAX_HOR_DIST", "GF_MAX_VER_DIST", "COM_LOW_BAT_ACT", "BAT_LOW_THR"),
        *("NAV_RCL_ACT", "COM_RCL_EXCEPT", "COM_RC_IN_MODE"),
    ),
    optional_parameters=(),
    setup=_px4_setup,
)
