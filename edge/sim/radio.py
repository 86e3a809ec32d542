"""The aircraft's end of the link: sockets, and the loss and delay of a radio."""

from __future__ import annotations

import contextlib
import random
import select
import socket
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from edge.errors import UserError
from edge.link.mavlink import Message
from edge.settings.link import parse_address

Packet = TypeVar("Packet")

_DELAY_LASTS_S = 0.5
_MAX_IN_FLIGHT = 20_000
_MAX_PEERS = 8
_DATAGRAM_BYTES = 1200


class Air(Generic[Packet]):
    """One direction. The delay changes from moment to moment, and packets keep their order."""

    def __init__(self, loss: float, jitter_s: float, seed: str) -> None:
        self.loss, self._jitter_s = loss, jitter_s
        self._chance = random.Random(seed)
        self._in_flight: deque[tuple[float, Packet]] = deque(maxlen=_MAX_IN_FLIGHT)
        self._delay_s = self._redraw_s = 0.0

    def carry(self, now_s: float, packets: list[Packet]) -> list[Packet]:
        """Take packets in, and give back those that arrive now."""
        if now_s >= self._redraw_s:
            self._delay_s = self._chance.uniform(0, self._jitter_s)
            self._redraw_s = now_s + _DELAY_LASTS_S
        for packet in packets:
            if self._chance.random() >= self.loss:
                self._in_flight.append((now_s + self._delay_s, packet))
        arrived = []
        while self._in_flight and self._in_flight[0][0] <= now_s:
            arrived.append(self._in_flight.popleft()[1])
        return arrived


class Port:
    """A UDP socket, or a TCP server. Each peer hears everything."""

    def __init__(self, address: str, new_decoder: Callable[[], Message]) -> None:
        self._new_decoder = new_decoder
        self._peers: dict[tuple[str, int], Message] = {}
        self._clients: dict[socket.socket, Message] = {}
        try:
            self._kind, host, number = parse_address(address)
        except ValueError:
            self._kind = "unknown"
        if self._kind not in ("udpin", "udpout", "tcp"):
            raise UserError(
                f"The simulator cannot use the address '{address}'. "
                "Write udpout:HOST:PORT, udpin:HOST:PORT or tcp:HOST:PORT."
            )
        try:
            self._socket = self._open((socket.gethostbyname(host), number))
        except (OSError, UnicodeError) as error:
            raise UserError(f"Cannot open {address}: {error}. Give another --address.") from error
        self._socket.setblocking(False)

    def _open(self, endpoint: tuple[str, int]) -> socket.socket:
        if self._kind == "tcp":
            return socket.create_server(endpoint)
        with contextlib.ExitStack() as on_failure:
            udp = on_failure.enter_context(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
            if self._kind == "udpin":
                udp.bind(endpoint)
            else:
                udp.connect(endpoint)
                self._peers[endpoint] = self._new_decoder()
            on_failure.pop_all()
        return udp

    def wait(self, timeout_s: float) -> None:
        select.select([self._socket, *self._clients], [], [], timeout_s)

    def read(self) -> list[Message]:
        messages: list[Message] = []
        # Reading ends in an error: nothing more is waiting, or nobody listens yet.
        with contextlib.suppress(OSError):
            while self._kind == "tcp":
                client, _ = self._socket.accept()
                client.setblocking(False)
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._clients[client] = self._new_decoder()
            while len(messages) < _MAX_IN_FLIGHT:
                data, peer = self._socket.recvfrom(65535)
                self._peers[peer] = self._peers.pop(peer, None) or self._new_decoder()
                messages += self._peers[peer].parse_buffer(data) or []
                if len(self._peers) > _MAX_PEERS:
                    del self._peers[next(iter(self._peers))]
        for client in select.select(list(self._clients), [], [], 0)[0]:
            data = b""
            with contextlib.suppress(OSError):
                data = client.recv(65535)
            if data:
                messages += self._clients[client].parse_buffer(data) or []
            else:
                client.close()
                del self._clients[client]
        return [message for message in messages if message.get_type() != "BAD_DATA"]

    def write(self, packets: list[bytes]) -> None:
        datagrams: list[bytes] = []
        for packet in packets:
            if datagrams and len(datagrams[-1]) + len(packet) <= _DATAGRAM_BYTES:
                datagrams[-1] += packet
            else:
                datagrams.append(packet)
        # Like a radio, it drops what a peer is too slow or too absent to take.
        for datagram in datagrams:
            for peer in self._peers:
                with contextlib.suppress(OSError):
                    self._socket.sendto(datagram, peer)
            for client in self._clients:
                with contextlib.suppress(OSError):
                    client.send(datagram)

    def close(self) -> None:
        for each in (self._socket, *self._clients):
            each.close()
