from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import edge  # noqa: F401  Turns off ONNX Runtime telemetry before a test imports it.

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Public photos, flight logs and boundaries, which are kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    return folder
