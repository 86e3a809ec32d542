import json
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
import yaml

from edge.advice.adviser import Adviser
from edge.advice.review import review_hotspot
from edge.errors import UserError
from edge.records import Agronomy
from edge.settings.advice import AdviceSettings
from edge.settings.profile import SHIPPED, load_profile
from edge.survey.hotspots import Counts
from tests.support.context import FIELD, give_weather
from tests.support.findings import MORNING, detection, frame

BLIGHT = "northern_leaf_blight"
TODAY = MORNING.astimezone().date()
HEAVY = Counts(18, 20, severity_pct=4, insects_per_leaf=80)


def ago(days):
    return TODAY - timedelta(days)


def found(store, disease=BLIGHT, crop="maize", counts=HEAVY, **agronomy):
    """The advice once it has been confirmed on foot."""
    store.fields.update(replace(FIELD, crop=crop), Agronomy(**agronomy))
    (alert,) = store.record(frame(detection(disease=disease), crop=crop))
    adviser = Adviser(store, AdviceSettings())
    return review_hotspot(store, adviser, alert.id, MORNING, counts=counts).advice


@pytest.mark.parametrize("crop", ["maize", "cotton"])
def test_every_disease_that_a_model_names_has_advice_and_a_source(store, crop):
    recipe = yaml.safe_load(
        (Path(__file__).parents[2] / f"configs/recipes/{crop}.yaml").read_text()
    )
    for disease in recipe["diseases"]:
        (alert,) = store.record(frame(detection(disease=disease), crop=crop))
        assert [action["action"] for action in alert.advice["actions"]] == ["Check on foot"]
        assert all(
            alert.advice[key] for key in ("sources", "check", "reasons", "missing", "if_confirmed")
        )


@pytest.mark.parametrize(
    ("wet_hours", "urgency", "label", "risk"),
    [
        (10, 0.755, "Immediate", "high"),
        (None, 0.58, "Recommended", "unknown"),
        (0, 0.405, "Recommended", "low"),
    ],
)
def test_the_same_lesions_are_more_urgent_in_wet_weather(store, wet_hours, urgency, label, risk):
    if wet_hours is not None:
        give_weather(store, wet_hours)
    store.record(frame(detection(disease=BLIGHT, severity=0.1)))
    (queued,) = store.outbox.unsent(9, 0)
    advice = json.loads(queued.payload)["advice"]
    assert (advice["urgency"], advice["weather_risk"]) == (urgency, risk)
    assert advice["actions"] == [{"action": "Check on foot", "label": label, "score": None}]


AT_TASSEL = {"stage": ("VT", TODAY)}


@pytest.mark.parametrize(
    ("case", "weather", "verdict", "words"),
    [
        (AT_TASSEL, {}, "treat", "simulated seasons"),
        ({"sown": ago(66)}, {}, "treat", "simulated seasons"),
        (AT_TASSEL | {"applied": (("insecticide", ago(3)),)}, {}, "treat", ""),
        (AT_TASSEL | {"applied": (("fungicide", ago(3)),)}, {}, "wait", "11 more days"),
        (
            AT_TASSEL | {"applied": (("fungicide", ago(40)), ("fungicide", ago(20)))},
            {},
            "wait",
            "used up",
        ),
        (AT_TASSEL, {"wind_m_s": 7}, "wait", "drift"),
        (AT_TASSEL, {"rain_mm": 3}, "wait", "wash"),
        (
            AT_TASSEL | {"resistance": (("all", "resistant"),)},
            {},
            "not_worth_treating",
            "resistant",
        ),
        (
            AT_TASSEL | {"resistance": ((BLIGHT, "moderate"),), "counts": Counts(4, 20)},
            {},
            "scout_again",
            "under",
        ),
        (
            AT_TASSEL | {"resistance": ((BLIGHT, "moderate"),), "counts": None},
            {},
            "check_on_foot",
            "count",
        ),
        ({"stage": ("V6", TODAY)}, {}, "scout_again", "20 days away"),
        ({"stage": ("VT", ago(35))}, {}, "not_worth_treating", "too late"),
        ({"sown": ago(430)}, {}, "check_on_foot", "stage is unknown"),
        (AT_TASSEL | {"disease": "common_rust"}, {}, "not_worth_treating", "seldom"),
        (AT_TASSEL | {"disease": "leaf_blight"}, {}, "check_on_foot", ""),
        ({"crop": "cotton", "disease": "bacterial_blight"}, {}, "no_spray_helps", "No fungicide"),
        ({"crop": "cotton", "disease": "aphids", "sown": ago(60)}, {}, "treat", "50 insects"),
        (
            {"crop": "cotton", "disease": "leaf_reddening", "sown": ago(70)},
            {"rain_mm": 0.2},
            "feed",
            "feed",
        ),
    ],
)
def test_the_rules(store, case, weather, verdict, words):
    give_weather(store, wet_hours=10, days=(-28, 3), **weather)
    advice = found(store, **case)
    assert advice["verdict"] == verdict
    assert words in advice["reasons"][0]
    assert any("icide" in action["action"] for action in advice["actions"]) == (verdict == "treat")


@pytest.mark.parametrize(("counted_on", "verdict"), [(0, "scout_again"), (6, "treat")])
def test_a_count_from_before_a_spray_never_calls_for_another(store, counted_on, verdict):
    found(store, "aphids", "cotton", sown=ago(60), applied=(("insecticide", TODAY),))
    adviser, (hotspot,) = Adviser(store, AdviceSettings()), store.hotspots("north")
    review_hotspot(store, adviser, hotspot.id, MORNING + timedelta(counted_on), counts=HEAVY)
    advice = adviser.on_hotspot(store.hotspot(hotspot.id), MORNING + timedelta(7))
    assert advice.verdict == verdict


def test_the_recommender_holds_off_a_trace_of_disease_in_dry_weather(store):
    give_weather(store, wet_hours=0, days=(-28, 3))
    advice = found(store, counts=Counts(1, 20, severity_pct=0.1), **AT_TASSEL)
    assert (advice["decided_by"], advice["actions"][-1]["label"]) == (
        "recommender",
        "Monitor and reassess",
    )


def test_the_summary_gives_the_risk_and_the_most_pressing_advice(store):
    adviser = Adviser(store, AdviceSettings())
    assert adviser.for_summary(FIELD, MORNING) == {"risk": None, "advice": None}
    give_weather(store, wet_hours=10)
    found(store, **AT_TASSEL)
    store.record(frame(detection(100, severity=0.5)))
    summary = adviser.for_summary(FIELD, MORNING)
    assert summary["risk"]["level"] == "high"
    assert [summary["advice"][key] for key in ("verdict", "hotspots", "unchecked")] == [
        "treat",
        2,
        1,
    ]


def test_an_edited_profile_is_used_and_checked(tmp_path):
    text, settings = (
        (SHIPPED / "maize.yaml").read_text(),
        AdviceSettings(profiles={"maize": tmp_path / "m.yaml"}),
    )
    (tmp_path / "m.yaml").write_text(text.replace("most_wind_m_s: 4.5", "most_wind_m_s: 3"))
    assert load_profile("maize", settings).most_wind_m_s == 3
    (tmp_path / "m.yaml").write_text(text.replace("[V12, R3]", "[V12, R9]"))
    with pytest.raises(UserError, match="names 'R9'"):
        load_profile("maize", settings)
