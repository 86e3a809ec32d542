"""What to do about a disease that is really there: the rules first, then the recommender."""

from __future__ import annotations

from typing import Literal, NamedTuple

from edge.advice import timing
from edge.advice.case import Case
from edge.advice.timing import Recommender

Verdict = Literal[
    "treat",
    "irrigate",
    "feed",
    "check_on_foot",
    "scout_again",
    "wait",
    "no_spray_helps",
    "not_worth_treating",
    "no_action",
]
"""From the most pressing to the least."""
STALE_DAYS = 7


class Decision(NamedTuple):
    verdict: Verdict
    reason: str
    by: Literal["rules", "recommender"] = "rules"


def decide(case: Case, recommender: Recommender) -> Decision:
    if case.disease.spraying is None:
        return _without_spray(case, recommender)
    if case.threshold is None:
        rating = case.conditions.resistance(case.name)
        return Decision("not_worth_treating", f"No spray pays on a variety rated {rating}.")
    bars = [rule for rule, holds in case.situation.spray_bars().items() if holds[0]]
    if bars:
        return _barred(case, bars[0])
    if case.hotspot.confirmed:
        if case.count is None and case.threshold > 0:
            return Decision(
                "check_on_foot", f"Treating depends on a count: {threshold_text(case)}."
            )
        if (age := case.situation.days_since_scouted[0]) > STALE_DAYS:
            return Decision("scout_again", f"The check on foot is {age} days old.")
        if case.conditions.days_since_last(case.disease.spray) <= age:
            return Decision("scout_again", "Nothing has been counted since the last spray.")
    if case.day is None:
        first, last = case.disease.spraying.stages
        verdict: Verdict = "check_on_foot" if case.hotspot.confirmed else "treat"
        return Decision(
            verdict, f"The stage is unknown, and a spray pays only at {first} to {last}."
        )
    if case.disease.spray != "fungicide":  # The simulator has no insects.
        return Decision(
            "treat", f"The threshold is {threshold_text(case)}, and no rule bars a spray."
        )
    choice = recommender(case.situation)[0]
    if choice == timing.TREAT:
        reason = "In simulated seasons like this one, a spray now paid."
        return Decision(
            "treat", f"{reason} The threshold is {threshold_text(case)}.", "recommender"
        )
    return Decision(
        "scout_again" if choice == timing.SCOUT else "wait",
        "A spray is allowed, but in simulated seasons like this one it paid better to hold off.",
        "recommender",
    )


def threshold_text(case: Case) -> str:
    return count_text(case, case.threshold) if case.threshold else "any affected plant"


def count_text(case: Case, count: float) -> str:
    insects = case.disease.spraying and case.disease.spraying.measure == "insects_per_leaf"
    return f"{count:.3g} insects a leaf" if insects else f"{count:.3g}% of plants affected"


def _without_spray(case: Case, recommender: Recommender) -> Decision:
    allowed = case.situation.allowed()[0]
    if allowed[timing.FEED] or allowed[timing.IRRIGATE]:
        choice = recommender(case.situation)[0]
        if choice == timing.FEED:
            return Decision(
                "feed",
                "There is time for a feed to pay, if a test finds a shortage.",
                "recommender",
            )
        if choice == timing.IRRIGATE:
            rain_mm = case.conditions.fortnight_rain_mm
            return Decision(
                "irrigate", f"Only {rain_mm:.0f} mm of rain fell in two weeks.", "recommender"
            )
    if case.disease.no_spray == "not_worth_treating":
        return Decision("not_worth_treating", "A spray seldom repays its cost.")
    return Decision("no_spray_helps", "No fungicide or insecticide controls this.")


def _barred(case: Case, rule: str) -> Decision:
    spraying, now, spray = case.disease.spraying, case.situation, case.disease.spray
    assert spraying is not None
    first, last = spraying.stages
    if rule == "threshold":
        return Decision("scout_again", "The count is under the threshold.")
    if rule == "late":
        return Decision(
            "not_worth_treating", f"The crop is past {last}, too late for a spray to pay."
        )
    if rule == "limit":
        return Decision(
            "wait", f"The season's {spraying.most_a_season} {spray} sprays are used up."
        )
    if rule == "early":
        return Decision(
            "scout_again", f"A spray pays from {first}, about {now.days_to_window[0]} days away."
        )
    if rule == "protected":
        return Decision(
            "wait", f"The last {spray} protects for {now.protection_left_days[0]} more days."
        )
    wind_m_s, rain_mm = case.conditions.wind_m_s or 0, case.conditions.rain_due_mm
    if wind_m_s > case.profile.most_wind_m_s:
        return Decision(
            "wait", f"A wind of {wind_m_s:.1f} m/s would drift a spray. Ask again when it drops."
        )
    return Decision("wait", f"The {rain_mm:.0f} mm of rain that is due would wash a spray off.")
