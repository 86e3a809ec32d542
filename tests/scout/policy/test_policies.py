import itertools
import math

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.errors import UserError
from edge.scout.policy import POLICY_NAMES, Situation, load_policy
from edge.survey.belief import BeliefMap
from edge.survey.cells import Cells
from edge.survey.prior import Prior
from tests.support.scouted import BLURRED, CLEAR, diseased

SQUARE = shapely.box(0, 0, 500, 500)


every_policy = pytest.mark.parametrize("name", POLICY_NAMES)


def launch(belief, usable_s=1080, stops=math.inf):
    return Situation((0, 0), (0, 0), usable_s, 8.0, 17.5, ~belief.visited, stops)


def fly(policy, look, usable_s=1080, stops=math.inf, belief=None):
    belief = belief or BeliefMap(SQUARE)
    situation, log = launch(belief, usable_s, stops), []
    while (cell := policy.choose(belief, situation)) is not None:
        log.append((situation, cell))
        xy = tuple(belief.centres[cell])
        belief.observe(xy, look(xy))
        left_s = situation.usable_s - math.dist(situation.position, xy) / 8 - 17.5
        situation = Situation(xy, (0, 0), left_s, 8.0, 17.5, ~belief.visited, stops - len(log))
    return belief, log


def one_focus(xy):
    return diseased() if math.dist(xy, (200, 180)) < 90 else CLEAR


@every_policy
@settings(max_examples=25)
@given(
    size_m=st.tuples(st.integers(5, 1300), st.integers(5, 1300)),
    usable_s=st.floats(-50, 4000),
    allowed_share=st.sampled_from([0, 0.01, 0.5, 1]),
)
def test_a_choice_is_allowed_and_leaves_time_to_get_home(name, size_m, usable_s, allowed_share):
    random = np.random.default_rng(size_m)
    belief = BeliefMap(shapely.box(0, 0, *size_m))
    for index in range(8):
        belief.observe(tuple(random.uniform(0, size_m)), (CLEAR, diseased())[index % 2])
    allowed = random.random(len(belief.centres)) < allowed_share
    here, home = tuple(random.uniform(0, size_m)), (-30, 10)
    cell = load_policy(name).choose(belief, Situation(here, home, usable_s, 6.0, 15.0, allowed))

    trips_s = [(math.dist(here, xy) + 1.5 * math.dist(xy, home)) / 6 + 15 for xy in belief.centres]
    possible = np.flatnonzero(allowed & (np.array(trips_s) <= usable_s))
    assert cell in possible if len(possible) else cell is None


@every_policy
def test_a_flight_repeats_and_makes_exactly_the_stops_it_is_limited_to(name):
    first, second = (fly(load_policy(name), one_focus, 9000, stops=17)[0] for _ in range(2))
    assert list(first.samples) == list(second.samples)
    assert len(first.samples) == 17


def test_rows_are_adjacent_stops_that_turn_at_the_edge():
    belief, log = fly(load_policy("rows"), one_focus)
    places = belief.centres[[cell for _, cell in log]]
    assert places[:27].tolist() == [[x, 10] for x in range(10, 500, 20)] + [[490, 30], [470, 30]]


def test_grid_then_greedy_follows_up_only_after_its_tour():
    belief, _ = fly(load_policy("grid_then_greedy"), one_focus)
    representative = [sampling.representative for sampling in belief.samples.values()]
    assert all(representative[:10])
    assert belief.found().sum() >= 10


@pytest.mark.parametrize("name", ["dqn", "grid"])
def test_a_second_battery_fills_the_gaps_of_the_first(name):
    belief, _ = fly(load_policy(name), lambda _: CLEAR)
    before_m = belief.gap_m.mean()
    fly(load_policy(name), lambda _: CLEAR, belief=belief)
    assert belief.gap_m.mean() < 0.8 * before_m


@pytest.mark.parametrize("corner", [(400, 100), (100, 400)])
def test_the_dqn_goes_where_the_crop_is_stressed(corner):
    cells = Cells(SQUARE)
    stressed = cells.distances_m(corner) < 60
    belief = BeliefMap(cells, Prior(stress=2.5 * stressed))
    fly(load_policy("dqn"), lambda _: CLEAR, usable_s=400, belief=belief)
    assert (belief.visited & stressed).any()


@pytest.mark.parametrize("name", ["dqn", "grid"])
@pytest.mark.parametrize("photos", [[CLEAR], [CLEAR, CLEAR, BLURRED]])
def test_stops_spread_over_a_field_that_shows_no_disease(name, photos):
    diagnoses = itertools.cycle(photos)
    belief, log = fly(load_policy(name), lambda _: next(diagnoses))
    perfect_gap_m = 0.383 * 500 / math.sqrt(len(log))
    assert len(log) >= 28
    assert belief.gap_m.mean() < 1.35 * perfect_gap_m


@pytest.mark.parametrize("name", ["dqn", "greedy"])
def test_a_focus_is_followed_up(name):
    found, by_grid = (fly(load_policy(n), one_focus)[0].found().sum() for n in (name, "grid"))
    assert found >= 2 * by_grid > 0


def test_random_depends_on_its_seed():
    belief = BeliefMap(SQUARE)
    assert len({load_policy("random", s).choose(belief, launch(belief)) for s in range(5)}) > 1


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(UserError, match="dqn, greedy, grid_then_greedy, rows, grid, random"):
        load_policy("spiral")
