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
    assert field_summary(FIELD, frames) == {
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
        "incidence": None,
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
