"""Adds another aircraft's frames to a field's map, beside the station that commands one.

It runs as its own process, with its own link and camera settings, and never takes authority.
"""

import contextlib
import logging
import threading
from collections import Counter

from edge.advice.adviser import advising_store
from edge.errors import UserError
from edge.frames.sources import open_source
from edge.geo.terrain import Dem
from edge.settings.station import Settings
from edge.station.autopilot_watch import AutopilotWatch
from edge.station.board_watch import BoardWatch
from edge.station.camera_work import CameraWork, Task
from edge.station.claims import sole_link
from edge.station.flight_log import FlightLog
from edge.station.flight_loop import FlightLoop
from edge.station.worker import Worker
from edge.vision.diagnoser import Diagnoser

log = logging.getLogger(__name__)


def listen(
    settings: Settings, name: str, highest_ground_m: float | None, stopping: threading.Event
) -> Counter[str]:
    """Until `stopping` is set. Returns the counts of frames."""
    with contextlib.ExitStack() as running:
        store = running.enter_context(advising_store(settings))
        running.enter_context(sole_link(settings))
        field = store.fields.get(name)
        dem = Dem.read(field.dem, field) if field.dem else None
        diagnoser = Diagnoser.load(field.crop, settings)
        flight_log = FlightLog(settings.state_dir / "tlogs")
        loop = FlightLoop(settings, flight_log, lambda _: None)
        # Only the station knows when it is safe to set the system's clock.
        board = BoardWatch(settings.board.model_copy(update={"set_clock": False}), loop)
        camera = CameraWork(loop, store, settings, board.heat, lambda: None)
        source = open_source(loop.link, settings)
        camera.task = Task(None, field, dem, highest_ground_m, diagnoser, source, listen_only=True)
        running.callback(camera.close)
        running.callback(flight_log.flush)
        times = running.enter_context(loop.link.listen("SYSTEM_TIME"))
        workers = [
            running.enter_context(Worker("board", lambda: board.step(times), patience_s=120)),
            running.enter_context(Worker("telemetry", loop.step, patience_s=15)),
            running.enter_context(Worker("autopilot", AutopilotWatch(loop).step, patience_s=600)),
            running.enter_context(Worker("camera", camera.step, patience_s=600)),
        ]
        running.enter_context(loop.link)
        log.info("Listening on %s for frames of %r.", settings.link.address, field.name)
        while not stopping.wait(0.5):
            flight_log.flush()
            if not (loop.link.alive and all(worker.alive for worker in workers)):
                raise UserError("Listening failed; the log above says why. Start it again.")
    return camera.counts
