"""One disease at one hotspot, in its field's conditions: the numbers that advice rests on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge.advice import timing
from edge.advice.conditions import Conditions
from edge.advice.timing import Situation
from edge.context.infection import Risk
from edge.settings.profile import Disease, Profile, Remedy
from edge.survey.hotspots import Hotspot

# For a hotspot whose severity was never measured.
_SEVERITY_OF_LEVEL = {"low": 0.02, "moderate": 0.1, "high": 0.25, None: 0.05}
_UNKNOWN_WEATHER = 0.5
_SEASON_DAYS = 150


@dataclass(frozen=True)
class Case:
    hotspot: Hotspot
    name: str
    profile: Profile
    conditions: Conditions

    @property
    def disease(self) -> Disease:
        return self.profile.diseases[self.name]

    @property
    def risk(self) -> Risk:
        return self.conditions.risks.get(self.name, Risk())

    @property
    def severity(self) -> float:
        measured = self.hotspot.severity
        return _SEVERITY_OF_LEVEL[self.hotspot.level] if measured is None else measured

    @property
    def confidence(self) -> float:
        return 1.0 if self.hotspot.confirmed else self.hotspot.confidence

    @property
    def weather(self) -> float:
        """The past week and the forecast alike. Unknown counts as middling, never as safe."""
        past = _UNKNOWN_WEATHER if self.risk.past is None else self.risk.past
        return past if self.risk.forecast is None else (past + self.risk.forecast) / 2

    @property
    def urgency(self) -> float:
        weights = self.profile.urgency
        severity = min(100 * self.severity / weights.high_severity_pct, 1)
        return round(
            weights.severity * severity
            + weights.confidence * self.confidence
            + weights.weather * self.weather,
            3,
        )

    @cached_property
    def day(self) -> int | None:
        return self.conditions.crop_day(self.profile)

    @property
    def threshold(self) -> float | None:
        """None where the variety makes it not worth treating. Unrated counts as susceptible."""
        rating = self.conditions.resistance(self.name) or "susceptible"
        return self.disease.spraying.threshold.get(rating) if self.disease.spraying else None

    @property
    def count(self) -> float | None:
        """What was counted on foot, in the threshold's measure."""
        review, spraying = self.hotspot.review, self.disease.spraying
        return getattr(review.counts, spraying.measure) if review and spraying else None

    @cached_property
    def situation(self) -> Situation:
        """What is unknown bars no spray here. The advice asks for it instead."""
        known, profile, spraying = self.conditions, self.profile, self.disease.spraying
        # To the recommender, a disorder is a clean and resistant crop that is hungry or dry.
        maturity = profile.maturity_day
        first, last = (
            profile.window(spraying) if spraying else (maturity * 2 // 5, maturity * 2 // 3)
        )
        rating = (known.resistance(self.name) or "susceptible") if spraying else "resistant"
        day = first if self.day is None else self.day
        inputs = {remedy.input for remedy in self.disease.remedies}
        sprays = [
            age for age in known.days_since(self.disease.spray) if age <= (self.day or _SEASON_DAYS)
        ]
        watered = known.days_since_last("irrigation")
        rain_mm = known.fortnight_rain_mm if "irrigation" in inputs else None
        review = self.hotspot.review
        seen = review.checked_at if review else self.hotspot.last_seen
        values = {
            "days_to_window": first - day,
            "days_left_in_window": last - day,
            "days_to_maturity": profile.maturity_day - day,
            "severity": self.severity if spraying else 0.0,
            "over_threshold": self.threshold is not None
            and (self.count is None or self.count >= max(self.threshold, 1e-9)),
            "days_since_scouted": max((known.today - seen.astimezone().date()).days, 0),
            "past_risk": np.nan if self.risk.past is None else self.risk.past,
            "forecast_risk": np.nan if self.risk.forecast is None else self.risk.forecast,
            "susceptibility": timing.SUSCEPTIBILITY[rating],
            "sprays_left": spraying.most_a_season - len(sprays) if spraying else 2,
            "protection_left_days": (spraying.lasts_days if spraying else 0)
            - min(sprays, default=timing.NEVER),
            "unfit_weather": (known.wind_m_s or 0) > profile.most_wind_m_s
            or (known.rain_due_mm or 0) >= timing.WASHING_RAIN_MM,
            "dryness": 0.0
            if rain_mm is None
            else timing.dryness(np.array(rain_mm), np.array(watered)),
            "days_since_irrigated": watered,
            "hungry": "feed" in inputs,
            "days_since_fed": known.days_since_last("feed"),
            "value_in_sprays": profile.crop_value_per_ha / profile.spray_cost_per_ha,
        }
        return Situation(**{key: np.array([value]) for key, value in values.items()})

    def score(self, remedy: Remedy) -> float:
        """The paper's recommendation score. Suitability is how much the context calls for it."""
        if remedy.input == "irrigation":
            suitability = float(self.situation.dryness[0])
        elif remedy.input in ("fungicide", "insecticide"):
            suitability = (self.weather + float(self.situation.susceptibility[0])) / 2
        else:
            suitability = 0.5
        weights = self.profile.ranking
        return round(
            weights.efficacy * remedy.efficacy
            - weights.cost * remedy.cost
            + weights.suitability * suitability,
            3,
        )
