import json
from datetime import timedelta

import pytest

from edge.advice.adviser import Adviser
from edge.advice.review import review_hotspot
from edge.errors import UserError
from edge.settings.advice import AdviceSettings
from edge.survey.hotspots import Counts
from tests.support.findings import MORNING, detection, frame


@pytest.fixture
def first(store):
    return store.record(frame(detection(severity=0.01)))[0]


@pytest.fixture
def review(store, first):
    adviser, now = Adviser(store, AdviceSettings()), MORNING + timedelta(hours=1)
    return lambda id_=first.id[:6], **found: review_hotspot(store, adviser, id_, now, **found)


def test_a_correction_keeps_the_call_and_reaches_the_outbox(store, first, review):
    review(disease="gray_leaf_spot", counts=Counts(12, 20, severity_pct=25))
    sent = json.loads(store.outbox.unsent(9, 0)[-1].payload)
    assert (sent["id"], sent["revision"], sent["event"], sent["confirmed"]) == (
        first.id,
        2,
        "update",
        True,
    )
    assert (sent["disease"], sent["called"], sent["level"]) == (
        "gray_leaf_spot",
        "common_rust",
        "high",
    )
    assert sent["counts"]["plants_affected"] == 12
    assert "gray-leaf-spot" in sent["advice"]["sources"][0]
    for disease in ("common_rust", "gray_leaf_spot"):
        assert store.record(frame(detection(disease=disease), hours=48)) == []


def test_a_confirmed_hotspot_speaks_again_only_when_it_spreads(store, first, review):
    review()
    assert store.record(frame(detection(1, severity=0.01), hours=48)) == []
    (spread,) = store.record(frame(detection(20), hours=48))
    assert (spread.id, spread.confirmed) == (first.id, True)


def test_a_checked_hotspot_outlives_an_older_one_that_joins_it(store, first, review):
    (second,) = store.record(frame(detection(50)))
    review(second.id)
    events = {alert.id: alert.event for alert in store.record(frame(detection(25)))}
    assert events == {second.id: "update", first.id: "end"}
    assert store.hotspot(first.id).id == second.id


def test_a_rejection_silences_that_ground_for_a_while_and_no_more(store, first, review):
    ended = review(present=False, note="hail")
    assert (ended.event, ended.confirmed, ended.advice["verdict"]) == ("end", False, "no_action")
    assert store.record(frame(detection(4, severity=0.9), hours=72)) == []
    assert [alert.event for alert in store.record(frame(detection(0, -25), hours=72))] == ["new"]
    assert [alert.event for alert in store.record(frame(detection(0, 8), hours=24 * 15))] == ["new"]
    assert review().confirmed is True


@pytest.mark.parametrize(
    ("found", "message"),
    [
        ({"id_": "zz"}, "No hotspot"),
        ({"disease": "aphids"}, "not in the maize profile"),
        ({"counts": Counts(5)}, "both"),
        ({"counts": Counts(21, 20)}, "cannot be"),
        ({"counts": Counts(severity_pct=float("nan"))}, "percentage"),
    ],
)
def test_a_mistake_changes_nothing(store, review, found, message):
    with pytest.raises(UserError, match=message):
        review(**found)
    assert store.outbox.depth() == 1
