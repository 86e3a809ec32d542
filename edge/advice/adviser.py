"""Advice from what the store holds, for alerts, summaries and commands."""

from __future__ import annotations

import logging
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any, get_args

from edge.advice.advise import Advice, advise
from edge.advice.conditions import gather
from edge.advice.decision import Verdict
from edge.advice.timing import Recommender
from edge.records import Crop, Field
from edge.settings.advice import AdviceSettings
from edge.settings.profile import load_profile
from edge.settings.station import Settings
from edge.store import Store
from edge.survey.hotspots import SEASON_GAP, Hotspot

log = logging.getLogger(__name__)

_LEVELS = "low", "unknown", "moderate", "high"


class Adviser:
    def __init__(self, store: Store, settings: AdviceSettings) -> None:
        self.profiles = {crop: load_profile(crop, settings) for crop in get_args(Crop)}
        self._store = store
        self._recommender = Recommender(settings.recommender)

    def on_hotspot(self, hotspot: Hotspot, now: datetime) -> Advice:
        profile = self.profiles[hotspot.kind.crop]
        conditions = gather(self._store, hotspot.kind.field, profile, now)
        return advise(hotspot, profile, conditions, self._recommender)

    def on_field(self, field: Field, now: datetime) -> list[tuple[Hotspot, Advice]]:
        """This season's hotspots that were not rejected, the most urgent first."""
        profile = self.profiles[field.crop]
        conditions = gather(self._store, field.name, profile, now)
        current = [
            hotspot
            for hotspot in self._store.hotspots(field.name)
            if hotspot.kind.crop == field.crop and now - hotspot.last_known <= SEASON_GAP
            if hotspot.first_seen <= now + timedelta(days=1)
        ]
        current = [hotspot for hotspot in current if not hotspot.kind.simulated] or current
        advised = [
            (hotspot, advise(hotspot, profile, conditions, self._recommender))
            for hotspot in current
            if hotspot.confirmed is not False
        ]
        return sorted(advised, key=lambda pair: -(pair[1].urgency or 0))

    def for_alert(self, hotspot: Hotspot) -> dict[str, Any] | None:
        """As of the hotspot's latest news. A fault here must never cost the alert."""
        try:
            return asdict(self.on_hotspot(hotspot, hotspot.last_known))
        except Exception:
            log.exception("No advice on hotspot %s.", hotspot.id)
            return None

    def for_summary(self, field: Field, now: datetime) -> dict[str, Any]:
        """The `risk` and `advice` of a field's summary."""
        risks = gather(self._store, field.name, self.profiles[field.crop], now).risks
        advised = self.on_field(field, now)
        order = get_args(Verdict)
        summary: dict[str, Any] = {"risk": None, "advice": None}
        if any(risk.past is not None or risk.forecast is not None for risk in risks.values()):
            summary["risk"] = {
                "level": max((risk.level for risk in risks.values()), key=_LEVELS.index),
                "diseases": {name: asdict(risk) for name, risk in risks.items()},
            }
        if advised:
            hotspot, advice = min(advised, key=lambda pair: order.index(pair[1].verdict))
            summary["advice"] = {
                "hotspot": hotspot.id,
                "disease": hotspot.disease,
                "hotspots": len(advised),
                "unchecked": sum(each.confirmed is None for each, _ in advised),
                **asdict(advice),
            }
        return summary


def advising_store(settings: Settings) -> Store:
    """The station's store, with advice in each alert that it raises."""
    store = Store(settings.state_dir)
    try:
        store.advise = Adviser(store, settings.advice).for_alert
    except BaseException:
        store.close()
        raise
    return store
