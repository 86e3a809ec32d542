"""Draws seasons: a crop, a fungus, a hybrid, prices and the weather."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import get_args

import numpy as np

from edge.advice.timing import SUSCEPTIBILITY, Values
from edge.context.infection import infection_days, wetness
from edge.records import Crop
from edge.settings.profile import Disease, Profile, load_profile
from export.season import weather

DAYS = 162
_AT_ONCE = 500


@dataclass(frozen=True)
class Scenarios:
    """One entry a season. The last five are by day too."""

    first_day: Values
    last_day: Values
    maturity_day: Values
    lasts_days: Values
    most_sprays: Values
    threshold_pct: Values
    susceptibility: Values
    crop_value: Values
    spray_cost: Values
    inoculum: Values
    aggressiveness: Values
    efficacy: Values
    has_weather: Values
    has_forecast: Values
    has_irrigation: Values
    hunger_day: Values
    infecting: Values
    forecast_infecting: Values
    rain_mm: Values
    windy: Values
    demand_mm: Values

    def __len__(self) -> int:
        return len(self.first_day)

    def take(self, rows: Values) -> Scenarios:
        return Scenarios(*(getattr(self, field.name)[rows] for field in fields(self)))


def draw(seed: int, seasons: int) -> Scenarios:
    """Evenly over the diseases that the shipped profiles treat with fungicide."""
    random = np.random.default_rng(seed)
    profiles = [load_profile(crop) for crop in get_args(Crop)]
    cases = [(p, d) for p in profiles for d in p.diseases.values() if d.spray == "fungicide"]
    rounds = -(-seasons // (_AT_ONCE * len(cases)))
    size = -(-seasons // (rounds * len(cases)))
    parts = [_draw(random, *case, size) for case in cases * rounds]
    joined = Scenarios(
        *(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Scenarios))
    )
    return joined.take(random.permutation(len(joined))[:seasons])


def _draw(random: np.random.Generator, profile: Profile, disease: Disease, n: int) -> Scenarios:
    spraying, favoured = disease.spraying, disease.favoured
    assert spraying is not None
    assert favoured is not None
    skies = weather.generate(random, n, DAYS)
    wet = wetness(skies.hours, favoured.wet_humidity_pct)
    infecting = infection_days(skies.hours["temperature_c"], wet, favoured)
    ratings = random.choice(list(SUSCEPTIBILITY), n, p=[0.45, 0.4, 0.15])
    first_day, last_day = profile.window(spraying)
    has_weather = random.random(n) < 0.85
    return Scenarios(
        first_day=np.full(n, first_day),
        last_day=np.full(n, last_day),
        maturity_day=np.full(n, profile.maturity_day),
        lasts_days=np.full(n, spraying.lasts_days),
        most_sprays=np.full(n, spraying.most_a_season),
        threshold_pct=np.array([spraying.threshold.get(each, np.inf) for each in ratings]),
        susceptibility=np.array([SUSCEPTIBILITY[each] for each in ratings]),
        crop_value=profile.crop_value_per_ha * random.lognormal(0, 0.25, n),
        spray_cost=profile.spray_cost_per_ha * random.lognormal(0, 0.2, n),
        inoculum=10 ** random.uniform(-3.2, -1.6, n),
        aggressiveness=random.lognormal(0, 0.25, n),
        efficacy=random.uniform(0.65, 0.9, n),
        has_weather=has_weather,
        has_forecast=has_weather & (random.random(n) < 0.6),
        has_irrigation=random.random(n) < 0.4,
        hunger_day=np.where(random.random(n) < 0.3, random.integers(35, 125, n), DAYS),
        infecting=infecting,
        # One forecast day in four is another day's weather.
        forecast_infecting=np.where(
            random.random((n, DAYS)) < 0.25, random.permuted(infecting, axis=1), infecting
        ),
        rain_mm=skies.rain_mm.astype(np.float32),
        windy=skies.windy,
        demand_mm=skies.demand_mm.astype(np.float32),
    )
