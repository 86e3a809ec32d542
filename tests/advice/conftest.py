import pytest

from edge.advice.adviser import advising_store
from edge.settings.station import Settings
from tests.support.context import FIELD


@pytest.fixture
def store(tmp_path):
    with advising_store(Settings(state_dir=tmp_path / "state")) as store:
        store.fields.add(FIELD)
        yield store
