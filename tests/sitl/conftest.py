import os

import pytest


@pytest.fixture
def addresses():
    """The station's and the pilot's endpoints of a simulator that is already running."""
    try:
        return os.environ["SITL_STATION"], os.environ["SITL_PILOT"]
    except KeyError:
        pytest.skip("set SITL_STATION and SITL_PILOT to a running autopilot simulator's addresses")
