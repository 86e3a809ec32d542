"""Imports satellite files as a field's scenes."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from datetime import date
from pathlib import Path

import numpy as np

from edge.context.satellite.clipping import clip
from edge.context.satellite.layers import Layer, find_layers
from edge.context.satellite.names import product_of
from edge.errors import UserError
from edge.geo.boundary import area_ha
from edge.records import Field, Scene
from edge.store import Store

log = logging.getLogger(__name__)


def import_scenes(
    store: Store,
    field: Field,
    paths: Sequence[Path],
    day: date | None = None,
    bands: Sequence[str] = (),
    offset: int | None = None,
) -> list[Scene]:
    """All or none are kept. Of the products that share a day, the clearest is taken."""
    products: dict[tuple[date, str, tuple[str, ...]], list[Layer]] = {}
    for layer in find_layers(paths, day, bands):
        products.setdefault((layer.day, layer.sensor, product_of(layer.source)), []).append(layer)
    clips = [clip(layers, field, offset) for _, layers in sorted(products.items())]
    by_clearness = sorted(filter(None, clips), key=_clearness)
    clearest = {(scene.day, scene.sensor): scene for scene in by_clearness}
    scenes = [clearest[key] for key in sorted(clearest)]
    if not scenes:
        centre = field.boundary.centroid
        raise UserError(
            f"No scene in {paths[0]} covers '{field.name}', at {centre.y:.4f}, {centre.x:.4f}. "
            "Check the field and the tile."
        )
    store.scenes.save(field.name, scenes)
    if missed := len({key[:2] for key in products}) - len(scenes):
        log.warning("%d scenes do not cover '%s', and are left out.", missed, field.name)
    if unmasked := sum(scene.clear_share is None for scene in scenes):
        log.warning("%d scenes have no SCL or state_1km band, so cloud is not masked.", unmasked)
    if coarse := next((scene for scene in scenes if smaller_than_pixel(field, scene)), None):
        log.warning(
            "'%s' (%.1f ha) is smaller than one %s pixel (%.1f ha), so the values are mostly of "
            "the land round it.",
            field.name,
            area_ha(field.boundary),
            coarse.sensor,
            coarse.pixel_m**2 / 10_000,
        )
    return scenes


def _clearness(scene: Scene) -> tuple[bool, float]:
    """A scene with no mask only seems clear."""
    return scene.clear_share is not None, np.isfinite(scene.indices["ndvi"]).sum()


def smaller_than_pixel(field: Field, scene: Scene) -> bool:
    return area_ha(field.boundary) * 10_000 < scene.pixel_m**2
