import signal
import sqlite3
from contextlib import closing

from edge.mqtt import Publisher
from tests.support.findings import detection, frame
from tests.support.mosquitto import Mosquitto, Subscriber, wait_until


def test_an_absent_then_restarted_broker_loses_nothing(store, tmp_path, caplog):
    with Mosquitto(tmp_path) as broker, Subscriber(broker.port) as seen:
        broker.stop()
        with Publisher(broker.settings, "barn", store) as publisher:
            for outage in (1, 2):
                wait_until(lambda outage=outage: publisher.outages == outage)
                assert not publisher.connected
                store.record(frame(detection(100 * outage, 0), hours=outage))
                publisher.publish_drone(1, "waypoint", {"stale": True})
                publisher.publish_status({"outage": outage})
                assert store.outbox.depth() == 1
                broker.start()
                seen.wait_for("alerts", outage)
                wait_until(lambda outage=outage: {"outage": outage} in seen.json("status"))
                wait_until(lambda: store.outbox.depth() == 0)
                if outage == 1:
                    broker.stop()
    times = {alert["observed_at"] for alert in seen.json("alerts")}
    assert times == {"2026-07-14T10:30:00Z", "2026-07-14T11:30:00Z"}
    assert seen.on("drones/1/waypoint") == []
    assert caplog.text.count("No MQTT broker") == publisher.outages == 2


def test_a_broker_that_forgot_is_told_the_status_again(store, tmp_path):
    with Mosquitto(tmp_path) as broker, Publisher(broker.settings, "barn", store) as publisher:
        publisher.publish_status({"link": "up"})
        with Subscriber(broker.port) as seen:
            seen.wait_for("status")
        broker.process.kill()
        broker.stop()
        broker.start()
        with Subscriber(broker.port) as seen:
            assert seen.wait_for("status")[0].payload == b'{"link":"up"}'


def test_an_alert_sent_to_a_frozen_broker_stays_in_the_outbox(store, tmp_path, monkeypatch):
    with Mosquitto(tmp_path) as broker, Publisher(broker.settings, "barn", store) as publisher:
        wait_until(lambda: publisher.connected)
        broker.process.send_signal(signal.SIGSTOP)
        try:
            with monkeypatch.context() as impatient:
                impatient.setattr("edge.mqtt.connection.ANSWER_TIMEOUT_S", 0.2)
                store.record(frame(detection()))
                wait_until(lambda: publisher.outages == 1)
            assert store.outbox.depth() == 1
        finally:
            broker.process.send_signal(signal.SIGCONT)
        wait_until(lambda: store.outbox.depth() == 0)


def test_the_will_says_offline_when_the_connection_dies(store, tmp_path, monkeypatch):
    def broken(*_):
        raise ConnectionResetError

    with (
        Mosquitto(tmp_path) as broker,
        Subscriber(broker.port) as seen,
        Publisher(broker.settings, "barn", store) as publisher,
    ):
        wait_until(lambda: publisher.connected)
        monkeypatch.setattr("edge.mqtt.connection.Connection.pump", broken)
        assert seen.wait_for("available", 2)[1].payload == b"offline"
        with Subscriber(broker.port) as late:
            assert late.wait_for("available")[0].payload == b"offline"


def test_it_stops_with_no_broker(store, tmp_path):
    with Publisher(Mosquitto(tmp_path).settings, "barn", store) as publisher:
        wait_until(lambda: publisher.outages)
        assert publisher.alive
    wait_until(lambda: not publisher.alive)


def test_a_store_that_cannot_be_written_causes_no_repeats(store, tmp_path, caplog):
    store.record(frame(detection()))
    store._database._writer.execute("PRAGMA busy_timeout = 0")
    with (
        closing(sqlite3.connect(tmp_path / "cropscout.db", isolation_level=None)) as locker,
        Mosquitto(tmp_path) as broker,
        Subscriber(broker.port) as seen,
    ):
        locker.execute("BEGIN IMMEDIATE")
        with Publisher(broker.settings, "barn", store) as publisher:
            for count in (1, 2, 3):
                publisher.publish_status({"count": count})
                seen.wait_for("status", count)
            locker.execute("ROLLBACK")
            wait_until(lambda: store.outbox.depth() == 0)
    assert len(seen.on("alerts")) == caplog.text.count("Alerts are held up") == 1
