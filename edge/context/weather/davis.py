"""Davis WeatherLink's text export, whose headings take two lines and name no units."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from edge.context.stamps import Floats
from edge.context.tables import Table
from edge.context.weather.columns import Column

# The anemometer counts whole miles an hour, so the speeds' steps show the unit. Coarsest first.
_MILE_AN_HOUR = {"km/h": 1.609344, "mph": 1.0, "kn": 0.868976, "m/s": 0.44704}
_LEAST_TIP_MM = 0.1
_FAHRENHEIT_INDOORS_FROM = 45
_SPACE_IN_A_CELL = re.compile(r"(?<=[a-z]) (?=\d\b)|(?<=:\d\d) (?=[ap]m?\b)", re.IGNORECASE)
"""As in 'Wet 1' and '2:30 p'."""


def with_both_heading_lines(table: Table) -> Table:
    """The table itself, unless it is Davis's."""
    lower = [heading.lower() for heading in table.header]
    if lower[:2] != ["date", "time"] or "out" not in lower:
        return table
    if table.separator == " ":
        lines = [_SPACE_IN_A_CELL.sub("_", line) for line in table.lines]
        table = replace(table, lines=lines, header=lines[table.header_line].split())
    above = next((n for n in range(table.header_line - 1, -1, -1) if table.lines[n].strip()), -1)
    if table.separator == " ":
        # Headings are right-aligned, so each upper word ends where its lower one does.
        ends = {w.end(): w[0] for w in re.finditer(r"\S+", table.lines[max(above, 0)])}
        words = re.finditer(r"\S+", table.lines[table.header_line])
        upper = [next((ends[e] for e in _around(w.end()) if e in ends), "") for w in words]
    else:
        upper = table.split(above)
        upper = ["", ""] * (upper[:1] == ["Temp"]) + upper  # Its leading tabs were trimmed.
    if "".join(upper[2:3]).lower() != "temp" and lower[2] == "out":
        upper = _usual_upper_words([heading.lower() for heading in table.header])
    upper += [""] * len(lower)
    header = [f"{top} {bottom}".strip() for top, bottom in zip(upper, table.header, strict=False)]
    return replace(table, header=header)


def with_units(table: Table, columns: dict[str, Column]) -> tuple[dict[str, Column], str | None]:
    """Units by the sensors' steps, and the system that the console's indoor thermometer shows."""
    names = [heading.lower() for heading in table.header]
    if "temp out" not in names:
        return columns, None

    def numbers(position: int) -> Floats:
        cells = table.cells([position], table.header_line + 20_000)[position]
        return table.numbers(cells[cells.str.match(r"-?\d")], names[position])

    units: dict[str, str | None] = {"leaf_wetness": "0-15"}
    if wind := columns.get("wind"):
        units["wind"] = _wind_unit(numbers(wind.position))
    if rain := columns.get("rain"):
        amounts = numbers(rain.position)
        units["rain"] = "in" if ((amounts > 0) & (amounts < _LEAST_TIP_MM)).any() else None
    columns = {r: c._replace(unit=c.unit or units.get(r)) for r, c in columns.items()}
    indoors = numbers(names.index("in temp")) if "in temp" in names else np.empty(0)
    if not len(indoors):
        return columns, None
    return columns, "us" if np.median(indoors) > _FAHRENHEIT_INDOORS_FROM else "metric"


def _wind_unit(speeds: Floats) -> str | None:
    for unit, step in _MILE_AN_HOUR.items():
        if (abs(speeds - step * np.round(speeds / step)) < 0.06).all():
            return unit
    return None


def _around(end: int) -> tuple[int, ...]:
    return end, end - 1, end + 1


def _usual_upper_words(lower: list[str]) -> list[str]:
    """For a file whose upper line was lost or unaligned: the first of each name is outdoors."""
    firsts = {"out": "Temp", "hum": "Out", "speed": "Wind", "rain": ""}
    return ["", ""] + [
        firsts.get(word, "Other") if lower.index(word) == position else "Other"
        for position, word in enumerate(lower[2:], 2)
    ]
