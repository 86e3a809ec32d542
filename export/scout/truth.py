"""Reads maps of real epidemics, in which every plant or quadrat was assessed, and flies them."""

from __future__ import annotations

import csv
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from edge.errors import UserError
from edge.survey.cells import CELL_M, Flags, Floats, Indices
from export.scout.flight import Flight
from export.scout.scenarios import Scenario
from export.scout.site import Site

MOST_SCORED_SHARE = 0.4
_WANTED_SHARE = 0.1
_BUDGET_SHARE = 0.1
_MOST_UNITS = 20_000
# The other names are those of the published tables.
_COLUMNS = {
    "x": ("x", "col", "quadrat", "ns_col"),
    "y": ("y", "row", "ew_row"),
    "i": ("i", "disease", "severity"),
    "n": ("n",),
    "t": ("t", "dap"),
    "plot": ("plot", "field"),
}
_WORDS = {
    **dict.fromkeys(("y", "yes", "true"), 1.0),
    **dict.fromkeys(("n", "no", "false"), 0.0),
    **dict.fromkeys(("", "na", "n/a", "#n/a", "null"), math.nan),
}

Units = dict[tuple[float, float], bool]


@dataclass(frozen=True)
class TrueMap:
    """A unit becomes a cell, whatever its real size."""

    name: str
    time: str | None
    assessed: NDArray[np.bool_]
    diseased: NDArray[np.bool_]

    @property
    def share(self) -> float:
        return float(self.diseased[self.assessed].mean())

    @property
    def scored(self) -> bool:
        return 0 < self.share <= MOST_SCORED_SHARE

    def flights(self, count: int, stream: int) -> Iterator[Flight]:
        """Each stops at a tenth of the units, with its own launch point and classifier errors."""
        height, width = self.assessed.shape
        # Just short of whole cells, so that rounding adds no row.
        boundary = shapely.box(0, 0, width * CELL_M - 0.1, height * CELL_M - 0.1)
        stops = max(round(_BUDGET_SHARE * int(self.assessed.sum())), 1)
        scenario = Scenario(boundary.area / 1e4, "real", self.share, usable_s=1e7, most_stops=stops)
        for launch in range(count):
            random = np.random.default_rng([stream, launch])
            site = Site.random(random, scenario, boundary)
            # Mirrored in turn, or a grid would stop at the same units every time.
            mirror = np.s_[:: -1 if launch & 1 else 1, :: -1 if launch & 2 else 1]
            assessed: Flags = site.cells.sample(self.assessed[mirror])
            site.assessed = assessed
            site.reachable &= assessed
            diseased = np.flatnonzero(site.cells.sample(self.diseased[mirror]))
            yield Flight(scenario, random, site, diseased)


def read_maps(path: Path, time: str | None = None) -> list[TrueMap]:
    """One for each plot of a table, or of a folder's tables: at `time`, or nearest 10% diseased."""
    files = sorted(path.glob("*.[cC][sS][vV]")) if path.is_dir() else [path]
    if not files:
        raise UserError(f"{path} holds no CSV file. Give a table with columns x, y, t, i and n.")
    maps = []
    for file in files:
        for plot, by_time in _read_units(file).items():
            name = f"{file.stem} {plot}".strip()
            if time is None:
                _, chosen = min(
                    (abs(np.mean(list(units.values())) - _WANTED_SHARE), at)
                    for at, units in by_time.items()
                )
            elif (chosen := _time(time)) not in by_time:
                known = ", ".join(by_time) or "none: leave out --time"
                raise UserError(f"{name} has no t = {time}. Its times are {known}.")
            maps.append(_rasterise(name, chosen or None, by_time[chosen]))
    return maps


def _read_units(file: Path) -> dict[str, dict[str, Units]]:
    plots: dict[str, dict[str, Units]] = defaultdict(lambda: defaultdict(dict))
    rows = list(_rows(file))
    labels = [key for key in ("plot", "t") if any(row.get(key) for _, row in rows)]
    for line, row in rows:
        try:
            x, y = (float(row[axis].replace(",", ".")) for axis in "xy")
            diseased = _count(row["i"])
            plants = _count(row.get("n", ""))
            if not math.isfinite(x + y) or diseased < 0:
                raise ValueError
        except (KeyError, ValueError):
            raise UserError(
                f"Line {line} of {file} needs numbers for x and y, and plant counts for i and n."
            ) from None
        if math.isnan(diseased) or plants == 0:
            continue
        if blank := [key for key in labels if not row.get(key)]:
            raise UserError(f"Line {line} of {file} has no {blank[0]}. Fill it in on every row.")
        units = plots[row.get("plot", "")][_time(row.get("t", ""))]
        if (x, y) in units:
            raise UserError(
                f"Line {line} of {file} repeats the unit at {x:g}, {y:g}. Tell its plots apart in "
                "a column named plot, and its dates in one named t."
            )
        units[x, y] = diseased > 0
    if not plots:
        raise UserError(f"{file} has no assessed unit. Give a row for each plant or quadrat.")
    return plots


def _rows(file: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Those under the header, with their line numbers."""
    try:
        lines = file.read_text("utf-8-sig").splitlines()
        for separator in ",;\t":
            reader = csv.reader(lines, delimiter=separator)
            for header in reader:
                names = [name.strip().lower() for name in header]
                columns = {
                    key: names.index(name)
                    for key, aliases in _COLUMNS.items()
                    for name in reversed(aliases)
                    if name in names
                }
                if columns.keys() >= {"x", "y", "i"}:
                    for row in reader:
                        if "".join(row).strip():
                            cells = {
                                k: row[at].strip() for k, at in columns.items() if at < len(row)
                            }
                            yield reader.line_num, cells
                    return
    except (OSError, UnicodeError, csv.Error) as error:
        raise UserError(f"Cannot read {file}: {error}. Give a CSV file in UTF-8.") from error
    raise UserError(f"{file} has no columns x, y and i. Give a table with x, y, t, i and n.")


def _count(text: str) -> float:
    """NaN where nothing was assessed."""
    return _WORDS[word] if (word := text.lower()) in _WORDS else float(text.replace(",", "."))


def _time(text: str) -> str:
    """1, 1.0 and 01 are one time."""
    try:
        return f"{float(text.replace(',', '.')):.12g}"
    except ValueError:
        return text


def _rasterise(name: str, time: str | None, units: Units) -> TrueMap:
    columns, rows = (_steps(name, axis) for axis in np.array(list(units)).T)
    shape = (int(rows.max()) + 1, int(columns.max()) + 1)
    if math.prod(shape) > _MOST_UNITS:
        raise UserError(f"{name} spans more than {_MOST_UNITS:,} units. Split it into plots.")
    assessed, diseased = np.zeros((2, *shape), bool)
    assessed[rows, columns], diseased[rows, columns] = True, list(units.values())
    return TrueMap(name, time, assessed, diseased)


def _steps(name: str, positions: Floats) -> Indices:
    distinct = np.unique(positions)
    steps = (positions - distinct[0]) / (np.diff(distinct).min() if len(distinct) > 1 else 1)
    if np.abs(steps - steps.round()).max() > 0.25 or steps.max() > _MOST_UNITS:
        raise UserError(f"The units of {name} are not on a grid. Give x and y as column and row.")
    return np.asarray(steps.round(), np.intp)
