"""MAVLink's command protocol, for callers that can wait. Flight commands do not come this way."""

import threading
from collections import defaultdict
from typing import Any

from edge.clock import station_s
from edge.link.connection import Link
from edge.link.mavlink import Address, Received, mav

_IN_PROGRESS_WAIT_S = 10.0

# An ACK names only the command, so each may be in flight once per target.
_in_flight: defaultdict[tuple[Address, int], threading.Lock] = defaultdict(threading.Lock)


def send_command(
    link: Link,
    target: Address,
    command: int,
    *params: float,
    timeout_s: float = 1.0,
    tries: int = 3,
) -> int | None:
    """The command's final MAV_RESULT, or None when no answer came. Silence earns a resend."""

    def answers_us(ack: Received) -> bool:
        return (
            ack.sender == target
            and ack.message.command == command
            and ack.message.target_system in (0, link.address.system)
            and ack.message.target_component in (0, link.address.component)
        )

    padded = (*params, *[0.0] * (7 - len(params)))
    with _in_flight[target, command], link.listen("COMMAND_ACK") as acks:
        for confirmation in range(tries):
            if link.closed.is_set():
                break
            link.send(mav.MAVLink_command_long_message(*target, command, confirmation, *padded))
            ack = acks.get(timeout_s, answers_us)
            if ack is None:
                continue
            deadline_s = station_s() + _IN_PROGRESS_WAIT_S
            while ack and ack.message.result == mav.MAV_RESULT_IN_PROGRESS:
                ack = acks.get(deadline_s - station_s(), answers_us)
            return int(ack.message.result) if ack else int(mav.MAV_RESULT_IN_PROGRESS)
    return None


def request_message(
    link: Link,
    target: Address,
    kind: str,
    *params: float,
    old_command: int | None = None,
    timeout_s: float = 1.0,
) -> Received | None:
    """Ask for one message by name, by its old request too where the new one is refused."""
    requests: list[tuple[Any, ...]] = [
        (mav.MAV_CMD_REQUEST_MESSAGE, getattr(mav, f"MAVLINK_MSG_ID_{kind}"), *params)
    ]
    if old_command is not None:
        # The old requests take 1 for "send it", or a stream's id, where 0 is every stream.
        everything = 0 if old_command == mav.MAV_CMD_REQUEST_VIDEO_STREAM_INFORMATION else 1
        requests.append((old_command, *(params or (everything,))))
    with link.listen(kind) as replies:
        for command, *arguments in requests:
            for _ in range(3):
                result = send_command(
                    link, target, command, *arguments, timeout_s=timeout_s, tries=1
                )
                accepted = result == mav.MAV_RESULT_ACCEPTED
                wait_s = timeout_s if accepted else 0.0
                if reply := replies.get(wait_s, lambda reply: reply.sender == target):
                    return reply
                if result is not None and not accepted:
                    break
    return None
