import json
import subprocess
import sys
from datetime import timedelta

from paho.mqtt.publish import single

from edge.clock import utc_now
from edge.demo.station_process import StationProcess
from edge.ports import free_port
from edge.station.assess import past_week
from edge.store import Store
from edge.vision.sensors import NO_SENSORS, Sensors
from tests.support.context import FIELD, give_weather, run
from tests.support.findings import MORNING, detection, frame
from tests.support.mosquitto import Mosquitto, Subscriber, wait_until


def test_the_daemon_hears_sensors_and_keeps_risk_and_advice_current(tmp_path):
    state, now = tmp_path / "state", utc_now()
    with Store(state) as store, Mosquitto(tmp_path) as broker, Subscriber(broker.port) as seen:
        store.fields.add(FIELD)
        give_weather(store, wet_hours=10, now=now - timedelta(hours=2))
        (alert,) = store.record(frame(detection(), observed_at=now))
        settings = {
            "mqtt": {"port": broker.port},
            "link": {"address": f"udpin:127.0.0.1:{free_port()}"},
            "sensors": [{"topic": "sensors/soil", "values": {"soil_ph": {"key": "ph"}}}],
        }

        def heard():
            single("sensors/soil", json.dumps({"ph": 5.5}), hostname="127.0.0.1", port=broker.port)
            return run(state, "weather", "show", "--field", "north")[-1]["soil_ph"] == 5.5

        def latest():
            return (seen.json("fields/north/summary") or [None])[-1]

        with StationProcess(state, settings):
            wait_until(latest)
            assert latest()["risk"]["level"] == "high"
            assert latest()["advice"]["verdict"] == "check_on_foot"
            run(state, "hotspot", "confirm", alert.id)
            wait_until(heard)
            wait_until(lambda: latest()["advice"]["verdict"] == "not_worth_treating")
            assert [each["confirmed"] for each in seen.json("alerts")] == [None, True]


def test_the_classifier_s_weather_is_of_the_week_before_the_picture(tmp_path):
    with Store(tmp_path) as store:
        store.fields.add(FIELD)
        give_weather(store, wet_hours=12, rain_mm=0.5)
        assert past_week(store, FIELD, MORNING) == Sensors(22, 73.5, 84)
        assert past_week(store, FIELD, MORNING + timedelta(5)) == NO_SENSORS


def test_the_daemon_does_not_load_the_file_readers():
    check = "import sys, edge.station.daemon; assert 'pandas' not in sys.modules; import pandas"
    subprocess.run([sys.executable, "-c", check], check=True)
