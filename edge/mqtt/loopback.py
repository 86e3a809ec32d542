"""A broker and a subscriber on this machine alone, for the demo."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from amqtt.broker import Broker
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edge.ports import free_port
from edge.settings.mqtt import MqttSettings

HOST = "127.0.0.1"
_TIMEOUT_S = 30.0


@contextmanager
def loopback_broker() -> Iterator[MqttSettings]:
    """Run a broker on a free port, and give the settings that reach it."""
    for chatty in ("amqtt", "transitions"):
        logging.getLogger(chatty).setLevel(logging.CRITICAL)
    port = free_port()
    listening, stopping = threading.Event(), threading.Event()

    async def serve() -> None:
        broker = Broker(
            {
                "listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}},
                "plugins": {
                    "amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}
                },
            }
        )
        await broker.start()
        listening.set()
        while not stopping.is_set():
            await asyncio.sleep(0.1)
        await broker.shutdown()

    thread = threading.Thread(target=lambda: asyncio.run(serve()), name="broker", daemon=True)
    thread.start()
    try:
        if not listening.wait(_TIMEOUT_S):
            raise TimeoutError(f"the broker did not start on port {port}")
        yield MqttSettings(host=HOST, port=port)
    finally:
        stopping.set()
        thread.join(_TIMEOUT_S)


@contextmanager
def subscribe(
    port: int, on_message: Callable[[str, bytes], None], topic: str = "cropscout/#"
) -> Iterator[None]:
    """Hand each topic and payload to `on_message`, on another thread. Subscribed on entry."""
    subscribed = threading.Event()
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
    client.on_subscribe = lambda *_: subscribed.set()
    client.on_message = lambda _client, _data, got: on_message(got.topic, bytes(got.payload))
    client.connect(HOST, port)
    thread = threading.Thread(target=client.loop_forever, name="subscriber", daemon=True)
    thread.start()
    with ExitStack() as leaving:
        leaving.callback(thread.join, _TIMEOUT_S)
        leaving.callback(client.disconnect)
        if not subscribed.wait(_TIMEOUT_S):
            raise TimeoutError(f"the broker on port {port} did not confirm the subscription")
        yield
