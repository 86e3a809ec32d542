import numpy as np
import pytest
import shapely
from gymnasium.utils.env_checker import check_env

from edge.scout.policy import load_policy
from edge.survey.cells import Cells
from export.scout.environment import ScoutEnv
from export.scout.evaluation import fly_suite, measure, summarise
from export.scout.flight import Flight
from export.scout.scenarios import CLUSTERED, Scenario, label_foci


def test_the_environment_keeps_gymnasiums_contract():
    check_env(ScoutEnv(), skip_render_check=True)


@pytest.mark.parametrize("seed", range(6))
def test_an_episode_never_repeats_a_stop_or_overspends(seed):
    env = ScoutEnv()
    env.reset(seed=seed)
    env.action_space.seed(seed)
    spent_s, over = 0, False
    while not over:
        observation, reward, over, _, info = env.step(env.action_space.sample())
        assert observation in env.observation_space
        assert reward >= 0
        spent_s += info["spent_s"]
    flight = env.flight
    home_s = flight.belief.cells.distances_m(flight.situation.home) / flight.scenario.speed_m_s
    assert len(set(flight.stops)) == len(flight.stops)
    assert spent_s + home_s[flight.stops[-1]] <= flight.scenario.usable_s


@pytest.mark.parametrize("epidemic", [*CLUSTERED, "scattered"])
def test_a_field_has_the_area_share_and_clustering_asked_for(epidemic):
    flight = Flight(Scenario(40, epidemic, 0.1), np.random.default_rng(3))
    assert flight.belief.cells.boundary.area == pytest.approx(400_000)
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
    rows = np.random.default_rng(0).normal(0.5, 0.1, (100, 5))
    estimates = summarise(rows, rows / 2)
    assert estimates["cells"].high - estimates["cells"].low == pytest.approx(0.0392, rel=0.2)
    assert (estimates["score_ratio"].low, estimates["score_ratio"].high) == pytest.approx((2, 2))


def test_a_clean_field_has_no_share_found():
    rows = fly_suite(load_policy("random"), "clean", 2)
    estimates = summarise(rows, rows)
    assert estimates["cells"] is estimates["score"] is None
    assert estimates["stops"].mean > 5
