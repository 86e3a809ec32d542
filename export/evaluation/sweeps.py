"""Asks again about close-ups made coarser or smeared, as a drone would see them."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from edge.vision.images import Image
from edge.vision.manifest import NOT_CROP, UNCERTAIN
from edge.vision.tiles import resized
from export.photos.photo import Photo
from export.recipe import Source

Degrade = Callable[[Image, Source, float], Image]

GSDS_MM = (0.5, 1.0, 2.0, 4.0)
SMEARS_MM = (2.0, 4.0)


def sample(photos: Sequence[Photo], sources: dict[str, Source], most: int) -> list[Photo]:
    """Up to so many close-ups of each class from each source, evenly spread."""
    groups = defaultdict(list)
    for photo in photos:
        if sources[photo.source].kind == "close_up" and photo.labels[0] not in (
            NOT_CROP,
            UNCERTAIN,
        ):
            groups[photo.source, photo.labels[0]].append(photo)
    return [
        group[place * len(group) // min(most, len(group))]
        for group in groups.values()
        for place in range(min(most, len(group)))
    ]


def own_gsd_mm(rgb: Image, source: Source) -> float:
    return float(source.leaf_mm / source.leaf_share / min(rgb.shape[:2]))


def coarser(rgb: Image, source: Source, gsd_mm: float) -> Image:
    scale = min(1.0, own_gsd_mm(rgb, source) / gsd_mm)
    height, width = (max(1, round(side * scale)) for side in rgb.shape[:2])
    return resized(rgb, width, height)


def smeared(rgb: Image, source: Source, length_mm: float) -> Image:
    """Motion along the rows of pixels."""
    length_px = length_mm / own_gsd_mm(rgb, source)
    reach = round(length_px / 2) + 1
    streak = np.clip(length_px / 2 + 0.5 - np.abs(np.arange(-reach, reach + 1)), 0, 1)
    return np.asarray(cv2.filter2D(rgb, -1, streak[None] / streak.sum()), np.uint8)


SWEEPS: dict[str, tuple[Degrade, tuple[float, ...]]] = {
    "GSD": (coarser, GSDS_MM),
    "motion blur": (smeared, SMEARS_MM),
}
