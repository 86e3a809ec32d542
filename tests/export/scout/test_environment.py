import math

import numpy as np
import pytest
import shapely
from gymnasium.utils.env_checker import check_env

from edge.scout.policy import load_policy
from edge.survey.cells import Cells
from export.scout.environment import ScoutEnv
from export.scout.evaluation import VALIDATION, compare, measure, suite_flights, summarise
from export.scout.flight import Flight
from export.scout.scenarios import CLUSTERED, Scenario, label_foci
from export.scout.site import Site


def test_the_environment_keeps_gymnasiums_contract():
    check_env(ScoutEnv(), skip_render_check=True)


@pytest.mark.parametrize("seed", range(6))
def test_an_episode_never_repeats_a_stop_or_overspends(seed):
    env = ScoutEnv()
    env.reset(seed=seed)
    env.action_space.seed(seed)
    over = False
    while not over:
        observation, reward, over, _, _ = env.step(env.action_space.sample())
        assert observation in env.observation_space
        assert reward >= 0
    flight = env.flight
    flight.come_home()
    assert len(set(flight.stops)) == len(flight.stops) <= flight.scenario.most_stops
    assert flight.left_s >= 0


def test_every_leg_keeps_to_the_guards_area_round_a_pond_and_within_range():
    scenario = Scenario(16, "focal", 0.1, range_m=300)
    shape = shapely.box(0, 0, 400, 400) - shapely.box(60, 60, 340, 340)
    random = np.random.default_rng(0)
    flight = Flight(scenario, random, Site.random(random, scenario, shape))
    flight.fly(load_policy("random"))
    assert len(flight.path) > len(flight.stops) + 2 > 10
    assert flight.site.airspace.area.covers(shapely.LineString(flight.path))
    assert max(math.dist(flight.path[0], place) for place in flight.path) < 300


def test_wind_costs_stops_and_the_aircraft_still_gets_home():
    def flights(wind_m_s):
        scenario = Scenario(40, "none", 0, most_wind_m_s=wind_m_s)
        return [
            Flight(scenario, np.random.default_rng(s)).fly(load_policy("grid")) for s in range(6)
        ]

    calm, windy = flights(0), flights(8)
    assert sum(len(each.stops) for each in windy) < sum(len(each.stops) for each in calm)
    assert min(each.left_s for each in windy) >= 0


@pytest.mark.parametrize(
    ("prior", "least", "most"), [("useful", 2, 9), ("revisit", 1.2, 9), ("misleading", 0.3, 1.5)]
)
def test_priors_run_from_useful_to_misleading(prior, least, most):
    lifts = [each.belief.lift[each.diseased].mean() for each in suite_flights(prior, 9, VALIDATION)]
    assert least < np.mean(lifts) < most


@pytest.mark.parametrize("epidemic", [*CLUSTERED, "scattered"])
def test_a_field_has_the_area_share_and_clustering_asked_for(epidemic):
    flight = Flight(Scenario(40, epidemic, 0.1), np.random.default_rng(3))
    assert flight.belief.cells.boundary.area == pytest.approx(400_000, rel=1e-4)
    assert flight.diseased.mean() == pytest.approx(0.1, abs=0.001)
    assert ((flight.focus > 0).sum() / flight.diseased.sum() > 0.7) == (epidemic in CLUSTERED)


def test_a_focus_is_three_cells_joined_by_sides_or_corners():
    diseased = np.array([[1, 0, 0, 0, 1], [0, 1, 1, 0, 1]], bool).ravel()
    focus = label_foci(Cells(shapely.box(0, 0, 100, 40), 20.0), diseased)
    assert focus.tolist() == [1, 0, 0, 0, 0, 0, 1, 1, 0, 0]


def test_measures_are_shares_of_the_truth():
    flight = Flight(Scenario(2, "none", 0), np.random.default_rng(0))
    flight.diseased[:8] = True
    flight.focus[:8] = [1, 1, 1, 2, 2, 2, 0, 0]
    flight.stops = [0, 1, 7, 20]
    count = len(flight.diseased)
    brier = (8 * 0.9**2 + (count - 8) * 0.1**2) / count
    assert measure(flight)[:3] == pytest.approx([3 / 8, 1 / 2, brier])


def test_intervals_match_the_normal_approximation_and_ratios_are_paired():
    rows = np.random.default_rng(0).normal(0.5, 0.1, (100, 8))
    estimates = summarise(rows, rows / 2)
    assert estimates["cells"].high - estimates["cells"].low == pytest.approx(0.0392, rel=0.2)
    assert (estimates["score_ratio"].low, estimates["score_ratio"].high) == pytest.approx((2, 2))


def test_a_clean_field_has_no_share_found():
    rows = compare(suite_flights("clean", 2, VALIDATION), {"": load_policy("random")})[""]
    estimates = summarise(rows, rows)
    assert estimates["cells"] is estimates["score"] is None
    assert estimates["stops"].mean > 5
