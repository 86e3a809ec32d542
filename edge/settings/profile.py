"""A crop profile: growth stages, and for each disease its weather, threshold and remedies."""

from __future__ import annotations

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, model_validator

from edge.errors import UserError
from edge.records import Crop, Input, Resistance
from edge.settings.advice import AdviceSettings
from edge.settings.loading import load_yaml
from edge.settings.section import Section

SHIPPED = Path(__file__).parents[1] / "crops"
Share = Annotated[float, Field(ge=0, le=1)]
Measure = Literal["plants_affected_pct", "insects_per_leaf"]


class Favoured(Section):
    """The weather in which a disease infects, or a pest breeds."""

    temperature_c: tuple[float, float, float]
    """The least, the best and the most."""
    wet_hours: tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(gt=0)]] | None = None
    """Needed at the best temperature, and at the worst. Unset for a pest that needs no wetness."""
    wet_humidity_pct: float = Field(90, gt=0, le=100)
    """Without a wetness sensor, leaves count as wet from this humidity."""
    dry_hours: int = Field(3, ge=1)
    """So long a dry spell ends an infection."""

    @model_validator(mode="after")
    def _rising(self) -> Favoured:
        least, best, most = self.temperature_c
        if not least < best < most or (self.wet_hours and self.wet_hours[0] > self.wet_hours[1]):
            raise ValueError("write temperature_c and wet_hours from the lowest to the highest")
        return self


class Remedy(Section):
    action: str
    """A kind of treatment, never a product or a rate."""
    input: Input | None = None
    """What it puts on the field, if anything."""
    efficacy: Share
    cost: Share
    next_season: bool = False
    """It cannot help this crop, so it is never Immediate."""


class Spraying(Section):
    """When a spray may pay."""

    stages: tuple[str, str]
    """The first and the last growth stage."""
    measure: Measure = "plants_affected_pct"
    threshold: dict[Resistance, Annotated[float, Field(ge=0)]]
    """The count on foot from which to treat. A rating that is left out is not worth treating."""
    lasts_days: int = Field(14, ge=1)
    most_a_season: int = Field(2, ge=1)


class Disease(Section):
    sources: list[str] = Field(min_length=1)
    check: str
    """What to look for and count on foot."""
    note: str | None = None
    """A reason that is given with all its advice."""
    may_be: list[str] = Field([])
    """For a coarse label, the diseases that it stands for."""
    favoured: Favoured | None = None
    spraying: Spraying | None = None
    no_spray: Literal["no_spray_helps", "not_worth_treating"] = "no_spray_helps"
    """The answer where `spraying` is unset."""
    remedies: list[Remedy] = Field([])

    @property
    def spray(self) -> Input | None:
        inputs = (remedy.input for remedy in self.remedies)
        return next((kind for kind in inputs if kind in ("fungicide", "insecticide")), None)

    @model_validator(mode="after")
    def _sprays_have_rules(self) -> Disease:
        if (self.spray is None) != (self.spraying is None):
            raise ValueError("'spraying' and a fungicide or insecticide remedy go together")
        return self


class UrgencyWeights(Section):
    severity: Share
    confidence: Share
    weather: Share
    immediate_from: Share
    high_severity_pct: float = Field(gt=0, le=100)
    """The share of leaf area at which the severity term is full."""


class RankingWeights(Section):
    efficacy: Share
    cost: Share
    suitability: Share
    least_score: float


class Profile(Section):
    crop: Crop
    stages: dict[str, int] = Field(min_length=2)
    """Each growth stage's usual day after sowing. The last is maturity."""
    crop_value_per_ha: float = Field(gt=0)
    spray_cost_per_ha: float = Field(gt=0)
    """In the same currency as the crop's value."""
    most_wind_m_s: float = Field(gt=0)
    """For spraying."""
    urgency: UrgencyWeights
    ranking: RankingWeights
    diseases: dict[str, Disease]

    @property
    def maturity_day(self) -> int:
        return max(self.stages.values())

    def window(self, spraying: Spraying) -> tuple[int, int]:
        """The first day for a spray, and the last, which ends the last stage."""
        first, last = (self.stages[name] for name in spraying.stages)
        return first, min((day - 1 for day in self.stages.values() if day > last), default=last)

    @model_validator(mode="after")
    def _names_exist(self) -> Profile:
        if any(day >= later for day, later in pairwise(self.stages.values())):
            raise ValueError("list the stages in order, each on a later day")
        for name, disease in self.diseases.items():
            stages = disease.spraying.stages if disease.spraying else ()
            unknown = (set(stages) - set(self.stages)) | (set(disease.may_be) - set(self.diseases))
            if unknown:
                raise ValueError(f"{name} names '{min(unknown)}', which the profile lacks")
        return self


def load_profile(crop: Crop, settings: AdviceSettings | None = None) -> Profile:
    path = (settings.profiles if settings else {}).get(crop, SHIPPED / f"{crop}.yaml")
    profile = load_yaml(path, Profile)
    if profile.crop != crop:
        raise UserError(f"{path} is a profile of {profile.crop}. Correct advice.profiles.{crop}.")
    return profile
