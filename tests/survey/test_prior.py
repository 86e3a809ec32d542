import math
from datetime import timedelta

import pytest
import shapely

from edge.records import Diagnosis, Outlook, Stress
from edge.survey.belief import BeliefMap
from edge.survey.cells import Cells
from edge.survey.prior import Prior
from edge.survey.visits import before_visit
from tests.support.scouted import BLIGHT, BLURRED, CLEAR, FRAME, NOON, RUST, diseased, frame_at

CELLS = Cells(shapely.box(0, 0, 420, 420))
MIDDLE = CELLS.index_at((210, 210))


def from_outlook(**values):
    return Prior.of(CELLS, FRAME, Outlook(**values))


@pytest.mark.parametrize(
    ("risk", "rate"), [(None, 0.1), (0, 0.05), (1, 0.15), (7, 0.15), (math.nan, 0.1)]
)
def test_weather_shifts_the_whole_field_within_bounds(risk, rate):
    assert BeliefMap(CELLS, from_outlook(weather_risk=risk)).probability() == pytest.approx(rate)


def test_pixels_of_any_size_reach_their_cells_and_no_others():
    def pixel(x_m, y_m, size_m, deviations):
        return Stress(*FRAME.to_latlon(x_m, y_m), size_m, deviations)

    fine = [pixel(205, 205, 10, 1), pixel(215, 215, 10, 2), pixel(215, 205, 10, math.nan)]
    stress = from_outlook(stress=(*fine, pixel(60, 60, 120, -1))).stress
    at = [stress[CELLS.index_at(xy)] for xy in ((210, 210), (10, 110), (400, 400))]
    assert at == [1.5, -1, 0]


def test_stress_is_trusted_only_while_the_frames_agree_with_it():
    stressed = CELLS.centres[:, 0] < 100
    beliefs = [BeliefMap(CELLS, Prior(stress=2.0 * stressed)) for _ in range(3)]
    untested, right, wrong = beliefs
    for y_m in range(10, 420, 80):
        for x_m, agrees in ((50, diseased()), (310, CLEAR)):
            right.observe((x_m, y_m), agrees)
            wrong.observe((x_m, y_m), CLEAR if agrees != CLEAR else diseased())
    assert wrong.trust < 0.1 < untested.trust == 0.5 < 0.9 < right.trust
    assert untested.probability().mean() == pytest.approx(0.1)
    assert untested.probability()[stressed].min() > 2 * untested.probability()[~stressed].max()
    assert not untested.seen().any()


def test_an_earlier_visit_fades_and_clear_fades_first():
    def after(diagnosis, days):
        belief = BeliefMap(CELLS, Prior(earlier=((MIDDLE, diagnosis, days),)))
        assert not belief.visited.any()
        return belief.probability()[MIDDLE], belief.uncertainty()[MIDDLE]

    chances, doubts = zip(*(after(diseased(), days) for days in (3, 30, 90)), strict=True)
    assert 0.8 > chances[0] > chances[1] > 0.5 > chances[2] > 0.1
    assert doubts[0] < doubts[1] < doubts[2]
    assert after(CLEAR, 3)[0] < 0.04
    assert after(CLEAR, 30)[0] == pytest.approx(0.1, abs=0.01)


def test_the_last_visit_counts_disease_by_disease():
    rust_only = Diagnosis("clear", assessed=(RUST,))
    earlier = (
        (0, diseased(), 30),
        (0, CLEAR, 7),
        (1, CLEAR, 7),
        (1, diseased(), 7.1),
        (2, rust_only, 7),
    )
    prior = Prior(earlier=earlier)
    assert prior.remembered(BLIGHT) == {0: (False, 7), 1: (True, 7)}
    assert prior.remembered(RUST) == dict.fromkeys(range(3), (False, 7))


def test_last_season_simulated_and_unjudged_frames_are_forgotten():
    def days_ago(days, diagnosis=CLEAR, **more):
        return frame_at((0, 0), diagnosis, at=NOON - timedelta(days), **more)

    visit = [days_ago(0)]
    history = [
        days_ago(300),
        days_ago(9, simulated=True),
        days_ago(8, BLURRED),
        days_ago(7),
        *visit,
    ]
    assert [memory.age_days for memory in before_visit(history, visit)] == [7]
