"""Labelled cases, from a user's table or from the station's own checks on foot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from edge.context.learned import STEPS, WEATHER_FEATURES, Kind, weather_features
from edge.context.satellite.anomalies import PAST, is_usable, nearest_pixels
from edge.context.satellite.indices import INDICES, Floats
from edge.context.stamps import DAY_S, read_stamps
from edge.context.tables import find_table, read_lines
from edge.errors import UserError
from edge.store import Store
from edge.survey.hotspots import SEVERITY_LEVELS, Hotspot

_LEVEL_FROM_PCT = 1, *(100 * share for share in SEVERITY_LEVELS)
_HISTORY_LEVELS = {None: 1, "low": 1, "moderate": 2, "high": 3}
_LEAST_CASES, _LEAST_GROUPS = 12, 2


@dataclass(frozen=True)
class Cases:
    kind: Kind
    features: list[str]
    series: Floats
    """By case, step and feature."""
    levels: Any
    groups: Any
    day_of_year: Floats | None


def read_table(
    path: Path, split_by: str, features: Sequence[str], order: str | None
) -> pd.DataFrame:
    """The columns that training knows, with `date` in days from 1970."""
    labels = {"severity_pct", "level"}
    table = find_table(path, read_lines(path), lambda t: len(labels & set(map(_key, t.header))))
    if table is None:
        raise UserError(f"{path} has no column severity_pct or level. See docs/risk.md.")
    header = [_key(name) for name in table.header]
    if unknown := [name for name in features if _key(name) not in header]:
        raise UserError(f"{path} has no column '{unknown[0]}'. Check --features.")
    numeric = [*labels, *map(_key, features), *INDICES, *WEATHER_FEATURES]
    wanted = {n: header.index(n) for n in (*numeric, "date", "site", _key(split_by)) if n in header}
    cells = table.cells(list(wanted.values()))
    cells = cells[(cells != "").any(axis=1)]
    frame = pd.DataFrame({name: cells[position].str.strip() for name, position in wanted.items()})
    for name in set(numeric) & set(wanted):
        frame[name] = table.numbers(frame[name], name)
    if "date" in frame:
        frame["date"] = read_stamps(path, frame["date"], order).face_s // DAY_S
    return frame


def history(store: Store, crop: str) -> pd.DataFrame:
    """A row for each check on foot, after a row for each of its pixel's earlier dates."""
    rows: list[dict[str, Any]] = []
    for field in store.fields.all():
        for hotspot in store.hotspots(field.name):
            if hotspot.review and hotspot.kind.crop == crop and not hotspot.kind.simulated:
                rows += _history_rows(store, field.name, hotspot)
    return pd.DataFrame(
        rows, columns=["site", "field", "date", "level", *INDICES, *WEATHER_FEATURES]
    )


def cases_of(frame: pd.DataFrame, kind: Kind, split_by: str, features: Sequence[str] = ()) -> Cases:
    frame, split_by = frame.copy(), _key(split_by)
    if "level" not in frame:
        severity = frame["severity_pct"]
        if not severity.dropna().between(0, 100).all():
            raise UserError("severity_pct must be from 0 to 100. Correct the table.")
        frame["level"] = pd.Series(np.digitize(severity, _LEVEL_FROM_PCT), frame.index).where(
            severity.notna()
        )
    if not frame["level"].dropna().isin(range(4)).all():
        raise UserError("level must be 0, 1, 2 or 3. Give percentages as severity_pct instead.")
    dates = pd.to_datetime(frame["date"], unit="D") if "date" in frame else None
    if split_by == "season" and "season" not in frame and dates is not None:
        frame["season"] = dates.dt.year
    if split_by not in frame:
        raise UserError(f"There is no column '{split_by}' to split by. Add it, or give --split-by.")
    labelled = frame[frame["level"].notna()]
    offered = INDICES if kind == "index" else WEATHER_FEATURES
    names = [_key(name) for name in features] or [
        name for name in offered if name in frame and labelled[name].notna().mean() >= 0.5
    ]
    if not names:
        raise UserError(f"Too few labelled rows have any of {', '.join(offered)}. Add more.")
    series = _series(frame, names) if kind == "index" else frame[names].to_numpy(float)[:, None]
    kept = frame["level"].notna().to_numpy() & np.isfinite(series[:, -1]).all(1)
    levels, groups = (
        frame["level"].to_numpy()[kept].astype(int),
        frame[split_by].to_numpy(str)[kept],
    )
    if len(levels) < _LEAST_CASES or len(set(groups)) < _LEAST_GROUPS or len(set(levels)) < 2:
        raise UserError(
            f"There are {len(levels)} complete cases, {len(set(groups))} values of {split_by} and "
            f"{len(set(levels))} levels. Training needs {_LEAST_CASES}, {_LEAST_GROUPS} and 2."
        )
    days = None if dates is None else dates.dt.day_of_year.to_numpy()[kept].astype(float)
    return Cases(kind, names, series[kept], levels, groups, days)


def _series(frame: pd.DataFrame, names: list[str]) -> Floats:
    """Each row after its site's earlier dates, as far back as the station looks."""
    series = np.full((len(frame), STEPS, len(names)), np.nan)
    series[:, -1] = frame[names]
    if "site" in frame and "date" in frame:
        rows = frame.reset_index(drop=True).dropna(subset=names, how="all").sort_values("date")
        for back in range(1, STEPS):
            before = rows.groupby("site")[["date", *names]].shift(back)
            before = before[(rows["date"] - before["date"]).between(1, PAST.days)]
            series[before.index, -1 - back] = before[names]
    return series


def _history_rows(store: Store, field: str, hotspot: Hotspot) -> list[dict[str, Any]]:
    assert hotspot.review is not None
    checked, spot = hotspot.review.checked_at, hotspot.position
    place = {"site": hotspot.id, "field": field}
    rows = []
    for scene in store.scenes.between(field, (checked - PAST).date(), checked.date()):
        if spot and is_usable(scene):
            pixel = nearest_pixels(scene, np.array([spot.lat]), np.array([spot.lon]))[0]
            if pixel < len(scene.lat) and np.isfinite(scene.indices["ndvi"][pixel]):
                values = {name: float(each[pixel]) for name, each in scene.indices.items()}
                rows.append(place | values | {"date": pd.Timestamp(scene.day).timestamp() // DAY_S})
    rows = rows or [place | {"date": checked.timestamp() // DAY_S}]
    rows[-1] |= weather_features(store, field, checked)
    rows[-1]["level"] = _HISTORY_LEVELS[hotspot.level] if hotspot.confirmed else 0
    return rows


def _key(heading: str) -> str:
    return "_".join(heading.lower().split())
