"""Turns the measured columns into metric values."""

from __future__ import annotations

import logging
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from edge.context.stamps import Floats
from edge.context.tables import Table
from edge.context.weather.columns import MEASURED, Column, units_of
from edge.errors import UserError
from edge.quantities import QUANTITIES

log = logging.getLogger(__name__)

SYSTEMS = {
    "metric": {"temperature": "C", "rain": "mm", "wind": "m/s"},
    "us": {"temperature": "F", "rain": "in", "wind": "mph"},
}
_LIKE = {"dew_point": "temperature", "rain_total": "rain"}
_MOST_IMPOSSIBLE_SHARE = 0.2
# Placeholders that loggers write for a missing value.
_NO_VALUES = (-99, -99.9, 99.9, 999, 999.9, 9999, 9999.9, 99999, 6999, -6999, 7999, -7999, 32767)


def values_of(
    table: Table,
    cells: pd.DataFrame,
    columns: Mapping[str, Column],
    system: str | None,
) -> dict[str, Floats]:
    """`system` is for the columns whose headings name no unit."""
    raw = {}
    for role in MEASURED:
        if role in columns and not (role == "rain_total" and "rain" in columns):
            values = table.numbers(cells[columns[role].position], f"'{columns[role].heading}'")
            if role not in ("humidity", "light", "leaf_wetness", "rain_total", "temperature"):
                values[np.isin(values, _NO_VALUES)] = np.nan
            if np.isfinite(values).any():
                raw[role] = values
    units = {
        role: columns[role].unit or _in_cells(role, cells[columns[role].position]) for role in raw
    }
    unlabelled = [r for r in raw if not units[r] and _LIKE.get(r, r) in SYSTEMS["metric"]]
    if unlabelled:
        system = system or _system(table.path, raw, units)
        units |= {role: SYSTEMS[system][_LIKE.get(role, role)] for role in unlabelled}
    metric = {
        role: _in_range(
            table.path, role, columns[role], values, units[role] or _scale(role, values)
        )
        for role, values in raw.items()
    }
    dew_point = metric.pop("dew_point", None)
    if dew_point is not None and "temperature" in metric and "humidity" not in metric:
        metric["humidity"] = 100 * _vapour(dew_point) / _vapour(metric["temperature"])
    if "humidity" in metric:
        metric["humidity"] = np.minimum(metric["humidity"], 100)
    return metric


def _in_cells(role: str, cells: pd.Series[str]) -> str | None:
    """The unit in a value such as '72.5 °F'."""
    suffixes = {
        re.sub(r"^[-+\d.,\s]*[°º\ufffd]?", "", text).strip().lower() for text in cells.head(50)
    }
    return next((unit for unit in units_of(role) if unit.lower() in suffixes), None)


def _system(path: Path, raw: dict[str, Floats], units: dict[str, str | None]) -> str:
    """From the labelled columns, or from temperatures that only one scale could give a crop."""
    for role in ("temperature", "rain", "rain_total"):
        if unit := units.get(role):
            return "us" if unit in SYSTEMS["us"].values() else "metric"
    temperatures = raw.get("temperature", np.empty(0))
    known = temperatures[(temperatures > -90) & (temperatures < 140) & (temperatures != 99.9)]
    low, middle, high = np.percentile(known if len(known) else [40], [1, 50, 99])
    if middle <= 32 and high <= 45 and (low < 25 or middle < 30):
        system = "metric"
    elif high > 55 and middle < 120:
        system = "us"
    else:
        raise UserError(f"{path} does not name its units. Give --units metric or --units us.")
    names = ", ".join(SYSTEMS[system].values())
    log.warning(
        "%s names no units. By its temperatures they are %s; else give --units.", path, names
    )
    return system


def _scale(role: str, values: Floats) -> str | None:
    highest = np.nanpercentile(values, 99.9)
    if role in ("humidity", "leaf_wetness") and highest <= 1.05:
        return "0-1"
    if role == "light" and highest > 2000:
        return "lux"
    return "0-15" if role == "leaf_wetness" and highest <= 15 else None


def _in_range(path: Path, role: str, column: Column, raw: Floats, unit: str | None) -> Floats:
    quantity = QUANTITIES["temperature" if role == "dew_point" else role]
    values = quantity.convert(raw, unit)
    if role == "light":
        values[(values < 0) & (values > -20)] = 0  # A pyranometer reads below zero at night.
    impossible = (values < quantity.least) | (values > quantity.most)
    strange = impossible & ~np.isin(raw, _NO_VALUES)
    if strange.sum() > _MOST_IMPOSSIBLE_SHARE * np.isfinite(raw).sum():
        problem = f"{path}: '{column.heading}' has values such as {raw[strange][0]:g}, which "
        if role in ("temperature", "rain"):
            raise UserError(f"{problem}cannot be in {unit}. Check the column and --units.")
        log.warning("%scannot be right. The column is left out.", problem)
        impossible[:] = True
    elif strange.any():
        log.warning("%s: %d impossible '%s' are left out.", path, strange.sum(), column.heading)
    return np.where(impossible, np.nan, values)


def _vapour(temperature_c: Floats) -> Floats:
    """Saturation pressure by the Magnus formula, less its constant."""
    pressure: Floats = np.exp(17.625 * temperature_c / (243.04 + temperature_c))
    return pressure
