"""The reasons behind a piece of advice, and what is missing from them."""

from __future__ import annotations

from collections.abc import Iterator

from edge.advice.case import Case
from edge.advice.decision import count_text, threshold_text

_GOOD_PH = 5.8, 8.0


def reasons(case: Case) -> Iterator[str]:
    hotspot, risk = case.hotspot, case.risk
    if hotspot.confirmed:
        yield "It was confirmed on foot."
    else:
        yield f"The model is {hotspot.confidence:.0%} sure, but is unproven from the air."
    if hotspot.severity is not None:
        yield f"It covers {hotspot.severity:.0%} of the leaf area seen."
    if case.count is not None and case.threshold is not None:
        count, threshold = count_text(case, case.count), threshold_text(case)
        yield f"The count is {count}; the threshold is {threshold}."
    if risk.infection_days is not None:
        yield f"The weather allowed infection on {risk.infection_days} of the last 7 days."
    elif risk.past is not None:
        yield f"The last week's warmth puts the risk of breeding at {risk.past:.2f}."
    if risk.forecast is not None:
        yield f"The forecast puts the next 3 days' risk at {risk.forecast:.2f}."
    if case.day is not None:
        reached = [stage for stage, day in case.profile.stages.items() if day <= case.day]
        yield f"The crop should be at {reached[-1]}." if reached else "The crop is just sown."
    ph = case.conditions.soil_ph
    if ph is not None and case.situation.hungry[0] and not _GOOD_PH[0] <= ph <= _GOOD_PH[1]:
        yield f"A soil pH of {ph:.1f} can lock up nutrients."
    if case.disease.note:
        yield case.disease.note


def missing(case: Case) -> Iterator[str]:
    spraying, known = case.disease.spraying, case.conditions
    if case.hotspot.kind.field is None:
        yield "The field: without one, no weather, stage or spray is known."
    if case.hotspot.severity is None:
        yield f"Severity, taken as {case.severity:.0%} (hotspot confirm --severity-pct)."
    if case.disease.favoured and case.risk.past is None:
        yield "The last week's weather, so the risk is unknown (weather import)."
    elif case.disease.favoured and case.risk.forecast is None:
        yield "A forecast (weather import)."
    if case.day is None and (spraying or case.situation.hungry[0]):
        yield "This season's growth stage or sowing date (field edit --stage, --sown)."
    if case.situation.hungry[0] and known.soil_ph is None:
        yield "The soil's pH."
    if not spraying:
        return
    if known.resistance(case.name) is None and case.disease.spray == "fungicide":
        yield "The variety's resistance, taken as susceptible (field edit --resistance)."
    if case.count is None and case.threshold is not None:
        option = (
            "--insects-per-leaf"
            if spraying.measure == "insects_per_leaf"
            else "--affected, --checked"
        )
        yield f"A count, to set against {threshold_text(case)} (hotspot confirm {option})."
    if not known.days_since(case.disease.spray):
        yield f"Any past {case.disease.spray}: none is recorded (field edit --applied)."
    if known.wind_m_s is None:
        yield f"The wind: spray only below {case.profile.most_wind_m_s:g} m/s."
