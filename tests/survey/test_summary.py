from datetime import timedelta

from edge.records import Diagnosis
from edge.survey.summary import field_summary
from edge.survey.visits import latest_visit
from tests.support.scouted import BLIGHT, BLURRED, CLEAR, FIELD, NOON, RUST, diseased, frame_at


def test_summary_counts_frames_but_shares_are_of_stops():
    frames = [
        frame_at((10, 0), diseased(), area_m2=4),
        frame_at((11, 1), diseased(), area_m2=4),
        frame_at((50, 0), Diagnosis("clear", assessed=(BLIGHT,)), area_m2=3),
        frame_at((-50, 0), diseased(RUST), area_m2=2),
        frame_at((-90, 0), BLURRED, area_m2=100),
        frame_at((90, 0), diseased(), at=NOON - timedelta(days=7), area_m2=100),
    ]
    summary = field_summary(FIELD, frames)
    assert summary.pop("incidence")["stops"] == 3
    by_disease = summary.pop("incidence_by_disease")
    assert by_disease[BLIGHT]["low"] < by_disease[BLIGHT]["estimate"] < by_disease[BLIGHT]["high"]
    assert by_disease[RUST] is None
    assert not summary.pop("more_flying")["adds_little"]
    assert summary == {
        "field": "north",
        "crop": "maize",
        "observed_at": "2026-07-14T12:00:00+00:00",
        "frames": 5,
        "area_seen_m2": 13,
        "diseased": 3,
        "clear": 1,
        "cannot_tell": 1,
        "stops": 3,
        "stops_diseased_share": {BLIGHT: 0.3333, RUST: 0.5},
        "verdict": "diseased",
        "assessed": [RUST, BLIGHT],
        "revisit": {"repeated": 0, "new": 3, "newly_diseased": 0, "no_longer_seen": 0},
        "risk": None,
        "simulated": False,
    }


def test_only_a_judged_frame_makes_a_field_clear():
    assert field_summary(FIELD, [])["verdict"] == "cannot_tell"
    assert field_summary(FIELD, [frame_at((0, 0), BLURRED)])["verdict"] == "cannot_tell"
    summary = field_summary(FIELD, [frame_at((0, 0), CLEAR)])
    assert (summary["verdict"], summary["area_seen_m2"]) == ("clear", None)


def test_disease_without_a_position_still_decides_the_verdict():
    frames = [frame_at((0, 0), CLEAR), frame_at(None, diseased())]
    assert field_summary(FIELD, frames)["verdict"] == "diseased"


def test_a_simulated_flight_does_not_replace_a_real_visit():
    real = frame_at((0, 0), diseased())
    simulated = frame_at((0, 0), CLEAR, at=NOON + timedelta(days=5), simulated=True)
    assert latest_visit([real, simulated]) == [real]
    assert latest_visit([simulated]) == [simulated]


def test_a_revisit_counts_what_changed_at_repeated_stops():
    then = NOON - timedelta(days=7)
    pairs = [(CLEAR, diseased()), (CLEAR, diseased()), (diseased(), CLEAR), (CLEAR, CLEAR)]
    frames = [frame_at((90, 50), CLEAR)]
    for x_m, (before, after) in zip(range(-90, 90, 40), pairs, strict=False):
        frames += [frame_at((x_m, 10), before, at=then), frame_at((x_m + 2, 11), after)]
    changes = {"repeated": 4, "new": 1, "newly_diseased": 2, "no_longer_seen": 1}
    assert field_summary(FIELD, frames)["revisit"] == changes
    assert field_summary(FIELD, frames[:1])["revisit"] is None


def test_more_flying_adds_little_once_the_field_is_covered_and_its_foci_traced():
    def more_flying(frames):
        return field_summary(FIELD, frames)["more_flying"]

    places = [(x_m, y_m) for x_m in (-70, -10, 50, 90) for y_m in (-30, 30)]
    covered = [frame_at(xy, CLEAR) for xy in places]
    assert more_flying(covered) == {"adds_little": True, "unscouted_share": 0, "likely_cells": 0}
    assert not more_flying(covered[:4])["adds_little"]
    assert more_flying([frame_at(xy, BLURRED) for xy in places])["unscouted_share"] == 1
    found = [*covered[1:], frame_at(places[0], diseased())]
    assert not more_flying(found)["adds_little"]
    around = [(x_m, y_m) for x_m in (-90, -70, -50) for y_m in (-50, -30, -10)]
    assert more_flying(found + [frame_at(xy, CLEAR) for xy in around])["adds_little"]
