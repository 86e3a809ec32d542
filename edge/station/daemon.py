"""Wires the station together and keeps it running."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from edge.advice.adviser import advising_store
from edge.context.weather.live import LiveWeather
from edge.mqtt import Publisher
from edge.mqtt.listener import Listener
from edge.scout.events import Aim, Bound, Effect, Ended, Shoot, Tell
from edge.scout.guard import LOST_S
from edge.settings.station import Settings
from edge.station import board, control, systemd
from edge.station.autopilot_watch import AutopilotWatch
from edge.station.board_watch import BoardWatch
from edge.station.camera_work import CameraWork
from edge.station.claims import sole_daemon, sole_link
from edge.station.flight_log import FlightLog
from edge.station.flight_loop import FlightLoop
from edge.station.summaries import Summaries
from edge.station.surveys import Surveys
from edge.station.worker import Worker
from edge.store import Store, StoreError
from edge.vision.backends import engines_in_use

log = logging.getLogger(__name__)

_REPORT_S = 0.25
_STATUS_S = 5.0


def run_station(settings: Settings, stopping: threading.Event) -> bool:
    """Run until `stopping` is set. False when a worker died or hung."""
    with (
        advising_store(settings) as store,
        sole_daemon(settings.state_dir),
        sole_link(settings),
        Publisher(settings.mqtt, settings.station, store) as publisher,
        Listener(settings, LiveWeather(settings.sensors, store).record),
    ):
        store.check()
        return Station(settings, store, publisher).run(stopping)


class Station:
    def __init__(self, settings: Settings, store: Store, publisher: Publisher) -> None:
        self._settings = settings
        self._store = store
        self._publisher = publisher
        self._flight_log = FlightLog(settings.state_dir / "tlogs")
        self._loop = FlightLoop(settings, self._flight_log, self._on_effect)
        self._watch = AutopilotWatch(self._loop)
        self._board = BoardWatch(settings.board, self._loop)
        self._camera = CameraWork(self._loop, store, settings, self._board.heat, self._on_recorded)
        self._surveys = Surveys(settings, store, self._loop, self._watch, self._camera)
        self._waypoints = 0
        self._surveyed: str | None = None
        self._summaries = Summaries(store, settings.advice, publisher)
        self._reported: tuple[Any, ...] = ()
        self._status_due_s = 0.0

    def run(self, stopping: threading.Event) -> bool:
        surveys = self._surveys
        actions = {
            "start": self._answering(surveys.start),
            "resume": self._answering(surveys.resume),
            "pause": self._answering(surveys.pause),
            "stop": self._answering(surveys.stop),
            "status": self.status,
        }
        workers = [
            Worker("flight", self._loop.step, patience_s=15),
            Worker("autopilot", self._watch.step, patience_s=600),
            Worker("camera", self._camera.step, patience_s=600),
            Worker("board", lambda: self._board.step(system_times), patience_s=120),
            Worker("report", self._report, patience_s=120),
        ]
        with contextlib.ExitStack() as running:
            system_times = running.enter_context(self._loop.link.listen("SYSTEM_TIME"))
            running.callback(self._camera.close)
            running.callback(self._flight_log.flush)
            for worker in workers:
                running.enter_context(worker)
            running.enter_context(self._loop.link)
            running.callback(self._halt)
            running.enter_context(control.serve(self._settings.state_dir, actions))
            threading.Thread(target=surveys.warm_up, name="warm-up", daemon=True).start()
            log.info("Ready on %s.", self._settings.link.address)
            systemd.notify("READY=1")
            while not stopping.wait(1.0):
                if dead := self._dead(workers):
                    log.error("Stopping, because the %s worker has died or hung.", dead)
                    return False
                systemd.notify("WATCHDOG=1")
            systemd.notify("STOPPING=1")
        return True

    def status(self) -> dict[str, Any]:
        aircraft, surveys, counts = self._loop.aircraft, self._surveys, self._camera.counts
        heard, survey = aircraft.link_age_s <= LOST_S, surveys.open
        engines = engines_in_use()
        return {
            "survey": surveys.state,
            "field": survey.field if survey else None,
            "message": surveys.message,
            "link": "up" if heard else "down",
            "link_losses": self._loop.link_losses,
            "mode": aircraft.mode if heard else None,
            "battery_percent": aircraft.battery_percent,
            "simulated": self._settings.simulated or aircraft.simulated,
            "backend": surveys.diagnoser.backend if surveys.diagnoser else None,
            "engines": {name: str(serving) for name, serving in engines.items()},
            "stepped_down": [
                f"{name}: {reason}" for name in engines for reason in engines[name].passed_over
            ],
            "waypoints": self._waypoints,
            "frames": counts["frames"],
            "frames_per_s": round(self._camera.frames_per_s, 2),
            "cannot_tell_frames": counts["cannot_tell"],
            "corrupt_frames": counts["unreadable"],
            "dropped_frames": counts["dropped"],
            "shed_frames": counts["shed"],
            "broker": "up" if self._publisher.connected else "down",
            "broker_problem": self._publisher.problem,
            "broker_outages": self._publisher.outages,
            "outbox_depth": self._store.outbox.depth(),
            "disk_free_mb": board.free_disk_mb(self._settings.state_dir),
            **self._board.status(),
        }

    def _answering(self, action: Callable[..., None]) -> Callable[..., control.Reply]:
        def answer(**options: Any) -> control.Reply:
            action(**options)
            return self.status()

        return answer

    def _dead(self, workers: list[Worker]) -> str | None:
        alive = {worker.name: worker.alive for worker in workers}
        alive |= {"link": self._loop.link.alive, "MQTT": self._publisher.alive}
        return next((name for name in alive if not alive[name]), None)

    def _halt(self) -> None:
        self._surveys.pause("Survey paused: the station is stopping")
        self._publisher.publish_status(self.status())

    def _on_effect(self, effect: Effect) -> None:
        if isinstance(effect, Aim | Shoot):
            self._camera.order(effect)
        elif isinstance(effect, Tell):
            log.info("%s.", effect.text)
            if self._loop.phase:
                self._surveys.message = effect.text
        elif isinstance(effect, Ended):
            self._surveys.note_end(effect)
        elif isinstance(effect, Bound):
            self._waypoints += effect.purpose == "stop"
            self._publish_drone("waypoint", purpose=effect.purpose, **effect.destination._asdict())

    def _on_recorded(self) -> None:
        self._publisher.wake()
        if task := self._camera.task:
            self._surveyed = task.field.name

    def _publish_drone(self, topic: Any, **payload: Any) -> None:
        if autopilot := self._loop.link.autopilot:
            self._publisher.publish_drone(autopilot.system, topic, payload)

    def _report(self) -> None:
        time.sleep(_REPORT_S)
        self._flight_log.flush()
        self._surveys.tidy()
        self._surveys.pass_on_news()
        aircraft = self._loop.aircraft
        if aircraft.position and aircraft.position_age_s <= LOST_S:
            self._publish_drone("position", **aircraft.position._asdict())
        heard = aircraft.link_age_s <= LOST_S
        news = (self._surveys.state, self._surveys.message, heard, self._board.heat.level)
        if news != self._reported or time.monotonic() >= self._status_due_s:
            self._reported, self._status_due_s = news, time.monotonic() + _STATUS_S
            with contextlib.suppress(StoreError):  # Recording a frame reports it.
                survey = self._surveys.open
                self._summaries.step(survey.field if survey else self._surveyed)
                self._publisher.publish_status(self.status())
