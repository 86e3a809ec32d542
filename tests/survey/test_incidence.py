import numpy as np
import pytest
import shapely

from edge.survey.belief import BeliefMap
from edge.survey.cells import Cells
from edge.survey.incidence import incidence
from edge.survey.prior import Prior
from tests.support.scouted import BLURRED, CLEAR, RUST, diseased

CELLS = Cells(shapely.box(0, 0, 600, 600))
LATTICE = [CELLS.index_at((x, y)) for x in range(50, 600, 100) for y in range(50, 600, 100)]
FOCUS = CELLS.distances_m((250, 250)) < 70


def after(cells, truth, prior=None):
    belief = BeliefMap(CELLS, prior)
    for cell in cells:
        belief.observe_cell(cell, diseased() if truth[cell] else CLEAR)
    return belief


def test_chasing_a_hotspot_does_not_inflate_the_estimate():
    belief = after([*LATTICE, *np.flatnonzero(FOCUS)], FOCUS)
    stated = incidence(belief)
    assert belief.found().sum() / belief.seen().sum() > 0.5
    assert stated.stops == len(LATTICE)
    assert stated.estimate == pytest.approx(FOCUS.mean(), abs=0.01)
    assert stated.low < FOCUS.mean() < stated.high < 0.2
    assert incidence(belief, RUST).estimate == 0


def test_stops_drawn_by_a_prior_stand_only_for_the_ground_that_it_marked():
    marked = [CELLS.index_at((x, y)) for x in range(110, 600, 100) for y in (110, 310, 510)]
    truth = np.isin(np.arange(len(CELLS)), marked)
    stated = incidence(after([*marked, *LATTICE], truth, Prior(stress=2.5 * truth)))
    assert stated.stops == len(marked) + len(LATTICE)
    assert stated.estimate == pytest.approx(truth.mean(), abs=0.005)


def test_clean_stops_still_allow_some_disease():
    stated = incidence(after(LATTICE, FOCUS & False))
    assert (stated.estimate, stated.low) == (0, 0)
    assert 0.04 < stated.high < 0.08


def test_stops_in_one_corner_give_a_wide_interval():
    corner = [cell for cell in LATTICE if CELLS.centres[cell].max() < 300]
    assert incidence(after(corner, FOCUS & False)).high > 0.25


def test_a_field_seen_whole_leaves_only_the_classifiers_error():
    stated = incidence(after(range(len(CELLS)), FOCUS))
    assert stated.estimate == pytest.approx(FOCUS.mean())
    assert stated.high - stated.low < 0.02


def test_too_few_stops_give_no_figure():
    belief = after(LATTICE[:2], FOCUS)
    belief.observe_cell(LATTICE[9], BLURRED)
    assert incidence(belief) is None
