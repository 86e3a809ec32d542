"""Reads a weather file of any layout."""

from __future__ import annotations

import json
import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge.context.tables import Table, find_table, read_lines
from edge.context.weather import davis, lcd
from edge.context.weather.columns import MEASURED, Column, find_columns, is_unit
from edge.context.weather.rain import once_an_hour, pooling_of
from edge.context.weather.readings import Options, Readings
from edge.context.weather.times import data_rows, has_time, is_standard_time, one_station, stamps_of
from edge.context.weather.values import values_of
from edge.errors import UserError

log = logging.getLogger(__name__)


def read_weather(path: Path, options: Options) -> Readings:
    lines = read_lines(path)
    if lines[0].lstrip().startswith("{"):
        lines = _open_meteo_json_as_csv(path, lines)
    table = _weather_table(path, lines, options)
    columns = find_columns(table.header, options.columns)
    if lcd.is_lcd(table):
        return lcd.read_lcd(table, columns, options)
    _warn_of_unread(table, columns)
    columns, system = davis.with_units(table, columns)
    pooling = pooling_of(columns["rain"].heading) if "rain" in columns else None
    # A rate only samples what the gauge's total counts.
    by_total = "rain_total" in (columns if pooling else options.columns)
    if by_total and "rain" not in options.columns:
        columns.pop("rain", None)
    cells = table.cells([column.position for column in columns.values()], _end_line(table))
    cells = data_rows(cells, columns)
    one_station(path, cells, columns)
    stamps = stamps_of(table, cells, columns, options.date_order)
    values = values_of(table, cells, columns, options.units or system)
    if pooling and "rain" in values:
        values["rain"] = once_an_hour(stamps.face_s, values["rain"], pooling)
    return _with_location_block(table, Readings(stamps, values, is_standard_time(columns)))


def _weather_table(path: Path, lines: list[str], options: Options) -> Table:
    def columns_of(table: Table) -> dict[str, Column]:
        return find_columns(_completed(table).header, options.columns)

    def score(table: Table) -> int:
        columns = columns_of(table)
        measured = len(set(columns) & set(MEASURED)) if has_time(columns) else 0
        # Open-Meteo may put the current conditions, a single row, before the hours.
        return measured and measured + 10 * any(table.split(table.header_line + 2))

    if not (table := find_table(path, lines, score)):
        raise UserError(
            f"{path} has no header row with a time and a temperature, humidity or rain. Name the "
            "columns, as in --column time=HEADING --column temperature=HEADING."
        )
    for role, heading in options.columns.items():
        if not any(
            c.heading.lower().startswith(heading.lower()) for c in columns_of(table).values()
        ):
            raise UserError(f"{path} has no column '{heading}' for {role}. Check --column.")
    return _completed(table)


def _warn_of_unread(table: Table, columns: dict[str, Column]) -> None:
    for role, word in (("temperature", "temp"), ("humidity", "hum"), ("rain", "rain|precip")):
        likely = [heading for heading in table.header if re.search(word, heading, re.IGNORECASE)]
        if likely and not {role, f"{role}_total"} & set(columns):
            log.warning(
                "%s: no %s was read. If '%s' holds it, give --column %s=HEADING.",
                *(table.path, role, likely[0], role),
            )


def _completed(table: Table) -> Table:
    """With the rest of each heading, from the line above or a line of units below."""
    table = davis.with_both_heading_lines(table)
    below = table.split(table.header_line + 1)
    if not any(map(is_unit, below)) or any(re.search(r"\d{4}|\d:\d", cell) for cell in below):
        return table
    units = [unit if is_unit(unit) else "" for unit in below] + [""] * len(table.header)
    header = [
        name if name.endswith((")", "]")) else f"{name} {unit}".strip()
        for name, unit in zip(table.header, units, strict=False)
    ]
    return replace(table, header=header)


def _end_line(table: Table) -> int | None:
    """Where another table begins, as Open-Meteo's days do after its hours."""
    first = table.header[0]
    for number in range(table.header_line + 1, len(table.lines)):
        begins_alike = first and table.lines[number].lstrip('"').startswith(first)
        if begins_alike and table.split(number) != table.split(table.header_line):
            return number
    return None


def _with_location_block(table: Table, readings: Readings) -> Readings:
    """Open-Meteo's lines above the header. Its one offset holds all year."""
    for number in range(table.header_line):
        keys = [re.sub(r"\W+", "_", key.lower()) for key in table.split(number)]
        if "utc_offset_seconds" in keys:
            block = replace(table, header_line=number, header=keys)
            names = [
                name for name in ("utc_offset_seconds", "latitude", "longitude") if name in keys
            ]
            cells = block.cells([keys.index(name) for name in names], table.header_line)
            cells = cells[cells[keys.index(names[0])] != ""].head(1)
            offset, *place = (block.numbers(cells[keys.index(n)], n).sum() for n in names)
            readings.stamps.offset_s[np.isnan(readings.stamps.offset_s)] = offset
            return replace(readings, place=(place[0], place[1]) if len(place) == 2 else None)
    return readings


def _open_meteo_json_as_csv(path: Path, lines: list[str]) -> list[str]:
    try:
        document = json.loads("".join(lines))
        keys = "utc_offset_seconds", "latitude", "longitude"
        hourly, units = document["hourly"], document["hourly_units"]
        rows = [keys, [document[key] for key in keys], [f"{key} ({units[key]})" for key in hourly]]
        return [",".join(map(str, row)) for row in [*rows, *zip(*hourly.values(), strict=True)]]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(f"{path} is not Open-Meteo's hourly JSON. Download it as CSV.") from error
