"""Downloads by MAVLink FTP: bursts for the bulk of a file, then single reads for the gaps.

pymavlink's client takes over the connection, and hangs on sizes that are multiples of its burst.
"""

import random
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice

from edge.clock import station_s
from edge.link.connection import Inbox, Link
from edge.link.mavlink import Address, mav

_HEADER = struct.Struct("<HBBBBBxI")
_CHUNK = 239
_READS_IN_FLIGHT = 32
_FIRST_WAIT_S, _SHORTEST_WAIT_S, _LONGEST_WAIT_S = 0.5, 0.05, 3.0
_GIVE_UP_AFTER_SILENCES = 8
_JUDGE_SPEED_AFTER_S = 5.0
_CHECKSUM_S = 0.25
_NAK_NO_SESSIONS, _NAK_EOF, _NAK_NOT_FOUND = 5, 6, 10


class _Op(IntEnum):
    TERMINATE = 1
    RESET = 2
    OPEN = 4
    READ = 5
    CRC32 = 14
    BURST = 15
    ACK = 128
    NAK = 129


class FtpError(Exception):
    """The file did not arrive whole."""


@dataclass(frozen=True)
class _Reply:
    sequence: int
    session: int
    ends_burst: bool
    offset: int
    data: bytes
    error: int | None


def download(link: Link, server: Address, path: str, max_bytes: int, timeout_s: float) -> bytes:
    with link.listen("FILE_TRANSFER_PROTOCOL") as inbox:
        return _Transfer(link, inbox, server, timeout_s).fetch(path.encode(), max_bytes)


class _Transfer:
    def __init__(self, link: Link, inbox: Inbox, server: Address, timeout_s: float) -> None:
        self._link = link
        self._inbox = inbox
        self._server = server
        self._timeout_s = timeout_s
        self._started_s = station_s()
        # A server answers a number that it has just seen with its previous reply.
        self._sequence = random.getrandbits(16)
        self._session = 0
        self._wait_s = _FIRST_WAIT_S
        self._silences = 0
        self._content = bytearray()
        self._have = bytearray()
        self._received = 0

    def fetch(self, path: bytes, max_bytes: int) -> bytes:
        size = self._open(path)
        try:
            if size > max_bytes:
                raise FtpError(f"its {size / 1e6:.1f} MB exceed camera.max_file_mb")
            self._content, self._have = bytearray(size), bytearray(size)
            self._read_bursts()
            self._read_gaps()
            self._verify(path)
        finally:
            self._send(self._next_sequence(), _Op.TERMINATE)
        return bytes(self._content)

    def _open(self, path: bytes) -> int:
        if len(path) >= _CHUNK:
            raise FtpError("its path is too long")
        reply = self._ask(_Op.OPEN, path)
        if reply and reply.error not in (None, _NAK_NOT_FOUND):
            # Most likely our last goodbye was lost. ArduPilot says so with a plain failure.
            self._ask(_Op.RESET)
            reply = self._ask(_Op.OPEN, path)
        if reply is None:
            raise FtpError("the camera does not answer MAVLink FTP")
        if reply.error is not None:
            causes = {_NAK_NOT_FOUND: "there is no such file", _NAK_NO_SESSIONS: "it is busy"}
            raise FtpError(causes.get(reply.error, f"the camera refused with error {reply.error}"))
        self._session = reply.session
        return int.from_bytes(reply.data[:4], "little")

    def _read_bursts(self) -> None:
        """The size says when to stop: servers differ on how they mark the end of a file."""
        front = 0
        while front < len(self._content):
            self._send(self._next_sequence(), _Op.BURST, offset=front, size=_CHUNK)
            before, sent_s = front, station_s()
            while front < len(self._content) and (reply := self._receive(_Op.BURST)):
                if reply.error is not None:
                    if reply.error == _NAK_EOF and front > before:
                        break
                    return
                if reply.offset == before and not self._silences:
                    self._note_round_trip(sent_s)
                self._keep(reply)
                end = reply.offset + len(reply.data)
                ends_latest_burst = reply.ends_burst and end >= front
                front = max(front, end)
                if ends_latest_burst:
                    break
            if front == before:
                self._note_silence()

    def _read_gaps(self) -> None:
        while gaps := list(islice(self._gaps(), _READS_IN_FLIGHT)):
            before, sent_s = self._received, station_s()
            first_answer = (self._sequence + 2) % 65536
            for offset, size in gaps:
                self._send(self._next_sequence(), _Op.READ, offset=offset, size=size)
            while reply := self._receive(_Op.READ):
                if reply.error is not None:
                    raise FtpError(f"the camera failed a read with error {reply.error}")
                if reply.sequence == first_answer:
                    self._note_round_trip(sent_s)
                self._keep(reply)
                if reply.offset == gaps[-1][0]:  # What has not come by now is lost.
                    break
            if self._received == before:
                self._note_silence()

    def _gaps(self) -> Iterator[tuple[int, int]]:
        """Exact sizes, because MAVSDK fails a read that reaches past the end."""
        start = 0
        while (start := self._have.find(0, start)) >= 0:
            window = self._have[start : start + _CHUNK]
            size = window.find(1) if 1 in window else len(window)
            yield start, size
            start += size

    def _verify(self, path: bytes) -> None:
        self._wait_s += _CHECKSUM_S
        reply = self._ask(_Op.CRC32, path, tries=2)
        if reply is None or reply.error is not None:
            return  # The checksum is optional, and each packet had its own.
        # MAVSDK starts from 0 and leaves out the final inversion.
        plain = zlib.crc32(self._content, 0xFFFFFFFF) ^ 0xFFFFFFFF
        if int.from_bytes(reply.data[:4], "little") not in (plain, zlib.crc32(self._content)):
            raise FtpError("its checksum is wrong")

    def _keep(self, reply: _Reply) -> None:
        start, end = reply.offset, reply.offset + len(reply.data)
        if end > len(self._content):
            raise FtpError("it grew during the download")
        if fresh := self._have.count(0, start, end):
            self._content[start:end] = reply.data
            self._have[start:end] = b"\1" * len(reply.data)
            self._received += fresh
            self._silences = 0
        elapsed_s = station_s() - self._started_s
        speed = self._received / max(elapsed_s, 1e-6)
        if elapsed_s > _JUDGE_SPEED_AFTER_S and len(self._content) > 2 * speed * self._timeout_s:
            raise FtpError(
                f"at {speed / 1e3:.1f} kB/s its {len(self._content) / 1e6:.1f} MB would take "
                "longer than camera.download_timeout_s; photos need an IP link"
            )

    def _ask(self, request: _Op, data: bytes = b"", tries: int = 6) -> _Reply | None:
        sequence = self._next_sequence()
        for attempt in range(tries):
            sent_s = station_s()
            self._send(sequence, request, data=data, size=len(data))
            while reply := self._receive(request):
                if reply.sequence == (sequence + 1) % 65536:
                    if attempt == 0:  # After a resend, nobody knows which one was answered.
                        self._note_round_trip(sent_s)
                    return reply
            self._wait_s = min(1.5 * self._wait_s, _LONGEST_WAIT_S)
        return None

    def _note_round_trip(self, sent_s: float) -> None:
        fitting_s = max(_SHORTEST_WAIT_S, 3 * (station_s() - sent_s))
        self._wait_s = max(fitting_s, (fitting_s + self._wait_s) / 2)

    def _note_silence(self) -> None:
        self._silences += 1
        if self._silences >= _GIVE_UP_AFTER_SILENCES:
            raise FtpError("the camera stopped answering")

    def _next_sequence(self) -> int:
        self._sequence = (self._sequence + 1) % 65536
        return self._sequence

    def _send(
        self, sequence: int, request: _Op, *, offset: int = 0, size: int = 0, data: bytes = b""
    ) -> None:
        header = _HEADER.pack(sequence, self._session, request, size, 0, 0, offset)
        payload = (header + data).ljust(_HEADER.size + _CHUNK, b"\0")
        self._link.send(mav.MAVLink_file_transfer_protocol_message(0, *self._server, payload))

    def _receive(self, request: _Op) -> _Reply | None:
        """The next reply to that kind of request, or None after a silence."""
        quiet_s = min(self._wait_s * 2**self._silences, _LONGEST_WAIT_S)
        until_s = station_s() + quiet_s
        while (left_s := until_s - station_s()) > 0:
            if self._link.closed.is_set():
                raise FtpError("the station is stopping")
            if station_s() - self._started_s > self._timeout_s:
                raise FtpError("it took longer than camera.download_timeout_s")
            received = self._inbox.get(min(left_s, 0.1), lambda r: r.sender == self._server)
            if received is None:
                continue
            message = received.message
            if message.target_system not in (0, self._link.address.system):
                continue
            payload = bytes(message.payload)
            sequence, session, op, size, answered, ends, offset = _HEADER.unpack_from(payload)
            if (sequence - self._sequence) % 65536 < 32768:
                self._sequence = sequence
            if op in (_Op.ACK, _Op.NAK) and answered == request:
                data = payload[_HEADER.size :]
                error = data[0] if op == _Op.NAK else None
                return _Reply(sequence, session, bool(ends), offset, data[:size], error)
        return None
