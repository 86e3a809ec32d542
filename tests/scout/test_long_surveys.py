"""Surveys that span flights, visits and aircraft, on the flight core and a real store."""

from dataclasses import replace
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest
import shapely

from edge.link.mavlink import Address
from edge.records import Diagnosis, Observation, Outlook, Sampling, Stress
from edge.scout.aircraft import Setup
from edge.scout.events import Begin, PhotoDone, Seen, Shoot, Tell
from edge.settings.flight import FlightSettings
from edge.station.briefing import Briefing
from edge.station.journal import JournalReader, JournalWriter
from edge.store import Store
from edge.survey.summary import field_summary
from tests.support.bench_flight import FRAME, BenchFlight, field_of
from tests.support.scouted import BLIGHT, CLEAR, RUST, diseased

FIELD = field_of(shapely.box(-10, -10, 149, 89))
BLANK = Begin(1, FIELD, 0.0, Setup(), FlightSettings())


def frame(place, diagnosis=CLEAR, days_ago=0, **more):
    at = datetime.now(timezone.utc) - timedelta(days_ago)
    return Observation("a.jpg", at, "maize", "test", "m", diagnosis, place, place, **more)


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path) as opened:
        opened.fields.add(FIELD)
        opened.surveys.begin("test", {})
        yield opened


def briefing(store):
    return Briefing(store, store.surveys.current(), (BLIGHT, RUST), simulated=False)


def take_off(store, launch=(0.0, 0.0), **settings):
    flight = BenchFlight(step_s=3.0)
    flight.home, flight.position = (*launch, 0.0), np.array([*launch, 15.0])
    flight.report()
    begin = briefing(store).complete(BLANK)
    known = {"earlier": begin.earlier, "others": begin.others}
    assert flight.begin(FIELD, stops=begin.stops, known=known, **settings) is None
    return flight


def record(store, flight, days_ago=0):
    for shoot in flight.of(Shoot):
        seen = frame(shoot.stop, days_ago=days_ago, sampling=shoot.sampling)
        store.record(seen, survey_id=store.surveys.current().id, stop=shoot.stop)
    return [shoot.stop for shoot in flight.of(Shoot)]


@pytest.mark.parametrize("policy", ["dqn", "grid"])
def test_a_survey_spans_a_reboot_batteries_and_launch_points(store, policy):
    flight = take_off(store, policy=policy, max_range_m=130)
    flight.run(lambda: len(flight.of(Shoot)) == 3)
    flight.boot_s = 1.0
    flight.run()
    assert "rebooted" in flight.ended.reason
    stops, reasons = record(store, flight), []
    for launch, battery in (((0.0, 0.0), 40), ((0.0, 0.0), 100), ((140.0, 80.0), 100)):
        flight = take_off(store, launch, policy=policy, max_range_m=130)
        flight.battery = battery
        flight.run()
        assert flight.position[:2] == pytest.approx(launch, abs=0.05)
        stops += record(store, flight)
        reasons.append(flight.ended.reason)
    assert reasons[0].startswith("Battery low")
    assert "stops out of reach, and more flying would add little" in reasons[1]
    assert reasons[2].startswith("Survey complete")
    assert flight.of(Tell).count(Tell("More flying would add little")) == 1
    assert len(stops) == len(set(stops)) == 8 * 5


@pytest.mark.parametrize("policy", ["dqn", "grid"])
def test_a_revisit_repeats_earlier_stops_and_adds_new_ones(store, policy):
    for days_ago in (7, 0):
        store.surveys.finish(store.surveys.current().id)
        store.surveys.begin("test", {})
        flight = take_off(store, policy=policy, max_stops=9)
        flight.run()
        record(store, flight, days_ago)
    revisit = field_summary(FIELD, store.field_observations("test"))["revisit"]
    assert min(revisit["repeated"], revisit["new"]) >= 2


def test_another_aircrafts_find_steers_the_flight_and_is_not_repeated(store):
    flight, news = take_off(store, policy="greedy", max_stops=2), briefing(store)
    assert news.news() is None
    found = [FRAME.to_latlon(x_m, 80) for x_m in (120, 140)]
    for place in found:
        store.record(frame(place, diseased()))
    for x_m in range(0, 100, 40):
        for y_m in range(0, 100, 40):
            store.record(frame(FRAME.to_latlon(x_m, y_m)))
    flight.core.handle(flight.now_s, news.news())
    assert news.news() is None
    flight.run()
    first = np.array(FRAME.to_xy(*flight.of(Shoot)[0].stop))
    assert 10 < min(np.linalg.norm(first - FRAME.to_xy(*place)) for place in found) < 30
    assert len(flight.of(Shoot)) == 2


def test_only_fitting_frames_of_others_count_as_seen(store):
    place = FRAME.to_latlon(40, 40)
    for ignored in (
        frame(place, simulated=True),
        frame(place, Diagnosis("clear", None, (BLIGHT,))),
    ):
        store.record(ignored)
    store.record(frame(place, diseased(), days_ago=5))
    store.record(frame(place, sampling=Sampling(True)))
    store.record(frame(place, diseased()))
    begin = briefing(store).complete(BLANK)
    assert begin.others == ((place, Diagnosis("diseased")),)
    assert [round(memory.age_days) for memory in begin.earlier] == [5, 0]


def test_a_briefing_grows_with_the_field_and_not_with_its_history(store):
    for x_m in range(37, 42):
        for days_ago, diagnosis in ((0, CLEAR), (x_m, CLEAR), (x_m + 1, diseased())):
            store.record(frame(FRAME.to_latlon(x_m, 40), diagnosis, days_ago))
    begin = briefing(store).complete(BLANK)
    assert len(begin.others) == 3
    remembered = [(each.diagnosis.verdict, round(each.age_days)) for each in begin.earlier]
    assert remembered == [("diseased", 38), ("clear", 37)]


def test_a_frame_dated_next_year_is_no_reason_to_skip_its_cell(store):
    store.record(frame(FRAME.to_latlon(40, 40), days_ago=-365))
    assert briefing(store).complete(BLANK).others == ()


def test_priors_and_news_come_back_from_the_journal_unchanged(store):
    place = FRAME.to_latlon(40, 40)
    for days_ago in (5, 0):
        store.record(frame(place, diseased(), days_ago))
    outlook = Outlook(0.7, tuple(Stress(*place, 10.0, n / 7) for n in range(50)))
    begin = replace(briefing(store).complete(BLANK), outlook=outlook)
    writer, reader = JournalWriter(Address(250, 191)), JournalReader()
    for event in (begin, Seen(begin.others), PhotoDone(place, CLEAR, False)):
        assert [reader.event(entry) for entry in writer.entries(0.0, event)][-1] == event
