import json
import math
import threading
from contextlib import contextmanager
from urllib.parse import unquote

import pytest

from edge.mqtt import Publisher
from edge.mqtt.loopback import loopback_broker, subscribe
from edge.store import Store
from tests.support.findings import detection, frame, jpeg
from tests.support.mosquitto import Mosquitto, Subscriber, wait_until


@contextmanager
def mosquitto(folder):
    with Mosquitto(folder) as broker:
        yield broker.settings


@pytest.fixture(params=["mosquitto", "loopback"])
def settings(request, tmp_path):
    with mosquitto(tmp_path) if request.param == "mosquitto" else loopback_broker() as settings:
        yield settings


def test_alerts_arrive_once_and_in_order_between_online_and_offline(settings, store, monkeypatch):
    monkeypatch.setattr("edge.mqtt.publisher.WINDOW", 7)
    raised = store.record(frame(*(detection(100 * number, 0) for number in range(30))))
    heard = []
    with subscribe(settings.port, lambda *message: heard.append(message)):
        with Publisher(settings, "barn", store) as publisher:
            wait_until(lambda: store.outbox.depth() == 0)
            assert (publisher.alive, publisher.connected, publisher.outages) == (True, True, 0)
        wait_until(lambda: heard and heard[-1] == ("cropscout/barn/available", b"offline"))
    assert heard[0] == ("cropscout/barn/available", b"online")
    alerts = [json.loads(payload) for topic, payload in heard if topic == "cropscout/barn/alerts"]
    assert [alert["id"] for alert in alerts] == [alert.id for alert in raised]
    wait_until(lambda: not publisher.alive)
    assert publisher.outages == 0


def test_what_is_retained_and_at_which_qos(settings, store, tmp_path):
    with Subscriber(settings.port) as early, Publisher(settings, "barn", store) as publisher:
        wait_until(lambda: publisher.connected)
        with Store(tmp_path) as other_program:
            other_program.record(frame(detection()), jpeg())
        publisher.publish_status({"frames": 1})
        publisher.publish_status({"frames": 2, "rate": math.nan})
        publisher.publish_summary("north", {"incidence": 0.1})
        publisher.publish_drone(1, "position", {"lat": 41.5})
        assert early.wait_for("alerts")[0].qos == 1
        assert early.wait_for("snapshot")[0].payload == store.snapshot()
        early.wait_for("drones/1/position")
        with Subscriber(settings.port) as late:
            for name in ("available", "status", "snapshot", "fields/north/summary"):
                assert (late.wait_for(name)[0].retain, early.wait_for(name)[0].qos) == (True, 1)
            assert late.json("status")[-1] == {"frames": 2, "rate": None}
            assert late.on("alerts") == late.on("drones/1/position") == []


def test_a_fields_name_stays_one_topic_level(settings, store):
    names = {"a/#", "+", "Åker 7", "%2B", "\0\n"}
    with (
        Subscriber(settings.port, "cropscout/barn/fields/+/summary") as seen,
        Publisher(settings, "barn", store) as publisher,
    ):
        for name in names:
            publisher.publish_summary(name, {})
        wait_until(lambda: len(seen.messages) == len(names))
    assert {unquote(message.topic.split("/")[3]) for message in seen.messages} == names


def test_the_loopback_broker_is_quiet_and_leaves_no_thread(store, caplog, capfd):
    before = set(threading.enumerate())
    with (
        loopback_broker() as settings,
        subscribe(settings.port, lambda *_: None),
        Publisher(settings, "barn", store) as publisher,
    ):
        wait_until(lambda: publisher.connected)
    wait_until(lambda: set(threading.enumerate()) <= before)
    assert (caplog.text, *capfd.readouterr()) == ("", "", "")
