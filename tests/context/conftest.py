import pytest

from edge.store import Store
from tests.support.context import FIELD


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "state") as store:
        store.fields.add(FIELD)
        yield store
