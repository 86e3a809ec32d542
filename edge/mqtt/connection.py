"""One connection to the broker, driven by the thread that owns it.

Each connection has a new paho client, which never reconnects. The outbox is then the only
queue, and nothing that paho kept can be sent out of order or late.
"""

from __future__ import annotations

import socket
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from paho.mqtt.client import Client, error_string
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from edge.errors import UserError
from edge.settings.mqtt import MqttSettings

KEEPALIVE_S = 15
ANSWER_TIMEOUT_S = 20.0


@dataclass(frozen=True)
class Broker:
    """Where the broker is and how to log in."""

    host: str
    port: int
    username: str | None
    password: str | None = field(repr=False)
    tls: ssl.SSLContext | None

    @classmethod
    def of(cls, settings: MqttSettings) -> Broker:
        tls = _tls_context(settings) if settings.tls else None
        return cls(settings.host, settings.port, settings.username, _password(settings), tls)


@dataclass
class _Answers:
    """Apart from Connection, so that paho's callbacks form no cycle that keeps sockets open."""

    connack: ReasonCode | None = None
    awaited: set[int] = field(default_factory=set)
    last_s: float = field(default_factory=time.monotonic)

    def on_connect(self, _client: Client, _data: Any, _flags: Any, reason: Any, _: Any) -> None:
        self.connack = reason

    def on_publish(self, _client: Client, _data: Any, message_id: int, *_: Any) -> None:
        if message_id in self.awaited:
            self.awaited.remove(message_id)
            self.last_s = time.monotonic()


class Connection:
    """Every failure is an OSError, after which the connection is only good for closing."""

    def __init__(self, broker: Broker, client_id: str, will: tuple[str, str] | None = None) -> None:
        self._answers = _Answers()
        client = Client(CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False)
        client.on_connect = self._answers.on_connect
        client.on_publish = self._answers.on_publish
        client.on_socket_open = _send_at_once
        client.max_inflight_messages = 0  # The publisher bounds its own window.
        if will:
            client.will_set(*will, qos=1, retain=True)
        if broker.username:
            client.username_pw_set(broker.username, broker.password)
        if broker.tls:
            client.tls_set_context(broker.tls)
        try:
            client.connect(broker.host, broker.port, KEEPALIVE_S)
        except UnicodeError as error:
            raise ConnectionError("not a host name") from error
        self._client = client

    @property
    def waiting(self) -> bool:
        """Whether the broker still owes an answer."""
        return self._answers.connack is None or bool(self._answers.awaited)

    def publish(self, topic: str, payload: bytes | str, qos: int, retain: bool = False) -> int:
        """Returns a message id for `acknowledged`."""
        if not self.waiting:
            self._answers.last_s = time.monotonic()
        message = self._client.publish(topic, payload, qos, retain)
        _require(message.rc)
        if qos:
            self._answers.awaited.add(message.mid)
        return message.mid

    def subscribe(self, topics: list[str], take: Callable[[tuple[str, bytes]], None]) -> None:
        """A retained message is passed over: its age is unknown, and it comes each time."""

        def on_message(_client: Client, _data: Any, message: Any) -> None:
            if not message.retain:
                take((message.topic, bytes(message.payload)))

        self._client.on_message = on_message
        _require(self._client.subscribe([(topic, 1) for topic in topics])[0])

    def acknowledged(self, message_id: int) -> bool:
        return message_id not in self._answers.awaited

    def pump(self, timeout_s: float) -> None:
        """Send, receive and keep alive, waiting at most this long for the network."""
        result = self._client.loop(timeout_s)
        if self._answers.connack is not None and self._answers.connack.is_failure:
            raise ConnectionError(
                f"it refused the login ({self._answers.connack}); check mqtt.username and the "
                "password"
            )
        _require(result)
        if self.waiting and time.monotonic() - self._answers.last_s > ANSWER_TIMEOUT_S:
            raise TimeoutError("it stopped answering")

    def disconnect(self) -> None:
        """Leave, and have the broker discard the will."""
        self._client.disconnect()

    def close(self) -> None:
        """Without a `disconnect` first, the broker publishes the will."""
        if link := self._client.socket():
            link.close()


def _require(result: int) -> None:
    if result:
        raise ConnectionError(error_string(result).rstrip("."))


def _send_at_once(_client: Client, _data: Any, link: Any) -> None:
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _password(settings: MqttSettings) -> str | None:
    if settings.password_file is None:
        return settings.password.get_secret_value() if settings.password else None
    try:
        return settings.password_file.read_text("utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise UserError(
            f"Cannot read {settings.password_file}: {error.strerror}. Check mqtt.password_file."
        ) from error
    except UnicodeError:
        raise UserError(f"{settings.password_file} is not UTF-8 text. Save it as UTF-8.") from None


def _tls_context(settings: MqttSettings) -> ssl.SSLContext:
    files = "mqtt.ca_file"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            files = "mqtt.cert_file or mqtt.key_file"
            # With no password given, OpenSSL would prompt for an encrypted key's.
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise UserError(
            f"Cannot load {files}: {error.strerror}. Give the path of an unencrypted PEM file."
        ) from error
    return context
