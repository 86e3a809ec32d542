"""The two ways to fetch a file from the card: MAVLink FTP and HTTP."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from enum import IntEnum
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from edge.link.mavlink import Message, sender_of
from edge.sim.bus import CAMERA, Bus
from edge.sim.card import Card

# Sequence, session, opcode, size, the opcode answered, end of burst, offset.
_HEADER = struct.Struct("<HBBBBBxI")
_CHUNK_BYTES = 239
_CHUNKS_PER_BURST = 146
_ACK, _NAK = 128, 129


class _Opcode(IntEnum):
    TERMINATE = 1
    RESET = 2
    OPEN = 4
    READ = 5
    CRC32 = 14
    BURST = 15


class _Error(IntEnum):
    INVALID_SESSION = 4
    END_OF_FILE = 6
    UNKNOWN_COMMAND = 7
    NOT_FOUND = 10


class FtpServer:
    """Read-only, with one session, which each open takes over."""

    def __init__(self, bus: Bus, card: Card) -> None:
        self._bus, self._card = bus, card
        self._file: bytes | None = None

    def handle(self, message: Message) -> None:
        request = bytes(message.payload)
        sequence, session, opcode, size, _, _, offset = _HEADER.unpack_from(request)
        path = request[_HEADER.size :][:size].rstrip(b"\0").decode(errors="replace")
        answers = list(self._answer(opcode, path, offset, size))
        for number, (at, answer) in enumerate(answers, 1):
            verdict, data = (_NAK, bytes([answer])) if isinstance(answer, int) else (_ACK, answer)
            burst_ends = opcode == _Opcode.BURST and number == len(answers)
            header = _HEADER.pack(
                (sequence + number) % 65536, session, verdict, len(data), opcode, burst_ends, at
            )
            payload = list(header + data.ljust(_CHUNK_BYTES, b"\0"))
            self._bus.reply(sender_of(message), "FILE_TRANSFER_PROTOCOL", CAMERA, payload=payload)

    def _answer(
        self, opcode: int, path: str, offset: int, size: int
    ) -> Iterator[tuple[int, bytes | _Error]]:
        if opcode in (_Opcode.TERMINATE, _Opcode.RESET):
            self._file = None
            yield 0, b""
        elif opcode in (_Opcode.OPEN, _Opcode.CRC32):
            if (file := self._card.read(path)) is None:
                yield 0, _Error.NOT_FOUND
            elif opcode == _Opcode.OPEN:
                self._file = file
                yield 0, struct.pack("<I", len(file))
            else:  # MAVLink's CRC32 starts from 0 and is not inverted at the end.
                yield 0, struct.pack("<I", zlib.crc32(file, 0xFFFFFFFF) ^ 0xFFFFFFFF)
        elif opcode not in (_Opcode.READ, _Opcode.BURST):
            yield 0, _Error.UNKNOWN_COMMAND
        elif self._file is None:
            yield offset, _Error.INVALID_SESSION
        elif offset >= len(self._file):
            yield offset, _Error.END_OF_FILE
        else:
            size = min(size, _CHUNK_BYTES) or _CHUNK_BYTES
            chunks = _CHUNKS_PER_BURST if opcode == _Opcode.BURST else 1
            for at in range(offset, len(self._file), size)[:chunks]:
                yield at, self._file[at : at + size]


def http_server(card: Card) -> ThreadingHTTPServer:
    """Bound to a free loopback port, and not yet serving."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if (file := card.read(self.path)) is None:
                self.send_error(HTTPStatus.NOT_FOUND)
                return
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "image/jpeg")
            self.send_header("Content-Length", str(len(file)))
            self.end_headers()
            self.wfile.write(file)

        def log_message(self, format: str, *args: Any) -> None:
            """Requests are not news."""

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)
