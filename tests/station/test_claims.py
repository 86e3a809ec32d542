import threading

import pytest

from edge.errors import UserError
from edge.settings.station import Settings
from edge.station.claims import sole_link
from edge.station.listener import listen


def linked(state, address, vehicle_id=None):
    return Settings(state_dir=state, link={"address": address, "vehicle_id": vehicle_id})


@pytest.mark.parametrize(("address", "other"), [("udpin:127.0.0.1:9", 2), ("tcp:127.0.0.1:9", 1)])
def test_a_listener_refuses_the_stations_own_link(tmp_path, address, other):
    with sole_link(linked(tmp_path, address, 1)), pytest.raises(UserError, match="already uses"):
        listen(linked(tmp_path, address, other), "north", None, threading.Event())


def test_two_aircraft_may_share_a_router(tmp_path):
    first, second = (linked(tmp_path, "tcp:127.0.0.1:9", vehicle_id) for vehicle_id in (1, 2))
    with sole_link(first), sole_link(second), pytest.raises(UserError), sole_link(second):
        pass
