"""Checks on foot, as the map, the summary and the next flight read them from a real store."""

from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest

from edge.clock import utc_now
from edge.records import Detection, Diagnosis
from edge.scout.aircraft import Setup
from edge.scout.events import Begin
from edge.settings.advice import AdviceSettings
from edge.settings.flight import FlightSettings
from edge.station.briefing import Briefing
from edge.station.summaries import Summaries
from edge.store import Store
from edge.survey.hotspots import Review
from edge.survey.summary import field_summary
from tests.support.scouted import BLIGHT, CLEAR, FIELD, FRAME, RUST, frame_at

THEN = utc_now() - timedelta(days=30)
HERE = (10, 10)


def showing(xy, *diseases, days=0, **more):
    place = FRAME.to_latlon(*xy) if xy else (None, None)
    found = tuple(Detection(name, 0.9, None, (0, 0, 9, 9), *place) for name in diseases or [RUST])
    diagnosis = Diagnosis("diseased", None, (BLIGHT, RUST), found, 0.5)
    return frame_at(xy, diagnosis, THEN + timedelta(days), **{"gsd_mm": 0.5} | more)


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path) as opened:
        opened.fields.add(FIELD)
        yield opened


def check(store, alert, disease=None):
    store.review(alert.id, Review(THEN + timedelta(hours=1), disease), lambda _: None)


def read(store):
    return [frame.diagnosis for frame in store.field_observations("north")]


def test_a_rejection_reaches_the_published_summary_and_the_next_flight(store):
    clear = [frame_at((x_m, -30), CLEAR, THEN) for x_m in (-70, -10, 70)]
    for frame in clear:
        store.record(frame)
    (alert,) = store.record(showing(HERE), key="photo")
    published = {}
    publisher = SimpleNamespace(publish_summary=lambda _, summary: published.update(summary))
    summaries = Summaries(store, AdviceSettings(), publisher)
    summaries.step("north")
    assert published["verdict"] == "diseased"

    check(store, alert)
    summaries.step("north")
    never_called = field_summary(FIELD, [*clear, frame_at(HERE, CLEAR, THEN)])
    assert (published["verdict"], published["incidence"]) == ("clear", never_called["incidence"])
    store.surveys.begin("north", {})
    briefing = Briefing(store, store.surveys.current(), (BLIGHT, RUST), simulated=False)
    begin = briefing.complete(Begin(1, FIELD, 0.0, Setup(), FlightSettings()))
    assert [memory.diagnosis.verdict for memory in begin.earlier] == ["clear"] * 4
    assert store.observation("photo") == showing(HERE)

    check(store, alert, RUST)
    summaries.step("north")
    assert published["verdict"] == "diseased"


def test_a_rejection_hides_just_what_raises_no_alert(store):
    check(store, store.record(showing(HERE))[0])
    later = [showing((15, 10), days=7), showing(HERE, days=20), showing((-50, 10))]
    later += [showing(HERE, BLIGHT), showing(HERE, simulated=True), showing(None)]
    assert [bool(store.record(frame)) for frame in later] == [False] + [True] * 5
    assert [each.verdict for each in read(store)] == ["clear"] * 2 + ["diseased"] * 5


def test_a_rejection_leaves_the_frames_other_disease(store):
    alerts = store.record(showing(HERE, RUST, BLIGHT))
    check(store, next(alert for alert in alerts if alert.disease == RUST))
    (left,) = read(store)
    assert ([each.disease for each in left.detections], left.diseased_share) == ([BLIGHT], 0.25)


def test_a_rejected_frame_of_unknown_scale_is_not_clear(store):
    (alert,) = store.record(replace(showing(None), gsd_mm=None))
    store.record(showing(None, days=2))
    check(store, alert)
    assert [each.verdict for each in read(store)] == ["cannot_tell", "diseased"]


@pytest.mark.parametrize(("found", "share"), [(BLIGHT, 0.75), ("gray_leaf_spot", None)])
def test_a_corrected_disease_has_an_incidence_only_if_the_frames_assessed_it(store, found, share):
    alerts = [alert for x_m in (-10, 10, 30) for alert in store.record(showing((x_m, 0)))]
    store.record(frame_at((-90, 0), CLEAR, THEN))
    check(store, alerts[0], found)
    assert [each.detections[0].disease for each in read(store)[:3]] == [found] * 3
    summary = field_summary(FIELD, store.field_observations("north"))
    shares = summary["stops_diseased_share"]
    assert (summary["verdict"], shares[RUST], shares.get(found)) == ("diseased", 0, share)
    assert (summary["incidence_by_disease"][found] is None) == (share is None)
