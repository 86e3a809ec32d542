import math

import pytest

from edge.frames.sources import CaptureError
from edge.link.mavlink import mav
from tests.support.bench_camera import ACCEPTED, AUTOPILOT, UNSUPPORTED, photo

STATED = {"lens": {"width_px": 1000, "height_px": 750, "hfov_deg": 90}}


def hear_gimbal(bench, pitch_deg):
    with bench.link.listen("GIMBAL_DEVICE_ATTITUDE_STATUS") as inbox:
        bench.aircraft.gimbal_pitch_deg = pitch_deg
        assert inbox.get(30)
        assert inbox.get(30)


def test_control_is_asked_for_again_at_each_stop(bench, aircraft):
    source = bench.source()
    for _ in range(2):
        aircraft.gimbal_owner = None
        hear_gimbal(bench, 0)
        source.aim()
        assert aircraft.gimbal_pitch_deg == -90
        assert source.capture().image
    assert {command.target_component for command in aircraft.commands(1000, 1001)} == {AUTOPILOT}


def test_a_gimbal_that_manages_itself_gets_the_commands(bench, aircraft):
    source = bench.source()
    aircraft.components[154] = mav.MAV_TYPE_GIMBAL
    with bench.link.listen("GIMBAL_MANAGER_STATUS") as inbox:
        aircraft.send(mav.MAVLink_gimbal_manager_status_message(0, 0, 154, 0, 0, 0, 0), 154)
        assert inbox.get(30)
    source.aim()
    assert {command.target_component for command in aircraft.commands(1000, 1001)} == {154}


def test_a_gimbal_that_stays_up_gets_no_shot(bench, aircraft, monkeypatch):
    monkeypatch.setattr("edge.link.gimbal._TURN_S", 0.5)
    aircraft.handlers[1000] = lambda _: ACCEPTED
    source, servo = bench.source(), bench.source(geotag={"mount": "servo"})
    hear_gimbal(bench, -65)
    source.aim()
    with pytest.raises(CaptureError, match="25 degrees from straight down"):
        source.capture()
    assert aircraft.count == 0
    assert servo.capture().image == photo(0)


def test_a_fixed_mount_gets_no_gimbal_command(bench, aircraft):
    source = bench.source(geotag={"mount": "fixed"})
    hear_gimbal(bench, 0)
    source.aim()
    assert source.capture().image == photo(0)
    assert not aircraft.commands(1000, 1001, 531)


@pytest.mark.parametrize(("flags", "asked"), [(2 | 128, True), (0, True), (2, False)])
def test_focus_where_the_camera_has_it(bench, aircraft, flags, asked):
    aircraft.flags = flags
    bench.source().aim()
    assert bool(aircraft.commands(532)) == asked


def test_the_old_request_is_used_when_the_new_is_denied(bench, aircraft):
    aircraft.old_requests_only = True
    lens = bench.source().lens()
    assert (lens.width_px, lens.height_px, lens.fx_px) == (4000, 3000, 20000)


def test_an_ack_without_the_message_is_asked_again(bench, aircraft):
    answers = iter([lambda _: ACCEPTED])
    aircraft.handlers[512] = lambda command: next(answers, aircraft.obey)(command)
    assert bench.source().lens().fx_px == 20000


def test_the_autopilot_is_asked_about_a_wired_camera(wired):
    assert wired.source().lens().fx_px == 20000


@pytest.mark.parametrize(
    ("vendor", "optics"),
    [
        (b"Bench", (math.nan, 10, 7.5, 4000, 3000)),
        (b"Bench", (0, 10, 7.5, 4000, 3000)),
        (b"Bench", (50, math.nan, math.nan, 4000, 3000)),
        (b"Bench", (50, 10, 7.5, 0, 0)),
        (b"SIYI", (21, 9.5, 7.6, 4000, 3000)),
        (b"Siyi", (21, 7.6, 5.7, 3840, 2160)),
    ],
)
def test_a_report_that_cannot_be_true_gives_no_lens(bench, aircraft, vendor, optics):
    aircraft.vendor, aircraft.optics = vendor, optics
    assert bench.source().lens() is None


def test_the_stated_lens_wins(bench):
    assert bench.source(geotag=STATED).lens().fx_px == pytest.approx(500)


def test_the_lens_follows_a_focal_length_that_changes(bench, aircraft):
    def zoom(command):
        aircraft.optics = (50 + command.param2, *aircraft.optics[1:])
        return aircraft.obey(command)

    aircraft.handlers[531] = zoom
    assert bench.source(zoom_percent=100).lens().fx_px == pytest.approx(60000)
    assert bench.source(zoom_percent=0).lens().fx_px == pytest.approx(20000)
    source = bench.source()
    source.lens()
    aircraft.optics = (100, *aircraft.optics[1:])  # The pilot has zoomed.
    source.aim()
    assert source.lens().fx_px == pytest.approx(40000)


def test_the_lens_follows_the_zoom(bench, aircraft):
    aircraft.zoomed_hfov_deg = math.degrees(2 * math.atan(0.25))
    reported = bench.source(geotag=STATED, zoom_percent=40)
    stated = bench.source(geotag=STATED, zoom_percent=40, zoom_factor=3)
    for source, fx_px in ((reported, 2000), (stated, 1500)):
        source.aim()
        assert source.capture().lens.fx_px == pytest.approx(fx_px)
    assert aircraft.zoom_percent == 40


@pytest.mark.parametrize("zooms", [True, False])
def test_an_unknown_zoom_gives_no_lens(bench, aircraft, caplog, zooms):
    if not zooms:
        aircraft.handlers[531] = lambda _: UNSUPPORTED
    source = bench.source(zoom_percent=40, zoom_factor=None if zooms else 3)
    source.aim()
    source.aim()
    assert source.lens() is None
    assert caplog.text.count("cannot be placed") == 1
