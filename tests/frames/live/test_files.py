import json
import threading
import time
from urllib.parse import parse_qs, urlsplit

import pytest
from pymavlink import mavutil

from edge.frames.photo_files import is_whole
from edge.frames.sources import CaptureError
from tests.support.bench_camera import AUTOPILOT, photo, wait_for

UTC_S = 1_798_908_169.25


@pytest.fixture
def watching(wired, tmp_path):
    (tmp_path / "old.jpg").write_bytes(photo("old"))
    source = wired.source(folder=tmp_path, capture_timeout_s=1)
    assert source.poll(0) is None
    return source


def report(bench, send):
    with bench.link.listen("CAMERA_FEEDBACK", "CAMERA_IMAGE_CAPTURED") as inbox:
        send()
        assert inbox.get(30)


def test_a_wired_camera_is_fired_through_the_autopilot(wired, watching, tmp_path):
    def shoot():
        wired.aircraft.feedback(1, UTC_S)
        for name in ("DSC1.ARW", "._DSC1.JPG", "DSC1.JPG"):
            (tmp_path / name).write_bytes(photo(name))

    wired.aircraft.on_trigger = shoot
    frame = watching.capture()
    assert (frame.name, frame.image, frame.exposure.utc_s) == ("DSC1.JPG", photo("DSC1.JPG"), UTC_S)
    assert wired.aircraft.commands(203)[0].param5 == 1


def test_a_half_written_file_is_waited_for(wired, tmp_path):
    source = wired.source(folder=tmp_path)
    source.poll(0)
    report(wired, lambda: wired.aircraft.announce(0, AUTOPILOT, url="", boot_ms=42_368))
    (tmp_path / "100MEDIA").mkdir()
    file = tmp_path / "100MEDIA" / "a.jpg"
    file.write_bytes(photo(0)[:-300])
    assert source.poll(0.2) is None
    file.write_bytes(photo(0))
    frame = wait_for(lambda: source.poll(0.1))
    assert (frame.image, frame.exposure.boot_s) == (photo(0), 42.368)


def test_a_file_left_half_written_is_reported_and_passed(watching, tmp_path):
    (tmp_path / "a.jpg").write_bytes(photo(0)[:-300])
    (tmp_path / "b.jpg").write_bytes(photo(1))
    with pytest.raises(CaptureError, match=r"a\.jpg was left half-written"):
        wait_for(lambda: watching.poll(0.1))
    frame = watching.poll(5)
    assert (frame.name, frame.exposure) == ("b.jpg", None)


def test_a_thumbnails_end_is_not_the_photos():
    thumbnail = photo(1)
    segment = b"\xff\xe5" + (len(thumbnail) + 2).to_bytes(2, "big") + thumbnail
    content = photo(0)[:2] + segment + photo(0)[2:]
    assert is_whole(content + b"\0" * 100)
    assert not is_whole(content[:-300] + b"\0" * 300)


def test_a_missed_shot_does_not_shift_the_pairing(wired, watching, tmp_path):
    times_s = []
    for index, fired in enumerate([True, False, True], 1):
        report(wired, lambda index=index: wired.aircraft.feedback(index, UTC_S + 3 * index))
        if fired:
            (tmp_path / f"{index}.jpg").write_bytes(photo(index, 1e9 + 3 * index + 0.5))
            times_s.append(wait_for(lambda: watching.poll(0.1)).exposure.utc_s)
    assert times_s == [UTC_S + 3, UTC_S + 9]


@pytest.mark.parametrize("log", ["arducopter", "px4"])
def test_the_recorded_flights_reports_pair_with_their_files(
    wired, watching, tmp_path, shared_data, log
):
    path = shared_data / "tlogs" / f"{log}-sim-guided-camera.tlog"
    recording = mavutil.mavlink_connection(str(path), dialect="all")
    seen = set()
    while message := recording.recv_match(type=["CAMERA_FEEDBACK", "CAMERA_IMAGE_CAPTURED"]):
        utc_s = (getattr(message, "time_usec", None) or message.time_utc) / 1e6
        if log == "px4":
            message._file_url_raw = b""
        report(wired, lambda message=message: wired.aircraft.send(message, AUTOPILOT))
        if utc_s not in seen:
            seen.add(utc_s)
            clock_s = getattr(message, "time_boot_ms", 0) / 1000 or utc_s
            (tmp_path / f"{len(seen)}.jpg").write_bytes(photo(0, clock_s + 1e8))
            assert wait_for(lambda: watching.poll(0.1)).exposure.utc_s == utc_s
    recording.close()
    assert len(seen) == {"arducopter": 15, "px4": 6}[log]


def test_an_overdue_file_is_waited_out_before_the_next_trigger(wired, watching, tmp_path):
    wired.aircraft.on_trigger = lambda: None
    with pytest.raises(CaptureError, match="no photo arrived"):
        watching.capture()
    late = threading.Timer(0.2, (tmp_path / "late.jpg").write_bytes, [photo(0)])
    wired.aircraft.on_trigger = lambda: (late.join(), (tmp_path / "own.jpg").write_bytes(photo(1)))
    late.start()
    assert watching.capture().name == "own.jpg"


def test_an_older_photo_is_known_by_its_own_time(wired, watching, tmp_path):
    def save(name, ago_s=0):
        (tmp_path / name).write_bytes(photo(name, time.time() - 1e6 - ago_s))

    wired.aircraft.on_trigger = lambda: save("1.jpg")
    watching.capture()
    wired.aircraft.on_trigger = lambda: (save("2.jpg", ago_s=60), save("3.jpg"))
    assert watching.capture().name == "3.jpg"


def test_a_missing_folder_is_named(wired, tmp_path):
    with pytest.raises(CaptureError, match="is not a folder"):
        wired.source(folder=tmp_path / "card").poll(0)


def test_siyi(bench, aircraft):
    card, other = {"100SIYI_IMG": ["IMG_0001.jpg"], "101SIYI_IMG": []}, bench.other_server()

    def media_list(request):
        query = parse_qs(urlsplit(request.path).query)
        assert query["media_type"] == ["0"]
        folder = query["path"][0]
        entries = [{"name": n, "url": f"{other.url}/photo/{folder}/{n}"} for n in card[folder]]
        return json.dumps({"success": True, "data": {"list": entries}}).encode()

    folders = {"success": True, "data": {"directories": [{"path": name} for name in card]}}
    aircraft.server.files = {
        "/cgi-bin/media.cgi/api/v1/getdirectories": json.dumps(folders).encode(),
        "/cgi-bin/media.cgi/api/v1/getmedialist": media_list,
        "/photo/101SIYI_IMG/IMG_0001.jpg": photo(1),
    }
    aircraft.on_trigger = lambda: (
        aircraft.announce(0, url="", utc=int(UTC_S * 1000)),
        card["101SIYI_IMG"].append("IMG_0001.jpg"),
    )
    source = bench.source(source="siyi", http_port=aircraft.server.port)
    frame = source.capture()
    assert (frame.name, frame.image, frame.exposure.utc_s) == ("IMG_0001.jpg", photo(1), None)
    assert other.connections == 0

    aircraft.server.files["/cgi-bin/media.cgi/api/v1/getdirectories"] = b'{"success": false}'
    with pytest.raises(CaptureError, match="check its card"):
        source.capture()


def test_gremsy(bench, aircraft):
    card, link = ["old EO.jpg"], '<a href="/delete/{}" class="delete-link">[Delete]</a>'
    aircraft.server.files = {
        "/list-file": lambda _: "".join(map(link.format, card)).encode(),
        "/download/1%20EO.jpg": photo(1),
        "/download/2%20EO.jpg": photo(2),
    }

    def shoot():
        aircraft.count += 1
        card.extend([f"{aircraft.count} {name}" for name in ("EO.jpg", "IR.jpg", "clip.mp4")])

    aircraft.on_trigger = shoot
    server = {"source": "gremsy", "http_port": aircraft.server.port}
    with pytest.raises(CaptureError, match="file_pattern"):
        bench.source(**server).capture()
    frame = bench.source(**server, file_pattern="*EO.JPG").capture()
    assert (frame.name, frame.image) == ("2_EO.jpg", photo(2))
    assert not [path for path in aircraft.server.requests if "delete" in path]
