"""Each field's clips of satellite scenes."""

from __future__ import annotations

import io
from collections.abc import Iterable
from datetime import date
from typing import Any

import numpy as np

from edge.records import Scene
from edge.store.database import Database


class Scenes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, field: str, scenes: Iterable[Scene]) -> None:
        """Each replaces the same sensor's scene of its day."""
        rows = [
            [
                field,
                scene.day.isoformat(),
                scene.sensor,
                scene.pixel_m,
                scene.clear_share,
                _packed(scene),
            ]
            for scene in scenes
        ]
        with self._database.transaction() as db:
            db.conn.executemany("INSERT OR REPLACE INTO scenes VALUES (?, ?, ?, ?, ?, ?)", rows)

    def between(self, field: str, first: date = date.min, last: date = date.max) -> list[Scene]:
        """Oldest first."""
        rows = self._database.rows(
            """SELECT day, sensor, pixel_m, clear_share, pixels FROM scenes
            WHERE field = ? AND day BETWEEN ? AND ? ORDER BY day, sensor""",
            [field, first.isoformat(), last.isoformat()],
        )
        scenes = []
        for day, sensor, pixel_m, clear_share, pixels in rows:
            arrays = dict(np.load(io.BytesIO(pixels)))
            lat, lon, inner = (arrays.pop(key) for key in ("lat", "lon", "inner"))
            scenes.append(
                Scene(
                    date.fromisoformat(day), sensor, pixel_m, clear_share, lat, lon, inner, arrays
                )
            )
        return scenes


def _packed(scene: Scene) -> bytes:
    packed = io.BytesIO()
    arrays: dict[str, Any] = {"lat": scene.lat, "lon": scene.lon, "inner": scene.inner}
    np.savez(packed, **arrays, **dict[str, Any](scene.indices))
    return packed.getvalue()
