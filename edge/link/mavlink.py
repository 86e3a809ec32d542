"""pymavlink's dialect, and the few types that the link's users share."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

# Naming the MAVLink 2 module leaves nothing to environment variables or to the first packet heard.
from pymavlink.dialects.v20 import all as mav

__all__ = ["Address", "Message", "Received", "is_autopilot_heartbeat", "mav", "sender_of"]

Message: TypeAlias = Any


class Address(NamedTuple):
    system: int
    component: int


def sender_of(message: Message) -> Address:
    return Address(message.get_srcSystem(), message.get_srcComponent())


def is_autopilot_heartbeat(message: Message) -> bool:
    return bool(
        message.get_type() == "HEARTBEAT"
        and message.get_srcComponent() == mav.MAV_COMP_ID_AUTOPILOT1
        and message.autopilot != mav.MAV_AUTOPILOT_INVALID
        and message.type != mav.MAV_TYPE_GCS
    )


@dataclass(frozen=True)
class Received:
    """A message, and when it passed on the station clock."""

    at_s: float
    message: Message

    @property
    def sender(self) -> Address:
        return sender_of(self.message)

    @property
    def kind(self) -> str:
        return str(self.message.get_type())
