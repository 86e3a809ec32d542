"""The real daemon, the simulator and Mosquitto, joined on loopback."""

import contextlib
import socket
from dataclasses import dataclass

from edge.demo.station_process import StationProcess
from edge.link.mavlink import mav
from edge.ports import free_port
from edge.sim.options import SimOptions
from edge.sim.simulator import Simulator
from edge.store import Store
from tests.support.commands import cropscout, json_lines


@dataclass
class Live:
    sim: Simulator
    station: StationProcess

    def start(self, **options):
        self.sim.wait_until(lambda: self.sim.ready)
        name = self.sim.field.record.name
        return self.station.start_when_ready("start", field=name, highest_ground_m=0.0, **options)

    def command(self, *words):
        return cropscout(*words, "--config", self.station.config, "--json")

    def survey(self, *words):
        return json_lines(self.command("survey", *words))[-1]

    def wait_until_crossing(self):
        self.sim.wait_until(lambda: self.sim.state.speed_m_s > 3.5)

    def wait_for_state(self, state):
        return self.station.wait_for(lambda status: status["survey"] == state, 200)

    @property
    def ours(self):
        """Every command that the aircraft had from the station."""
        return [heard for heard in self.sim.commands if heard.sender.component in (191, 194)]

    @property
    def repositions(self):
        return [heard for heard in self.ours if heard.command == mav.MAV_CMD_DO_REPOSITION]

    @property
    def told(self):
        return " ".join(h.message.text for h in self.ours if h.message.get_type() == "STATUSTEXT")


@contextlib.contextmanager
def live(folder, broker, settings=None, **options):
    port = free_port(socket.SOCK_DGRAM)
    sim = Simulator(
        SimOptions(f"udpout:127.0.0.1:{port}", **{"speedup": 12, "endurance_min": 200, **options})
    )
    with Store(folder) as store:
        store.fields.add(sim.field.record)
    settings = {**(settings or {}), "mqtt": {"port": broker.port}}
    settings["link"] = {**settings.get("link", {}), "address": f"udpin:127.0.0.1:{port}"}
    station = StationProcess(folder, settings)
    try:
        with station:
            assert station.wait_for(lambda now: now["backend"] or now["message"])["backend"]
            with sim:
                yield Live(sim, station)
    finally:
        print(station.log.read_text())
