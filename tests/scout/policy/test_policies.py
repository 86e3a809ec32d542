import hashlib
import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.errors import UserError
from edge.scout.policy import POLICY_NAMES, Situation, load_policy
from edge.survey.belief import BeliefMap
from tests.support.scouted import BLURRED, CLEAR, diseased

SQUARE = shapely.box(0, 0, 500, 500)


@pytest.fixture(scope="module", params=POLICY_NAMES)
def policy(request):
    return load_policy(request.param)


def launch(belief, usable_s=1080):
    return Situation((0, 0), (0, 0), usable_s, 8.0, 17.5, ~belief.visited)


def fly(policy, look, usable_s=1080):
    belief = BeliefMap(SQUARE)
    situation, log = launch(belief, usable_s), []
    while (cell := policy.choose(belief, situation)) is not None:
        log.append((situation, cell))
        xy = tuple(belief.centres[cell])
        belief.observe(xy, look(xy))
        left_s = situation.usable_s - math.dist(situation.position, xy) / 8 - 17.5
        situation = replace(situation, position=xy, usable_s=left_s, allowed=~belief.visited)
    return belief, log


def one_focus(xy):
    return diseased() if math.dist(xy, (200, 180)) < 90 else CLEAR


@settings(max_examples=40)
@given(
    size_m=st.tuples(st.integers(5, 1300), st.integers(5, 1300)),
    usable_s=st.floats(-50, 4000),
    allowed_share=st.sampled_from([0, 0.01, 0.5, 1]),
)
def test_a_choice_is_allowed_and_leaves_time_to_get_home(policy, size_m, usable_s, allowed_share):
    random = np.random.default_rng(size_m)
    belief = BeliefMap(shapely.box(0, 0, *size_m))
    for index in range(8):
        belief.observe(tuple(random.uniform(0, size_m)), (CLEAR, diseased())[index % 2])
    allowed = random.random(len(belief.centres)) < allowed_share
    here, home = tuple(random.uniform(0, size_m)), (-30, 10)
    cell = policy.choose(belief, Situation(here, home, usable_s, 6.0, 15.0, allowed))

    trips_s = [(math.dist(here, xy) + math.dist(xy, home)) / 6 + 15 for xy in belief.centres]
    possible = np.flatnonzero(allowed & (np.array(trips_s) <= usable_s))
    assert cell in possible if len(possible) else cell is None


def test_a_logged_flight_replays_from_any_stop(policy):
    _, log = fly(policy, one_focus, usable_s=500)
    assert len(log) > 5
    belief = BeliefMap(SQUARE)
    for situation, cell in log:
        assert load_policy(policy.name).choose(belief, situation) == cell
        xy = tuple(belief.centres[cell])
        belief.observe(xy, one_focus(xy))


@pytest.mark.parametrize("name", ["dqn", "grid"])
@pytest.mark.parametrize("diagnosis", [CLEAR, BLURRED])
def test_stops_spread_over_a_field_that_shows_no_disease(name, diagnosis):
    belief, log = fly(load_policy(name), lambda _: diagnosis)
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


def test_the_hash_names_the_weights():
    dqn = load_policy("dqn")
    assert dqn.content_hash == hashlib.sha256(dqn.path.read_bytes()).hexdigest()[:12]


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(UserError, match="dqn, greedy, grid, random"):
        load_policy("spiral")
