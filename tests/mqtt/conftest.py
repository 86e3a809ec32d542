import pytest

from edge.store import Store


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path) as store:
        yield store


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr("edge.mqtt.publisher.RETRY_S", (0.05, 0.1))
