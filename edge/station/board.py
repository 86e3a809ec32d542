"""The health of the computer that the station runs on."""

import contextlib
import shutil
from pathlib import Path


def free_disk_mb(folder: Path) -> int:
    return shutil.disk_usage(folder).free // 1_000_000


def temperature_c() -> float | None:
    """The hottest thermal zone. A Jetson's offline zones fail to read, or give -256."""
    readings_c = []
    for zone in Path("/sys/class/thermal").glob("thermal_zone*/temp"):
        with contextlib.suppress(OSError, ValueError):
            readings_c.append(int(zone.read_bytes() or b"") / 1000)
    return max((reading for reading in readings_c if reading > -100), default=None)
