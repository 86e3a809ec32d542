"""Finds the rows that hold readings, and their times."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from edge.context.stamps import DAY_S, Stamps, offset_s, read_stamps
from edge.context.tables import Table
from edge.context.weather.columns import MEASURED, Column
from edge.errors import UserError

_DATE = r".*(\d[-/. ]+\d+[-/. ]+\d|[a-zA-Z]{3}.*\d.*\d|\d.[a-zA-Z]{3}|^\d{8}|^\d{5}([.,]|$))"


def has_time(columns: Mapping[str, Column]) -> bool:
    return bool({"stamp", "date", "time"} & set(columns)) or (
        "year" in columns and ("day_of_year" in columns or {"month", "day"} <= set(columns))
    )


def data_rows(cells: pd.DataFrame, columns: Mapping[str, Column]) -> pd.DataFrame:
    """Without empty rows, repeated headers, notes and totals."""
    dated = [columns[r].position for r in ("stamp", "date", "time", "year") if r in columns]
    keep = np.zeros(len(cells), bool)
    for position in dated:
        keep |= _matches(cells[position], r"\W*(\w{3,9}\W+){0,2}\d")
    keep &= ~_matches(cells[dated[0]], r"(?i)\W*(#|total|sum|aver|mean|note|source|export|gener)")
    filled = np.zeros(len(cells), bool)
    for role in set(MEASURED) & set(columns):
        filled |= (cells[columns[role].position] != "").to_numpy()
    return cells[keep & filled]


def one_station(path: Path, cells: pd.DataFrame, columns: Mapping[str, Column]) -> None:
    """A logger may be renamed, but two that report the same times must not be mixed."""
    if cells.empty:
        raise UserError(f"{path} has no rows with a time and a value. Export hourly readings.")
    if "station" not in columns:
        return
    stations = cells[columns["station"].position].str.strip()
    if stations.nunique() == 1:
        return
    timing = [c.position for role, c in columns.items() if role not in (*MEASURED, "station")]
    times = cells[timing].sum(axis=1).str.replace(r":\d\d", "", regex=True)
    if (stations.groupby(times).nunique() > 1).mean() > 0.2:
        names = " and ".join(stations.unique()[:2])
        raise UserError(f"{path} holds several stations, such as {names}. Keep one's rows.")


def stamps_of(
    table: Table, cells: pd.DataFrame, columns: Mapping[str, Column], order: str | None
) -> Stamps:
    def text(role: str) -> pd.Series[str]:
        return cells[columns[role].position].str.strip()

    def whole(role: str) -> pd.Series[str]:
        return text(role).str.replace(r"[.,]0+$", "", regex=True)

    clock = r"\d:\d\d|^\d{9,14}|^\d{5}[.,]\d"
    dated = [r for r in ("stamp", "date", "time") if r in columns and _mostly(text(r), _DATE)]
    complete = [role for role in dated if _matches(text(role), f".*({clock})").any()]
    timed = "time" in columns and "time" not in dated
    if complete and not timed:
        stamps = read_stamps(table.path, text(complete[0]), order)
    else:
        if dated:
            # A date is often written once for its day, or with a midnight that means nothing.
            days = text(dated[0]).where(text(dated[0]) != "").ffill().fillna("")
        elif "year" in columns and "day_of_year" in columns:
            days = whole("year") + "-01-01"
        elif {"year", "month", "day"} <= set(columns):
            days = whole("year") + "-" + whole("month") + "-" + whole("day")
        else:
            raise UserError(f"{table.path} has no column of dates. Give --column date=HEADING.")
        stamps = read_stamps(table.path, days, order if dated else "ymd")
        face_s = stamps.face_s
        if not dated and "day_of_year" in columns:
            face_s = face_s + DAY_S * (table.numbers(text("day_of_year"), "the day") - 1)
        if timed or "hour" in columns:
            clocks = _clocks(table.path, whole("time" if timed else "hour"))
            stamps = Stamps(face_s // DAY_S * DAY_S + clocks.face_s, clocks.offset_s)
            if not timed and "minute" in columns:
                stamps.face_s[:] += 60 * table.numbers(text("minute"), "the minute")
    if zone := re.search(r"(?i)(utc|gmt)(?![a-z])(\s*[-+]\d[\d:]*)?", _time_headings(columns)):
        stamps.offset_s[np.isnan(stamps.offset_s)] = offset_s(zone[0])
    return stamps


def is_standard_time(columns: Mapping[str, Column]) -> bool:
    return bool(re.search(r"(?i)(?<![a-z])([lecmp]st|standard)(?![a-z])", _time_headings(columns)))


def _time_headings(columns: Mapping[str, Column]) -> str:
    return " ".join(c.heading for r, c in columns.items() if r in ("stamp", "date", "time", "hour"))


def _matches(cells: pd.Series[str], pattern: str) -> NDArray[np.bool_]:
    codes, texts = pd.factorize(cells)
    match = re.compile(pattern).match
    return np.array([bool(match(text)) for text in texts], bool)[codes]


def _mostly(cells: pd.Series[str], pattern: str) -> bool:
    return bool(
        _matches(cells[cells != ""].head(50), pattern).sum() > (cells != "").head(50).sum() / 2
    )


def _clocks(path: Path, cells: pd.Series[str]) -> Stamps:
    """Times of day: 14:30, 2:30p, the hour alone, 1430, or a spreadsheet's share of a day."""
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").to_numpy(float)
    if not np.isfinite(numbers).all():
        clocks = cells.str.replace("_", " ").str.replace(r"^(\d\d?)\.(\d\d)", r"\1:\2", regex=True)
        return read_stamps(path, "1970-01-01 " + clocks)
    if numbers.max() > 24:
        minutes = numbers // 100 * 60 + numbers % 100
    else:
        minutes = np.round(numbers * (1440 if numbers.max() < 1 else 60))
    return Stamps(60 * minutes, np.full(len(cells), np.nan))
