"""Generates hourly summer weather, from arid to humid."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from edge.advice.timing import Values
from edge.context.weather.recent import Hours


class Weather(NamedTuple):
    hours: Hours
    """By season and hour."""
    rain_mm: Values
    """By season and day, as are the rest."""
    windy: Values
    demand_mm: Values


def generate(random: np.random.Generator, seasons: int, days: int) -> Weather:
    shape = seasons, days
    humid = random.uniform(0, 1, (seasons, 1))
    # Wet and dry spells last for weeks, which is what makes recent weather worth knowing.
    spell = 0.7 * _persistent(random, shape, 0.93) + 0.7 * _persistent(random, shape, 0.35)
    raining = spell + 0.9 * humid > 1.1
    rain_mm = raining * random.gamma(0.8, 13, shape)
    summer = 4 * np.sin(np.pi * np.arange(days) / days) - 3
    mean_c = random.uniform(21, 28, (seasons, 1)) + summer + 2.2 * _persistent(random, shape, 0.75)
    swing_c = np.clip(6.5 - 2 * humid - 0.8 * spell, 2, 9)
    dew_point_c = mean_c - swing_c + 2.5 * humid - 0.3 + 1.5 * spell

    def hourly(daily: Values) -> Values:
        return np.repeat(daily.astype(np.float32), 24, axis=1)

    hour = np.tile(np.arange(24, dtype=np.float32), days)
    temperature_c = hourly(mean_c) + hourly(swing_c) * np.cos((hour - 15) * np.float32(np.pi / 12))
    humidity_pct = np.minimum(100, 100 * np.exp(0.061 * (hourly(dew_point_c) - temperature_c)))
    shower = (hour - hourly(random.integers(0, 24, shape))) % 24 < 4
    hours = {
        "temperature_c": temperature_c,
        "humidity_pct": humidity_pct,
        "rain_mm": shower * hourly(rain_mm / 4),
        "leaf_wetness": np.full_like(temperature_c, np.nan),
    }
    return Weather(hours, rain_mm, random.random(shape) < 0.12, 0.033 * mean_c * swing_c)


def _persistent(random: np.random.Generator, shape: tuple[int, int], memory: float) -> Values:
    """Standard normal noise that remembers yesterday."""
    noise = random.standard_normal(shape)
    for day in range(1, shape[1]):
        noise[:, day] = memory * noise[:, day - 1] + np.sqrt(1 - memory**2) * noise[:, day]
    return noise
