"""Hotspots in SQLite. An R*Tree finds the spots near a point without reading the others."""

from __future__ import annotations

from dataclasses import asdict
from datetime import datetime
from typing import Any

import sqlite_utils
from pydantic import TypeAdapter

from edge.survey.hotspots import Hotspot, Kind, Point, Spot

HOTSPOT = TypeAdapter(Hotspot)

_OF_KIND = """field IS :field AND crop = :crop AND :disease IN (disease, found_on_foot)
    AND simulated = :simulated"""
_DISTANCE_M2 = "(x_m - :x) * (x_m - :x) + (y_m - :y) * (y_m - :y) + (z_m - :z) * (z_m - :z)"
# CROSS JOIN makes SQLite start from the R*Tree.
_SPOTS_IN_REACH = f"""spot_index CROSS JOIN spots USING (id)
    WHERE x1 >= :x - :r AND x0 <= :x + :r AND y1 >= :y - :r AND y0 <= :y + :r
    AND z1 >= :z - :r AND z0 <= :z + :r AND {_DISTANCE_M2} <= :r * :r"""


class SqliteHotspotIndex:
    """A `HotspotIndex` inside the caller's transaction."""

    def __init__(self, db: sqlite_utils.Database) -> None:
        self._db = db

    def get(self, hotspot_id: str) -> Hotspot:
        sql = "SELECT hotspot FROM hotspots WHERE id = ?"
        return HOTSPOT.validate_json(self._db.execute(sql, [hotspot_id]).fetchone()[0])

    def near(self, kind: Kind, point: Point, radius_m: float) -> list[Hotspot]:
        rows = self._db.execute(
            f"""SELECT hotspot FROM (SELECT DISTINCT hotspot_id FROM {_SPOTS_IN_REACH})
            CROSS JOIN hotspots ON hotspots.id = hotspot_id WHERE {_OF_KIND} ORDER BY number""",
            _reach(point, radius_m) | kind._asdict(),
        )
        return [HOTSPOT.validate_json(text) for (text,) in rows]

    def unplaced(self, kind: Kind, day: datetime) -> Hotspot | None:
        rows = self._db.execute(
            f"SELECT hotspot FROM hotspots WHERE {_OF_KIND} AND unplaced_day = :day",
            kind._asdict() | {"day": day.date().isoformat()},
        ).fetchall()
        return HOTSPOT.validate_json(rows[0][0]) if rows else None

    def nearest_spot(self, hotspot_id: str, point: Point, radius_m: float) -> Spot | None:
        rows = self._db.execute(
            f"""SELECT lat, lon, error_m, area_m2 FROM {_SPOTS_IN_REACH} AND hotspot_id = :id
            ORDER BY {_DISTANCE_M2} LIMIT 1""",
            _reach(point, radius_m) | {"id": hotspot_id},
        ).fetchall()
        return Spot(*rows[0]) if rows else None

    def save(self, hotspot: Hotspot) -> None:
        gathering = not hotspot.position and not hotspot.review
        day = hotspot.first_seen.date().isoformat() if gathering else None
        found = hotspot.review.disease if hotspot.review else None
        self._db.execute(
            """INSERT INTO hotspots
            (id, field, crop, disease, simulated, unplaced_day, found_on_foot, hotspot)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET
            (unplaced_day, found_on_foot, hotspot) =
            (excluded.unplaced_day, excluded.found_on_foot, excluded.hotspot)""",
            [hotspot.id, *hotspot.kind, day, found, HOTSPOT.dump_json(hotspot).decode()],
        )

    def save_spot(self, hotspot_id: str, spot: Spot) -> None:
        values = asdict(spot) | _reach(spot.point, 0) | {"id": hotspot_id}
        replaced = self._db.execute(
            """UPDATE spots SET error_m = :error_m, area_m2 = :area_m2
            WHERE hotspot_id = :id AND lat = :lat AND lon = :lon""",
            values,
        )
        if not replaced.rowcount:
            added = self._db.execute(
                """INSERT INTO spots (hotspot_id, lat, lon, error_m, area_m2, x_m, y_m, z_m)
                VALUES (:id, :lat, :lon, :error_m, :area_m2, :x, :y, :z)""",
                values,
            )
            self._db.execute(
                "INSERT INTO spot_index VALUES (:spot, :x, :x, :y, :y, :z, :z)",
                values | {"spot": added.lastrowid},
            )

    def join(self, ended_id: str, survivor_id: str) -> None:
        ids = [survivor_id, ended_id]
        # Two visits a season apart can share a position. The survivor keeps its own spot there.
        self._db.execute("UPDATE OR IGNORE spots SET hotspot_id = ? WHERE hotspot_id = ?", ids)
        self._db.execute(
            "DELETE FROM spot_index WHERE id IN (SELECT id FROM spots WHERE hotspot_id = ?)",
            [ended_id],
        )
        self._db.execute("DELETE FROM spots WHERE hotspot_id = ?", [ended_id])
        self._db.execute("UPDATE hotspots SET joined_to = ? WHERE id = ?", ids)


def _reach(point: Point, radius_m: float) -> dict[str, Any]:
    return dict(zip("xyzr", (*point, radius_m), strict=True))
