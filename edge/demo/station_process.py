"""`cropscout run` as a child process, driven as a technician would drive it."""

import contextlib
import json
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from edge.errors import UserError
from edge.station.control import Reply, ask


class StationProcess:
    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        self.folder = folder
        self.config = folder / "station.yaml"
        self.log = folder / "station.log"
        self.config.write_text(json.dumps({**settings, "state_dir": str(folder.absolute())}))

    def __enter__(self) -> "StationProcess":
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "edge", "run", "--config", str(self.config.absolute())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Python looks for modules in the working folder first.
                cwd=self.folder,
            )
        return self

    def __exit__(self, *_: object) -> None:
        self.process.send_signal(signal.SIGTERM)
        try:
            self.process.wait(30)
        finally:
            self.process.kill()

    def ask(self, action: str, **options: Any) -> Reply:
        return ask(self.folder, action, **options)

    def wait_for(self, wanted: Callable[[Reply], object], timeout_s: float = 120.0) -> Reply:
        """The first status that is as wanted."""
        deadline_s, status = time.monotonic() + timeout_s, None
        while time.monotonic() < deadline_s:
            if self.process.poll() is not None:
                raise UserError(f"The station stopped. See why in {self.log}.")
            with contextlib.suppress(UserError):  # It is still starting.
                status = self.ask("status")
            if status and wanted(status):
                return status
            time.sleep(0.1)
        raise UserError(f"The station is stuck at {status}. See {self.log}.")

    def start_when_ready(self, action: str, timeout_s: float = 60.0, **options: Any) -> Reply:
        """Start or resume, trying again while the aircraft is still getting ready."""
        deadline_s = time.monotonic() + timeout_s
        while True:
            try:
                return self.ask(action, **options)
            except UserError:
                if time.monotonic() > deadline_s:
                    raise
                time.sleep(0.2)
