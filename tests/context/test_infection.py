from datetime import timedelta

import numpy as np
import pytest

from edge.context.infection import Risk, field_risks, infection_days, response
from edge.settings.profile import Favoured, load_profile
from tests.support.context import give_weather
from tests.support.findings import MORNING

FUNGUS = Favoured(temperature_c=(10, 20, 30), wet_hours=(6, 18))
MAIZE = load_profile("maize")


def test_the_temperature_response_is_the_published_curve():
    assert response(np.array([5, 10, 15, 20, 25, 35]), FUNGUS) == pytest.approx(
        [0, 0, 0.75, 1, 0.75, 0]
    )


@pytest.mark.parametrize(
    ("temperature_c", "hours", "infects"),
    [
        (20, "wwwwww", True),
        (20, "wwwww", False),
        (15, "wwwwwww", False),
        (15, "wwwwwwww", True),
        (10.5, "w" * 18, True),
        (9, "w" * 24, False),
        (20, "www..www", True),
        (20, "www...www", False),
    ],
)
def test_a_spell_infects_when_it_is_long_enough_for_its_warmth(temperature_c, hours, infects):
    wet = np.array([hour == "w" for hour in hours.ljust(24)], float)
    assert infection_days(np.full(24, temperature_c, float), wet, FUNGUS).tolist() == [infects]


def risk(store, disease="northern_leaf_blight", now=MORNING):
    return field_risks(store, "north", MAIZE, now)[disease]


def test_each_disease_has_its_own_risk_and_forecast(store):
    assert risk(store) == Risk("unknown")
    give_weather(store, wet_hours=8)
    give_weather(store, wet_hours=0, days=(0, 3))
    assert risk(store) == Risk("high", 1, 7, 0)
    assert risk(store, "gray_leaf_spot") == Risk("low", 0, 0, 0)
    assert risk(store, now=MORNING + timedelta(6)) == Risk("unknown")


def test_a_gap_hides_safety_but_not_danger(store):
    give_weather(store, wet_hours=0, days=(-4, 0))
    assert risk(store).level == "unknown"
    give_weather(store, wet_hours=8, days=(-4, 0))
    assert risk(store).level == "high"
