"""The technician's commands, and the survey that they act on."""

import contextlib
import logging
import math
import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from edge.clock import utc_now
from edge.context.outlook import field_outlook
from edge.errors import UserError
from edge.frames.sources import open_source
from edge.geo.local import LocalFrame
from edge.geo.terrain import Dem
from edge.records import Crop, Field, LatLon
from edge.scout.events import Begin, Ended, Halt, Refused
from edge.scout.planner import stop_height_m
from edge.scout.preflight import refusals
from edge.settings.station import Settings
from edge.station.autopilot_watch import AutopilotWatch
from edge.station.briefing import Briefing
from edge.station.camera_work import CameraWork, Task
from edge.station.flight_loop import FlightLoop
from edge.station.resolution import check_resolution, gsd_from
from edge.store import Store, StoreError
from edge.store.surveys import Survey
from edge.vision.diagnoser import Diagnoser

log = logging.getLogger(__name__)

_SAME_LAUNCH_M = 15.0
_HALT_WAIT_S = 15.0


class Surveys:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        loop: FlightLoop,
        watch: AutopilotWatch,
        camera: CameraWork,
    ) -> None:
        self.open: Survey | None = store.surveys.current()
        self.message = "Survey paused: the station restarted" if self.open else None
        self.diagnoser: Diagnoser | None = None
        self._settings = settings
        self._store = store
        self._loop = loop
        self._watch = watch
        self._camera = camera
        self._crop: Crop | None = None
        self._starting = threading.Lock()
        self._granting = threading.Lock()
        self._halts = self._halts_before = 0
        self._grounded = threading.Event()
        self._grounded.set()
        self._completed = False
        self._briefing: Briefing | None = None

    @property
    def state(self) -> str:
        task = self._camera.task
        if task and task.listen_only:
            return "listening"
        if not self._grounded.is_set() and (phase := self._loop.phase):
            return phase
        return "paused" if self.open and not self._completed else "idle"

    def start(self, field: str, highest_ground_m: float | None, listen_only: bool = False) -> None:
        with self._one_at_a_time():
            if self.open:
                raise UserError(
                    f"A survey of '{self.open.field}' is open. Go on with `cropscout survey "
                    "resume`, or end it with `cropscout survey stop`."
                )
            options = {"listen_only": listen_only, "highest_ground_m": highest_ground_m}
            self._activate(self._store.fields.get(field), options)

    def resume(self, highest_ground_m: float | None = None) -> None:
        with self._one_at_a_time():
            if self.open is None:
                raise UserError("No survey is open. Begin one with `cropscout survey start`.")
            if self.state != "paused":
                raise UserError(f"The survey is already {self.state}. Pause it first.")
            options = dict(self.open.options)
            if highest_ground_m is not None or self._launch_moved(options.get("launch")):
                options["highest_ground_m"] = highest_ground_m
            self._activate(self._store.fields.get(self.open.field), options)

    def warm_up(self) -> None:
        """Load the likeliest models now, not while an aircraft hovers, and go on listening."""
        try:
            with self._starting:
                names = [self.open.field] if self.open else self._store.fields.names()
                if names:
                    self._diagnoser(self._store.fields.get(names[0]).crop)
            # Listening takes no authority, so a restart need not wait for the technician.
            if self.open and self.open.options["listen_only"] and self._halts == 0:
                self.resume()
        except UserError as error:
            self.message = str(error)
            log.error("%s", error)

    def pause(self, reason: str = "Survey paused by the technician") -> None:
        with self._granting:
            self._halts += 1
            flying = not self._grounded.is_set()
            self._loop.post(Halt(reason))
        if not self._grounded.wait(_HALT_WAIT_S):
            self.message = f"{reason}. The halt was NOT confirmed: take over"
        if self.open and not flying:
            self.message = f"{reason}. The station was not flying the aircraft, and sent no halt"
        self._camera.task = None

    def stop(self) -> None:
        self.pause("Survey stopped by the technician")
        with self._starting:
            self._finish()

    def note_end(self, ended: Ended) -> None:
        """Called from the flight loop, so it must not touch the disk."""
        self.message = ended.reason
        self._completed = ended.complete
        self._grounded.set()

    def tidy(self) -> None:
        """Close a survey that has run to its end."""
        if self._completed and self._starting.acquire(blocking=False):
            with contextlib.suppress(StoreError):  # Tried again next time.
                self._finish()
            self._starting.release()

    def pass_on_news(self) -> None:
        """Tell the flight what other aircraft have seen."""
        briefing = self._briefing
        with contextlib.suppress(StoreError):  # Tried again next time.
            if briefing and self._loop.phase == "surveying" and (seen := briefing.news()):
                self._loop.post(seen)

    def _finish(self) -> None:
        if self.open:
            self._store.surveys.finish(self.open.id)
        self.open, self._completed, self._camera.task = None, False, None

    @contextlib.contextmanager
    def _one_at_a_time(self) -> Iterator[None]:
        halts = self._halts
        with self._starting:
            self._halts_before = halts
            if self._completed:
                self._finish()
            yield

    def _activate(self, field: Field, options: dict[str, Any]) -> None:
        diagnoser = self._diagnoser(field.crop)
        listen_only = options["listen_only"] or self._settings.flight.listen_only
        highest_ground_m = options["highest_ground_m"]
        begin = None if listen_only else self._prepare_flight(field, highest_ground_m)
        dem = Dem.read(field.dem, field) if field.dem else None
        with contextlib.ExitStack() as undo:
            source = open_source(self._loop.link, self._settings)
            undo.callback(source.close)
            message = "Listening: no flight command will be sent"
            resolved: tuple[str, ...] = ()
            if begin:
                height_m = stop_height_m(self._settings.flight) - min(highest_ground_m or 0, 0)
                message = check_resolution(lens := source.lens(), height_m, diagnoser)
                assert lens
                resolved = diagnoser.resolves(gsd_from(lens, height_m))
            survey = self._save(field, {**options, "listen_only": listen_only}, undo)
            undo.callback(setattr, self._camera, "task", None)
            self._camera.task = Task(
                survey.id, field, dem, highest_ground_m, diagnoser, source, listen_only
            )
            simulated = self._settings.simulated or self._loop.aircraft.simulated
            self._briefing, briefing = None, Briefing(self._store, survey, resolved, simulated)
            self._grant(begin and briefing.complete(begin), message)
            self.open, self._briefing = survey, briefing
            undo.pop_all()
        log.info("Survey of %r: %s", field.name, message)

    def _prepare_flight(self, field: Field, highest_ground_m: float | None) -> Begin:
        heard = self._loop.aircraft_heard
        if len(heard) > 1 and self._settings.link.vehicle_id is None:
            raise UserError(f"Aircraft {heard} share this link. Choose one with link.vehicle_id.")
        autopilot, setup = self._watch.read_setup()
        begin = Begin(autopilot.system, field, highest_ground_m, setup, self._settings.flight)
        if reasons := refusals(begin, self._loop.aircraft):
            raise _refusal(reasons)
        outlook = field_outlook(self._store, field, utc_now(), self._settings.advice)
        return replace(begin, outlook=outlook)

    def _save(self, field: Field, options: dict[str, Any], undo: contextlib.ExitStack) -> Survey:
        home = self._loop.aircraft.home
        options = {**options, "launch": home and [home.lat, home.lon]}
        if self.open:
            self._store.surveys.update(self.open.id, options)
        else:
            undo.callback(
                self._store.surveys.finish, self._store.surveys.begin(field.name, options)
            )
        survey = self._store.surveys.current()
        assert survey
        return survey

    def _grant(self, begin: Begin | None, message: str) -> None:
        with self._granting:
            if self._halts != self._halts_before:
                raise UserError("The survey was paused before it could begin. Try again.")
            self.message = message
            if begin is None:
                return
            self._grounded.clear()
            for effect in self._loop.post(begin).result():
                if isinstance(effect, Refused):
                    self._grounded.set()
                    self.message = effect.reasons[0]
                    raise _refusal(list(effect.reasons))

    def _launch_moved(self, launch: list[float] | None) -> bool:
        """The highest ground was given from the old launch point, so it no longer holds."""
        home = self._loop.aircraft.home
        if launch is None or home is None:
            return False
        return math.hypot(*LocalFrame(LatLon(*launch)).to_xy(home.lat, home.lon)) > _SAME_LAUNCH_M

    def _diagnoser(self, crop: Crop) -> Diagnoser:
        if self.diagnoser is None or crop != self._crop:
            self.diagnoser, self._crop = Diagnoser.load(crop, self._settings), crop
        return self.diagnoser


def _refusal(reasons: list[str]) -> UserError:
    return UserError("The survey cannot fly yet." + "".join(f"\n- {why}" for why in reasons))
