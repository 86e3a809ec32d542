"""Gathers what is known of a field at a moment, for advice on any of its hotspots."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import date, datetime

import numpy as np

from edge.advice.timing import DRYNESS_DAYS, NEVER
from edge.context.infection import Risk, field_risks
from edge.context.weather.recent import ahead, past, summarise
from edge.records import Agronomy, Input, Resistance
from edge.settings.profile import Profile
from edge.store import Store

_AFTER_MATURITY_DAYS = 60
"""Beyond this, the dates must be of an earlier crop."""
_SPRAYING_H = 6


@dataclass(frozen=True)
class Conditions:
    today: date
    agronomy: Agronomy = field(default_factory=Agronomy)
    risks: dict[str, Risk] = field(default_factory=dict)
    wind_m_s: float | None = None
    """Of the last hour, else of the next."""
    rain_due_mm: float | None = None
    """In the hours that a spray needs to dry."""
    fortnight_rain_mm: float | None = None
    soil_ph: float | None = None

    def crop_day(self, profile: Profile) -> int | None:
        """The crop's age on the profile's scale: from the last stage seen, else from sowing."""
        stage, sown = self.agronomy.stage, self.agronomy.sown
        if stage and stage[0] in profile.stages and not (sown and sown > stage[1]):
            day = profile.stages[stage[0]] + (self.today - stage[1]).days
        elif sown:
            day = (self.today - sown).days
        else:
            return None
        return day if 0 <= day <= profile.maturity_day + _AFTER_MATURITY_DAYS else None

    def resistance(self, disease: str) -> Resistance | None:
        ratings = dict(self.agronomy.resistance)
        return ratings.get(disease, ratings.get("all"))

    def days_since(self, kind: Input | None) -> list[int]:
        """Of each application so far, the latest first."""
        ages = ((self.today - day).days for each, day in self.agronomy.applied if each == kind)
        return sorted(age for age in ages if age >= 0)

    def days_since_last(self, kind: Input | None) -> int:
        return min(self.days_since(kind), default=NEVER)


def gather(store: Store, field: str | None, profile: Profile, now: datetime) -> Conditions:
    today = now.astimezone().date()
    if field is None:
        return Conditions(today)
    fortnight, coming = (
        past(store, field, now, 24 * DRYNESS_DAYS),
        ahead(store, field, now, _SPRAYING_H),
    )
    winds = np.array([*fortnight["wind_m_s"][:-3:-1], coming["wind_m_s"][0]])
    summary = summarise(fortnight)
    return Conditions(
        today,
        store.fields.agronomy(field),
        field_risks(store, field, profile, now),
        next((float(wind) for wind in winds if np.isfinite(wind)), None),
        summarise(coming).rain_mm,
        summary.rain_mm,
        summary.soil_ph,
    )
