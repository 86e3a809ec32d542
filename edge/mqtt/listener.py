"""Listens to sensors on a connection of its own, so that they can never hold up an alert."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing

from edge.mqtt.connection import Broker, Connection
from edge.settings.station import Settings
from edge.store import StoreError

log = logging.getLogger(__name__)

HAND_OVER_S = 1.0
"""Messages are passed on in batches, since each write waits for the disk."""
_RETRY_S = 2.0
_MOST_WAITING = 1000
Messages = Sequence[tuple[str, bytes]]


class Listener:
    """With no topics it does nothing."""

    def __init__(self, settings: Settings, take: Callable[[Messages], None]) -> None:
        self._broker = Broker.of(settings.mqtt)
        self._client_id = f"cropscout-{settings.station}-sensors"
        self._topics = sorted({sensor.topic for sensor in settings.sensors})
        self._take = take
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="sensors", daemon=True)

    def __enter__(self) -> Listener:
        if self._topics:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(0.5)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                with closing(Connection(self._broker, self._client_id)) as link:
                    self._listen(link)
            except OSError as error:
                log.debug("No sensors: %s.", error)  # The publisher reports the outage.
            self._stopping.wait(_RETRY_S)

    def _listen(self, link: Connection) -> None:
        waiting: deque[tuple[str, bytes]] = deque(maxlen=_MOST_WAITING)
        link.subscribe(self._topics, waiting.append)
        due_s = 0.0
        while not self._stopping.is_set():
            link.pump(0.2)
            if waiting and time.monotonic() >= due_s:
                try:
                    self._take(list(waiting))
                except StoreError as error:
                    log.error("Sensor readings are lost. %s", error)
                waiting.clear()
                due_s = time.monotonic() + HAND_OVER_S
        link.disconnect()
