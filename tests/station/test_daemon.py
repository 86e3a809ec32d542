"""The daemon as a process, against the simulator and Mosquitto."""

import json
import math
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, TimeoutError
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

import pytest

from edge.demo.score import score
from edge.demo.station_process import StationProcess
from edge.errors import UserError
from edge.link.mavlink import mav
from edge.ports import free_port
from edge.records import Position
from edge.settings.station import Settings
from edge.sim.options import SimOptions
from edge.sim.simulator import Simulator
from edge.station import daemon
from edge.store import Store
from tests.support.commands import cropscout, json_lines
from tests.support.live import live
from tests.support.mosquitto import Mosquitto, Subscriber, wait_until
from tests.support.scouted import diseased, frame_at

READ_ONLY = {
    mav.MAV_CMD_SET_MESSAGE_INTERVAL,
    mav.MAV_CMD_REQUEST_MESSAGE,
    521,
    522,
    525,
    527,
    2504,
}
CAMERA_AND_GIMBAL = {1000, 1001, 2000, 530, 531, 532}


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


def replayed(state):
    return [
        json_lines(cropscout("replay", tlog, "--json"))[-1]
        for tlog in sorted(state.glob("tlogs/*"))
    ]


def fly_on(flight, simulated_s):
    until_s = flight.sim.state.at_s + simulated_s
    flight.sim.wait_until(lambda: flight.sim.state.at_s > until_s)


@pytest.mark.parametrize(("autopilot", "transfer"), [("ardupilot", "http"), ("px4-1.15", "ftp")])
def test_a_survey_completes_with_a_fifth_of_all_packets_lost(state, broker, autopilot, transfer):
    settings = {"flight": {"max_stops": 3}}
    with (
        Subscriber(broker.port) as seen,
        live(state, broker, settings, autopilot=autopilot, transfer=transfer, loss=0.2) as flight,
    ):
        flight.start()
        status = flight.wait_for_state("idle")
        assert status["message"] == "Survey complete: over launch, land now"
        assert status["frames"] >= 3
        assert status["simulated"]
        assert math.dist(flight.sim.state.xy, flight.sim.field.launch_xy) < 3
        assert {heard.command for heard in flight.ours} <= {
            192,
            None,
            *READ_ONLY,
            *CAMERA_AND_GIMBAL,
        }
        assert {h.message.get_type() for h in flight.ours if h.command is None} <= {"STATUSTEXT"}
        under_way = [s for s in flight.sim.track if s.at_s > flight.repositions[0].at_s]
        assert min(each.above_canopy_m for each in under_way) >= 5
        wait_until(lambda: any("land now" in (s["message"] or "") for s in seen.json("status")))
        assert seen.json("drones/1/waypoint")[-1]["purpose"] == "home"
        assert seen.json("drones/1/position")
    (totals,) = replayed(state)
    assert totals["reproduced"]
    assert totals["commands"] >= 10


@pytest.mark.parametrize("autopilot", ["ardupilot", "px4"])
def test_the_pilot_always_wins(state, broker, autopilot):
    def stays_silent(reason):
        assert reason in flight.wait_for_state("paused")["message"]
        fly_on(flight, 3)
        sent = len(flight.repositions)
        with flight.sim.control() as drone:
            drone.lose_ground_station(False)
            drone.switch_mode("guided")
        fly_on(flight, 20)
        assert len(flight.repositions) == sent
        flight.station.start_when_ready("resume")
        flight.wait_until_crossing()

    with live(state, broker, {"flight": {"policy": "random"}}, autopilot=autopilot) as flight:
        flight.start()
        flight.wait_until_crossing()
        with flight.sim.control() as drone:
            drone.switch_mode("position")
        stays_silent("Survey paused")
        assert "Survey paused" in flight.told

        with flight.sim.control() as drone:
            lat, lon, alt_amsl_m = drone.state.position
            drone.send_target(Position(lat, lon, alt_amsl_m + 5))
        stays_silent("a target that we did not send")

        assert flight.station.ask("pause")["message"] == "Survey paused by the technician"
        halt = flight.repositions[-1].message
        flight.sim.wait_until(lambda: flight.sim.state.speed_m_s < 0.1)
        fly_on(flight, 10)
        halted_xy = flight.sim.field.frame.to_xy(halt.x / 1e7, halt.y / 1e7)
        assert math.dist(flight.sim.state.xy, halted_xy) < 3

        assert flight.survey("resume")["survey"] == "surveying"
        with flight.sim.control() as drone:
            drone.set_parameter("FENCE_ENABLE" if autopilot == "ardupilot" else "GF_ACTION", 0)
        assert "the fence" in flight.wait_for_state("paused")["message"]
        refused = flight.command("survey", "resume")
        assert (refused.returncode, refused.stdout) == (2, "")
        assert "The fence is off" in refused.stderr
        assert flight.survey("stop")["survey"] == "idle"
        assert all(heard.message.param2 == 0 for heard in flight.repositions)
    assert replayed(state)[0]["reproduced"]


@pytest.mark.parametrize("autopilot", ["ardupilot", "px4"])
def test_it_does_not_mask_the_loss_of_the_pilots_ground_station(state, broker, autopilot):
    with live(state, broker, autopilot=autopilot) as flight:
        flight.start()
        with flight.sim.control() as drone:
            drone.lose_ground_station()
        assert flight.wait_for_state("paused")["message"].startswith("Survey paused")
        assert flight.sim.state.failsafes


def test_it_stops_its_heartbeats_when_ardupilot_would_take_them_for_the_pilots(state, broker):
    with live(state, broker) as flight:
        flight.start()
        with flight.sim.control() as drone:
            drone.set_parameter("FS_GCS_TIMEOUT", 30)
            drone.set_parameter("SYSID_MYGCS", 250)
        flight.sim.wait_until(lambda: flight.sim.state.failsafes)
        flight.wait_for_state("paused")
        with pytest.raises(UserError, match="would hide its loss"):
            flight.station.ask("resume")


def test_a_corrupt_frame_a_lost_link_and_an_absent_broker_are_survived(state, tmp_path):
    broker = Mosquitto(tmp_path)
    with live(state, broker) as flight:
        with flight.sim.control() as drone:
            drone.spoil_next_frame("corrupt")
            drone.spoil_next_frame("blur")
        flight.start()
        flight.station.wait_for(lambda status: status["frames"] >= 3)
        first, second, third = flight.sim.shots[:3]
        assert max(math.dist(first.position[:2], s.position[:2]) for s in (second, third)) < 2e-5

        flight.sim.cut_link()
        flight.station.wait_for(lambda status: status["link_losses"])
        flight.sim.restore_link()
        flight.station.wait_for(lambda status: status["link"] == "up")
        assert "link" in flight.wait_for_state("paused")["message"]
        flight.station.start_when_ready("resume")
        flight.station.wait_for(lambda status: status["outbox_depth"], 200)
        flight.station.ask("pause")

        status = flight.survey("status")
        counts = ("corrupt_frames", "cannot_tell_frames", "link_losses", "broker_outages")
        assert [status[count] for count in counts] == [1, 1, 1, 1]
        log = flight.station.log.read_text()
        faults = [line for line in log.splitlines() if not line.startswith("INFO")]
        assert [sum(word in line for line in faults) for word in ("corrupt", "link", "roker")] == [
            1,
            1,
            1,
        ]

        flight.station.process.send_signal(signal.SIGSTOP)
        with broker, Subscriber(broker.port) as seen:
            flight.station.process.send_signal(signal.SIGCONT)
            seen.wait_for("alerts", status["outbox_depth"])
            alerts = seen.json("alerts")
        assert all(alert["simulated"] for alert in alerts)
        result = score(flight.sim.field, flight.sim.shots, alerts)
        assert (result.hotspots_found > 0, result.false_alerts) == (True, 0)


def test_a_restart_ends_authority_and_resume_repeats_no_stop(state, broker):
    with live(state, broker, {"flight": {"max_stops": 4}}) as flight:
        flight.start()
        flight.station.wait_for(lambda status: status["waypoints"] == 3)
        flight.station.process.kill()
        flight.station.process.wait()
        fly_on(flight, 2)
        sent = len(flight.repositions)
        flight.station.__enter__()
        status = flight.station.wait_for(
            lambda status: status["link"] == "up" and status["backend"]
        )
        fly_on(flight, 20)
        assert (status["survey"], len(flight.repositions)) == ("paused", sent)

        flight.station.start_when_ready("resume")
        flight.wait_for_state("idle")
        places = [flight.sim.field.frame.to_xy(*shot.centre) for shot in flight.sim.shots]
        assert len(places) == 4
        assert min(math.dist(a, b) for i, a in enumerate(places) for b in places[:i]) > 5


def test_a_low_battery_brings_it_home_and_tells_the_pilot(state, broker, tmp_path):
    (tmp_path / "key").write_text("ab" * 32)
    settings = {"link": {"signing_key_file": str(tmp_path / "key")}}
    with live(state, broker, settings, signing_key=b"\xab" * 32) as flight:
        flight.start()
        flight.station.wait_for(lambda status: status["frames"])
        with flight.sim.control() as drone:
            drone.set_battery(27)
        assert flight.wait_for_state("paused")["message"] == "Battery low: over launch, land now"
        flight.sim.wait_until(lambda: "land now" in flight.told)
        assert math.dist(flight.sim.state.xy, flight.sim.field.launch_xy) < 3


def test_listening_analyses_a_mission_and_commands_nothing(state, broker):
    with live(state, broker, pilot="mission", speedup=3) as flight:
        name = flight.sim.field.record.name
        assert flight.survey("start", "--field", name, "--listen-only")["survey"] == "listening"
        flight.station.wait_for(lambda status: status["frames"] >= 3)
        flight.survey("stop")
        assert {heard.command for heard in flight.ours} <= READ_ONLY
    with Store(state) as store:
        centres = [seen.centre for seen in store.field_observations(name)]
    to_xy = flight.sim.field.frame.to_xy
    for centre in centres:
        assert min(math.dist(to_xy(*centre), to_xy(*shot.centre)) for shot in flight.sim.shots) < 3


def test_a_lens_too_short_for_any_disease_is_refused_and_a_longer_one_named(state, broker):
    settings = {"geotag": {"lens": {"width_px": 1920, "height_px": 1080, "hfov_deg": 80}}}
    with live(state, broker, settings) as flight:
        flight.sim.wait_until(lambda: flight.sim.ready)

        def refusal():
            start = ("survey", "start", "--field", flight.sim.field.record.name)
            return flight.command(*start, "--highest-ground-m", 0).stderr

        wait_until(lambda: "common_rust needs a lens of 207 mm" in refusal())
        assert (flight.repositions, flight.survey("status")["survey"]) == ([], "idle")


def test_sigterm_halts_the_aircraft_and_stops_cleanly(state, broker):
    with Subscriber(broker.port) as seen, live(state, broker, speedup=6) as flight:
        flight.start()
        flight.wait_until_crossing()
        sent = len(flight.repositions)
        flight.station.process.terminate()
        assert flight.station.process.wait(30) == 0
        assert len(flight.repositions) > sent
        assert "the station is stopping" in flight.told
        wait_until(lambda: seen.payloads("available")[-1] == b"offline")


@pytest.fixture
def notices(monkeypatch):
    name = f"cropscout-test-{free_port()}"
    monkeypatch.setenv("NOTIFY_SOCKET", f"@{name}")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{name}")
        manager.settimeout(60)
        yield manager


def alone():
    return {"link": {"address": f"udpin:127.0.0.1:{free_port()}"}, "mqtt": {"port": free_port()}}


def test_it_tells_systemd_and_keeps_its_state_folder_to_itself(tmp_path, notices, monkeypatch):
    folder = tmp_path / ("deep" * 40)
    folder.mkdir()
    with StationProcess(folder, alone()) as station:
        assert [notices.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        notices.settimeout(0)
        second = cropscout("run", "--config", station.config)
        assert second.returncode == 2
        assert "already running" in second.stderr
        assert station.ask("status")["link"] == "down"
    assert station.process.returncode == 0
    assert "No station is running" in cropscout("survey", "status", "--state", folder).stderr


def test_a_dead_worker_starves_the_watchdog_and_ends_the_daemon(tmp_path, notices, monkeypatch):
    monkeypatch.setattr(daemon.CameraWork, "step", lambda _: 1 / 0)
    assert not daemon.run_station(Settings(state_dir=tmp_path, **alone()), threading.Event())
    assert notices.recv(99) == b"READY=1"
    notices.settimeout(0)
    with pytest.raises(BlockingIOError):
        notices.recv(99)


def test_systemd_accepts_the_unit(tmp_path):
    unit = (Path(__file__).parents[2] / "systemd" / "cropscout.service").read_text()
    installed = Path(sys.executable).with_name("cropscout")
    (tmp_path / "cropscout.service").write_text(
        unit.replace("/opt/cropscout/bin/cropscout", str(installed))
    )
    result = subprocess.run(
        ["systemd-analyze", "verify", tmp_path / "cropscout.service"],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert "cropscout" not in result.stderr


def test_a_pause_beats_a_start_that_is_still_under_way(state, broker):
    with live(state, broker) as flight, ThreadPoolExecutor() as background:
        flight.start()
        flight.station.ask("pause")
        flight.sim.wait_until(lambda: flight.sim.state.speed_m_s < 0.1)
        fly_on(flight, 15)
        sent = len(flight.repositions)
        with flight.sim.control():  # The aircraft answers nothing while it is held.
            resuming = background.submit(flight.station.ask, "resume")
            with pytest.raises(TimeoutError):
                resuming.result(0.7)
            flight.station.ask("pause")
        with pytest.raises(UserError):
            resuming.result()
        assert (len(flight.repositions), flight.survey("status")["survey"]) == (sent, "paused")


def test_distance_triggering_left_over_from_a_mission_spoils_no_stop(state, broker):
    with live(state, broker, {"flight": {"max_stops": 3}}, pilot="mission") as flight:
        flight.sim.wait_until(lambda: flight.sim.shots)
        with flight.sim.control() as drone:
            drone.switch_mode("guided")
        flight.start()
        status = flight.wait_for_state("idle")
        assert len(flight.sim.shots) > status["frames"] + 3
    with Store(state) as store:
        names = [seen.file for seen in store.field_observations(flight.sim.field.record.name)]
    heights_m = [s.view.height_m for s in flight.sim.shots if Path(s.path).name in names]
    assert heights_m == pytest.approx([5.5] * 3, abs=0.5)


def test_a_listener_records_another_aircrafts_mission_and_commands_nothing(state, tmp_path):
    port = free_port(socket.SOCK_DGRAM)
    (tmp_path / "second.yaml").write_text(f"link: {{address: 'udpin:127.0.0.1:{port}'}}")
    sim = Simulator(SimOptions(f"udpout:127.0.0.1:{port}", pilot="mission", speedup=3))
    name = sim.field.record.name
    words = ("survey", "listen", "--field", name, "--config", tmp_path / "second.yaml", "--json")
    with Store(state) as store:
        store.fields.add(sim.field.record)
        command = [sys.executable, "-m", "edge", *words, "--state", state]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as listener:
            try:
                assert b"Listening" in listener.stderr.readline()
                with sim:
                    wait_until(lambda: store.surveys.last_frame(name))
            finally:
                listener.terminate()
            assert json.loads(listener.communicate()[0])["frames"] >= 1
        centre = sim.field.frame.to_xy(*next(store.field_observations(name)).centre)
    assert min(math.dist(centre, sim.field.frame.to_xy(*shot.centre)) for shot in sim.shots) < 3
    assert {h.command for h in sim.commands if h.sender.component in (191, 194)} <= READ_ONLY


def test_a_flight_hears_what_others_record_and_still_replays(state, broker):
    with Subscriber(broker.port) as seen, live(state, broker) as flight, Store(state) as store:
        flight.start()
        name, place = flight.sim.field.record.name, flight.sim.field.patches[0].centre
        theirs = frame_at(None, diseased(), datetime.now(timezone.utc), simulated=True)
        store.record(replace(theirs, field=name, centre=place))
        wait_until(lambda: any(b'["Seen"' in log.read_bytes() for log in state.glob("tlogs/*")))
        flight.station.wait_for(lambda status: status["frames"])
        own = flight.station.ask("pause")["frames"]
        wait_until(lambda: any(s["frames"] > own for s in seen.json(f"fields/{name}/summary")))
        assert next(store.survey_observations(store.surveys.current().id)).sampling.representative
    assert replayed(state)[0]["reproduced"]
