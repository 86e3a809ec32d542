import math
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from edge.store import Store
from tests.support.findings import SITE, detection, frame


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path) as store:
        yield store


def events(alerts):
    return [(alert.id, alert.event, alert.revision) for alert in alerts]


def test_neighbouring_stops_share_an_id_and_a_healthy_stop_between_parts_them(store):
    [first] = store.record(frame(detection(0, 0)))
    [diagonal] = store.record(frame(detection(20, 20)))
    [apart] = store.record(frame(detection(60, 20)))
    assert events([first, diagonal]) == [(first.id, "new", 1), (first.id, "update", 2)]
    assert (apart.event, apart.id != first.id) == ("new", True)


def test_retakes_are_quiet_and_add_no_area(store):
    [alert] = store.record(frame(detection(0, 0), detection(0.5, 0)))
    assert alert.area_m2 == 0.5
    for _ in range(5):
        assert store.record(frame(detection(1, 1), detection(1.5, 1))) == []
    assert store.hotspots("north")[0].area_m2 == 0.5
    store.record(frame(detection(1, 0, area_m2=0.75)))
    store.record(frame(detection(20, 0)))
    assert store.hotspots("north")[0].area_m2 == 1.0


def test_a_large_patch_raises_far_fewer_alerts_than_frames(store):
    stops = [(20 * x, 20 * y) for y in range(10) for x in range(10)]
    alerts = [alert for stop in stops for alert in store.record(frame(detection(*stop)))]
    assert len({alert.id for alert in alerts}) == 1
    assert [alert.revision for alert in alerts] == list(range(1, len(alerts) + 1))
    assert len(alerts) < 25
    assert math.dist(SITE.to_xy(alerts[-1].lat, alerts[-1].lon), (90, 90)) < 15


def test_a_ring_is_placed_on_a_detection_with_that_detections_error(store):
    ring = [
        detection(60 * math.cos(step * 0.3), 60 * math.sin(step * 0.3), error_m=1.0 + step)
        for step in range(21)
    ]
    alerts = [alert for found in ring for alert in store.record(frame(found))]
    assert {(a.lat, a.lon, a.error_m) for a in alerts} <= {(d.lat, d.lon, d.error_m) for d in ring}


def test_when_two_join_the_older_survives_and_the_other_ends(store):
    [older] = store.record(frame(detection(0, 0, severity=0.01)))
    [younger] = store.record(frame(detection(50, 0, severity=0.03)))
    update, end = store.record(frame(detection(25, 0)))
    assert events([update, end]) == [(older.id, "update", 2), (younger.id, "end", 2)]
    assert SITE.to_xy(update.lat, update.lon) == pytest.approx((25, 0), abs=0.01)
    assert (update.severity, update.area_m2) == (pytest.approx(0.02), 0.75)
    store.record(frame(detection(75, 0)))
    assert [hotspot.id for hotspot in store.hotspots("north")] == [older.id]


def test_parts_that_join_within_one_frame_give_one_alert(store):
    alerts = store.record(frame(detection(0, 0), detection(50, 0), detection(25, 0)))
    assert [(alert.event, alert.revision) for alert in alerts] == [("new", 1)]


@pytest.mark.parametrize(
    "other",
    [
        frame(detection(disease="gray_leaf_spot")),
        frame(detection(), field="south"),
        frame(detection(), field=None),
        frame(detection(), simulated=True),
        frame(detection(), hours=24 * 91),
        frame(detection(), hours=-24 * 365),
    ],
)
def test_what_never_merges(store, other):
    [first] = store.record(frame(detection()))
    [second] = store.record(other)
    assert (second.event, second.id != first.id) == ("new", True)
    assert second.simulated == other.simulated


def test_a_late_card_can_bridge_two_visits_to_the_same_position(store):
    [first] = store.record(frame(detection()))
    [second] = store.record(frame(detection(), hours=24 * 100))
    alerts = store.record(frame(detection(), hours=24 * 50))
    assert events(alerts) == [(first.id, "update", 2), (second.id, "end", 2)]


def test_the_next_visit_updates_the_same_hotspot(store):
    [first] = store.record(frame(detection()))
    visit = frame(detection(), hours=24 * 7)
    [again] = store.record(visit)
    assert (again.id, again.event, again.observed_at) == (first.id, "update", visit.observed_at)


def test_severity_is_the_mean_of_what_was_measured_and_then_sets_the_level(store):
    [unmeasured] = store.record(frame(detection(confidence=0.99), share=0.8))
    assert (unmeasured.severity, unmeasured.level) == (None, "high")
    [measured] = store.record(frame(detection(severity=0.01), detection(severity=0.03), share=0.8))
    assert (measured.severity, measured.level) == (pytest.approx(0.02), "low")


@pytest.mark.parametrize(
    ("severity", "share", "level"),
    [
        (None, 0.19, "low"),
        (None, 0.2, "moderate"),
        (None, 0.5, "high"),
        (0.0, 1.0, "low"),
        (0.05, 0.0, "moderate"),
        (0.2, 0.0, "high"),
        (None, None, None),
    ],
)
def test_levels(store, severity, share, level):
    assert store.record(frame(detection(severity=severity), share=share))[0].level == level


def test_findings_without_a_position_alert_once_a_day(store):
    lost = detection(lat=None, lon=None, error_m=None)
    store.record(frame(detection()))
    alerts = [alert for hours in (0, 1, 13, 24) for alert in store.record(frame(lost, hours=hours))]
    assert [(a.event, a.lat, a.lon, a.area_m2) for a in alerts] == [("new", None, None, None)] * 2


def test_a_patch_may_span_the_date_line(store):
    store.record(frame(detection(lat=-16.8, lon=179.9999)))
    store.record(frame(detection(lat=-16.8, lon=-179.9999)))
    assert len(store.hotspots("north")) == 1


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=40))
def test_a_subscriber_ends_up_with_the_connected_patches(cells):
    stops = [(20 * x, 20 * y) for x, y in cells]
    live, revisions = set(), {}
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
        for alert in (alert for stop in stops for alert in store.record(frame(detection(*stop)))):
            assert alert.revision == revisions.get(alert.id, 0) + 1
            assert (alert.event == "new") == (alert.id not in live)
            revisions[alert.id] = alert.revision
            (live.remove if alert.event == "end" else live.add)(alert.id)
        hotspots = store.hotspots("north")
    linked = [[math.dist(a, b) < 30 for a in stops] for b in stops]
    assert live == {hotspot.id for hotspot in hotspots}
    assert len(live) == connected_components(np.array(linked))[0]
    assert sum(hotspot.area_m2 for hotspot in hotspots) == 0.25 * len(set(stops))
