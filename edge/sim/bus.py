"""The simulated clock, and the messages that the aircraft's components send and receive."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

from edge.link.mavlink import Address, Message, mav, sender_of

AUTOPILOT = Address(1, mav.MAV_COMP_ID_AUTOPILOT1)
CAMERA = Address(1, mav.MAV_COMP_ID_CAMERA)

ACCEPTED: int = mav.MAV_RESULT_ACCEPTED
DENIED: int = mav.MAV_RESULT_DENIED
UNSUPPORTED: int = mav.MAV_RESULT_UNSUPPORTED
FAILED: int = mav.MAV_RESULT_FAILED

_SIGNING_EPOCH_S = 1_420_070_400
_SIGNING_TICKS_PER_S = 100_000


def build(kind: str, /, **fields: Any) -> Message:
    """A message, with zero in the fields left out."""
    message_class, blanks = _template(kind)
    return message_class(**{**blanks, **fields})


@cache
def _template(kind: str) -> tuple[Any, dict[str, Any]]:
    message_class = getattr(mav, f"MAVLink_{kind.lower()}_message")
    lengths = dict(zip(message_class.ordered_fieldnames, message_class.array_lengths, strict=True))
    return message_class, {
        name: b"" if type_name == "char" else [0] * lengths[name] if lengths[name] else 0
        for name, type_name in zip(message_class.fieldnames, message_class.fieldtypes, strict=True)
    }


def sent_by(sender: Address, message: Message) -> Message:
    """The message as it comes off the wire from that sender."""
    codec = mav.MAVLink(None, *sender)
    return codec.decode(bytearray(message.pack(codec)))


@dataclass(frozen=True)
class Command:
    """COMMAND_LONG, COMMAND_INT or a mission item, with x and y as degrees where they are."""

    number: int
    p1: float = 0.0
    p2: float = 0.0
    p3: float = 0.0
    p4: float = 0.0
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    frame: int | None = None
    """None in COMMAND_LONG."""
    sender: Address = AUTOPILOT

    @classmethod
    def of(cls, message: Message) -> Command:
        head = (message.command, message.param1, message.param2, message.param3, message.param4)
        if message.get_type() == "COMMAND_LONG":
            tail = (message.param5, message.param6, message.param7)
            return cls(*head, *tail, None, sender_of(message))
        scale = 1e7 if message.command in _HAS_PLACE else 1
        x, y = (math.nan if raw == 2**31 - 1 else raw / scale for raw in (message.x, message.y))
        return cls(*head, x, y, message.z, message.frame, sender_of(message))


_HAS_PLACE = {
    *range(mav.MAV_CMD_NAV_WAYPOINT, mav.MAV_CMD_NAV_LAST),
    mav.MAV_CMD_DO_REPOSITION,
    *range(mav.MAV_CMD_NAV_FENCE_RETURN_POINT, mav.MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION + 1),
}


def whole(parameter: float) -> int:
    """A command's parameter as an integer. NaN, which means "not given", is 0."""
    return int(parameter) if math.isfinite(parameter) else 0


class Bus:
    def __init__(self, start_utc_s: float, signing_key: bytes | None) -> None:
        self.now_s = 0.0
        self._start_utc_s = start_utc_s
        self._sent: list[Message] = []
        self._signing = mav.MAVLinkSigning()
        self._signing.secret_key = signing_key
        self._signing.sign_outgoing = signing_key is not None
        self._encoders = {sender: self.codec(sender) for sender in (AUTOPILOT, CAMERA)}
        self.advance(0.0)

    @property
    def utc_us(self) -> int:
        return round((self._start_utc_s + self.now_s) * 1e6)

    def advance(self, dt_s: float) -> None:
        self.now_s += dt_s
        ticks = int((self._start_utc_s + self.now_s - _SIGNING_EPOCH_S) * _SIGNING_TICKS_PER_S)
        self._signing.timestamp = max(self._signing.timestamp, ticks)

    def codec(self, sender: Address = AUTOPILOT) -> Message:
        """With a key, it signs, and reads what is unsigned, replayed or stale as BAD_DATA."""
        codec = mav.MAVLink(None, *sender)
        codec.robust_parsing = True
        codec.signing = self._signing
        return codec

    def send(self, message: Message, sender: Address = AUTOPILOT) -> None:
        encoder = self._encoders[sender]
        message.pack(encoder)
        encoder.seq = (encoder.seq + 1) % 256
        self._sent.append(message)

    def reply(self, to: Address, kind: str, sender: Address = AUTOPILOT, /, **fields: Any) -> None:
        self.send(
            build(kind, target_system=to.system, target_component=to.component, **fields), sender
        )

    def say(self, text: str, severity: int = mav.MAV_SEVERITY_INFO) -> None:
        self.send(build("STATUSTEXT", severity=severity, text=text.encode()))

    def drain(self) -> list[Message]:
        sent, self._sent = self._sent, []
        return sent
