from contextlib import ExitStack

import pytest

from tests.support.bench_camera import Bench


@pytest.fixture
def bench():
    with ExitStack() as resources:
        yield Bench(resources)


@pytest.fixture
def aircraft(bench):
    return bench.aircraft


@pytest.fixture
def wired(monkeypatch):
    """An aircraft with no MAVLink camera of its own."""
    monkeypatch.setattr("edge.link.camera._HEARTBEAT_WAIT_S", 0.05)
    with ExitStack() as resources:
        yield Bench(resources, camera=False)


@pytest.fixture
def hurried(monkeypatch):
    """Shortens the waits that a fault has to run out."""
    monkeypatch.setattr("edge.frames.shutter._NUDGE_S", 0.2)
    monkeypatch.setattr("edge.frames.stills._RETRY_PAUSES_S", (0.01, 0.01))
    monkeypatch.setattr("edge.frames.stills._RESEND_WAIT_S", 0.1)
    monkeypatch.setattr("edge.frames.stills._COUNT_EVERY_S", 0.05)
