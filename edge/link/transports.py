"""Bytes to and from the aircraft, over UDP, TCP or a serial port.

pymavlink's own transports spin when a TCP peer closes and share a busy UDP port in silence.
These raise OSError instead.
"""

import contextlib
import select
import socket
from typing import Protocol

import serial

from edge.settings.link import parse_address

_READ_WAIT_S = 0.1
_WRITE_WAIT_S = 1.0
_MAX_UDP_PEERS = 8

Peer = tuple[str, int]


class Transport(Protocol):
    def read(self) -> tuple[bytes, Peer | None]:
        """What arrived within a short wait, perhaps nothing, and from where."""

    def write(self, packet: bytes) -> None: ...

    def close(self) -> None: ...


def open_transport(address: str) -> Transport:
    kind, place, number = parse_address(address)
    if kind == "serial":
        return _Serial(place, number)
    if kind == "tcp":
        return _Tcp((place, number))
    return _Udp((place, number), listen=kind == "udpin")


class _Udp:
    def __init__(self, endpoint: Peer, listen: bool) -> None:
        self._listen = listen
        self._peers: tuple[Peer, ...] = ()
        if not listen:
            self._peers = ((socket.gethostbyname(endpoint[0]), endpoint[1]),)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
        if listen:
            try:
                self._socket.bind(endpoint)
            except OSError:
                self._socket.close()
                raise

    def read(self) -> tuple[bytes, Peer | None]:
        if not select.select([self._socket], [], [], _READ_WAIT_S)[0]:
            return b"", None
        data, peer = self._socket.recvfrom(65535)
        if self._listen and peer not in self._peers:
            self._peers = (*self._peers, peer)[-_MAX_UDP_PEERS:]
        return data, peer

    def write(self, packet: bytes) -> None:
        for peer in self._peers:
            # One unreachable peer must not silence us to the others.
            with contextlib.suppress(OSError):
                self._socket.sendto(packet, socket.MSG_DONTWAIT, peer)

    def close(self) -> None:
        self._socket.close()


class _Tcp:
    def __init__(self, endpoint: Peer) -> None:
        self._socket = socket.create_connection(endpoint, timeout=_WRITE_WAIT_S)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Commands stuck behind a dead radio must be dropped, not delivered minutes later.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 3000)
        self._peer: Peer = self._socket.getpeername()[:2]

    def read(self) -> tuple[bytes, Peer | None]:
        if not select.select([self._socket], [], [], _READ_WAIT_S)[0]:
            return b"", None
        if not (data := self._socket.recv(65535)):
            raise ConnectionResetError("the other end closed the connection")
        return data, self._peer

    def write(self, packet: bytes) -> None:
        self._socket.sendall(packet)

    def close(self) -> None:
        self._socket.close()


class _Serial:
    def __init__(self, device: str, baud: int) -> None:
        self._port = serial.Serial(
            device, baud, timeout=_READ_WAIT_S, write_timeout=_WRITE_WAIT_S, exclusive=True
        )

    def read(self) -> tuple[bytes, Peer | None]:
        return self._port.read(self._port.in_waiting or 1), None

    def write(self, packet: bytes) -> None:
        self._port.write(packet)

    def close(self) -> None:
        self._port.close()
