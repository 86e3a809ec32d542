"""Serves the risk models that `cropscout-train risk` writes."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from edge.context.graphs import open_small_graph
from edge.context.infection import wetness
from edge.context.satellite.anomalies import aligned, earlier
from edge.context.satellite.indices import INDICES, Floats
from edge.context.weather.recent import LEAST_COVERAGE, past, summarise
from edge.errors import UserError
from edge.records import Scene
from edge.store import Store

LEVELS = "healthy", "low", "moderate", "high"
STEPS = 4
"""Dates in an index series, the latest last."""
WEATHER_DAYS = 28
WEATHER_FEATURES = "temperature_c", "humidity_pct", "rain_mm", "rain_days", "wet_hours"
MANIFEST = "risk.json"
Kind = Literal["index", "weather"]
_RAIN_DAY_MM = 1


class Score(BaseModel):
    """On groups that the model was not trained on."""

    error: float
    """The mean squared error, in levels."""
    auc: float | None
    skill: float | None = None
    """The share of the base rate's error that it removes."""
    skilled: bool = False


class Manifest(BaseModel):
    crop: str
    kind: Kind
    features: list[str]
    middles: list[float]
    spreads: list[float]
    members: dict[str, list[int] | None]
    """Each graph, with a classifier's levels in the order of its output."""
    served: str
    scores: dict[str, Score]

    def inputs(self, series: Floats) -> Floats:
        """From case, step and feature. A gap takes the next date's value, else the middle."""
        scaled = np.clip((series - self.middles) / self.spreads, -5, 5)
        for step in range(scaled.shape[1] - 2, -1, -1):
            scaled[:, step] = np.where(
                np.isnan(scaled[:, step]), scaled[:, step + 1], scaled[:, step]
            )
        return np.asarray(np.nan_to_num(scaled), np.float32)


class RiskModel:
    def __init__(self, folder: Path) -> None:
        try:
            self.manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
        except (OSError, ValidationError) as error:
            raise UserError(
                f"{folder} holds no risk model. Give a folder that 'cropscout-train risk' wrote."
            ) from error
        served, members = self.manifest.served, self.manifest.members
        self.name = folder.name
        self.skilled = self.manifest.scores[served].skilled
        self._graphs = {
            name: open_small_graph(folder / f"{name}.onnx")
            for name in (members if served == "ensemble" else [served])
        }

    def predict(self, series: Floats) -> Floats:
        """The expected level, 0 to 3. NaN where the latest date lacks a feature."""
        inputs, levels = self.manifest.inputs(series), []
        for name, graph in self._graphs.items():
            (wanted,) = graph.get_inputs()
            shaped = inputs if len(wanted.shape) == 3 else inputs.reshape(len(inputs), -1)
            output, classes = (
                graph.run(None, {wanted.name: shaped})[-1],
                self.manifest.members[name],
            )
            levels.append(
                np.clip(output @ classes if classes else output.ravel(), 0, len(LEVELS) - 1)
            )
        return np.where(np.isnan(series[:, -1]).any(1), np.nan, np.mean(levels, axis=0))

    def on_scene(self, scene: Scene, others: Sequence[Scene]) -> Floats:
        dates = [*earlier(scene, others), scene][-STEPS:]
        series = np.full((len(scene.lat), STEPS, len(self.manifest.features)), np.nan)
        for step, each in enumerate(dates, STEPS - len(dates)):
            for column, name in enumerate(self.manifest.features):
                if name in each.indices:
                    series[:, step, column] = aligned(each.indices[name], each, scene)
        return np.where(scene.inner | ~scene.inner.any(), self.predict(series), np.nan)

    def on_weather(self, store: Store, field: str, now: datetime) -> float | None:
        known = weather_features(store, field, now)
        row = np.array([[[known[name] for name in self.manifest.features]]], float)
        level = float(self.predict(row)[0])
        return None if np.isnan(level) else level


def load_models(folders: Sequence[Path], crop: str) -> list[RiskModel]:
    """A model of one crop's disease says nothing of another's."""
    models = [model for model in map(RiskModel, folders) if model.manifest.crop == crop]
    for model in models:
        offered = INDICES if model.manifest.kind == "index" else WEATHER_FEATURES
        if unknown := set(model.manifest.features) - set(offered):
            raise UserError(
                f"The risk model {model.name} needs '{min(unknown)}', which the station does not "
                f"measure. Train it on {', '.join(offered)}."
            )
    return models


def weather_features(store: Store, field: str, now: datetime) -> dict[str, Any]:
    """Means and totals over the WEATHER_DAYS up to now. None where too much is missing."""
    hours = past(store, field, now, 24 * WEATHER_DAYS)
    period, wet = summarise(hours), wetness(hours)
    rain_days = (np.nansum(hours["rain_mm"].reshape(-1, 24), axis=1) >= _RAIN_DAY_MM).sum()
    return {
        "temperature_c": period.temperature_c,
        "humidity_pct": period.humidity_pct,
        "rain_mm": period.rain_mm,
        "rain_days": None if period.rain_mm is None else int(rain_days),
        "wet_hours": int(np.nansum(wet)) if np.isfinite(wet).mean() >= LEAST_COVERAGE else None,
    }
