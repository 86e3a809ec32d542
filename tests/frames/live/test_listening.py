import threading

import pytest

from edge.clock import station_s
from edge.frames.sources import CaptureError
from tests.support.bench_camera import AUTOPILOT, photo, wait_for

pytestmark = pytest.mark.usefixtures("hurried")
UTC_S = 1_798_908_169.25


def frames(source, count):
    found = [wait_for(lambda: source.poll(0.1)) for _ in range(count)]
    assert source.poll(0.1) is None
    return found


def test_shots_come_once_each_and_nothing_is_commanded(bench, aircraft):
    source = bench.source(zoom_percent=50)
    for _ in range(3):
        number = aircraft.take()
        aircraft.announce(number)
        aircraft.announce(number)
    assert [frame.image for frame in frames(source, 3)] == [photo(0), photo(1), photo(2)]
    assert not aircraft.commands(2000, 203, 1000, 1001, 531, 532)


def test_restarted_indices_are_new_shots(bench, aircraft):
    source = bench.source()
    for index in (0, 1, 2, 0, 1):
        aircraft.announce(aircraft.take(), index=index)
    found = frames(source, 5)
    assert [frame.image for frame in found] == [photo(number) for number in range(5)]
    assert all(frame.exposure for frame in found)


def test_another_aircrafts_camera_is_ignored(bench, aircraft):
    source = bench.source()
    aircraft.send(aircraft.announcement(aircraft.take()), system=2)
    aircraft.announce(aircraft.take())
    assert frames(source, 1)[0].image == photo(1)


def test_announcements_keep_their_arrival_during_a_slow_download(bench, aircraft):
    source, released = bench.source(), []

    def slowly(_):
        with bench.link.listen("CAMERA_IMAGE_CAPTURED") as inbox:
            aircraft.announce(aircraft.take())
            released.append(inbox.get(30).at_s)
        threading.Event().wait(0.2)
        return photo(0)

    aircraft.take()
    aircraft.server.files["/IMG_0.jpg"] = slowly
    aircraft.announce(0)
    assert frames(source, 2)[1].exposure.station_s == released[0]


@pytest.mark.parametrize("utc", [int(UTC_S * 1e3), int(UTC_S * 1e6), 0])
def test_a_cameras_own_clocks_stay_out_of_the_exposure(bench, aircraft, utc):
    source, before_s = bench.source(), station_s()
    aircraft.announce(aircraft.take(), utc=utc)
    exposure = frames(source, 1)[0].exposure
    assert (exposure.boot_s, exposure.utc_s) == (None, None)
    assert before_s <= exposure.station_s <= station_s()


def test_px4s_report_beside_the_cameras_gives_one_frame(bench, aircraft):
    source = bench.source()
    for number in range(2):
        aircraft.announce(number, AUTOPILOT, url="", boot_ms=40_000 + 2000 * number)
        aircraft.announce(aircraft.take(), boot_ms=7000 + 2000 * number)
    assert [frame.exposure.boot_s for frame in frames(source, 2)] == [40.0, 42.0]


def test_ardupilots_feedback_beside_the_cameras_gives_one_frame(bench, aircraft):
    source = bench.source()
    aircraft.feedback(1, UTC_S)
    aircraft.feedback(1, UTC_S)
    aircraft.announce(aircraft.take())
    assert frames(source, 1)[0].exposure.utc_s == UTC_S


@pytest.mark.parametrize("resent_boot_ms", [2000, 6000], ids=["own stamp", "new stamp"])
def test_a_resent_announcement_brings_the_photo_but_no_false_time(bench, aircraft, resent_boot_ms):
    aircraft.resends = True
    source = bench.source()
    aircraft.announce(aircraft.take(), boot_ms=1000)
    aircraft.announcement(aircraft.take(), boot_ms=resent_boot_ms)
    aircraft.announce(aircraft.take(), boot_ms=5000)
    first, last, resent = frames(source, 3)
    assert resent.image == photo(1)
    if resent_boot_ms == 2000:
        expected_s = 0.75 * first.exposure.station_s + 0.25 * last.exposure.station_s
        assert resent.exposure.station_s == pytest.approx(expected_s, abs=1e-5)
    else:
        assert resent.exposure is None


def test_the_count_reveals_a_lost_last_announcement_once(bench, aircraft):
    source = bench.source()
    aircraft.announce(aircraft.take())
    frames(source, 1)
    for _ in range(2):
        assert source.poll(0.2) is None
    aircraft.take()
    with pytest.raises(CaptureError, match="shot 1 was lost"):
        wait_for(lambda: source.poll(0.1))
    aircraft.announce(aircraft.take())
    assert frames(source, 1)[0].image == photo(2)


def test_one_missing_file_does_not_stop_the_rest(bench, aircraft):
    source = bench.source()
    aircraft.announce(0, url=f"{aircraft.server.url}/gone.jpg")
    aircraft.announce(aircraft.take(), index=1)
    with pytest.raises(CaptureError, match="HTTP 404"):
        wait_for(lambda: source.poll(0.1))
    assert frames(source, 1)[0].image == photo(0)
