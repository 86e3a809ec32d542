"""The MAVLink connection: one reader that dispatches, and a lock round sends."""

import contextlib
import logging
import queue
import threading
from collections.abc import Callable, Iterator

from edge.clock import station_s
from edge.link.mavlink import Address, Message, Received, is_autopilot_heartbeat, mav, sender_of
from edge.link.signing import Signing
from edge.link.transports import Peer, Transport, open_transport
from edge.settings.link import LinkSettings

log = logging.getLogger(__name__)

_RETRY_S = 1.0
_COMPONENT_TIMEOUT_S = 10.0
_MAX_PEERS = 16


class Inbox:
    """The messages of some kinds, in order. When it is full, new ones are dropped."""

    def __init__(self, kinds: tuple[str, ...]) -> None:
        self.kinds = kinds
        self._queue: queue.Queue[Received] = queue.Queue(4096)

    def put(self, received: Received) -> None:
        with contextlib.suppress(queue.Full):
            self._queue.put_nowait(received)

    def get(
        self, timeout_s: float, wanted: Callable[[Received], bool] = lambda _: True
    ) -> Received | None:
        """The next wanted message, dropping those before it."""
        deadline_s = station_s() + timeout_s
        try:
            while True:
                received = self._queue.get(timeout=max(0.0, deadline_s - station_s()))
                if wanted(received):
                    return received
        except queue.Empty:
            return None


class Link:
    """Keeps a connection open, reopening it when it breaks. Any thread may use it.

    `tap` is called with every message that passes in either direction, and must not block.
    """

    def __init__(
        self, settings: LinkSettings, tap: Callable[[Received], None] = lambda _: None
    ) -> None:
        self.address = Address(settings.system_id, mav.MAV_COMP_ID_ONBOARD_COMPUTER)
        self.autopilot: Address | None = None
        self.error: str | None = None
        self.sends_heartbeats = True
        self.closed = threading.Event()
        self._settings = settings
        self._tap = tap
        self._signing = Signing(settings.signing_key_file)
        self._encoders: dict[Address, Message] = {}
        self._decoders: dict[Peer | None, Message] = {}
        self._transport: Transport | None = None
        self._send_lock = threading.Lock()
        self._inbox_lock = threading.Lock()
        self._inboxes: tuple[Inbox, ...] = ()
        self._heartbeats: dict[Address, Received] = {}
        self._hosts: dict[Address, str] = {}
        self._reader = threading.Thread(target=self._run, name="link", daemon=True)

    def __enter__(self) -> "Link":
        self._reader.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.closed.set()
        self._reader.join()

    @property
    def alive(self) -> bool:
        return self._reader.is_alive()

    def components(self) -> dict[Address, Message]:
        """The last heartbeat of each component of the aircraft that was heard lately."""
        oldest_s = station_s() - _COMPONENT_TIMEOUT_S
        return {
            address: heartbeat.message
            for address, heartbeat in self._heartbeats.copy().items()
            if self.autopilot
            and address.system == self.autopilot.system
            and heartbeat.at_s > oldest_s
        }

    def host_of(self, component: Address) -> str | None:
        """The IP address that a component's heartbeats come from."""
        return self._hosts.get(component)

    def send(self, message: Message, sender: Address | None = None) -> None:
        """Send once. Like a radio, a broken link loses the message."""
        with self._send_lock:
            if self._transport is None:
                return
            sender = sender or self.address
            if sender not in self._encoders:
                self._encoders[sender] = self._signing.codec(sender)
            encoder = self._encoders[sender]
            self._signing.advance(encoder)
            packet = message.pack(encoder)
            encoder.seq = (encoder.seq + 1) % 256
            self._tap(Received(station_s(), message))
            with contextlib.suppress(OSError):  # The reader notices, and reconnects.
                self._transport.write(packet)

    @contextlib.contextmanager
    def listen(self, *kinds: str) -> Iterator[Inbox]:
        """Collect messages by name, from every sender, while the block runs."""
        inbox = Inbox(kinds)
        with self._inbox_lock:
            self._inboxes += (inbox,)
        try:
            yield inbox
        finally:
            with self._inbox_lock:
                self._inboxes = tuple(other for other in self._inboxes if other is not inbox)

    def _run(self) -> None:
        while not self.closed.is_set():
            try:
                with contextlib.closing(open_transport(self._settings.address)) as transport:
                    self._serve(transport)
            except OSError as error:
                if self.error is None:
                    log.warning("Cannot use %s: %s. Still trying.", self._settings.address, error)
                self.error = str(error)
                self.closed.wait(_RETRY_S)

    def _serve(self, transport: Transport) -> None:
        self._decoders.clear()
        self._transport = transport
        heartbeat_due_s = 0.0
        try:
            while not self.closed.is_set():
                data, peer = transport.read()
                if data:
                    self.error = None
                    self._dispatch(data, peer)
                if self.sends_heartbeats and station_s() >= heartbeat_due_s:
                    heartbeat_due_s = station_s() + 1.0
                    self._send_heartbeat()
        finally:
            with self._send_lock:
                self._transport = None

    def _send_heartbeat(self) -> None:
        # Never the GCS type: PX4 would take us for the pilot's station and miss its loss.
        self.send(
            mav.MAVLink_heartbeat_message(
                mav.MAV_TYPE_ONBOARD_CONTROLLER,
                mav.MAV_AUTOPILOT_INVALID,
                0,
                0,
                mav.MAV_STATE_ACTIVE,
                3,
            )
        )

    def _dispatch(self, data: bytes, peer: Peer | None) -> None:
        at_s = station_s()
        if peer not in self._decoders:
            if len(self._decoders) >= _MAX_PEERS:
                self._decoders.clear()
            self._decoders[peer] = self._signing.codec(self.address)
        for message in self._decoders[peer].parse_buffer(data) or ():
            if message.get_msgId() < 0 or sender_of(message) == self.address:
                continue
            received = Received(at_s, message)
            self._signing.heard(message)
            if received.kind == "HEARTBEAT":
                self._note_heartbeat(received, peer)
            self._tap(received)
            for inbox in self._inboxes:
                if received.kind in inbox.kinds:
                    inbox.put(received)

    def _note_heartbeat(self, received: Received, peer: Peer | None) -> None:
        self._heartbeats[received.sender] = received
        if peer:
            self._hosts[received.sender] = peer[0]
        if (
            self.autopilot is None
            and is_autopilot_heartbeat(received.message)
            and self._settings.vehicle_id in (None, received.sender.system)
        ):
            self.autopilot = received.sender
