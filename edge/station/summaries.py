"""Keeps each field's retained summary current."""

import logging
from typing import Any

from edge.advice.adviser import Adviser
from edge.clock import station_s, utc_now
from edge.mqtt import Publisher
from edge.records import Field
from edge.settings.advice import AdviceSettings
from edge.store import Store, StoreError
from edge.survey.summary import field_summary

log = logging.getLogger(__name__)

_REFRESH_S = 60
"""How soon new weather or an edited field shows."""


class Summaries:
    def __init__(self, store: Store, settings: AdviceSettings, publisher: Publisher) -> None:
        self._store = store
        self._adviser = Adviser(store, settings)
        self._publisher = publisher
        self._made_of: dict[str, tuple[int, ...]] = {}
        """For each field, the longest unchecked first."""
        self._surveyed: dict[str, tuple[object, dict[str, Any]]] = {}
        self._published: dict[str, dict[str, Any]] = {}
        self._failed: set[str] = set()

    def step(self, surveyed: str | None) -> None:
        """The field being surveyed and one other, so that a large farm never delays the status."""
        names = self._store.fields.names()
        for removed in self._published.keys() - set(names):
            del self._published[removed]
            self._publisher.clear_summary(removed)
        news = self._store.outbox.newest_id(), int(station_s() // _REFRESH_S)
        inputs = {name: (self._store.surveys.last_frame(name), *news) for name in names}
        waiting = [name for name in names if name not in self._made_of] + list(self._made_of)
        stale = [n for n in waiting if n in inputs and inputs[n] != self._made_of.get(n)]
        for name in [each for each in stale if each in (surveyed, stale[0])]:
            try:
                self._publish(self._store.fields.get(name), inputs[name][0])
            except StoreError:
                raise
            except Exception as error:  # One odd field must not stop a flight over another.
                if name not in self._failed:
                    log.warning("No summary of %r: %s", name, error)
                self._failed.add(name)
            self._made_of.pop(name, None)
            self._made_of[name] = inputs[name]

    def _publish(self, field: Field, last_frame: int) -> None:
        name, context = field.name, self._adviser.for_summary(field, utc_now())
        if not (last_frame or context["risk"] or name in self._published):
            return
        made_of = last_frame, field, [hotspot.review for hotspot in self._store.hotspots(name)]
        if name not in self._surveyed or self._surveyed[name][0] != made_of:
            frames = list(self._store.field_observations(name))
            self._surveyed[name] = made_of, field_summary(field, frames)
        summary = self._surveyed[name][1] | context
        if summary != self._published.get(name):
            self._published[name] = summary
            self._publisher.publish_summary(name, summary)
