"""The simulator on real sockets, with pymavlink on the other end."""

import contextlib
import json
import socket
import subprocess
import sys

import httpx
import pytest
from pymavlink import mavftp, mavutil

from edge.link.mavlink import mav
from edge.ports import free_port
from edge.sim.options import SimOptions
from edge.sim.radio import Air
from edge.sim.simulator import Simulator
from tests.support.commands import CROPSCOUT, cropscout

OTHER_END = {"udpout": "udpin", "udpin": "udpout", "tcp": "tcp"}


def loopback(kind):
    port = free_port(socket.SOCK_STREAM if kind == "tcp" else socket.SOCK_DGRAM)
    return f"{kind}:127.0.0.1:{port}"


@contextlib.contextmanager
def connected(kind="udpout", **options):
    address = loopback(kind)
    with Simulator(SimOptions(address=address, speedup=15, **options)) as sim:
        station = mavutil.mavlink_connection(
            address.replace(kind, OTHER_END[kind]), source_system=250, source_component=191
        )
        station.mav = mav.MAVLink(station, 250, 191)
        station.mav.robust_parsing = True
        station.first_byte = False
        with contextlib.closing(station):
            station.mav.heartbeat_send(18, 8, 0, 0, 4)
            hear(station, "HEARTBEAT")
            yield sim, station


def hear(station, kind):
    message = station.recv_match(type=kind, blocking=True, timeout=60)
    assert message is not None
    return message


def capture(station):
    station.mav.command_long_send(1, 100, 2000, 0, 0, 0, 1, 0, 0, 0, 0)
    return hear(station, "CAMERA_IMAGE_CAPTURED").file_url


@pytest.mark.parametrize("kind", OTHER_END)
def test_a_still_is_served_over_http(kind):
    with connected(kind) as (sim, station):
        url = capture(station)
        assert url.startswith("http://127.0.0.1:")
        assert httpx.get(url, trust_env=False, timeout=60).content[:2] == b"\xff\xd8"
        assert httpx.get(url.replace("00000", "00001"), trust_env=False).status_code == 404
        assert [each.command for each in sim.commands] == [2000]


def test_pymavlinks_ftp_client_fetches_a_still(tmp_path):
    with connected(transfer="ftp", pilot="none") as (sim, station):
        path = capture(station).removeprefix("mftp://[;comp=100]")
        with sim.control() as drone:
            expected = drone.card.read(path)
        client = mavftp.MAVFTP(station, 1, 100)
        client.ftp_settings.idle_detection_time = 4.9  # The most that it allows.
        # This client can hang on a file that is a whole number of packets.
        client.ftp_settings.burst_read_size = 239 if len(expected) % 239 else 238
        client.cmd_get([path, str(tmp_path / "still.jpg")])
        client.process_ftp_reply("get", timeout=60)
    assert (tmp_path / "still.jpg").read_bytes() == expected


def test_with_a_key_it_signs_and_ignores_what_is_unsigned():
    key = bytes(range(32))
    with connected(signing_key=key) as (sim, station):
        station.mav.command_long_send(1, 1, 20, 0, *[0] * 7)
        station.mav.signing.secret_key, station.mav.signing.sign_outgoing = key, True
        assert hear(station, "HEARTBEAT").get_signed()
        station.mav.command_long_send(1, 1, 21, 0, *[0] * 7)
        assert hear(station, "COMMAND_ACK").command == 21
        assert [each.command for each in sim.commands] == [21]


def test_a_cut_link_carries_nothing_while_the_flight_goes_on():
    with connected() as (sim, station):
        sim.cut_link()
        station.mav.command_long_send(1, 1, 20, 0, *[0] * 7)
        cut_s = sim.state.at_s
        sim.wait_until(lambda: sim.ready and sim.state.at_s > cut_s + 5)
        sim.restore_link()
        capture(station)
        assert [each.command for each in sim.commands] == [2000]
        assert sim.state.mode == "guided"


def test_the_air_loses_and_delays_but_keeps_order():
    air = Air(loss=0.2, jitter_s=0.2, seed="test")
    arrivals = [(sent, now) for now in range(5000) for sent in air.carry(now / 100, [now])]
    assert len(arrivals) == pytest.approx(4000, rel=0.03)
    assert arrivals == sorted(arrivals)
    delays = [now - sent for sent, now in arrivals]
    assert min(delays) <= 1
    assert 19 <= max(delays) <= 21


@pytest.mark.parametrize(
    ("pilot", "start"), [([], "--highest-ground-m 0"), (["--mission"], "--listen-only")]
)
def test_the_command_writes_its_field_and_stops_cleanly(tmp_path, pilot, start):
    command = [*CROPSCOUT, "sim", *pilot, "--state", tmp_path, "--address", loopback("udpout")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        introduction = "".join(process.stdout.readline() for _ in range(6))
        process.terminate()
        assert process.wait(60) == 0
    assert "painted" in introduction
    assert "--name sim --crop maize --canopy-height-m 2" in introduction
    assert f"survey start --field sim {start}" in introduction
    [feature] = json.loads((tmp_path / "sim-field.geojson").read_text())["features"]
    assert feature["geometry"]["type"] == "Polygon"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--loss", "20"], "--loss is 20"),
        (["--address", "/dev/ttyUSB0"], "udpout:HOST:PORT"),
        (["--photos", "absent"], "not a folder"),
    ],
)
def test_mistakes_are_named(tmp_path, arguments, cause):
    result = cropscout("sim", "--state", tmp_path, *arguments, cwd=tmp_path, timeout=120)
    assert (result.returncode, cause in result.stderr) == (2, True)


def test_it_shares_no_logic_with_the_station():
    code = "import sys, edge.sim.simulator; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    others = {name for name in loaded if name.startswith("edge.") and name[:8] != "edge.sim"}
    assert others == {
        *("edge.records", "edge.errors", "edge.geo", "edge.geo.local"),
        *("edge.link", "edge.link.mavlink"),
        *("edge.settings", "edge.settings.link", "edge.settings.section"),
    }
