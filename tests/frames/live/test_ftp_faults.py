"""FTP servers that behave as MAVSDK's does not."""

import struct
import zlib

import pytest

from edge.link import ftp
from edge.link.mavlink import Address, mav

CONTENT = bytes(range(256)) * 8
HEADER = struct.Struct("<HBBBBBxI")


def serve(aircraft, checksum, busy, stated_size=None):
    """It knows no bursts, and gives at most 100 bytes a read."""

    def answer(message):
        nonlocal busy
        if message.get_type() != "FILE_TRANSFER_PROTOCOL":
            return
        sequence, _, request, size, _, _, offset = HEADER.unpack_from(bytes(message.payload))
        busy = busy and request != 2
        data = {
            2: b"",
            4: None if busy else struct.pack("<I", stated_size or len(CONTENT)),
            5: CONTENT[offset : offset + min(size, 100)],
            14: checksum and struct.pack("<I", checksum),
        }.get(request)
        result, data = (129, b"\5" if busy else b"\7") if data is None else (128, data)
        header = HEADER.pack((sequence + 1) % 65536, 3, result, len(data), request, 0, offset)
        payload = (header + data).ljust(251, b"\0")
        aircraft.send(mav.MAVLink_file_transfer_protocol_message(0, 250, 191, payload))

    aircraft.on_message = answer


@pytest.mark.parametrize("checksum", [None, zlib.crc32(CONTENT)])
def test_single_reads_from_a_server_with_a_session_left_open(bench, aircraft, checksum):
    serve(aircraft, checksum, busy=True)
    assert ftp.download(bench.link, Address(1, 100), "a", 10_000, 60) == CONTENT


def test_a_wrong_checksum_is_refused(bench, aircraft):
    serve(aircraft, 1, busy=False)
    with pytest.raises(ftp.FtpError, match="checksum"):
        ftp.download(bench.link, Address(1, 100), "a", 10_000, 60)


def test_a_link_too_slow_to_finish_is_given_up_early(bench, aircraft, monkeypatch):
    monkeypatch.setattr(ftp, "_JUDGE_SPEED_AFTER_S", 0.0)
    serve(aircraft, None, busy=False, stated_size=50_000_000)
    with pytest.raises(ftp.FtpError, match="photos need an IP link"):
        ftp.download(bench.link, Address(1, 100), "a", 10**8, 60)
