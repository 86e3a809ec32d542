"""Starts an installed station and its broker. Run it in a network namespace of its own."""

import contextlib
import fcntl
import json
import socket
import struct
import subprocess
import sys
from pathlib import Path

from paho.mqtt import MQTTException, subscribe

from tests.support.mosquitto import wait_until

SET_INTERFACE_FLAGS, UP = 0x8914, 1


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.terminate()


def main(root):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    conf = root.parent / "mosquitto.conf"
    conf.write_text(f"user root\ninclude_dir {root}/etc/mosquitto/conf.d\n")
    cropscout = root / "usr/local/bin/cropscout"
    options = ("--config", root / "etc/cropscout/station.yaml", "--json")

    def ask(*words):
        lines = subprocess.run([cropscout, *words, *options], capture_output=True).stdout
        return [json.loads(line) for line in lines.splitlines()]

    def status(login):
        with contextlib.suppress(ConnectionRefusedError):
            topic = "cropscout/station/status"
            return json.loads(subscribe.simple(topic, hostname="127.0.0.1", auth=login).payload)

    password = (root / "etc/cropscout/dashboard.password").read_text().strip()
    dashboard = {"username": "dashboard", "password": password}
    with running("/usr/sbin/mosquitto", "-c", conf), running(cropscout, "run", *options) as station:
        wait_until(lambda: (status(dashboard) or {}).get("backend"), "the models to load")
        report = {"doctor": {line["check"]: line["result"] for line in ask("doctor")}}
        try:
            status(None)
        except MQTTException as error:
            report["stranger"] = str(error)
    print(json.dumps({**report, "exit": station.returncode}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
