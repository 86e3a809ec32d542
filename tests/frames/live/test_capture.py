import threading

import pytest

from edge.clock import station_s
from edge.frames.sources import CaptureError
from tests.support.bench_camera import ACCEPTED, AUTOPILOT, DENIED, photo

pytestmark = pytest.mark.usefixtures("hurried")


def test_each_capture_gives_its_own_shot(bench):
    source = bench.source()
    for _ in range(3):
        before_s, first = station_s(), bench.aircraft.count
        frame = source.capture()
        number = int(frame.name[4:-4])
        assert number >= first
        assert frame.image == photo(number)
        assert before_s <= frame.exposure.station_s <= station_s()
        assert frame.lens.fx_px == 20000


def test_serial_numbers_go_on_from_the_cameras_count(bench, aircraft):
    aircraft.count = 7
    source = bench.source()
    source.capture()
    source.capture()
    triggers = aircraft.commands(2000)
    assert {trigger.param3 for trigger in triggers} == {1}
    assert (triggers[0].param4, triggers[-1].param4) == (8, 9)


def test_a_lost_trigger_is_resent_with_the_same_serial_number(bench, aircraft):
    aircraft.handlers[2000] = lambda command: (
        aircraft.obey(command) if command.confirmation else None
    )
    assert bench.source().capture().image == photo(0)
    assert [trigger.param4 for trigger in aircraft.commands(2000)][:2] == [1, 1]


def test_a_serial_number_that_the_camera_takes_for_a_repeat_is_raised(bench, aircraft):
    aircraft.tells_count = False
    aircraft.handlers[2000] = lambda c: ACCEPTED if c.param4 == 1 else aircraft.obey(c)
    assert bench.source(capture_timeout_s=2).capture().image == photo(0)


def test_a_lost_ack_does_not_fire_twice(bench, aircraft):
    aircraft.handlers[2000] = lambda command: aircraft.on_trigger()
    assert bench.source().capture().image == photo(0)
    assert aircraft.count == 1


@pytest.mark.parametrize(("resends", "number"), [(True, 0), (False, 1)])
def test_a_lost_announcement_is_asked_for_or_else_shot_again(bench, aircraft, resends, number):
    aircraft.resends = resends
    aircraft.on_trigger = lambda: (
        aircraft.announce(aircraft.take())
        if aircraft.count
        else aircraft.announcement(aircraft.take())
    )
    assert bench.source().capture().image == photo(number)


@pytest.mark.parametrize("tells_count", [True, False])
def test_an_earlier_stops_late_shot_is_never_returned(bench, aircraft, tells_count):
    aircraft.tells_count = tells_count
    aircraft.on_trigger = lambda: None
    source = bench.source(source="stills", capture_timeout_s=0.8)
    with pytest.raises(CaptureError, match="announced no photo"):
        source.capture()

    def finish():
        for _ in range(owed):
            aircraft.announce(aircraft.take())

    owed = len(aircraft.commands(2000))
    late = threading.Timer(0.2, finish)
    aircraft.on_trigger = lambda: (late.join(), aircraft.announce(aircraft.take()))
    late.start()
    assert source.capture().image == photo(owed)


def test_a_counted_shot_that_is_announced_after_the_next_trigger_is_passed_over(bench, aircraft):
    held = []
    aircraft.on_trigger = lambda: held.append(aircraft.announcement(aircraft.take()))
    source = bench.source(source="stills", capture_timeout_s=0.8)
    with pytest.raises(CaptureError):
        source.capture()
    aircraft.on_trigger = lambda: (*map(aircraft.send, held), aircraft.announce(aircraft.take()))
    assert source.capture().image in (photo(len(held)), photo(len(held) + 1))  # It may retry.


def test_a_repeat_of_the_last_announcement_is_not_the_new_shot(bench, aircraft):
    source = bench.source()
    source.capture()
    aircraft.on_trigger = lambda: (aircraft.announce(0), aircraft.announce(aircraft.take()))
    assert source.capture().image == photo(1)


def test_the_autopilots_report_times_the_shot_but_is_not_the_photo(bench, aircraft):
    aircraft.on_trigger = lambda: (
        aircraft.announce(0, AUTOPILOT, url="", boot_ms=42_368),
        aircraft.announce(aircraft.take()),
    )
    frame = bench.source().capture()
    assert (frame.image, frame.exposure.boot_s) == (photo(0), 42.368)


def test_a_failed_or_refused_shot_says_so(bench, aircraft):
    source = bench.source(source="stills")
    aircraft.on_trigger = lambda: aircraft.announce(0, result=0)
    with pytest.raises(CaptureError, match="shot failed"):
        source.capture()
    aircraft.handlers[2000] = lambda _: DENIED
    with pytest.raises(CaptureError, match="refused the trigger"):
        source.capture()


def test_no_camera_names_the_remedy(wired):
    with pytest.raises(CaptureError, match=r"no MAVLink camera.*set camera\.source"):
        wired.source().capture()


@pytest.mark.timeout(60)
@pytest.mark.parametrize("kind", ["stills", "transmission", "folder"])
def test_closing_the_link_ends_a_capture(bench, aircraft, tmp_path, kind):
    aircraft.on_trigger = lambda: None
    aircraft.on_message = lambda m: (
        (m.get_msgId() == 130 or getattr(m, "command", 0) == 2000) and bench.link.closed.set()
    )
    with pytest.raises(CaptureError):
        bench.source(source=kind, folder=tmp_path, capture_timeout_s=300).capture()


def test_a_file_that_is_still_being_written_is_fetched_again(bench, aircraft):
    versions = iter([photo(0)[:700], photo(0)])
    aircraft.server.files["/IMG_0.jpg"] = lambda _: next(versions)
    aircraft.on_trigger = lambda: aircraft.announce(0)
    assert bench.source().capture().image == photo(0)


def test_a_corrupt_file_is_handed_on_for_the_diagnosis_to_name(bench, aircraft):
    aircraft.server.files["/IMG_0.jpg"] = b"not a photo"
    aircraft.on_trigger = lambda: aircraft.announce(0)
    assert bench.source().capture().image == b"not a photo"
