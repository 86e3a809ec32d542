"""Publishes the outbox and the station's state from a thread of its own."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Mapping
from contextlib import closing
from typing import Any, Literal
from urllib.parse import quote

from pydantic_core import to_json

from edge.mqtt.connection import Broker, Connection
from edge.settings.mqtt import MqttSettings
from edge.store import Store, StoreError

log = logging.getLogger(__name__)

WINDOW = 200
"""Alerts read from the backlog and sent before waiting for the broker."""
POLL_S = 0.5
"""How soon alerts that another process wrote are noticed."""
RETRY_S = (0.25, 5.0)
FLUSH_S = 0.8
GOODBYE_S = 1.4
STOP_S = 1.7
"""After `stop`: when sending ends, when the wait for `offline` ends, and when it returns."""


class Publisher:
    """No method but `stop` waits for the network or the disk. Run one for each state folder."""

    def __init__(self, settings: MqttSettings, station: str, store: Store) -> None:
        self.connected = False
        self.outages = 0
        self.problem: str | None = None
        """Why the broker is out of reach now. The log has only an outage's first cause."""
        self._broker = Broker.of(settings)
        self._station = station
        self._store = store
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        self._work = threading.Event()
        self._stopping = threading.Event()
        self._stop_asked_s = math.inf
        self._lock = threading.Lock()
        self._retained: dict[str, bytes] = {}
        self._due: dict[str, bytes] = {}
        """The latest unsent payload of each topic but `alerts`."""
        self._acknowledged: list[int] = []
        self._fresh_after: int | None = None
        self._snapshot_of = 0
        self._store_failing = False

    def __enter__(self) -> Publisher:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Send what a moment allows, then `offline`. Other alerts stay in the outbox."""
        self._stop_asked_s = time.monotonic()
        self._stopping.set()
        self.wake()
        if self.alive:
            self._thread.join(STOP_S)

    def wake(self) -> None:
        """Look at the outbox now."""
        self._work.set()

    def publish_status(self, status: Mapping[str, Any]) -> None:
        self._offer("status", _json(status), retain=True)

    def publish_summary(self, field: str, summary: Mapping[str, Any]) -> None:
        self._offer(_summary_topic(field), _json(summary), retain=True)

    def clear_summary(self, field: str) -> None:
        self._offer(_summary_topic(field), b"", retain=True)

    def publish_drone(
        self, system_id: int, topic: Literal["position", "waypoint"], values: Mapping[str, Any]
    ) -> None:
        self._offer(f"drones/{system_id}/{topic}", _json(values), retain=False)

    def _offer(self, topic: str, payload: bytes, retain: bool) -> None:
        with self._lock:
            if retain:
                self._retained[topic] = payload
            if self.connected:
                self._due[topic] = payload
        self.wake()

    def _run(self) -> None:
        address = f"{self._broker.host}:{self._broker.port}"
        will = (self._topic("available"), "offline")
        retry_s = RETRY_S[0]
        while not self._stopping.is_set():
            try:
                # A fixed id evicts our own dead connection, whose will would otherwise come late.
                with closing(Connection(self._broker, f"cropscout-{self._station}", will)) as link:
                    self._serve(link)
            except OSError as error:
                if self.problem is None and not self._stopping.is_set():
                    log.warning("No MQTT broker at %s: %s. Alerts are kept.", address, error)
                    self.outages += 1
                    retry_s = RETRY_S[0]
                self.problem = str(error)
            finally:
                self.connected = False
            self._stopping.wait(retry_s)
            retry_s = min(2 * retry_s, RETRY_S[1])

    def _serve(self, link: Connection) -> None:
        self._settle(link, FLUSH_S)
        link.publish(self._topic("available"), "online", qos=1, retain=True)
        self._settle(link, FLUSH_S)
        with self._lock:
            # A restarted broker may have forgotten what it retained.
            self._due = dict(self._retained)
            self.connected, self.problem = True, None
        self._fresh_after = None
        if self.outages:
            log.info("The MQTT broker is back.")
        while True:
            last_round = self._stopping.is_set()
            self._work.clear()
            more = self._send_outbox(link)
            self._send_due(link)
            if (last_round and not more) or self._stopping_for(FLUSH_S):
                break
            if not more and not self._stopping.is_set():
                self._work.wait(POLL_S)
            link.pump(0)
        link.publish(self._topic("available"), "offline", qos=1, retain=True)
        self._settle(link, GOODBYE_S)
        link.disconnect()

    def _send_outbox(self, link: Connection) -> bool:
        """Send one window of alerts, or the snapshot after the last. True if more may wait."""
        try:
            # Until this succeeds, reading the outbox would only repeat what was sent.
            self._mark_sent()
            if self._fresh_after is None:
                self._fresh_after = self._store.outbox.newest_id()
            more = self._send_window(link, self._fresh_after)
            if not more:
                self._refresh_snapshot()
        except StoreError as error:
            if not self._store_failing:
                log.error("Alerts are held up. %s", error)
            self._store_failing = True
            return False
        self._store_failing = False
        return more

    def _send_window(self, link: Connection, fresh_after: int) -> bool:
        alert_ids: dict[int, int] = {}
        try:
            for alert in self._store.outbox.unsent(WINDOW, fresh_after):
                alert_ids[link.publish(self._topic("alerts"), alert.payload, qos=1)] = alert.id
            self._settle(link, GOODBYE_S)
        finally:
            self._acknowledged += [id_ for m, id_ in alert_ids.items() if link.acknowledged(m)]
        self._mark_sent()
        return bool(alert_ids)

    def _mark_sent(self) -> None:
        if self._acknowledged:
            self._store.outbox.mark_sent(self._acknowledged)
            self._acknowledged.clear()

    def _refresh_snapshot(self) -> None:
        newest_id = self._store.outbox.newest_id()
        if newest_id != self._snapshot_of:
            # An empty payload clears the topic, so an older finding's photo is not left there.
            self._offer("snapshot", self._store.snapshot() or b"", retain=True)
            self._snapshot_of = newest_id

    def _send_due(self, link: Connection) -> None:
        with self._lock:
            due, self._due = self._due, {}
        for topic, payload in due.items():
            retain = topic in self._retained
            link.publish(self._topic(topic), payload, qos=1 if retain else 0, retain=retain)
        self._settle(link, GOODBYE_S)

    def _settle(self, link: Connection, stop_limit_s: float) -> None:
        """Wait until the broker has answered everything."""
        while link.waiting:
            link.pump(0.05)
            if link.waiting and self._stopping_for(stop_limit_s):
                raise TimeoutError("no answer before the stop")

    def _stopping_for(self, duration_s: float) -> bool:
        return time.monotonic() - self._stop_asked_s > duration_s

    def _topic(self, name: str) -> str:
        return f"cropscout/{self._station}/{name}"


def _summary_topic(field: str) -> str:
    return f"fields/{quote(field, safe='')}/summary"


def _json(values: Mapping[str, Any]) -> bytes:
    return to_json(dict(values), inf_nan_mode="null", fallback=lambda number: number.item())
