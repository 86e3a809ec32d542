"""Times `cropscout analyze`."""

import json
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.frames import GSD_MM
from tests.support.commands import CROPSCOUT


@dataclass(frozen=True)
class CardRun:
    first_s: float
    """From the command's start to its first result."""
    frame_s: float
    """The mean for each later frame."""
    peak_mb: float
    lines: list[dict]


def analyze(jpegs: Sequence[bytes]) -> CardRun:
    with TemporaryDirectory() as scratch:
        card = Path(scratch, "card")
        card.mkdir()
        for number, jpeg in enumerate(jpegs):
            (card / f"{number:04}.jpg").write_bytes(jpeg)
        options = ["--crop", "maize", "--gsd-mm", str(GSD_MM), "--state", scratch, "--json"]
        started_s = time.perf_counter()
        with subprocess.Popen(
            [*CROPSCOUT, "analyze", card, *options],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            arrivals = []
            for line in process.stdout:
                arrivals.append((time.perf_counter() - started_s, json.loads(line)))
                if len(arrivals) == len(jpegs) - 1:
                    peak_mb = memory_mb(process.pid, "VmHWM")
    times_s, lines = zip(*arrivals, strict=True)
    return CardRun(times_s[0], (times_s[-1] - times_s[0]) / (len(lines) - 1), peak_mb, list(lines))


def memory_mb(pid: int, kind: str = "VmRSS") -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split(f"{kind}:")[1].split()[0]) * 1024 / 1e6
