"""Runs many seasons at once, with one decision every three days. Money is per hectare."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from edge.advice import timing
from edge.advice.timing import FEED, IRRIGATE, NEVER, SCOUT, TREAT, Situation, Values
from edge.context.infection import FULL_RISK_SHARE
from export.season.scenarios import DAYS, Scenarios

Policy = Callable[[Situation], Values]
STEP_DAYS = 3
START_DAY = 30
SCOUTING_COST, IRRIGATION_COST, FEED_COST = 3.0, 45.0, 50.0
_PLANTS_CHECKED = 20
_LATENT_DAYS = 9
_SPREAD = 0.2
"""New lesions for each old one, on a day of infection. With the inoculum, it is set so that one
spray gains maize about 3% on average, as trials have found (Paul et al. 2011)."""
_CURED = 0.4
"""The share of hidden infections that a spray stops."""
_FADING_DAYS = 10
_SOIL_MM = 110
# Shares of the crop's value lost if the stress were total from the spray window to maturity.
_DISEASE_LOSS, _DROUGHT_LOSS, _HUNGER_LOSS = 0.7, 0.45, 0.1


class Seasons:
    def __init__(self, scenarios: Scenarios, seed: int) -> None:
        n = len(scenarios)
        self.day = START_DAY
        self.sprays = np.zeros(n, int)
        self.lost = np.zeros(n)
        self._given = scenarios
        self._random = np.random.default_rng(seed)
        self._severity = np.zeros(n)
        self._latent = np.zeros(n)
        self._soil_mm = np.full(n, 0.8 * _SOIL_MM)
        self._seen_severity = np.zeros(n)
        self._seen_pct = np.zeros(n)
        self._last = {choice: np.full(n, -NEVER) for choice in (SCOUT, TREAT, IRRIGATE, FEED)}

    @property
    def over(self) -> bool:
        return bool(self.day >= min(self._given.maturity_day.max(), DAYS - 2 * STEP_DAYS))

    @property
    def margin(self) -> Values:
        """The crop's value less losses, sprays, scouting, water and feed."""
        return np.asarray(self._given.crop_value - self.lost)

    def situation(self) -> Situation:
        """Only what a station could know."""
        given, day = self._given, self.day
        since = {choice: day - last for choice, last in self._last.items()}
        past = given.infecting[:, day - 7 : day].mean(1)
        coming = given.forecast_infecting[:, day : day + 3].mean(1)
        rain_mm = given.rain_mm[:, day - timing.DRYNESS_DAYS : day].sum(1)
        return Situation(
            days_to_window=given.first_day - day,
            days_left_in_window=given.last_day - day,
            days_to_maturity=given.maturity_day - day,
            severity=self._seen_severity,
            over_threshold=(self._seen_pct > 0) & (self._seen_pct >= given.threshold_pct),
            days_since_scouted=since[SCOUT],
            past_risk=np.where(given.has_weather, np.minimum(past / FULL_RISK_SHARE, 1), np.nan),
            forecast_risk=np.where(
                given.has_forecast, np.minimum(coming / FULL_RISK_SHARE, 1), np.nan
            ),
            susceptibility=given.susceptibility,
            sprays_left=given.most_sprays - self.sprays,
            protection_left_days=given.lasts_days - since[TREAT],
            unfit_weather=given.windy[:, day] | (given.rain_mm[:, day] >= timing.WASHING_RAIN_MM),
            dryness=timing.dryness(rain_mm, since[IRRIGATE])
            * (given.has_irrigation & given.has_weather),
            days_since_irrigated=since[IRRIGATE],
            hungry=self._hungry(),
            days_since_fed=since[FEED],
            value_in_sprays=given.crop_value / given.spray_cost,
        )

    def step(self, choices: Values) -> Values:
        """Returns the money that these days gained, which is never above zero."""
        given = self._given
        choices = np.where(self.day < given.maturity_day, choices, timing.WAIT)
        for choice in (TREAT, IRRIGATE, FEED):
            self._last[choice][choices == choice] = self.day
        self.sprays += choices == TREAT
        self._latent *= 1 - _CURED * (choices == TREAT)
        self._soil_mm += timing.IRRIGATION_MM * (choices == IRRIGATE)
        lost = given.spray_cost * (choices == TREAT)
        lost += np.array([0, SCOUTING_COST, 0, IRRIGATION_COST, FEED_COST])[choices]
        for _ in range(STEP_DAYS):
            lost += self._grow()
        self._scout(choices == SCOUT)
        self.lost += lost
        return np.asarray(-lost)

    def _grow(self) -> Values:
        """One day, and what it costs the harvest."""
        given, day = self._given, self.day
        overdue = day - self._last[TREAT] - given.lasts_days
        protection = given.efficacy * np.clip(1 - overdue / _FADING_DAYS, 0, 1)
        infecting = given.infecting[:, day] | (self._last[IRRIGATE] == day)
        rate = _SPREAD * given.aggressiveness * given.susceptibility * (0.1 + infecting)
        rate *= min(day / 60, 1) ** 2  # An open canopy dries fast, and catches few spores.
        healthy = np.maximum(1 - self._severity - self._latent, 0)
        showing = self._latent / _LATENT_DAYS
        self._latent += (
            rate * (1 - protection) * (self._severity + given.inoculum) * healthy - showing
        )
        self._severity += showing
        thirst = np.clip(1 - self._soil_mm / (0.4 * _SOIL_MM), 0, 1)
        used_mm = given.demand_mm[:, day] * (1 - thirst)
        self._soil_mm = np.clip(self._soil_mm + given.rain_mm[:, day] - used_mm, 0, _SOIL_MM)
        stress = (
            _DISEASE_LOSS * self._severity + _DROUGHT_LOSS * thirst + _HUNGER_LOSS * self._hungry()
        )
        filling = (day >= given.first_day) & (day < given.maturity_day)
        self.day += 1
        return np.asarray(
            given.crop_value * stress * filling / (given.maturity_day - given.first_day)
        )

    def _hungry(self) -> Values:
        onset = self._given.hunger_day
        return np.asarray((self.day >= onset) & (self._last[FEED] < onset))

    def _scout(self, scouting: Values) -> None:
        """Drawn for every season, so that all policies meet the same luck."""
        n = len(scouting)
        affected = -np.expm1(-150 * self._severity)
        found = (self._random.random((n, _PLANTS_CHECKED)) < affected[:, None]).mean(1)
        judged = np.minimum(self._severity * self._random.lognormal(0, 0.4, n), 1) * (found > 0)
        self._seen_pct = np.where(scouting, 100 * found, self._seen_pct)
        self._seen_severity = np.where(scouting, judged, self._seen_severity)
        self._last[SCOUT][scouting] = self.day


def play(policy: Policy, scenarios: Scenarios, seed: int = 0) -> Seasons:
    seasons = Seasons(scenarios, seed)
    while not seasons.over:
        seasons.step(policy(seasons.situation()))
    return seasons
