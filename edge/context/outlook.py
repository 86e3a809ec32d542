"""What weather and satellite say of a field before it is flown."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np

from edge.context.infection import field_risks
from edge.context.learned import LEVELS, RiskModel, load_models
from edge.context.satellite.anomalies import (
    METRES_A_DEGREE,
    PAST,
    anomalies,
    is_usable,
    standardised,
)
from edge.context.satellite.indices import Floats
from edge.errors import UserError
from edge.records import Field, Outlook, Scene, Stress
from edge.settings.advice import AdviceSettings
from edge.settings.profile import load_profile
from edge.store import Store

log = logging.getLogger(__name__)

FRESH = timedelta(days=21)
_MOST_PIXELS = 20_000
_LEAST_LEVEL_SPREAD = 0.2


def field_outlook(
    store: Store, field: Field, now: datetime, settings: AdviceSettings | None = None
) -> Outlook:
    """It only orders the stops, so a fault here must not turn back an aircraft that is up."""
    try:
        return _outlook(store, field, now, settings or AdviceSettings())
    except Exception as error:
        unforeseen = not isinstance(error, UserError)
        log.error("The survey goes without weather or satellite. %s", error, exc_info=unforeseen)
        return Outlook()


def _outlook(store: Store, field: Field, now: datetime, settings: AdviceSettings) -> Outlook:
    """A learned model has a say only if its test showed skill."""
    models = [model for model in load_models(settings.risk_models, field.crop) if model.skilled]
    profile = load_profile(field.crop, settings)
    risks = field_risks(store, field.name, profile, now).values()
    # Warmth alone, which is all that a pest's model reads, would keep every summer's risk high.
    infection = [
        risk.past for risk in risks if risk.past is not None and risk.infection_days is not None
    ]
    levels = [m.on_weather(store, field.name, now) for m in models if m.manifest.kind == "weather"]
    opinions = [level / (len(LEVELS) - 1) for level in levels if level is not None]
    opinions += [max(infection)] if infection else []
    scenes = store.scenes.between(
        field.name, (now - FRESH - PAST).date(), (now + timedelta(1)).date()
    )
    return Outlook(
        round(sum(opinions) / len(opinions), 3) if opinions else None,
        _stress(scenes, now, [model for model in models if model.manifest.kind == "index"]),
    )


def _stress(scenes: list[Scene], now: datetime, models: Sequence[RiskModel]) -> tuple[Stress, ...]:
    fresh = [scene for scene in scenes if now.date() - scene.day <= FRESH and is_usable(scene)]
    if not fresh:
        return ()
    scene = max(fresh, key=lambda each: (each.pixel_m < 100, each.day))
    deviations = anomalies(scene, scenes).combined
    for model in models:
        learned = standardised(model.on_scene(scene, scenes), _LEAST_LEVEL_SPREAD)
        deviations = np.where(np.isnan(learned), deviations, (deviations + learned) / 2)
    known = np.isfinite(deviations)
    pixels, size_m = np.column_stack([scene.lat, scene.lon, deviations])[known], scene.pixel_m
    if len(pixels) > _MOST_PIXELS:
        size_m *= math.ceil(1.1 * math.sqrt(len(pixels) / _MOST_PIXELS))
        pixels = _block_means(pixels, size_m)
    return tuple(
        Stress(round(lat, 7), round(lon, 7), size_m, round(value, 2))
        for lat, lon, value in pixels.tolist()
    )


def _block_means(pixels: Floats, size_m: float) -> Floats:
    metres = pixels[:, :2] * [
        METRES_A_DEGREE,
        METRES_A_DEGREE * math.cos(math.radians(pixels[0, 0])),
    ]
    blocks = np.unique(metres // size_m, axis=0, return_inverse=True)[1].ravel()
    sums = np.column_stack([np.bincount(blocks, column) for column in pixels.T])
    return np.asarray(sums / np.bincount(blocks)[:, None])
