"""Each field's weather, by the hour. An hour is numbered by its end, in hours from 1970 UTC."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from edge.quantities import COLUMNS
from edge.store.database import Database

# Two downloads may split an hour. Their rain adds up only where their minutes do not overlap,
# and a part of an hour never replaces the whole.
_APART = "excluded.from_minute >= to_minute OR excluded.to_minute <= from_minute"
_WITHIN = """excluded.from_minute >= from_minute AND excluded.to_minute <= to_minute
    AND excluded.to_minute - excluded.from_minute < to_minute - from_minute"""
_ADDED = f"WHEN {_APART} THEN coalesce(rain_mm + excluded.rain_mm, excluded.rain_mm, rain_mm)"
_MERGED = ", ".join(
    f"""{column} = CASE WHEN {_WITHIN} THEN coalesce({column}, excluded.{column})
    {_ADDED if column == "rain_mm" else ""} ELSE coalesce(excluded.{column}, {column}) END"""
    for column in COLUMNS
)
_SAVE = f"""INSERT INTO weather
    (field, hour, forecast, from_minute, to_minute, {", ".join(COLUMNS)})
    VALUES ({", ".join("?" * (5 + len(COLUMNS)))})
    ON CONFLICT (field, hour, forecast) DO UPDATE SET {_MERGED},
    from_minute = min(from_minute, excluded.from_minute),
    to_minute = max(to_minute, excluded.to_minute)"""
_LIVE = """SELECT hour, quantity, total, readings FROM sensor_hours
    WHERE field = ? AND hour BETWEEN ? AND ?"""


class Weather:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, field: str, hours: Iterable[Sequence[float]]) -> None:
        """Rows of hour, forecast, first and last minute, then COLUMNS with NaN for unknown."""
        with self._database.transaction() as db:
            db.conn.executemany(_SAVE, ([field, *row] for row in hours))

    def first_imported_s(self, field: str, sha256: str, now_s: float) -> float:
        """When this file was first imported, which is now if it is new."""
        with self._database.transaction() as db:
            db.execute(
                "INSERT OR IGNORE INTO weather_files VALUES (?, ?, ?)", [field, sha256, now_s]
            )
            sql = "SELECT imported_s FROM weather_files WHERE field = ? AND sha256 = ?"
            return float(db.execute(sql, [field, sha256]).fetchone()[0])

    def add_readings(self, readings: Iterable[tuple[str, int, str, float]]) -> None:
        """Live values, as field, hour, column and value. An unknown field's are dropped."""
        with self._database.transaction() as db:
            db.conn.executemany(
                """INSERT INTO sensor_hours SELECT name, :hour, :column, :value, 1 FROM fields
                WHERE name = :field ON CONFLICT (field, hour, quantity)
                DO UPDATE SET total = total + :value, readings = readings + 1""",
                (dict(zip(("field", "hour", "column", "value"), r, strict=True)) for r in readings),
            )

    def clear(self, field: str) -> int:
        """Forget the imported hours, and say how many there were."""
        with self._database.transaction() as db:
            db.execute("DELETE FROM weather_files WHERE field = ?", [field])
            return int(db.execute("DELETE FROM weather WHERE field = ?", [field]).rowcount)

    def hours(
        self, field: str, first: int, last: int, forecast: bool = False
    ) -> dict[str, NDArray[np.float64]]:
        """Every hour from first to last, with NaN in the gaps. A sensor outranks a file."""
        table = np.full((len(COLUMNS), last - first + 1), np.nan)
        rows = self._database.rows(
            f"""SELECT hour, {", ".join(COLUMNS)} FROM weather
            WHERE field = ? AND hour BETWEEN ? AND ? AND forecast = ?""",
            [field, first, last, forecast],
        )
        if rows:
            imported = np.array(rows, float)
            table[:, imported[:, 0].astype(int) - first] = imported[:, 1:].T
        live = [] if forecast else self._database.rows(_LIVE, [field, first, last])
        for hour, column, total, count in live:
            table[COLUMNS.index(column), hour - first] = total / (
                1 if column == "rain_mm" else count
            )
        return dict(zip(COLUMNS, table, strict=True))
