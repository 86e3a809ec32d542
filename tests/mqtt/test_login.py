import logging
import subprocess

import pytest

from edge.errors import UserError
from edge.mqtt import Publisher
from edge.settings.loading import load_settings
from edge.settings.mqtt import MqttSettings
from tests.support.findings import detection, frame
from tests.support.mosquitto import Mosquitto, wait_until

SECRET = "sésame 42"


def test_a_refused_password_is_one_outage_and_is_never_logged(store, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    passwords, password_file = tmp_path / "passwords", tmp_path / "password"
    password_file.write_text(f"\ufeff{SECRET}\r\n", "utf-8")
    subprocess.run(["mosquitto_passwd", "-c", "-b", passwords, "barn", "other"], check=True)
    store.record(frame(detection()))
    with Mosquitto(tmp_path, f"password_file {passwords}") as broker:
        settings = MqttSettings(port=broker.port, username="barn", password_file=password_file)
        with Publisher(settings, "barn", store) as publisher:
            wait_until(lambda: broker.log().count("not authorised") >= 3)
            assert (publisher.connected, store.outbox.depth()) == (False, 1)
            assert "refused the login" in publisher.problem
            broker.stop()
            subprocess.run(["mosquitto_passwd", "-b", passwords, "barn", SECRET], check=True)
            broker.start()
            wait_until(lambda: store.outbox.depth() == 0)
            assert publisher.problem is None
        assert caplog.text.count("refused the login") == publisher.outages == 1
        inline = MqttSettings(port=broker.port, username="barn", password=SECRET)
        with Publisher(inline, "barn", store) as publisher:
            wait_until(lambda: publisher.connected)
    assert SECRET not in caplog.text + repr(inline) + inline.model_dump_json()


@pytest.mark.parametrize(
    ("address", "trusted", "accepted"),
    [("127.0.0.1", True, True), ("127.0.0.1", False, False), ("127.0.0.9", True, False)],
)
def test_tls_checks_the_certificate_and_its_name(
    store, tmp_path, caplog, address, trusted, accepted
):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    extras = ["-addext", f"subjectAltName=IP:{address}", "-keyout", key, "-out", cert]
    subprocess.run([*request.split(), *extras], check=True, capture_output=True)
    config = f"cafile {cert}\ncertfile {cert}\nkeyfile {key}\nrequire_certificate true\n"
    store.record(frame(detection()))
    with Mosquitto(tmp_path, config + "allow_anonymous true") as broker:
        ca_file = cert if trusted else None
        settings = MqttSettings(
            port=broker.port, tls=True, ca_file=ca_file, cert_file=cert, key_file=key
        )
        with Publisher(settings, "barn", store) as publisher:
            wait_until(lambda: publisher.outages or store.outbox.depth() == 0)
    assert (store.outbox.depth() == 0) == accepted
    assert ("certificate verify failed" in caplog.text) != accepted


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("password: hunter2", "needs a username"),
        ("username: a, password: hunter2, password_file: p", "not both"),
        ("username: a, password_file: absent", "mqtt.password_file"),
        ("ca_file: ca.pem", "tls: true"),
        ("tls: true, ca_file: absent", "mqtt.ca_file"),
        ("tls: true, cert_file: station.yaml", "mqtt.cert_file"),
        ("host: 'mqtt://a:hunter2@127.0.0.1'", "host alone"),
        ("host: '127.0.0.1:1883'", "host alone"),
    ],
)
def test_mistakes_in_the_settings_are_named(store, tmp_path, lines, message):
    config = tmp_path / "station.yaml"
    config.write_text(f"mqtt: {{{lines}}}")
    with pytest.raises(UserError, match=message) as refusal:
        Publisher(load_settings(config).mqtt, "barn", store)
    assert "hunter2" not in str(refusal.value)
