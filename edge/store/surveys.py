"""Surveys and their stops, from which a restarted daemon carries on."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import sqlite_utils

from edge.clock import utc_now
from edge.errors import UserError
from edge.records import LatLon, Verdict
from edge.store.database import Database
from edge.store.fields import Fields

_OPEN = "SELECT id, field, options, started_at FROM surveys WHERE finished_at IS NULL"


@dataclass(frozen=True)
class Survey:
    id: int
    field: str
    options: dict[str, Any]
    started_at: datetime


class Stop(NamedTuple):
    lat: float
    lon: float
    verdict: Verdict


class Surveys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, field: str, options: Mapping[str, Any]) -> int:
        """Open a survey of a known field. Only one is open at a time."""
        Fields(self._database).get(field)
        with self._database.transaction() as db:
            if unfinished := db.execute(_OPEN).fetchall():
                raise UserError(
                    f"The survey of '{unfinished[0][1]}' is unfinished. Resume it, or end it "
                    "with 'cropscout survey stop'."
                )
            added = db.execute(
                "INSERT INTO surveys (field, options, started_at) VALUES (?, ?, ?)",
                [field, json.dumps(dict(options)), _now()],
            )
        return int(added.lastrowid or 0)

    def update(self, survey_id: int, options: Mapping[str, Any]) -> None:
        """Replace all of a survey's options."""
        with self._database.transaction() as db:
            db.execute(
                "UPDATE surveys SET options = ? WHERE id = ?",
                [json.dumps(dict(options)), survey_id],
            )

    def finish(self, survey_id: int) -> None:
        with self._database.transaction() as db:
            db.execute(
                "UPDATE surveys SET finished_at = ? WHERE id = ? AND finished_at IS NULL",
                [_now(), survey_id],
            )

    def current(self) -> Survey | None:
        """The survey that was begun and not finished."""
        for survey_id, field, options, started_at in self._database.rows(_OPEN):
            return Survey(survey_id, field, json.loads(options), datetime.fromisoformat(started_at))
        return None

    def last_frame(self, field: str) -> int:
        """Grows whenever any process records a frame of the field."""
        ((last,),) = self._database.rows("SELECT max(id) FROM frames WHERE field = ?", [field])
        return int(last or 0)

    def stops(self, survey_id: int) -> list[Stop]:
        """Each stop once, in the order flown."""
        rows = self._database.rows(
            "SELECT lat, lon, verdict FROM stops WHERE survey_id = ? ORDER BY id", [survey_id]
        )
        return [Stop(*row) for row in rows]


def save_stop(db: sqlite_utils.Database, survey_id: int, stop: LatLon, verdict: Verdict) -> None:
    """A retake may settle a stop or find disease there, but never erases what was seen."""
    db.execute(
        """INSERT INTO stops (survey_id, lat, lon, verdict) VALUES (?, ?, ?, ?)
        ON CONFLICT (survey_id, lat, lon) DO UPDATE SET verdict = excluded.verdict
        WHERE excluded.verdict = 'diseased' OR stops.verdict NOT IN ('diseased', 'clear')""",
        [survey_id, float(stop.lat), float(stop.lon), verdict],
    )


def _now() -> str:
    return utc_now().isoformat()
