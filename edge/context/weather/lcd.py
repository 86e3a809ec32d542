"""NOAA Local Climatological Data: versions 1 and 2, the 2016 layout, and QCLCD."""

from __future__ import annotations

import logging
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from edge.context.stamps import DAY_S, Floats, Stamps
from edge.context.tables import Table
from edge.context.weather.columns import Column
from edge.context.weather.rain import once_an_hour
from edge.context.weather.readings import Options, Readings
from edge.context.weather.times import data_rows, one_station, stamps_of
from edge.context.weather.values import values_of

log = logging.getLogger(__name__)

_REPORT_TYPES = ("reporttype", "reporttpye", "recordtype")
_ROUTINE = ("FM-15", "SY-MT", "SAO", "AUTO", "AA")
_NOT_HOURLY = ("SOD", "SOM", "FM-16", "SAOSP", "SP")
_HUNDREDTH_INCH_MM = 0.254
_HECTOPASCALS_FROM = 100


def is_lcd(table: Table) -> bool:
    names = _names(table)
    return "wban" in names or any(name.startswith("hourlydrybulb") for name in names)


def read_lcd(table: Table, columns: dict[str, Column], options: Options) -> Readings:
    """Routine reports alone: special and synoptic ones repeat the hour's rain."""
    names = _names(table)
    wanted = *_REPORT_TYPES, "rem", "latitude", "longitude", "hourlystationpressure"
    extra = {name: names.index(name) for name in (*wanted, "dailyprecipitation") if name in names}
    everything = table.cells([*(column.position for column in columns.values()), *extra.values()])
    cells = data_rows(everything, columns)
    for name in [name for name in _REPORT_TYPES if name in extra][:1]:
        kinds = cells[extra[name]].str.strip().str.upper()
        routine = kinds.isin(_ROUTINE)
        cells = cells[routine if routine.mean() > 0.2 else ~kinds.isin(_NOT_HOURLY)]
    one_station(table.path, cells, columns)

    def numbers(name: str, rows: pd.DataFrame = cells) -> Floats:
        if name not in extra:
            return np.array([np.nan])
        return table.numbers(rows[extra[name]].replace(r"(?i)^[a-z]{2,}.*", "", regex=True), name)

    system = _system(cells, columns, numbers("hourlystationpressure"), options)
    if rain := columns.get("rain"):
        # A suspect trace is "Ts", and now and then two amounts are run together.
        amounts = cells[rain.position].str.rstrip("s").replace(r".*\..*\..*", "", regex=True)
        cells = cells.copy()
        cells[rain.position] = amounts
    values = values_of(table, cells, columns, system)
    stamps = stamps_of(table, cells, columns, options.date_order)
    if "rem" in extra:
        stamps = _by_the_reports_own_time(stamps, cells[extra["rem"]])
    if "rain" in values:
        # Some stations report every 20 minutes, each time with all the rain of the hour so far.
        values["rain"] = once_an_hour(stamps.face_s, _unrounded(values["rain"]), "max")
        daily_mm = np.nansum(numbers("dailyprecipitation", everything))
        _compare(table, np.nansum(values["rain"]), daily_mm * (25.4 if system == "us" else 1))
    place = numbers("latitude", cells.head(1))[0], numbers("longitude", cells.head(1))[0]
    readings = Readings(stamps, values, standard_time=True)
    return replace(readings, place=place) if np.isfinite(place).all() else readings


def _names(table: Table) -> list[str]:
    return [re.sub("[^a-z]", "", heading.lower()) for heading in table.header]


def _system(
    cells: pd.DataFrame, columns: dict[str, Column], pressure: Floats, options: Options
) -> str:
    """Either version can be ordered in either system, and the barometer shows which."""
    if np.isfinite(pressure).any():
        return "metric" if np.nanmedian(pressure) > _HECTOPASCALS_FROM else "us"
    if options.units:
        return options.units
    version_2 = "station" in columns and re.match(
        "[A-Z]{2}[A-Z0-9]{9}$", str(cells[columns["station"].position].iloc[0])
    )
    return "metric" if version_2 else "us"


def _by_the_reports_own_time(stamps: Stamps, remarks: pd.Series[str]) -> Stamps:
    """A METAR holds its day and time in UTC, which gives the zone of the DATE column."""
    sent = remarks.head(500).str.extract(r"\b(\d\d)(\d\d)(\d\d)Z\b").astype(float).to_numpy()
    face_s = stamps.face_s[:500]
    days = pd.to_datetime(face_s, unit="s").day.to_numpy()
    days_on = np.where(abs(sent[:, 0] - days) > 1, np.sign(days - sent[:, 0]), sent[:, 0] - days)
    offsets = face_s % DAY_S - (days_on * DAY_S + sent[:, 1] * 3600 + sent[:, 2] * 60)
    if not np.isfinite(offsets).any():
        return stamps
    return Stamps(stamps.face_s, np.full(len(remarks), 900 * round(np.nanmedian(offsets) / 900)))


def _unrounded(rain_mm: Floats) -> Floats:
    """Metric files round each hundredth of an inch to 0.1 mm, which adds up over a month."""
    exact: Floats = np.round(rain_mm / _HUNDREDTH_INCH_MM) * _HUNDREDTH_INCH_MM
    return rain_mm if (abs(exact - rain_mm) > 0.051).any() else exact


def _compare(table: Table, hourly_mm: float, daily_mm: float) -> None:
    if daily_mm > 1.1 * hourly_mm + 1:
        log.warning(
            "%s: the hourly rows hold %.1f mm of rain and the daily rows %.1f mm, as happens "
            "with snow or missed reports. The hourly rows are used.",
            table.path,
            hourly_mm,
            daily_mm,
        )
