"""Against MAVSDK's camera and FTP servers, which share no code with the station."""

import random

import pytest

from edge.link import ftp
from tests.support.bench_camera import photo
from tests.support.mavsdk_camera import ADDRESS, MavsdkCamera


@pytest.fixture
def camera(wired, tmp_path):
    return MavsdkCamera(wired, tmp_path)


def round_trip(wired, camera, size, max_bytes=10**7):
    content = random.Random(size).randbytes(size)
    (camera.folder / "a.bin").write_bytes(content)
    assert ftp.download(wired.link, ADDRESS, "a.bin", max_bytes, 120) == content


def test_stills_in_every_address_form(wired, camera):
    source = wired.source()
    assert source.lens().fx_px == 20000
    files = wired.aircraft.server
    files.files = {f"/IMG_{number}.jpg": photo(number) for number in range(50)}
    for camera.url in (
        "mftp://{name}",
        "mftp://comp=100:/{name}",
        "mftp://[;comp=100]{name}",
        "mavlinkftp://{name}",
        "/{name}",
        files.url + "/{name}",
    ):
        first = camera.shots
        source.aim()
        frame = source.capture()
        assert frame.image in [photo(number) for number in range(first, camera.shots)]
        assert frame.exposure.utc_s is None


def test_stills_with_a_fifth_of_the_packets_lost(wired, camera):
    source = wired.source(source="stills", capture_timeout_s=60)
    source.lens()
    camera.radio.loss = 0.2
    for _ in range(2):
        first = camera.shots
        frame = source.capture()
        assert frame.image in [photo(number) for number in range(first, camera.shots)]


def test_sizes_around_packets_and_bursts(wired, camera):
    for size in (0, 1, 80 * 10, 239, 240, 239 * 80, 239 * 146, 239 * 147, 239 * 147 * 2):
        round_trip(wired, camera, size)


def test_gaps_are_filled_up_to_the_last_byte(wired, camera):
    camera.radio.loss = 0.2
    round_trip(wired, camera, 50_001)


def test_a_slow_radio_is_not_flooded_with_resends(wired, camera):
    camera.radio.delay_s = 0.15
    before = camera.radio.uplink_packets
    round_trip(wired, camera, 80_000)
    assert camera.radio.uplink_packets - before < 40


def test_what_cannot_be_had_is_named(wired, camera):
    with pytest.raises(ftp.FtpError, match="no such file"):
        ftp.download(wired.link, ADDRESS, "gone.jpg", 1000, 60)
    with pytest.raises(ftp.FtpError, match="max_file_mb"):
        round_trip(wired, camera, 1001, max_bytes=1000)
    round_trip(wired, camera, 1000, max_bytes=1000)
