"""Rain columns that would be counted more than once, or not at all, if their rows were summed."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from edge.context.stamps import Floats
from edge.errors import UserError
from edge.quantities import rain_between

_HOUR_S = 3600
_RESETS_APART_S = 20 * _HOUR_S
Pooling = Literal["max", "mean"]


def pooling_of(heading: str) -> Pooling | None:
    """A METAR holds the hour's rain so far. A console gives a rate, or the last 60 minutes'."""
    if re.search(r"(?i)p01[im]", heading):
        return "max"
    return "mean" if re.search(r"(?i)hourly|(?<!\d)1 ?h|/ ?h", heading) else None


def once_an_hour(face_s: Floats, rain_mm: Floats, pooling: Pooling) -> Floats:
    """For rows that each speak of a whole hour. The hour's last row takes its rain."""
    hours = np.ceil(face_s / _HOUR_S)
    pooled = pd.Series(rain_mm).groupby(hours).transform(pooling).to_numpy()
    last = pd.Series(face_s).groupby(hours).transform("max").to_numpy() == face_s
    return np.where(last, pooled, np.nan)


def with_rain_per_row(path: Path, rows: pd.DataFrame, step_s: float) -> pd.DataFrame:
    """`rows` are in order, and indexed by their time in seconds."""
    if "rain_total" in rows:
        totals = rows.pop("rain_total").dropna()
        earlier, later = totals.to_numpy()[:-1], totals.to_numpy()[1:]
        early = np.diff(totals.index[1:][later < earlier / 2]) < _RESETS_APART_S
        if early.any() and (later < earlier)[earlier > 0].mean() > 0.3:
            raise UserError(
                f"The rain total in {path} falls several times a day, so it seems to be each "
                "row's own rain. If it is, give --column rain=HEADING."
            )
        fallen = rain_between(earlier, later)
        # What fell during a gap belongs to no known hour.
        fallen[np.diff(totals.index) > max(3 * step_s, _HOUR_S)] = np.nan
        rows["rain"] = pd.Series(fallen, totals.index[1:])
    elif "rain" in rows:
        rain = rows["rain"].dropna().to_numpy()
        earlier, later = rain[:-1][rain[:-1] > 0], rain[1:][rain[:-1] > 0]
        if (
            len(later) >= 24
            and (later >= earlier).mean() > 0.85
            and (later == earlier).mean() > 0.5
            and np.ptp(earlier)
        ):
            raise UserError(
                f"The rain in {path} looks like a running total, which would be counted many "
                "times. If it is one, give --column rain_total=HEADING."
            )
    return rows
