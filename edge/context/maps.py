"""A healthy, low, moderate or high map for each satellite date."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from edge.context.learned import LEVELS, RiskModel
from edge.context.satellite.anomalies import METRES_A_DEGREE, Anomalies, anomalies
from edge.context.satellite.indices import INDICES, Floats
from edge.records import Scene

_ANOMALY_LEVELS = 1.5, 2.5, 4


class RiskMap(NamedTuple):
    scene: Scene
    anomalies: Anomalies
    levels: Floats
    """An index into LEVELS for each pixel, or NaN."""
    source: str
    """A model's name, or "anomaly"."""
    skilled: bool | None

    def shares(self) -> dict[str, float]:
        shares = {name: np.mean(self.levels == level) for level, name in enumerate(LEVELS)}
        shares["unknown"] = np.isnan(self.levels).mean()
        return {name: round(float(share), 3) for name, share in shares.items()}

    def as_geojson(self) -> dict[str, Any]:
        """A square for each pixel, with its level, indices and anomalies."""
        scene = self.scene
        columns = {name: scene.indices[name] for name in INDICES if name in scene.indices}
        columns |= self.anomalies._asdict()
        north = scene.pixel_m / 2 / METRES_A_DEGREE
        east = north / math.cos(math.radians(scene.lat[0]))
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]]) * [east, north]
        rings = (np.column_stack([scene.lon, scene.lat])[:, None] + corners).round(7).tolist()
        rows = np.column_stack([self.levels, *columns.values()]).round(4).tolist()
        features = [
            {
                "type": "Feature",
                "geometry": {"type": "Polygon", "coordinates": [ring]},
                "properties": {"level": None if math.isnan(level) else LEVELS[int(level)]}
                | {k: None if math.isnan(v) else v for k, v in zip(columns, values, strict=True)},
            }
            for ring, (level, *values) in zip(rings, rows, strict=True)
        ]
        return {"type": "FeatureCollection", "features": features}


def risk_map(scene: Scene, others: Sequence[Scene], models: Sequence[RiskModel]) -> RiskMap:
    """By the first index model that can read the scene, one with skill first, else by anomaly."""
    found = anomalies(scene, others)
    for model in sorted(models, key=lambda each: not each.skilled):
        if model.manifest.kind == "index":
            levels = np.round(model.on_scene(scene, others))
            if np.isfinite(levels).any():
                return RiskMap(scene, found, levels, model.name, model.skilled)
    levels = np.where(
        np.isnan(found.combined), np.nan, np.digitize(found.combined, _ANOMALY_LEVELS)
    )
    return RiskMap(scene, found, levels, "anomaly", None)
