"""A hotspot's advice: the cotton paper's urgency and ranked actions, within the rules."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from edge.advice.case import Case
from edge.advice.conditions import Conditions
from edge.advice.decision import Decision, Verdict, decide
from edge.advice.explanation import missing, reasons
from edge.advice.timing import Recommender
from edge.context.infection import RiskLevel
from edge.settings.profile import Profile
from edge.survey.hotspots import Hotspot

Label = Literal["Immediate", "Recommended", "Monitor and reassess"]
MONITOR: Label = "Monitor and reassess"
_VERDICT_OF_INPUT = {
    "fungicide": "treat",
    "insecticide": "treat",
    "irrigation": "irrigate",
    "feed": "feed",
}
_HOLDING = {
    "scout_again": "Scout again in 3 to 7 days",
    "wait": "Hold off spraying, and keep watch",
    "no_spray_helps": "No spray helps: keep watch",
    "not_worth_treating": "Not worth treating: keep watch",
}


@dataclass(frozen=True)
class Action:
    action: str
    label: Label
    score: float | None = None


@dataclass(frozen=True)
class Plan:
    disease: str
    verdict: Verdict
    reason: str
    decided_by: str
    actions: list[Action]


@dataclass(frozen=True)
class Advice:
    """The `advice` of an alert."""

    verdict: Verdict
    urgency: float | None
    actions: list[Action]
    reasons: list[str]
    weather_risk: RiskLevel = "unknown"
    decided_by: str = "rules"
    if_confirmed: list[Plan] = field(default_factory=list)
    check: str | None = None
    missing: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)


def advise(
    hotspot: Hotspot, profile: Profile, conditions: Conditions, recommender: Recommender
) -> Advice:
    if hotspot.confirmed is False:
        return Advice("no_action", 0.0, [], ["It was not found on foot."])
    disease = profile.diseases.get(hotspot.disease)
    if disease is None:
        lack = [f"An entry for {hotspot.disease} in the {profile.crop} profile."]
        return Advice(
            "check_on_foot", None, [Action("Check on foot", "Recommended")], [], missing=lack
        )
    cases = [
        Case(hotspot, name, profile, conditions) for name in disease.may_be or [hotspot.disease]
    ]
    worst = max(cases, key=lambda case: case.urgency)
    plans = [_plan(case, decide(case, recommender)) for case in cases]
    settled = hotspot.confirmed and not disease.may_be
    plan = plans[0] if settled else _plan(worst, Decision("check_on_foot", ""), treatments=False)
    return Advice(
        plan.verdict,
        worst.urgency,
        plan.actions,
        [*filter(None, [plan.reason]), *reasons(worst)],
        worst.risk.level,
        plan.decided_by,
        [] if settled else plans,
        disease.check,
        list(dict.fromkeys(lack for case in cases for lack in missing(case))),
        list(dict.fromkeys(disease.sources + worst.disease.sources)),
    )


def _plan(case: Case, decision: Decision, treatments: bool = True) -> Plan:
    """A spray, water or feed is listed only when it is the decision."""
    pressing: Label = (
        "Immediate" if case.urgency >= case.profile.urgency.immediate_from else "Recommended"
    )
    chosen, others = [], []
    for remedy in sorted(case.disease.remedies, key=case.score, reverse=True) if treatments else []:
        score = case.score(remedy)
        if remedy.input and _VERDICT_OF_INPUT[remedy.input] == decision.verdict:
            chosen.append(Action(remedy.action, pressing, score))
        elif not remedy.input and score >= case.profile.ranking.least_score:
            others.append(
                Action(remedy.action, "Recommended" if remedy.next_season else pressing, score)
            )
    if decision.verdict == "check_on_foot":
        again = " for what is missing" if case.hotspot.confirmed else ""
        chosen = [Action(f"Check on foot{again}", pressing)]
    elif not chosen:
        others.append(Action(_HOLDING[decision.verdict], MONITOR))
    return Plan(case.name, decision.verdict, decision.reason, decision.by, chosen + others)
