"""A whole survey against real flight code. docs/safety.md says how to run it.

The autopilot's own gimbal points and its own trigger fires. Each trigger makes a painted photo
appear in a folder, as a camera with a network share would.
"""

import contextlib
import math
import socket
import threading

import pytest
import shapely
from PIL import Image

from edge.demo.station_process import StationProcess
from edge.errors import UserError
from edge.geo.local import LocalFrame
from edge.link.mavlink import mav
from edge.link.tlog import read_tlog
from edge.ports import free_port
from edge.records import Field, LatLon
from edge.sim.options import SimOptions
from edge.sim.simulator import Simulator
from edge.store import Store
from tests.support.commands import cropscout, json_lines
from tests.support.mosquitto import Mosquitto, Subscriber, wait_until
from tests.support.painted import painted_frame
from tests.support.sitl_pilot import NotASimulatorError, Pilot

CANOPY_M = 2.0
FIELD = shapely.box(-15, -15, 84, 64)
FENCE = shapely.box(-40, -40, 66, 90)
KEEP_OUT, KEEP_OUT_M = shapely.Point(25, 25), 6.0
STOPS = 10


@contextlib.contextmanager
def camera(pilot, folder):
    folder.mkdir()
    photo = Image.fromarray(painted_frame("maize", "common_rust"))
    stopping = threading.Event()

    def shoot(reports):
        count = 0
        while not stopping.is_set():
            if reports.get(0.1):
                count += 1
                photo.save(folder / f"IMG_{count:04}.JPG", quality=92, comment=str(count))

    with pilot.link.listen("CAMERA_FEEDBACK", "CAMERA_IMAGE_CAPTURED") as reports:
        threading.Thread(target=shoot, args=(reports,), daemon=True).start()
        lens = {"width_px": photo.width, "height_px": photo.height}
        yield {**lens, "calibration_px": [13750, 13750, photo.width / 2, photo.height / 2]}
        stopping.set()


def commands_sent(state):
    (tlog,) = state.glob("tlogs/*")
    return [each.message for each in read_tlog(tlog) if each.kind == "COMMAND_INT"]


@pytest.mark.timeout(1500)
def test_a_survey_with_a_takeover_a_pause_a_fence_and_a_failsafe(addresses, tmp_path):
    station_address, pilot_address = addresses
    state = tmp_path / "state"
    with contextlib.ExitStack() as running:
        pilot = running.enter_context(Pilot(pilot_address))
        wait_until(lambda: pilot.track and pilot.position.lat)
        pilot.wait(15)
        home = pilot.position
        frame = LocalFrame(LatLon(home.lat, home.lon))
        corners = [frame.to_latlon(*corner) for corner in FENCE.exterior.coords[:-1]]
        pilot.upload_fence(
            [(mav.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION, 4, *corner) for corner in corners]
            + [(mav.MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION, KEEP_OUT_M, *frame.to_latlon(25, 25))]
        )
        # A failsafe's return must end in a hover, for the survey to go on.
        hover = (
            {"RTL_DESCEND_ALT": 15.0, "RTL_LAND_DELAY": -1.0}
            if pilot.is_px4
            else {"RTL_ALT_FINAL": 1500}
        )
        for name, value in hover.items():
            pilot.set(name, value)
        with Store(state) as store:
            store.fields.add(Field("sitl", "maize", frame.shape_to_lonlat(FIELD), CANOPY_M))
        broker = running.enter_context(Mosquitto(tmp_path))
        seen = running.enter_context(Subscriber(broker.port))
        lens = running.enter_context(camera(pilot, tmp_path / "card"))
        settings = {
            "link": {"address": station_address},
            "mqtt": {"port": broker.port},
            "flight": {"max_stops": STOPS},
            "camera": {"folder": str(tmp_path / "card")},
            "geotag": {"lens": lens, "mount": "gimbal" if pilot.is_px4 else "servo"},
        }
        station = StationProcess(state, settings)
        running.callback(lambda: print(station.log.read_text(), pilot.texts))
        running.enter_context(station)
        start = {"field": "sitl", "highest_ground_m": 0.0}

        def paused():
            return station.wait_for(lambda now: now["survey"] == "paused")["message"]

        def resume_until_crossing():
            frames = station.start_when_ready("resume")["frames"]
            station.wait_for(lambda now: now["frames"] > frames)
            wait_until(lambda: pilot.speed_m_s > 2)

        def stays_silent():
            pilot.wait(5)
            sent = len(commands_sent(state))
            pilot.hand_over()
            pilot.wait(10)
            assert (len(commands_sent(state)), station.ask("status")["survey"]) == (sent, "paused")

        station.wait_for(lambda now: now["link"] == "up" and now["backend"])
        with pytest.raises(UserError, match="not flying"):
            station.ask("start", **start)
        pilot.take_off(15)
        first = len(pilot.track)
        station.start_when_ready("start", **start)
        station.wait_for(lambda now: now["frames"])

        wait_until(lambda: pilot.speed_m_s > 2)
        assert station.ask("pause")["message"] == "Survey paused by the technician"
        pilot.wait(15)
        halt = commands_sent(state)[-1]
        halt_xy = frame.to_xy(halt.x / 1e7, halt.y / 1e7)
        assert math.dist(frame.to_xy(*pilot.position[:2]), halt_xy) < 1

        resume_until_crossing()
        pilot.take_over()
        assert paused().startswith("Survey paused")
        stays_silent()

        resume_until_crossing()
        pilot.lose_radio()
        wait_until(lambda: pilot.mode in ("RTL", "Return"))
        assert paused().startswith("Survey paused")
        pilot.lose_radio(False)
        pilot.wait(8)
        stays_silent()

        pilot.set("GF_ACTION" if pilot.is_px4 else "FENCE_ENABLE", 0)
        with pytest.raises(UserError, match="The fence is off"):
            station.ask("resume")
        pilot.set(*(("GF_ACTION", 3) if pilot.is_px4 else ("FENCE_ENABLE", 1)))

        station.start_when_ready("resume")
        status = station.wait_for(lambda now: now["survey"] in ("idle", "paused"), 900)
        flown = pilot.track[first:]
        assert status["message"] == "Survey complete: over launch, land now"
        assert math.hypot(*frame.to_xy(*pilot.position[:2])) < 2
        alert = seen.json("alerts")[0]

    track = shapely.MultiPoint([frame.to_xy(lat, lon) for lat, lon, _ in flown])
    lowest_m = min(each.alt_amsl_m for each in flown) - home.alt_amsl_m - CANOPY_M
    print(f"{status}\nlowest {lowest_m:.2f} m, {track.distance(KEEP_OUT):.1f} m from the keep-out")
    assert (FIELD & FENCE).buffer(-3).covers(track)
    assert track.distance(KEEP_OUT) > KEEP_OUT_M + 3
    assert lowest_m > 5
    assert (alert["disease"], alert["simulated"]) == ("common_rust", True)
    assert track.distance(shapely.Point(frame.to_xy(alert["lat"], alert["lon"]))) < 1
    (tlog,) = state.glob("tlogs/*")
    assert json_lines(cropscout("replay", tlog, "--json"))[-1]["reproduced"]


def test_the_pilot_touches_nothing_that_has_not_shown_itself_to_be_a_simulator():
    port = free_port(socket.SOCK_DGRAM)
    with Simulator(SimOptions(f"udpout:127.0.0.1:{port}", "px4", pilot="none")) as vehicle:
        with vehicle.control() as drone:
            drone.set_parameter("SYS_AUTOSTART", 4001)
        with pytest.raises(NotASimulatorError), Pilot(f"udpin:127.0.0.1:{port}"):
            pass
        assert vehicle.commands == []
