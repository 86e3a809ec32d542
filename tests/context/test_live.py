import json
import time
from datetime import timedelta

import numpy as np
import pytest
from paho.mqtt.publish import single
from pydantic import ValidationError

from edge.context.weather.live import LiveWeather
from edge.context.weather.recent import past
from edge.mqtt.listener import Listener
from edge.mqtt.loopback import loopback_broker
from edge.settings.station import Settings
from tests.support.context import give_weather
from tests.support.findings import MORNING

MAST = {
    "topic": "mast",
    "values": {
        "temperature": {"key": "air.0", "unit": "F"},
        "rain_total": {"key": "today", "unit": "in"},
    },
}
LEAF = {"topic": "leaf", "fields": ["north", "gone"], "values": {"leaf_wetness": {}}}
TOPICS = Settings(sensors=[MAST, LEAF]).sensors


def mast(fahrenheit, inches):
    return "mast", json.dumps({"air": [fahrenheit], "today": inches}).encode()


def this_hour(store, now=MORNING):
    return {key: values[0] for key, values in past(store, "north", now, 1).items()}


def test_readings_are_averaged_and_outrank_a_file(store):
    give_weather(store, wet_hours=0)
    messages = [
        mast(50, 1),
        mast(68, 1.1),
        mast(59, 1.1),
        mast(59, 0.1),
        ("leaf", b"ON"),
        ("leaf", b"0"),
    ]
    LiveWeather(TOPICS, store).record(messages, MORNING)
    hour = this_hour(store)
    assert [
        hour[key] for key in ("temperature_c", "rain_mm", "leaf_wetness", "humidity_pct")
    ] == pytest.approx([15, 5.08, 0.5, 50])


def test_rain_during_an_outage_stays_unknown(store):
    live, later = LiveWeather(TOPICS, store), MORNING + timedelta(hours=5)
    live.record([mast(59, 1)], MORNING)
    live.record([mast(59, 2)], later)
    assert np.isnan(this_hour(store, later)["rain_mm"])


def test_nonsense_is_dropped_and_reported_once(store, caplog):
    payloads = [
        b"",
        b"\xff",
        b"[" * 9999,
        b'{"air": [NaN]}',
        b'{"air": 1}',
        b'{"air": [null]}',
        mast(900, -1)[1],
    ]
    LiveWeather(TOPICS, store).record([("mast", payload) for payload in payloads], MORNING)
    assert np.isnan(list(this_hour(store).values())).all()
    assert caplog.text.count("No temperature") == 1


@pytest.mark.parametrize(
    ("sensors", "message"),
    [
        ([MAST, MAST], "two rain values"),
        ([{"topic": "a", "values": {"wind": {"unit": "F"}}}], "m/s"),
    ],
)
def test_settings_that_would_mislead_are_refused(sensors, message):
    with pytest.raises(ValidationError, match=message):
        Settings(sensors=sensors)


def test_a_broker_s_retained_message_is_not_taken_for_news():
    heard = []
    with loopback_broker() as broker:
        single("mast", b"old", 1, retain=True, hostname=broker.host, port=broker.port)
        with Listener(Settings(mqtt=broker, sensors=[MAST]), heard.extend):
            deadline = time.monotonic() + 30
            while not heard and time.monotonic() < deadline:
                single("mast", b"new", 1, hostname=broker.host, port=broker.port)
                time.sleep(0.1)
    assert set(heard) == {("mast", b"new")}
