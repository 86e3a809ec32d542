"""A real Mosquitto on a free loopback port, and a subscriber that outlives its restarts."""

import getpass
import json
import os
import secrets
import shutil
import socket
import subprocess
import threading
import time

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edge.ports import free_port
from edge.settings.mqtt import MqttSettings

HOST = "127.0.0.1"
DEADLINE_S = 60


def wait_until(condition, what="the condition"):
    deadline_s = time.monotonic() + DEADLINE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s, f"timed out waiting for {what}"
        time.sleep(0.02)
    return result


class Mosquitto:
    """`with` starts it. `stop` and `start` keep the port, retained messages and sessions."""

    def __init__(self, folder, extra_config="allow_anonymous true"):
        self.port = free_port()
        self.settings = MqttSettings(host=HOST, port=self.port)
        self.extra_config = extra_config
        self.folder = folder / f"mosquitto-{self.port}"
        self.folder.mkdir(parents=True)
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "Mosquitto is not installed"
        config = self.folder / "mosquitto.conf"
        config.write_text(
            f"user {getpass.getuser()}\n"
            f"persistence true\npersistence_location {self.folder}/\n"
            "max_queued_messages 0\n"
            f"listener {self.port} {HOST}\n{self.extra_config}\n"
        )
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen([program, "-c", config], stdout=log, stderr=log)
        wait_until(self._listening, "Mosquitto to listen")

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait(DEADLINE_S)
            self.process = None

    def log(self):
        return (self.folder / "log").read_text()

    def _listening(self):
        assert self.process.poll() is None, self.log()
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0


class Subscriber:
    """Subscribed on entry. Its session persists, so Mosquitto holds what it would miss."""

    def __init__(self, port, topic="cropscout/#"):
        self.messages = []
        self._port = port
        self._subscribed = threading.Event()
        client = Client(CallbackAPIVersion.VERSION2, secrets.token_hex(8), clean_session=False)
        client.reconnect_delay_set(0.1, 0.5)
        client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
        client.on_subscribe = lambda *_: self._subscribed.set()
        client.on_message = lambda _client, _data, message: self.messages.append(message)
        self._client = client
        self._thread = threading.Thread(target=client.loop_forever, daemon=True)

    def __enter__(self):
        self._client.connect(HOST, self._port)
        self._thread.start()
        assert self._subscribed.wait(DEADLINE_S), "the broker did not confirm the subscription"
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._thread.join(DEADLINE_S)

    def on(self, name):
        """The paho messages of cropscout/<any station>/<name>, in order of arrival."""
        return [m for m in list(self.messages) if m.topic.split("/", 2)[2] == name]

    def payloads(self, name):
        return [message.payload for message in self.on(name)]

    def json(self, name):
        return [json.loads(payload) for payload in self.payloads(name)]

    def wait_for(self, name, count=1):
        wait_until(lambda: len(self.on(name)) >= count, f"{count} messages on {name}")
        return self.on(name)
