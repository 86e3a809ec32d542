"""Imports a weather file as a field's hours."""

from __future__ import annotations

import hashlib
import logging
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from edge.context.weather.files import read_weather
from edge.context.weather.rain import with_rain_per_row
from edge.context.weather.readings import Options
from edge.context.weather.zones import utc_s
from edge.errors import UserError
from edge.geo.projection import WGS84
from edge.quantities import COLUMNS, QUANTITIES
from edge.records import Field, LatLon
from edge.store import Store

log = logging.getLogger(__name__)

_HOUR_S = 3600
_MOST_STEP_H = 6
_FAR_KM = 100


def import_weather(
    store: Store, field: Field, path: Path, options: Options, now: datetime
) -> dict[str, Any]:
    """Hours after `now` are kept as a forecast. Returns what the file held."""
    readings = read_weather(path, options)
    centre = LatLon(field.boundary.centroid.y, field.boundary.centroid.x)
    rows = pd.DataFrame(readings.values, index=utc_s(path, readings, options.timezone, centre))
    rows = _each_time_once(path, rows.dropna(how="all"))
    step_s = float(np.median(np.diff(rows.index))) if len(rows) > 1 else _HOUR_S
    if step_s > _MOST_STEP_H * _HOUR_S:
        raise UserError(
            f"{path} has a row every {step_s / _HOUR_S:.0f} hours, and infection turns on wet "
            "hours. Export hourly readings, or name the time with --column time=HEADING."
        )
    rows = with_rain_per_row(path, rows, step_s)
    hours = _hourly(rows.rename(columns=lambda name: QUANTITIES[name].column), step_s)
    # Importing last week's forecast again must not make it what happened.
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    known_to_s = store.weather.first_imported_s(field.name, digest, now.timestamp())
    hours.insert(0, "forecast", hours.index > known_to_s / _HOUR_S + 1)
    store.weather.save(field.name, hours.reset_index().to_numpy(float).tolist())
    if readings.place:
        away_km = WGS84.inv(*readings.place[::-1], *centre[::-1])[2] / 1000
        if away_km > _FAR_KM:
            log.warning("%s is the weather %.0f km from '%s'.", path, away_km, field.name)
    temperatures = rows.get("temperature", pd.Series(dtype=float))
    return {
        "hours": len(hours),
        "rain_mm": _rounded(hours["rain_mm"].sum(min_count=1)),
        "temp_min_c": _rounded(temperatures.min()),
        "temp_max_c": _rounded(temperatures.max()),
        "from": _iso(hours.index[0] - 1),
        "to": _iso(hours.index[-1]),
        "missing_hours": int(hours.index[-1] - hours.index[0] + 1 - len(hours)),
        "forecast_hours": int(hours["forecast"].sum()),
        "quantities": [column for column in COLUMNS if hours[column].notna().any()],
    }


def _each_time_once(path: Path, rows: pd.DataFrame) -> pd.DataFrame:
    """Overlapping downloads repeat rows, and their rain must count once."""
    if rows.empty:
        raise UserError(f"{path} has no rows with a time and a value. Export hourly readings.")
    distinct = rows[~rows.reset_index().duplicated().to_numpy()]
    if (clashes := distinct.index.duplicated().sum()) > 0.2 * len(distinct):
        raise UserError(
            f"{path} has {clashes} rows whose time is another's. Keep one station, and give each "
            "row its time of day on a 24-hour clock."
        )
    return distinct.groupby(level=0).last()


def _hourly(rows: pd.DataFrame, step_s: float) -> pd.DataFrame:
    """A reading closes its interval, so each hour is numbered by its end."""
    seconds = rows.index.to_numpy()
    ends = np.ceil(seconds / _HOUR_S).astype(int)
    groups = rows.reindex(columns=COLUMNS).groupby(ends)
    hours = groups.mean()
    hours["rain_mm"] = groups["rain_mm"].sum(min_count=1)
    minutes = pd.Series(seconds / 60 - 60 * (ends - 1)).groupby(ends)
    whole = step_s >= 0.75 * _HOUR_S
    hours.insert(0, "from_minute", 0 if whole else (minutes.min() - step_s / 60).clip(lower=0))
    hours.insert(1, "to_minute", 60 if whole else minutes.max())
    return hours


def _rounded(value: float) -> float | None:
    return None if pd.isna(value) else round(float(value), 2)


def _iso(hour: int) -> str:
    return datetime.fromtimestamp(int(hour) * _HOUR_S, timezone.utc).isoformat()
