"""Everything that the station remembers."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import timezone
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json

from edge.errors import UserError
from edge.records import LatLon, Observation
from edge.store.database import Database
from edge.store.fields import Fields
from edge.store.hotspot_index import HOTSPOT, SqliteHotspotIndex
from edge.store.outbox import Outbox, enqueue
from edge.store.photos import keep_photo
from edge.store.scenes import Scenes
from edge.store.snapshot import draw_snapshot
from edge.store.surveys import Surveys, save_stop
from edge.store.weather import Weather
from edge.survey.hotspots import Alert, Hotspot, Review, merge, reviewed
from edge.survey.reviews import Reviews

log = logging.getLogger(__name__)

_OBSERVATION = TypeAdapter(Observation)
_PAGE_ROWS = 500
Advise = Callable[[Hotspot], dict[str, Any] | None]


class Store:
    """Any thread may call any method, and other processes may open the same folder."""

    def __init__(self, state_dir: Path) -> None:
        self._state_dir = state_dir
        self._database = Database(state_dir / "cropscout.db")
        self.fields = Fields(self._database)
        self.surveys = Surveys(self._database)
        self.outbox = Outbox(self._database)
        self.weather = Weather(self._database)
        self.scenes = Scenes(self._database)
        self.advise: Advise = lambda _: None
        """Gives each alert its advice. It may read the store, and must not write to it."""

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def check(self) -> None:
        """Read the whole database, and raise StoreError if any of it is damaged."""
        self._database.check()

    def record(
        self,
        observation: Observation,
        photo: bytes | None = None,
        key: str | None = None,
        survey_id: int | None = None,
        stop: LatLon | None = None,
    ) -> list[Alert]:
        """Commit a frame with its stop, hotspot changes and alerts, or none of them.

        A key that is already recorded changes nothing and gives no alerts.
        """
        if stop is not None and survey_id is None:
            raise ValueError("a stop belongs to a survey")
        if key is not None and self.observation(key):
            return []
        text = _as_json(observation)
        observation = _OBSERVATION.validate_json(text)
        verdict = observation.diagnosis.verdict
        photo_name = None
        if photo is not None and verdict == "diseased":
            with self._database.explained():
                photo_name = keep_photo(self._state_dir, photo)
        with self._database.transaction() as db:
            frame = db.execute(
                """INSERT INTO frames (key, field, survey_id, verdict, photo, observation)
                VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO NOTHING""",
                [key, observation.field, survey_id, verdict, photo_name, text],
            )
            if not frame.rowcount:
                return []
            if survey_id is not None and stop is not None:
                save_stop(db, survey_id, stop, verdict)
            index = SqliteHotspotIndex(db)
            alerts = [
                alert
                if alert.event == "end"
                else replace(alert, advice=self.advise(index.get(alert.id)))
                for alert in (merge(observation, index) if verdict == "diseased" else [])
            ]
            for alert in alerts:
                enqueue(db, alert, frame.lastrowid)
        return alerts

    def review(self, hotspot_id: str, review: Review, advise: Advise) -> Alert:
        """Commit a check on foot together with its alert."""
        with self._database.transaction() as db:
            index = SqliteHotspotIndex(db)
            hotspot, alert = reviewed(self.hotspot(hotspot_id), review)
            alert = replace(alert, advice=advise(hotspot))
            index.save(hotspot)
            [frame_id] = db.execute(
                "SELECT max(frame_id) FROM alerts WHERE hotspot_id = ?", [hotspot.id]
            ).fetchone()
            enqueue(db, alert, frame_id)
        return alert

    def hotspot(self, start_of_id: str) -> Hotspot:
        """For one that has joined another, that other."""
        start = start_of_id.strip().lower().encode(errors="replace").decode()
        rows = self._database.rows(
            "SELECT joined_to, hotspot FROM hotspots WHERE id >= ? AND id < ? LIMIT 2",
            [start, start + "z"],
        )
        if len(rows) != 1 or not start:
            problem = "Several hotspots' ids begin with" if rows else "No hotspot's id begins with"
            raise UserError(f"{problem} '{start}'. 'cropscout hotspot list' shows them.")
        joined_to, text = rows[0]
        return self.hotspot(joined_to) if joined_to else HOTSPOT.validate_json(text)

    def observation(self, key: str) -> Observation | None:
        return next(self._observations("key", key), None)

    def field_observations(self, field: str | None) -> Iterator[Observation]:
        """In the order recorded, as checked on foot. None gives those outside any field."""
        return (observation for _, _, observation in self.frames_after(field, 0))

    def survey_observations(self, survey_id: int) -> Iterator[Observation]:
        return self._observations("survey_id", survey_id)

    def frames_after(
        self, field: str | None, number: int
    ) -> Iterator[tuple[int, int | None, Observation]]:
        """A field's frames after one, as checked on foot, each with its number and its survey's."""
        reviews = None
        for frame_id, survey_id, observation in self._frames("field", field, number):
            reviews = reviews or self._reviews(field)
            yield frame_id, survey_id, reviews.applied(observation)

    def hotspots(self, field: str | None) -> list[Hotspot]:
        """Those that have not joined another, of every season, oldest first."""
        rows = self._database.rows(
            "SELECT hotspot FROM hotspots WHERE field IS ? AND joined_to IS NULL ORDER BY number",
            [field],
        )
        return [HOTSPOT.validate_json(text) for (text,) in rows]

    def snapshot(self) -> bytes | None:
        """A small JPEG of the frame that raised the latest alert, with its boxes."""
        rows = self._database.rows(
            """SELECT photo, observation, payload FROM alerts JOIN frames ON frames.id = frame_id
            WHERE alerts.id = (SELECT max(id) FROM alerts) AND photo IS NOT NULL"""
        )
        if not rows:
            return None
        photo, observation, payload = rows[0]
        disease = json.loads(payload)["called"]
        detections = _OBSERVATION.validate_json(observation).diagnosis.detections
        boxes = [detection.box for detection in detections if detection.disease == disease]
        try:
            return draw_snapshot(self._state_dir / photo, boxes)
        except Exception as error:  # Pillow's decoders raise many kinds. None may stop the alerts.
            log.warning("Cannot make a snapshot of %s: %s", photo, error)
            return None

    def _reviews(self, field: str | None) -> Reviews:
        spots = "SELECT x_m, y_m, z_m FROM spots WHERE hotspot_id = ?"
        checked = (hotspot for hotspot in self.hotspots(field) if hotspot.review)
        return Reviews((each, self._database.rows(spots, [each.id])) for each in checked)

    def _observations(self, column: str, value: object) -> Iterator[Observation]:
        return (observation for _, _, observation in self._frames(column, value, 0))

    def _frames(
        self, column: str, value: object, last_id: int
    ) -> Iterator[tuple[int, int | None, Observation]]:
        """Read in pages, so that a season needs little memory and holds no lock."""
        while rows := self._database.rows(
            f"SELECT id, survey_id, observation FROM frames WHERE {column} IS ? AND id > ? "
            f"ORDER BY id LIMIT {_PAGE_ROWS}",
            [value, last_id],
        ):
            last_id = rows[-1][0]
            for number, survey_id, text in rows:
                yield number, survey_id, _OBSERVATION.validate_json(text)


def _as_json(observation: Observation) -> str:
    """In UTC, with numpy's numbers made plain and NaN made null."""
    plain = replace(
        observation,
        # A camera card's file names need not be UTF-8.
        file=observation.file.encode(errors="backslashreplace").decode(),
        observed_at=observation.observed_at.astimezone(timezone.utc),
    )
    return to_json(plain, inf_nan_mode="null", fallback=lambda number: number.item()).decode()
