"""Keeps each field's retained summary current."""

from typing import Any

from edge.advice.adviser import Adviser
from edge.clock import station_s, utc_now
from edge.mqtt import Publisher
from edge.settings.advice import AdviceSettings
from edge.store import Store
from edge.survey.summary import field_summary

_REFRESH_S = 60
"""How soon new weather or an edited field shows."""


class Summaries:
    def __init__(self, store: Store, settings: AdviceSettings, publisher: Publisher) -> None:
        self._store = store
        self._adviser = Adviser(store, settings)
        self._publisher = publisher
        self._made_of: dict[str, tuple[int, ...]] = {}
        """For each field, the longest unchecked first."""
        self._seen: dict[str, tuple[Any, dict[str, Any]]] = {}
        self._published: dict[str, dict[str, Any]] = {}

    def step(self, surveyed: str | None) -> None:
        """The field being surveyed and one other, so that a large farm never delays the status."""
        fields = {field.name: field for field in self._store.fields.all()}
        for removed in self._published.keys() - fields.keys():
            del self._published[removed]
            self._publisher.clear_summary(removed)
        news = self._store.outbox.newest_id(), int(station_s() // _REFRESH_S)
        inputs = {name: (self._store.surveys.last_frame(name), *news) for name in fields}
        waiting = [name for name in fields if name not in self._made_of] + list(self._made_of)
        stale = [n for n in waiting if n in fields and inputs[n] != self._made_of.get(n)]
        for name in {surveyed, *stale[:1]} & set(stale):
            assert name is not None
            field, last_frame = fields[name], inputs[name][0]
            if self._seen.get(name, [None])[0] != (last_frame, field):
                frames = list(self._store.field_observations(name))
                self._seen[name] = (last_frame, field), field_summary(field, frames)
            summary = self._seen[name][1] | self._adviser.for_summary(field, utc_now())
            known = last_frame or summary["risk"] or name in self._published
            if known and summary != self._published.get(name):
                self._published[name] = summary
                self._publisher.publish_summary(name, summary)
            self._made_of.pop(name, None)
            self._made_of[name] = inputs[name]
