"""The health of the computer that the station runs on."""

import contextlib
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

RELEASE_FILE = Path("/etc/nv_tegra_release")


def is_jetson() -> bool:
    return RELEASE_FILE.exists()


def free_disk_mb(folder: Path) -> int:
    """Of the disk that holds `folder`, or would hold it."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    return shutil.disk_usage(nearest).free // 1_000_000


def temperature_c(thermal_dir: Path) -> float | None:
    """The hottest thermal zone."""
    return max((reading for _, reading in _zones(thermal_dir)), default=None)


def chip_temperature_c(thermal_dir: Path) -> float | None:
    """The hottest of a Jetson's own zones. A laptop has none, and runs near 100 C by design."""
    zones = _zones(thermal_dir)
    return max((reading for kind, reading in zones if kind.endswith("-thermal")), default=None)


def power_mode() -> str | None:
    """A Jetson's, such as 15W or MAXN. The station only reads it."""
    try:
        answer = subprocess.run(
            [shutil.which("nvpmodel") or "/usr/sbin/nvpmodel", "-q"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=5,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(r"Power Mode: *(\S+)", answer.stdout)
    return found[1] if found else None


def _zones(thermal_dir: Path) -> Iterator[tuple[str, float]]:
    """A Jetson's offline zones fail to read, or give -256."""
    for zone in thermal_dir.glob("thermal_zone*"):
        with contextlib.suppress(OSError, ValueError):
            reading_c = int((zone / "temp").read_bytes() or b"") / 1000
            if reading_c > -100:
                yield (zone / "type").read_text().strip(), reading_c
