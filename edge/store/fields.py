"""The fields that the station knows."""

from __future__ import annotations

import difflib
import os
from pathlib import Path
from typing import Any

import shapely
from pydantic import TypeAdapter

from edge.errors import UserError
from edge.records import Agronomy, Field
from edge.store.database import Database

MAX_NAME_CHARACTERS = 200
_COLUMNS = "crop, boundary, canopy_height_m, obstacles, dem, name"
_AGRONOMY = TypeAdapter(Agronomy)
_HOTSPOTS = "SELECT id FROM hotspots WHERE field = :name"
_SURVEYS = "SELECT id FROM surveys WHERE field = :name"
# Children before parents. Weather and scenes go with the field by themselves.
_REMOVALS = (
    f"DELETE FROM alerts WHERE hotspot_id IN ({_HOTSPOTS})",
    f"DELETE FROM spot_index WHERE id IN (SELECT id FROM spots WHERE hotspot_id IN ({_HOTSPOTS}))",
    f"DELETE FROM spots WHERE hotspot_id IN ({_HOTSPOTS})",
    "DELETE FROM hotspots WHERE field = :name",
    f"DELETE FROM frames WHERE field = :name OR survey_id IN ({_SURVEYS})",
    f"DELETE FROM stops WHERE survey_id IN ({_SURVEYS})",
    "DELETE FROM surveys WHERE field = :name",
    "DELETE FROM fields WHERE name = :name",
)


class Fields:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, field: Field, agronomy: Agronomy | None = None) -> None:
        if not field.name.strip() or len(field.name) > MAX_NAME_CHARACTERS:
            raise UserError(f"Give the field a name of 1 to {MAX_NAME_CHARACTERS} characters.")
        if field.name.encode(errors="replace").decode() != field.name:
            raise UserError("The field's name is not UTF-8 text. Set the terminal to UTF-8.")
        with self._database.transaction() as db:
            added = db.execute(
                f"INSERT INTO fields (agronomy, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?) "
                "ON CONFLICT (name) DO NOTHING",
                [_as_json(agronomy or Agronomy()), *_row(field)],
            )
        if not added.rowcount:
            raise UserError(f"There is already a field named '{field.name}'. Choose another name.")

    def update(self, field: Field, agronomy: Agronomy | None = None) -> None:
        """Replace the field of this name."""
        self.get(field.name)
        with self._database.transaction() as db:
            db.execute(
                "UPDATE fields SET agronomy = coalesce(?, agronomy), crop = ?, boundary = ?, "
                "canopy_height_m = ?, obstacles = ?, dem = ? WHERE name = ?",
                [agronomy and _as_json(agronomy), *_row(field)],
            )

    def remove(self, name: str, with_records: bool = False) -> None:
        """Forget a field. Its frames, weather and scenes go only if that is asked for."""
        self.get(name)
        with self._database.transaction() as db:
            if db.execute(f"{_SURVEYS} AND finished_at IS NULL", {"name": name}).fetchall():
                raise UserError(f"'{name}' is being surveyed. Run 'cropscout survey stop' first.")
            holds = [
                table
                for table in ("frames", "weather", "sensor_hours", "scenes")
                if db.execute(f"SELECT 1 FROM {table} WHERE field = ? LIMIT 1", [name]).fetchall()
            ]
            if holds and not with_records:
                raise UserError(
                    f"'{name}' has records ({', '.join(holds).replace('_', ' ')}). Give "
                    "--with-records to delete them too."
                )
            for statement in _REMOVALS:
                db.execute(statement, {"name": name})

    def agronomy(self, name: str) -> Agronomy:
        rows = self._database.rows("SELECT agronomy FROM fields WHERE name = ?", [name])
        return _AGRONOMY.validate_json(rows[0][0]) if rows else Agronomy()

    def get(self, name: str) -> Field:
        names = self.names()
        if name in names:
            [row] = self._database.rows(f"SELECT {_COLUMNS} FROM fields WHERE name = ?", [name])
            return _field(*row)
        folded = {known.casefold(): known for known in names}
        nearest = difflib.get_close_matches(name.casefold(), folded, n=1, cutoff=0)
        remedy = (
            f"Did you mean '{folded[nearest[0]]}'?"
            if nearest
            else "Add it with 'cropscout field add'."
        )
        raise UserError(f"There is no field named '{name}'. {remedy}")

    def names(self) -> list[str]:
        return [name for (name,) in self._database.rows("SELECT name FROM fields ORDER BY name")]

    def all(self) -> list[Field]:
        rows = self._database.rows(f"SELECT {_COLUMNS} FROM fields ORDER BY name")
        return [_field(*row) for row in rows]


def _as_json(agronomy: Agronomy) -> str:
    return _AGRONOMY.dump_json(agronomy).decode()


def _row(field: Field) -> list[Any]:
    return [
        field.crop,
        field.boundary.wkb,
        field.canopy_height_m,
        shapely.GeometryCollection(field.obstacles).wkb,
        os.fsencode(field.dem.absolute()) if field.dem else None,
        field.name,
    ]


def _field(*row: Any) -> Field:
    crop, boundary, canopy_height_m, obstacles, dem, name = row
    return Field(
        name,
        crop,
        shapely.from_wkb(boundary),
        canopy_height_m,
        tuple(shapely.get_parts(shapely.from_wkb(obstacles))),
        Path(os.fsdecode(dem)) if dem else None,
    )
