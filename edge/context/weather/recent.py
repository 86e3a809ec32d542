"""A field's stored weather round a moment. No pandas here, since the daemon imports it."""

from __future__ import annotations

import math
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.store import Store

Hours = dict[str, NDArray[np.float64]]
"""By column, with NaN in the gaps."""
WEEK_H = 168
FORECAST_H = 72
LEAST_COVERAGE = 0.7


class Period(NamedTuple):
    """Means and total rain. Each is None unless most of the hours have it."""

    temperature_c: float | None
    humidity_pct: float | None
    rain_mm: float | None
    wind_m_s: float | None
    leaf_wetness: float | None
    soil_ph: float | None
    light_w_m2: float | None


def hour_of(moment: datetime) -> int:
    return math.ceil(moment.timestamp() / 3600)


def past(store: Store, field: str, now: datetime, hours: int = WEEK_H) -> Hours:
    """What was measured. An old forecast never fills a gap."""
    return store.weather.hours(field, hour_of(now) - hours + 1, hour_of(now))


def ahead(store: Store, field: str, now: datetime, hours: int = FORECAST_H) -> Hours:
    return store.weather.hours(field, hour_of(now) + 1, hour_of(now) + hours, forecast=True)


def summarise(hours: Hours) -> Period:
    def summary(column: str) -> float | None:
        known = hours[column][np.isfinite(hours[column])]
        # The soil changes slowly, so one reading will do.
        if len(known) < (1 if column == "soil_ph" else LEAST_COVERAGE * len(hours[column])):
            return None
        return round(float(known.sum() if column == "rain_mm" else known.mean()), 2)

    return Period(*map(summary, Period._fields))
