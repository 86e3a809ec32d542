"""Infection risk from temperature and wet hours, after Magarey, Sutton and Russo (2005).

Hours run along the last axis, so the season simulator uses this same code on many seasons.
"""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from edge.context.weather.recent import LEAST_COVERAGE, Hours, ahead, past
from edge.settings.profile import Favoured, Profile
from edge.store import Store

Floats = NDArray[np.floating[Any]]
RiskLevel = Literal["unknown", "low", "moderate", "high"]
FULL_RISK_SHARE = 4 / 7
"""The share of days with an infection at which risk is 1."""
_MODERATE, _HIGH = 0.25, 0.7
_WETTING_RAIN_MM = 0.2


@dataclass(frozen=True)
class Risk:
    level: RiskLevel = "unknown"
    past: float | None = None
    """Over the last seven days, from 0 to 1."""
    infection_days: int | None = None
    """Of those seven. None for a pest, which needs only warmth."""
    forecast: float | None = None
    """Over the next three."""


def response(temperature_c: Floats, favoured: Favoured) -> Floats:
    """0 outside the cardinal temperatures, and 1 at the best."""
    least, best, most = favoured.temperature_c
    within = np.clip(temperature_c, least, most)
    rising = ((within - least) / (best - least)) ** ((best - least) / (most - best))
    share: Floats = (most - within) / (most - best) * rising
    return share


def wetness(hours: Hours, humidity_pct: float = 90) -> Floats:
    """1, 0 or NaN for each hour: by the leaf sensor, else by rain and humidity."""
    sensor, humidity = hours["leaf_wetness"], hours["humidity_pct"]
    inferred = np.where(np.isnan(humidity), np.nan, humidity >= humidity_pct)
    inferred = np.where(hours["rain_mm"] >= _WETTING_RAIN_MM, 1, inferred)
    return np.where(np.isnan(sensor), inferred, sensor >= 0.5)


def infection_days(temperature_c: Floats, wet: Floats, favoured: Favoured) -> NDArray[np.bool_]:
    """For each 24 hours, whether a wet spell in them had lasted long enough to infect."""
    assert favoured.wet_hours
    shortest, longest = favoured.wet_hours
    warmth = np.nan_to_num(response(temperature_c, favoured))
    is_wet = wet == 1
    rate = np.where(is_wet & (warmth > 0), np.maximum(warmth / shortest, 1 / longest), 0)
    ended = _since(~is_wet, resets=is_wet) >= favoured.dry_hours
    infecting = (_since(rate, resets=ended) >= 1 - 1e-6) & (rate > 0)
    return np.asarray(infecting.reshape(*infecting.shape[:-1], -1, 24).any(-1))


def field_risks(store: Store, field: str, profile: Profile, now: datetime) -> dict[str, Risk]:
    """For each disease that the profile ties to the weather."""
    before, after = past(store, field, now), ahead(store, field, now)
    risks = {}
    for name, disease in profile.diseases.items():
        if disease.favoured:
            value, days = _risk(before, disease.favoured)
            risks[name] = Risk(_level(value), value, days, _risk(after, disease.favoured)[0])
    return risks


def _risk(hours: Hours, favoured: Favoured) -> tuple[float | None, int | None]:
    temperature_c = hours["temperature_c"]
    if favoured.wet_hours is None:
        if np.isfinite(temperature_c).mean() < LEAST_COVERAGE:
            return None, None
        return round(float(np.nanmean(response(temperature_c, favoured))), 2), None
    wet = wetness(hours, favoured.wet_humidity_pct)
    days = infection_days(temperature_c, wet, favoured)
    value = min(float(days.mean()) / FULL_RISK_SHARE, 1.0)
    # A gap can hide an infection, but cannot undo those that were seen.
    if np.isfinite(temperature_c + wet).mean() < LEAST_COVERAGE and value < _HIGH:
        return None, None
    return round(value, 2), int(days.sum())


def _since(amounts: NDArray[Any], resets: NDArray[np.bool_]) -> Floats:
    """The running total since the last reset."""
    totals = np.cumsum(amounts, axis=-1, dtype=float)
    return np.asarray(totals - np.maximum.accumulate(np.where(resets, totals, 0), axis=-1))


def _level(value: float | None) -> RiskLevel:
    if value is None:
        return "unknown"
    return "high" if value >= _HIGH else "moderate" if value >= _MODERATE else "low"
