"""Heat, power mode, the clock and stopping."""

import os
import subprocess
import sys
import threading
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from edge import clock
from edge.demo.station_process import StationProcess
from edge.link.mavlink import Received, mav
from edge.ports import free_port
from edge.scout.aircraft import Aircraft, Gps
from edge.settings.station import Settings
from edge.sim.options import SimOptions
from edge.sim.simulator import Simulator
from edge.station import board, control, gps_time
from edge.station.daemon import run_station
from edge.station.gps_time import GpsTime
from edge.station.heat import TOO_HOT, Heat
from edge.store import Store
from edge.vision.bundle import SHIPPED
from tests.support.board import give_power_mode, set_zone
from tests.support.live import live
from tests.support.mosquitto import Mosquitto, wait_until
from tests.support.small_bundle import write_small_bundle

GPS_S = 1_900_000_000.0
FIXED = Aircraft(0.0, gps=Gps(True, 12, 1.0, 1.0))


def test_offline_zones_and_a_laptops_are_passed_over(tmp_path):
    assert board.temperature_c(tmp_path) is None
    for kind, reading_c in {"cv0-thermal": -256, "gpu-thermal": 61.5, "x86_pkg_temp": 99}.items():
        set_zone(tmp_path, reading_c, kind)
    (set_zone(tmp_path, 0, "cv1-thermal") / "temp").write_text("")
    assert (board.chip_temperature_c(tmp_path), board.temperature_c(tmp_path)) == (61.5, 99)


def test_heat_has_levels_that_do_not_flap():
    heat, levels = Heat(90), []
    for reading_c in (89, 90, 86, None, 97, 93, 91, 84, 89):
        heat.note_temperature(reading_c)
        levels.append(heat.level[0])
    assert "".join(levels) == "nhhhcchnn"


def test_a_hot_station_rests_three_times_as_long_as_it_works_but_sees_every_stop():
    heat = Heat(90)
    heat.note_work(10, 12)
    assert not heat.sheds(13, at_stop=False)
    heat.note_temperature(91)
    assert [heat.sheds(at_s, at_stop=False) for at_s in (13, 17.9, 18.1)] == [True, True, False]
    assert not heat.sheds(13, at_stop=True)
    heat.note_temperature(97)
    assert heat.sheds(100, at_stop=True)


@pytest.fixture
def hot_flight(tmp_path, monkeypatch):
    give_power_mode(tmp_path, monkeypatch, "25W")
    set_zone(tmp_path, 50)
    vision = {"bundles": {"maize": str(write_small_bundle(tmp_path / "bundle"))}}
    settings = {"board": {"thermal_dir": str(tmp_path)}, "vision": vision}
    return lambda **options: live(tmp_path / "state", Mosquitto(tmp_path), settings, **options)


def test_frames_shed_for_heat_are_recorded_as_not_seen(hot_flight, tmp_path):
    set_zone(tmp_path, 98)
    with hot_flight(pilot="mission", speedup=6) as flight:
        name = flight.sim.field.record.name
        flight.station.start_when_ready("start", field=name, highest_ground_m=0, listen_only=True)
        status = flight.station.wait_for(lambda status: status["shed_frames"] >= 2)
        keys = ("frames", "heat", "temperature_c", "power_mode")
        assert [status[key] for key in keys] == [0, "critical", 98, "25W"]
        set_zone(tmp_path, 60)
        assert flight.station.wait_for(lambda status: status["frames"])["heat"] == "normal"
        assert flight.station.log.read_text().count("too hot (98 C)") == 1
    with Store(tmp_path / "state") as store:
        shed = next(store.field_observations(name))
    assert (shed.diagnosis.verdict, shed.diagnosis.reason) == ("cannot_tell", TOO_HOT)
    assert not shed.area_m2


def test_a_station_about_to_shut_down_halts_the_aircraft_first(hot_flight, tmp_path):
    with hot_flight() as flight:
        flight.start()
        set_zone(tmp_path, 98)
        assert "the station is too hot" in flight.wait_for_state("paused")["message"]
        flight.sim.wait_until(lambda: "too hot" in flight.told)


def test_a_step_down_shows_in_the_log_and_the_status(hot_flight, tmp_path, monkeypatch):
    (tmp_path / "tensorrt.py").write_text("__version__ = '8.5.2'")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    with hot_flight() as flight:
        status = flight.station.ask("status")
        assert "maize-classifier steps down to the CPU" in flight.station.log.read_text()
    assert status["engines"]["maize-classifier"] == status["backend"] != "tensorrt"
    assert "maize-classifier: TensorRT 8.5.2 is too old" in status["stepped_down"]


@pytest.fixture
def system(monkeypatch):
    """A system clock of the test's own, with no network. The real one is never set."""
    system = SimpleNamespace(now_s=86_400.0, synchronised=False)
    stand_in = SimpleNamespace(**vars(time))
    stand_in.time = lambda: system.now_s
    stand_in.clock_settime = lambda _, utc_s: setattr(system, "now_s", utc_s)
    monkeypatch.setattr(clock, "time", stand_in)
    monkeypatch.setattr(gps_time, "time", stand_in)
    monkeypatch.setattr(clock, "is_synchronised", lambda: system.synchronised)
    yield system
    clock.correct_utc(None)


def told(times_s, aircraft=FIXED, flying=False, sets_system_clock=True, age_s=0):
    watch = GpsTime(sets_system_clock)
    for utc_s in times_s:
        message = mav.MAVLink_system_time_message(round(utc_s * 1e6), 0)
        watch.note(Received(clock.station_s() - age_s, message), aircraft)
    watch.update(flying)
    return watch


def test_gps_time_sets_an_idle_stations_clock_forward(system):
    assert told([GPS_S - 1, GPS_S, GPS_S - 0.5]).source == "gps"
    assert system.now_s == pytest.approx(GPS_S, abs=0.4)


@pytest.mark.parametrize(
    ("start_s", "options"),
    [(1e5, {"flying": True}), (1e5, {"sets_system_clock": False}), (GPS_S + 3600, {})],
    ids=["in flight", "not allowed", "backwards"],
)
def test_records_are_right_where_the_system_clock_must_stay(system, start_s, options):
    system.now_s = start_s
    told([GPS_S] * 3, **options)
    assert system.now_s == start_s
    assert clock.utc_now().timestamp() == pytest.approx(GPS_S, abs=1)


@pytest.mark.parametrize(
    ("times_s", "options"),
    [
        ([GPS_S] * 2, {}),
        ([GPS_S, GPS_S + 1e6, GPS_S], {}),
        ([0] * 3, {}),
        ([GPS_S - 1024 * 7 * 86_400] * 3, {}),
        ([1e13] * 3, {}),
        ([GPS_S] * 3, {"age_s": 60}),
        ([GPS_S] * 3, {"aircraft": Aircraft(0.0)}),
        ([GPS_S] * 3, {"aircraft": replace(FIXED, simulated=True)}),
    ],
    ids=["few", "erratic", "unset", "rolled over", "absurd", "stale", "no fix", "simulated"],
)
def test_a_doubtful_time_is_not_taken(system, times_s, options):
    assert told(times_s, **options).source == "unchecked"
    assert clock.utc_now().timestamp() == system.now_s == 86_400


def test_the_network_overrules_the_aircraft(system):
    watch = told([GPS_S] * 3, sets_system_clock=False)
    system.synchronised = True
    watch.update(False)
    assert (watch.source, clock.utc_now().timestamp()) == ("network", 86_400)


def test_a_station_that_wakes_in_1970_records_the_aircrafts_time(system, tmp_path, monkeypatch):
    note = GpsTime.note
    monkeypatch.setattr(
        GpsTime, "note", lambda self, got, craft: note(self, got, replace(craft, simulated=False))
    )
    port, began_s = free_port(), time.time()
    settings = Settings(
        state_dir=tmp_path,
        link={"address": f"udpin:127.0.0.1:{port}"},
        mqtt={"port": free_port()},
        vision={"bundles": {"maize": write_small_bundle(tmp_path / "bundle")}},
    )
    sim = Simulator(SimOptions(f"udpout:127.0.0.1:{port}", pilot="mission", speedup=2))
    name, stopping = sim.field.record.name, threading.Event()
    station = threading.Thread(target=run_station, args=(settings, stopping))
    with Store(tmp_path) as store, sim:
        store.fields.add(sim.field.record)
        station.start()
        try:
            wait_until((tmp_path / "control.sock").exists)
            sim.wait_until(lambda: sim.state.at_s > 2)
            wait_until(lambda: control.ask(tmp_path, "status")["clock"] == "gps")
            control.ask(tmp_path, "start", field=name, highest_ground_m=0, listen_only=True)
            [seen, *_] = wait_until(lambda: list(store.field_observations(name)))
        finally:
            stopping.set()
            station.join()
        for moment in (store.surveys.current().started_at, seen.observed_at):
            assert began_s < moment.timestamp() < time.time() + sim.state.at_s
    assert system.now_s == 86_400


def test_the_process_ends_cleanly_while_a_thread_is_inside_a_model():
    program = f"""
import threading, time, numpy
from edge.station.worker import end_process
from edge.vision.backends.cpu import CpuGraph
from edge.vision.backends.graph import input_specs
path = {str(SHIPPED / "maize" / "enhancement.onnx")!r}
graph, pixels = CpuGraph(path), numpy.zeros(input_specs(path)["pixels"].shape, "uint8")
def work():
    while True:
        graph.run({{"pixels": pixels}})
threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)
end_process(3)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (3, "")


def test_a_model_that_is_slow_to_load_holds_up_neither_start_nor_stop(tmp_path):
    (tmp_path / "bundle").mkdir()
    os.mkfifo(tmp_path / "bundle" / "manifest.json")
    with Store(tmp_path) as store:
        store.fields.add(Simulator(SimOptions()).field.record)
    settings = {
        "link": {"address": f"udpin:127.0.0.1:{free_port()}"},
        "mqtt": {"port": free_port()},
        "vision": {"bundles": {"maize": "bundle"}},
    }
    with StationProcess(tmp_path, settings) as station:
        assert station.wait_for(lambda status: True)["backend"] is None
    assert station.process.returncode == 0
    assert "Traceback" not in station.log.read_text()
