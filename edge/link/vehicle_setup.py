"""Asks the autopilot for its telemetry streams, safety parameters and fence. It changes none."""

import math
from collections.abc import Iterable, Iterator

from edge.errors import UserError
from edge.link.autopilots import Autopilot
from edge.link.commands import send_command
from edge.link.connection import Link
from edge.link.mavlink import Address, Message, Received, mav
from edge.records import LatLon
from edge.scout.aircraft import FenceZone

STREAM_RATES_HZ = {
    "POSITION_TARGET_GLOBAL_INT": 5,
    "HEARTBEAT": 5,
    "GLOBAL_POSITION_INT": 10,
    "ATTITUDE": 10,
    "GIMBAL_DEVICE_ATTITUDE_STATUS": 5,
    "GPS_RAW_INT": 2,
    "SYS_STATUS": 2,
    "DISTANCE_SENSOR": 5,
    "EXTENDED_SYS_STATE": 1,
    "SYSTEM_TIME": 1,
    "HOME_POSITION": 0.5,
}
_TRIES = 12
_OPTIONAL_TRIES = 6
_WAIT_S = 0.5
_FENCE = mav.MAV_MISSION_TYPE_FENCE
_POLYGONS = {
    mav.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION: True,
    mav.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_EXCLUSION: False,
}
_CIRCLES = {
    mav.MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION: True,
    mav.MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION: False,
}
_NO_ANSWER = (
    "Check the link and the signing key. If SYSID_ENFORCE is set, make link.system_id the "
    "aircraft's own id."
)


def request_streams(link: Link, target: Address, autopilot: Autopilot | None) -> bool:
    """False when the autopilot stopped answering. A refusal is fine: not all have a gimbal."""
    rates_hz = STREAM_RATES_HZ | ({autopilot.simulator_message: 1} if autopilot else {})
    for kind, rate_hz in rates_hz.items():
        request = (mav.MAV_CMD_SET_MESSAGE_INTERVAL, getattr(mav, f"MAVLINK_MSG_ID_{kind}"))
        if send_command(link, target, *request, 1e6 / rate_hz, timeout_s=_WAIT_S, tries=8) is None:
            return False
    return True


def read_parameters(
    link: Link, target: Address, autopilot: Autopilot, names: Iterable[str], required: bool
) -> dict[str, float]:
    """Unknown names get no reply, so optional ones are given up sooner."""
    missing, values = list(names), {}
    with link.listen("PARAM_VALUE") as replies:
        for _ in range(_TRIES if required else _OPTIONAL_TRIES):
            if not missing or link.closed.is_set():
                break
            for name in missing:
                link.send(mav.MAVLink_param_request_read_message(*target, name.encode(), -1))
            while missing and (
                reply := replies.get(
                    _WAIT_S, lambda got: got.sender == target and got.message.param_id in missing
                )
            ):
                missing.remove(reply.message.param_id)
                values[reply.message.param_id] = autopilot.parameter_value(reply.message)
    if missing and required:
        advice = "Set up its battery monitor and fence." if values else _NO_ANSWER
        raise UserError(f"The autopilot did not give {', '.join(missing[:4])}. {advice}")
    if garbled := [name for name in values if not math.isfinite(values[name])]:
        raise UserError(f"The autopilot's {garbled[0]} is not a number. Set it again.")
    return values


def read_fence(link: Link, target: Address) -> tuple[FenceZone, ...]:
    def fetch(request: Message, kind: str, seq: int | None = None) -> Message:
        def wanted(reply: Received) -> bool:
            return (
                reply.sender == target
                and reply.message.mission_type == _FENCE
                and reply.message.target_system == link.address.system
                and getattr(reply.message, "seq", None) == seq
            )

        with link.listen(kind) as replies:
            for _ in range(_TRIES):
                if link.closed.is_set():
                    break
                link.send(request)
                if reply := replies.get(_WAIT_S, wanted):
                    return reply.message
        raise UserError(
            f"The autopilot did not give its fence, which needs MAVLink 2. {_NO_ANSWER}"
        )

    count = fetch(mav.MAVLink_mission_request_list_message(*target, _FENCE), "MISSION_COUNT").count
    items = [
        fetch(
            mav.MAVLink_mission_request_int_message(*target, seq, _FENCE), "MISSION_ITEM_INT", seq
        )
        for seq in range(count)
    ]
    link.send(mav.MAVLink_mission_ack_message(*target, mav.MAV_MISSION_ACCEPTED, _FENCE))
    return tuple(fence_zones(items))


def fence_zones(items: list[Message]) -> Iterator[FenceZone]:
    index = 0
    while index < len(items):
        item = items[index]
        count = int(item.param1) if item.command in _POLYGONS else 1
        group = items[index : index + count]
        points = tuple(LatLon(each.x / 1e7, each.y / 1e7) for each in group)
        if item.command in _POLYGONS:
            if count < 3 or [each.command for each in group] != [item.command] * count:
                raise UserError("The aircraft's fence has a broken polygon. Upload it again.")
            yield FenceZone(_POLYGONS[item.command], points)
        elif item.command in _CIRCLES:
            yield FenceZone(_CIRCLES[item.command], points, float(item.param1))
        index += count
