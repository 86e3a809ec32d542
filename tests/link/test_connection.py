"""The link against pymavlink's own connections, as an independent peer."""

import contextlib
import hashlib
import logging
import os
import socket
import threading
import time
import tty

import pytest
from pymavlink import mavutil

from edge.errors import UserError
from edge.link import signing
from edge.link.commands import send_command
from edge.link.connection import Link
from edge.link.mavlink import Address, mav
from edge.ports import free_port
from edge.settings.link import LinkSettings
from tests.support.mosquitto import wait_until

AUTOPILOT = Address(1, 1)


def heartbeat(mode=4):
    return mav.MAVLink_heartbeat_message(2, 3, 0, mode, 4, 3)


@contextlib.contextmanager
def peer(address):
    connection = mavutil.mavlink_connection(address, source_system=1, source_component=1)
    connection.mav = mav.MAVLink(connection, 1, 1)
    connection.mav.robust_parsing = True
    connection.first_byte = False
    with contextlib.closing(connection):
        yield connection


def greet(connection, link):
    """The station's heartbeat, once each has heard the other."""
    for _ in range(300):
        connection.mav.send(heartbeat())
        reply = connection.recv_match(type="HEARTBEAT", blocking=True, timeout=0.1)
        if reply and link.autopilot:
            return reply
    raise AssertionError("no heartbeat came")


@contextlib.contextmanager
def joined(ours="udpin", theirs="udpout", **settings):
    place = f"127.0.0.1:{free_port()}"
    with (
        peer(f"{theirs}:{place}") as connection,
        Link(LinkSettings(address=f"{ours}:{place}", **settings)) as link,
    ):
        yield connection, link


@pytest.mark.parametrize("kinds", [("udpin", "udpout"), ("udpout", "udpin"), ("tcp", "tcpin")])
def test_it_speaks_as_an_onboard_computer_and_never_as_a_ground_station(kinds):
    with joined(*kinds) as (connection, link):
        ours = greet(connection, link)
        assert (ours.get_srcSystem(), ours.get_srcComponent(), ours.type) == (250, 191, 18)
        assert link.autopilot == AUTOPILOT
        assert link.host_of(AUTOPILOT) == "127.0.0.1"


def test_a_serial_port_with_noise_and_mavlink_1():
    far, near = os.openpty()
    tty.setraw(near)
    encoder = mav.MAVLink(None, 1, 1)
    with Link(LinkSettings(address=f"{os.ttyname(near)},57600")) as link:
        assert mav.MAVLink(None).parse_buffer(os.read(far, 999))[0].get_srcSystem() == 250
        with link.listen("HEARTBEAT") as inbox:
            old = heartbeat(5).pack(encoder, force_mavlink1=True)
            os.write(far, b"\x00noise" + old + b"junk" + heartbeat(6).pack(encoder))
            assert [inbox.get(20).message.custom_mode for _ in range(2)] == [5, 6]


def test_a_closed_tcp_peer_is_logged_once_and_rejoined(caplog):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(20)
        with Link(LinkSettings(address=f"tcp:127.0.0.1:{server.getsockname()[1]}")) as link:
            for _ in range(2):
                server.accept()[0].close()
            with server.accept()[0] as connection:
                connection.sendall(heartbeat().pack(mav.MAVLink(None, 1, 1)))
                wait_until(lambda: link.autopilot)
                assert [record.levelno for record in caplog.records] == [logging.WARNING]


def test_a_busy_udp_port_is_not_stolen():
    place = f"udpin:127.0.0.1:{free_port()}"
    with peer(place), Link(LinkSettings(address=place)) as link:
        wait_until(lambda: link.error)
        assert "in use" in link.error


def test_threads_never_share_a_sequence_number():
    sent = []
    settings = LinkSettings(address=f"udpin:127.0.0.1:{free_port()}")
    with Link(settings, lambda received: sent.append(received.message.get_seq())) as link:
        wait_until(lambda: sent)
        threads = [
            threading.Thread(target=lambda: [link.send(heartbeat()) for _ in range(500)])
            for _ in range(4)
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert sent == [number % 256 for number in range(len(sent))]


def test_a_command_is_resent_and_only_its_own_final_ack_counts():
    with joined() as (connection, link):
        greet(connection, link)
        results = []
        asking = threading.Thread(
            target=lambda: results.append(send_command(link, AUTOPILOT, 511, 33, timeout_s=2))
        )
        asking.start()
        tries = [
            connection.recv_match(type="COMMAND_LONG", blocking=True, timeout=20) for _ in "12"
        ]
        connection.mav.command_ack_send(511, 4, 0, 0, 255, 190)
        connection.mav.command_ack_send(512, 4, 0, 0, 250, 191)
        connection.mav.command_ack_send(511, 5, 0, 0, 250, 191)
        connection.mav.command_ack_send(511, 0, 0, 0, 250, 191)
        asking.join()
    assert [each.confirmation for each in tries] == [0, 1]
    assert results == [mav.MAV_RESULT_ACCEPTED]


@pytest.mark.parametrize("secret", ["open sesame", hashlib.sha256(b"open sesame").hexdigest()])
def test_signing_works_with_an_unset_clock_and_drops_what_is_unsigned(
    tmp_path, monkeypatch, secret
):
    (tmp_path / "key").write_text(secret + "\n")
    stamp = int((time.time() - 1_420_070_400) * 100_000)
    monkeypatch.setattr(signing, "time", type("Epoch", (), {"time": lambda: 0.0}))
    with joined(signing_key_file=tmp_path / "key") as (connection, link):
        connection.setup_signing(hashlib.sha256(b"open sesame").digest(), initial_timestamp=stamp)
        assert greet(connection, link).get_signed()
        with link.listen("HEARTBEAT", "RADIO_STATUS") as inbox:
            connection.write(heartbeat(9).pack(mav.MAVLink(None, 1, 1)))
            radio = mav.MAVLink_radio_status_message(*[0] * 7)
            connection.write(radio.pack(mav.MAVLink(None, 51, 68)))
            connection.mav.send(heartbeat(6))
            new = [inbox.get(20, lambda r: getattr(r.message, "custom_mode", 0) != 4) for _ in "12"]
    assert [new[0].kind, new[1].message.custom_mode] == ["RADIO_STATUS", 6]


def test_a_key_from_notepad_is_the_same_key_or_is_refused(tmp_path):
    (tmp_path / "key").write_text("ab" * 32 + "\r\n", "utf-8-sig")
    assert signing.read_key(tmp_path / "key", "it") == b"\xab" * 32
    (tmp_path / "key").write_text("ab" * 32, "utf-16")
    with pytest.raises(UserError, match="UTF-8"):
        signing.read_key(tmp_path / "key", "it")


def test_a_missing_key_file_names_the_setting(tmp_path):
    with pytest.raises(UserError, match="signing_key_file"):
        Link(LinkSettings(signing_key_file=tmp_path / "absent"))
