"""Takes frames, diagnoses them and records them, away from the flight loop."""

import contextlib
import logging
import queue
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import cv2

from edge.clock import station_s, utc_now
from edge.frames.sources import CaptureError, FrameSource
from edge.geo.terrain import Dem, Surface
from edge.records import CameraPose, Diagnosis, Exposure, Field, Frame, LatLon, Observation
from edge.scout.events import Aim, PhotoDone, Shoot
from edge.scout.planner import stop_height_m
from edge.settings.station import Settings
from edge.station.assess import NO_POSE, assess, past_week
from edge.station.flight_loop import FlightLoop
from edge.station.heat import TOO_HOT, Heat
from edge.store import Store, StoreError
from edge.vision.diagnoser import Diagnoser
from edge.vision.quality import FAULTS

log = logging.getLogger(__name__)

_TELEMETRY_WAIT_S = 1.0
_RATE_WINDOW_S = 60.0


@dataclass(frozen=True)
class Task:
    """The survey that frames now belong to."""

    survey_id: int | None
    field: Field
    dem: Dem | None
    highest_ground_m: float | None
    diagnoser: Diagnoser
    source: FrameSource
    listen_only: bool


class CameraWork:
    def __init__(
        self,
        loop: FlightLoop,
        store: Store,
        settings: Settings,
        heat: Heat,
        on_recorded: Callable[[], None],
    ) -> None:
        self.task: Task | None = None
        self.counts: Counter[str] = Counter()
        self._loop = loop
        self._store = store
        self._heat = heat
        self._simulated = settings.simulated
        self._stop_height_m = stop_height_m(settings.flight)
        self._on_recorded = on_recorded
        self._in_hand: Task | None = None
        self._orders: queue.Queue[tuple[Task, Aim | Shoot]] = queue.Queue(16)
        self._frame_times_s: deque[float] = deque(maxlen=1000)

    @property
    def frames_per_s(self) -> float:
        since_s = station_s() - _RATE_WINDOW_S
        return sum(at_s > since_s for at_s in self._frame_times_s.copy()) / _RATE_WINDOW_S

    def order(self, order: Aim | Shoot) -> None:
        if task := self.task:
            with contextlib.suppress(queue.Full):  # The sortie gives up on a stop in time.
                self._orders.put_nowait((task, order))

    def step(self) -> None:
        task = self.task
        if task is not self._in_hand:
            self.close()
            self._in_hand = task
        if task and task.listen_only:
            self._take(task, lambda: task.source.poll(0.2), shoot=None)
            return
        try:
            ordered_for, order = self._orders.get(timeout=0.1)
        except queue.Empty:
            return
        # Once authority has ended, the camera and gimbal are the pilot's too.
        if ordered_for is not self.task or self._loop.phase != "surveying":
            return
        if isinstance(order, Aim):
            ordered_for.source.aim()
            return
        observation = self._take(ordered_for, ordered_for.source.capture, order)
        diagnosis = observation.diagnosis if observation else None
        retake = (
            diagnosis is None
            or diagnosis.verdict == "unreadable"
            or diagnosis.reason in (*FAULTS, NO_POSE)
        )
        self._loop.post(PhotoDone(order.stop, diagnosis, retake))

    def close(self) -> None:
        if self._in_hand:
            self._in_hand.source.close()

    def _take(
        self, task: Task, get_frame: Callable[[], Frame | None], shoot: Shoot | None
    ) -> Observation | None:
        try:
            if (frame := get_frame()) is None:
                return None
            stop, sampling = (shoot.stop, shoot.sampling) if shoot else (None, None)
            shed = self._heat.sheds(station_s(), at_stop=stop is not None)
            observation = self._unseen(task, frame) if shed else self._assess(task, frame, stop)
            observation = replace(observation, sampling=sampling)
            # A stop that was not seen is left open, for `resume` to visit.
            stop = None if shed else stop
            photo = _photo(frame) if observation.diagnosis.detections else None
            alerts = self._store.record(observation, photo, survey_id=task.survey_id, stop=stop)
        except (CaptureError, StoreError) as error:
            self.counts["dropped"] += 1
            log.warning("A frame was lost: %s", error)
            return None
        if shed:
            self.counts["shed"] += 1
            self._on_recorded()
            return None
        self._frame_times_s.append(station_s())
        diagnosis = observation.diagnosis
        self.counts.update(["frames", diagnosis.verdict])
        if diagnosis.verdict == "unreadable":
            log.warning("Frame %s is corrupt: %s", frame.name, diagnosis.reason)
        else:
            log.info("Frame %s: %s", frame.name, diagnosis.reason or diagnosis.verdict)
        for alert in alerts:
            log.info("Alert %s (%s): %s", alert.id, alert.event, alert.disease)
        self._on_recorded()
        return observation

    def _unseen(self, task: Task, frame: Frame) -> Observation:
        return Observation(
            file=frame.name,
            observed_at=_taken_at(frame),
            crop=task.field.crop,
            field=task.field.name,
            model=task.diagnoser.model,
            diagnosis=Diagnosis("cannot_tell", TOO_HOT),
            simulated=self._simulated or self._loop.aircraft.simulated,
        )

    def _assess(self, task: Task, frame: Frame, stop: LatLon | None) -> Observation:
        pose = self._pose(frame.exposure) if frame.exposure else None
        surface = self._surface(task)
        if surface and frame.exposure:
            surface = surface.ranged(self._loop.poses.ranged_altitude_at(frame.exposure))
        began_s = station_s()
        observation = assess(
            frame.name,
            frame.image,
            _taken_at(frame),
            diagnoser=task.diagnoser,
            field=task.field,
            lens=frame.lens,
            pose=pose,
            surface=surface,
            likely_height_m=self._stop_height_m if stop else None,
            sensors=past_week(self._store, task.field, _taken_at(frame)),
            simulated=self._simulated or self._loop.aircraft.simulated,
        )
        self._heat.note_work(began_s, station_s())
        return observation

    def _pose(self, exposure: Exposure) -> CameraPose | None:
        """A prompt frame can overtake the telemetry that follows its exposure."""
        deadline_s = station_s() + _TELEMETRY_WAIT_S
        while not self._loop.poses.settled(exposure) and station_s() < deadline_s:
            time.sleep(0.01)
        return self._loop.poses.pose_at(exposure)

    def _surface(self, task: Task) -> Surface | None:
        if (home := self._loop.aircraft.home) is None:
            return None
        surface = Surface.from_launch(home, task.field.canopy_height_m, task.dem)
        if surface.dem or not task.highest_ground_m:
            return surface
        # A field that rises from the launch point lies between the two levels.
        rise_m = min(task.highest_ground_m, task.highest_ground_m / 2)
        return replace(
            surface,
            ground_amsl_m=home.alt_amsl_m + rise_m,
            error_m=max(surface.error_m, rise_m / 1.5),
        )


def _taken_at(frame: Frame) -> datetime:
    age_s = station_s() - frame.exposure.station_s if frame.exposure else 0.0
    return utc_now() - timedelta(seconds=age_s)


def _photo(frame: Frame) -> bytes:
    if isinstance(frame.image, bytes):
        return frame.image
    return cv2.imencode(".jpg", cv2.cvtColor(frame.image, cv2.COLOR_RGB2BGR))[1].tobytes()
