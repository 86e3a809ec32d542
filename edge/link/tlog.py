"""Telemetry logs: records of 8 bytes of big-endian Unix microseconds, then one MAVLink packet."""

from collections.abc import Iterator
from pathlib import Path

from edge.errors import UserError
from edge.link.mavlink import Received, mav

_STAMP_BYTES = 8


def tlog_record(received: Received) -> bytes:
    stamp = round(received.at_s * 1e6).to_bytes(_STAMP_BYTES, "big")
    return stamp + bytes(received.message.get_msgbuf())


def read_tlog(path: Path) -> Iterator[Received]:
    """Every sound message of both directions, in file order. Damaged stretches are passed over."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    decoder = mav.MAVLink(None)
    start = _STAMP_BYTES
    found = False
    while start + 3 <= len(data):
        length = _packet_length(data[start : start + 3])
        try:
            message = decoder.decode(bytearray(data[start : start + length])) if length else None
        except mav.MAVError:
            message = None
        # A message that the dialect lacks has no checksum to vouch for its length.
        if message is None or message.get_msgId() < 0:
            start += 1
            continue
        found = True
        yield Received(int.from_bytes(data[start - _STAMP_BYTES : start], "big") / 1e6, message)
        start += length + _STAMP_BYTES
    if not found:
        raise UserError(f"{path} holds no MAVLink messages. Give a .tlog telemetry log.")


def _packet_length(head: bytes) -> int:
    marker, payload, flags = head
    if marker == mav.PROTOCOL_MARKER_V1:
        return payload + 8
    if marker == mav.PROTOCOL_MARKER_V2:
        return payload + 12 + (13 if flags & mav.MAVLINK_IFLAG_SIGNED else 0)
    return 0
