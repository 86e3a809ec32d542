"""Turns sensors' MQTT messages into a field's hours."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from edge.clock import utc_now
from edge.context.weather.recent import hour_of
from edge.quantities import QUANTITIES, rain_between
from edge.settings.sensors import SensorTopic, SensorValue
from edge.store import Store

log = logging.getLogger(__name__)

MAX_PAYLOAD_BYTES = 65_536
_GAUGE_GAP = timedelta(hours=2)
_SWITCHES = {"on": 1.0, "wet": 1.0, "true": 1.0, "off": 0.0, "dry": 0.0, "false": 0.0}


class LiveWeather:
    def __init__(self, topics: Sequence[SensorTopic], store: Store) -> None:
        self._topics = topics
        self._store = store
        self._gauges: dict[tuple[str, str | None], tuple[datetime, float]] = {}
        self._complained: set[tuple[str, str]] = set()

    def record(self, messages: Sequence[tuple[str, bytes]], now: datetime | None = None) -> None:
        """Each topic and payload, stamped with the station's clock."""
        now = now or utc_now()
        readings = [
            (field, hour_of(now), column, value)
            for name, payload in messages
            for topic in self._topics
            if topic.topic == name
            for column, value in self._values(topic, payload, now)
            for field in topic.fields or self._store.fields.names()
        ]
        if readings:
            self._store.weather.add_readings(readings)

    def _values(
        self, topic: SensorTopic, payload: bytes, now: datetime
    ) -> Iterator[tuple[str, float]]:
        for name, mapping in topic.values.items():
            quantity = QUANTITIES[name]
            try:
                value = _number(name, payload, mapping)
                if not quantity.least <= value <= quantity.most:
                    raise ValueError(f"{value:g} is out of range; check its unit")
            except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
                if (topic.topic, name) not in self._complained:
                    self._complained.add((topic.topic, name))
                    log.warning("No %s in a message on %s: %.100r.", name, topic.topic, error)
                continue
            if name == "rain_total":
                gauge = topic.topic, mapping.key
                before, self._gauges[gauge] = self._gauges.get(gauge), (now, value)
                if before is None or now - before[0] > _GAUGE_GAP:
                    continue  # What fell meanwhile belongs to no known hour.
                value = float(rain_between(before[1], value))
                if value > QUANTITIES["rain"].most:
                    continue
            yield quantity.column, min(value, 100) if name == "humidity" else value


def _number(name: str, payload: bytes, mapping: SensorValue) -> float:
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise ValueError("the message is too long")
    value: Any = json.loads(payload) if mapping.key else payload.decode()
    for key in mapping.key.split(".") if mapping.key else ():
        value = value[int(key) if isinstance(value, list) else key]
    text = str(value).strip().strip('"').lower()
    if name == "leaf_wetness" and text in _SWITCHES:
        return _SWITCHES[text]
    return QUANTITIES[name].convert(float(text), mapping.unit)
