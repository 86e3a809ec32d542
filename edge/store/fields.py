"""The fields that the station knows."""

from __future__ import annotations

import difflib
import os
from pathlib import Path
from typing import Any

import shapely

from edge.errors import UserError
from edge.records import Field
from edge.store.database import Database

MAX_NAME_CHARACTERS = 200
_COLUMNS = "crop, boundary, canopy_height_m, obstacles, dem, name"


class Fields:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, field: Field) -> None:
        if not field.name.strip() or len(field.name) > MAX_NAME_CHARACTERS:
            raise UserError(f"Give the field a name of 1 to {MAX_NAME_CHARACTERS} characters.")
        if field.name.encode(errors="replace").decode() != field.name:
            raise UserError("The field's name is not UTF-8 text. Set the terminal to UTF-8.")
        with self._database.transaction() as db:
            added = db.execute(
                f"INSERT INTO fields ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?) "
                "ON CONFLICT (name) DO NOTHING",
                _row(field),
            )
        if not added.rowcount:
            raise UserError(f"There is already a field named '{field.name}'. Choose another name.")

    def update(self, field: Field) -> None:
        """Replace the field of this name."""
        self.get(field.name)
        with self._database.transaction() as db:
            db.execute(
                "UPDATE fields SET crop = ?, boundary = ?, canopy_height_m = ?, obstacles = ?, "
                "dem = ? WHERE name = ?",
                _row(field),
            )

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
