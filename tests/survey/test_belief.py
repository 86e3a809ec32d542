from dataclasses import replace

import numpy as np
import pytest
import shapely

from edge.records import Detection, Diagnosis
from edge.survey.belief import BeliefMap
from tests.support.scouted import BLIGHT, BLURRED, CLEAR, RUST, diseased

MIDDLE = (210, 210)


def belief_after(*frames):
    belief = BeliefMap(shapely.box(0, 0, 420, 420))
    for xy, diagnosis in frames:
        belief.observe(xy, diagnosis)
    return belief


def at(belief, values, xy=MIDDLE):
    return values[belief.cells.index_at(xy)]


def test_one_frame_follows_bayes_rule_and_fades_with_distance():
    belief = belief_after((MIDDLE, diseased()))
    own, beside, further, far = (
        at(belief, belief.probability(), (x, 210)) for x in (210, 230, 270, 410)
    )
    assert own == pytest.approx(far * 0.85 / (far * 0.85 + (1 - far) * 0.02))
    assert 1 > own > beside > further > far > 0.1
    own, beside, far = (at(belief, belief.uncertainty(), (x, 210)) for x in (210, 230, 410))
    assert 0 < own < beside < far == 1


def test_a_clear_frame_lowers_the_chance_but_leaves_neighbours_unknown():
    belief = belief_after((MIDDLE, CLEAR))
    beside = (230, 210)
    assert 0 < at(belief, belief.probability()) < at(belief, belief.probability(), beside) < 0.1
    assert at(belief, belief.severity(BLIGHT)) == 0
    assert belief.seen().sum() == 1
    assert np.isnan(belief.severity(BLIGHT)).sum() == len(belief.centres) - 1


@pytest.mark.parametrize("diagnosis", [BLURRED, Diagnosis("unreadable", assessed=(BLIGHT,))])
def test_a_frame_that_tells_nothing_is_a_visit_but_no_evidence(diagnosis):
    belief = belief_after((MIDDLE, diagnosis))
    assert belief.visited.sum() == 1
    assert not belief.seen().any()
    assert belief.probability() == pytest.approx(0.1)
    assert np.isnan(belief.diseased_share()).all()


def test_a_frame_outside_the_field_is_ignored():
    belief = belief_after()
    assert belief.observe((-1, 50), diseased()) is None
    assert not belief.visited.any()


def test_clear_covers_only_the_diseases_assessed():
    belief = belief_after((MIDDLE, Diagnosis("clear", assessed=(BLIGHT,))))
    assert at(belief, belief.seen(BLIGHT))
    assert not belief.seen(RUST).any()
    assert np.isnan(belief.severity(RUST)).all()
    assert belief.diseases == [BLIGHT]


def test_severity_is_measured_and_never_taken_from_confidence():
    belief = belief_after((MIDDLE, diseased(severity=None, share=0.5)))
    assert np.isnan(at(belief, belief.severity(BLIGHT)))
    belief.observe(MIDDLE, diseased(severity=0.1, share=0.3))
    belief.observe(MIDDLE, diseased(severity=0.3, share=None))
    assert at(belief, belief.severity(BLIGHT)) == pytest.approx(0.2)
    assert at(belief, belief.diseased_share(BLIGHT)) == pytest.approx(0.4)
    assert at(belief, belief.severity(RUST)) == 0


def test_two_diseases_split_a_frames_share():
    boxes = Detection(BLIGHT, 0.9, None, (0, 0, 30, 10)), Detection(RUST, 0.9, None, (0, 0, 10, 10))
    belief = belief_after((MIDDLE, replace(diseased(share=0.4), detections=boxes)))
    shares = [at(belief, belief.diseased_share(name)) for name in (None, BLIGHT, RUST)]
    assert shares == pytest.approx([0.4, 0.3, 0.1])


def test_the_order_of_frames_does_not_matter():
    random = np.random.default_rng(0)
    frames = [(tuple(random.uniform(0, 150, 2)), (CLEAR, diseased())[i % 2]) for i in range(200)]
    forward, backward = belief_after(*frames), belief_after(*frames[::-1])
    assert forward.probability(BLIGHT) == pytest.approx(backward.probability(BLIGHT))


def test_hovering_over_one_hotspot_does_not_condemn_the_field():
    belief = belief_after(*[(MIDDLE, diseased())] * 2000)
    assert at(belief, belief.probability(), (10, 10)) < 0.2
