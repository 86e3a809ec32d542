"""Writes the station's tlog from a thread of its own, so that a slow disk delays no command."""

import contextlib
import logging
import queue
from datetime import datetime, timezone
from pathlib import Path

from edge.link.mavlink import Received
from edge.link.tlog import tlog_record

log = logging.getLogger(__name__)


class FlightLog:
    """One file for each run of the daemon."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.path = folder / f"{datetime.now(timezone.utc):%Y%m%d-%H%M%S-%f}.tlog"
        self._records: queue.Queue[bytes] = queue.Queue(100_000)
        self._failing = False

    def add(self, received: Received) -> None:
        with contextlib.suppress(queue.Full):
            self._records.put_nowait(tlog_record(received))

    def flush(self) -> None:
        records = [self._records.get() for _ in range(self._records.qsize())]
        if not records:
            return
        try:
            with self.path.open("ab") as file:
                file.write(b"".join(records))
        except OSError as error:
            if not self._failing:
                log.error("Cannot write the flight log %s: %s.", self.path, error.strerror)
            self._failing = True
        else:
            self._failing = False
