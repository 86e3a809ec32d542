import socket

from edge.ports import free_port
from edge.scout.guard import LOST_S
from edge.settings.station import Settings
from edge.sim.options import SimOptions
from edge.sim.simulator import Simulator
from edge.station.flight_log import FlightLog
from edge.station.flight_loop import FlightLoop


def test_a_lost_link_is_counted_by_the_one_thread_that_never_waits_for_the_radio(tmp_path, caplog):
    place = f"127.0.0.1:{free_port(socket.SOCK_DGRAM)}"
    settings = Settings.model_validate({"link": {"address": f"udpin:{place}"}})
    loop = FlightLoop(settings, FlightLog(tmp_path), lambda _: None)

    def step_until(heard):
        while (loop.aircraft.link_age_s <= LOST_S) != heard:
            loop.step()

    with loop.link, Simulator(SimOptions(f"udpout:{place}", "px4", pilot="none")) as vehicle:
        step_until(heard=True)
        vehicle.cut_link()
        step_until(heard=False)
        vehicle.restore_link()
        step_until(heard=True)
    assert loop.link_losses == 1
    assert caplog.text.count("The link to the aircraft is lost") == 1
