"""Against the simulated aircraft, whose record of its own shots is the truth."""

import contextlib
import socket

import pytest

from edge.frames.photo_files import is_whole
from edge.frames.sources import open_source
from edge.link.commands import send_command
from edge.link.connection import Link
from edge.link.mavlink import mav
from edge.ports import free_port
from edge.settings.station import Settings
from edge.sim.options import SimOptions
from edge.sim.simulator import Simulator
from tests.support.bench_camera import wait_for


@contextlib.contextmanager
def flying(camera=None, **options):
    port = free_port(socket.SOCK_DGRAM)
    settings = Settings(link={"address": f"udpin:127.0.0.1:{port}"}, camera=camera)
    options = SimOptions(address=f"udpout:127.0.0.1:{port}", area_ha=1, speedup=8, **options)
    with (
        Link(settings.link) as link,
        contextlib.closing(open_source(link, settings)) as source,
        Simulator(options) as sim,
    ):
        sim.wait_until(lambda: sim.ready and link.autopilot, timeout_s=120)
        stream = (mav.MAVLINK_MSG_ID_GIMBAL_DEVICE_ATTITUDE_STATUS, 200_000)
        with link.listen("GIMBAL_DEVICE_ATTITUDE_STATUS") as statuses:
            send_command(link, link.autopilot, mav.MAV_CMD_SET_MESSAGE_INTERVAL, *stream, tries=20)
            assert statuses.get(60)
        yield sim, source


def stop(sim, source):
    first = len(sim.shots)
    source.aim()
    frame = source.capture()
    (shot,) = [shot for shot in sim.shots[first:] if shot.path.endswith(frame.name)]
    assert is_whole(frame.image)
    assert frame.lens.fx_px == pytest.approx(shot.view.focal_px)
    assert shot.view.centre() == pytest.approx(shot.view.xy, abs=1.5)
    return shot


def test_stops_with_a_zoom_and_spoilt_announcements():
    with flying(camera={"zoom_percent": 50}) as (sim, source):
        lens = source.lens()
        for fault in ("duplicate", "drop_announcement"):
            with sim.control() as drone:
                drone.spoil_next_frame(fault)
            shot = stop(sim, source)
            assert shot.fault == fault
        assert lens.fx_px == pytest.approx(shot.view.focal_px)


def test_a_stop_by_ftp_with_a_fifth_of_the_packets_lost():
    with flying(autopilot="px4", transfer="ftp", loss=0.2) as (sim, source):
        stop(sim, source)


@pytest.mark.parametrize("autopilot", ["ardupilot", "px4"])
def test_listening_to_a_mission(autopilot):
    with flying(autopilot=autopilot, pilot="mission") as (sim, source):
        frames = [wait_for(lambda: source.poll(0.2), 120) for _ in range(3)]
        assert [f"/DCIM/{frame.name}" for frame in frames] == [s.path for s in sim.shots[:3]]
        assert all(frame.exposure for frame in frames)
        ours = {heard.command for heard in sim.commands if heard.sender.system == 250}
        assert not ours & {2000, 203, 1000, 1001, 531, 532}
