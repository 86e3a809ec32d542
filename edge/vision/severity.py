"""Severity: the share of the leaf area in view that is lesion."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from edge.vision.images import Image
from edge.vision.tiles import TILE_PX, cut, resized, tile_boxes

BACKGROUND, LEAF, LESION = range(3)
"""The segmenter's classes, in the order of its logits."""

_LEAST_LEAF_SHARE = 0.05
_MOST_TILES = 4


def leaf_mask(rgb: Image, segment: Callable[[Image], NDArray[np.float32]]) -> NDArray[np.intp]:
    """Each pixel's class, with the shorter side one tile long. Squashing would hide lesions."""
    stretch = np.minimum(np.divide(rgb.shape[:2], min(rgb.shape[:2])), _MOST_TILES)
    height, width = (round(TILE_PX * each) for each in stretch)
    rgb = resized(rgb, width, height)
    logits = np.zeros((height, width, LESION + 1), np.float32)
    for x0, y0, x1, y1 in tile_boxes(width, height, TILE_PX):
        logits[y0:y1, x0:x1] += segment(cut(rgb, (x0, y0, x1, y1))[None])[0]
    return np.asarray(logits.argmax(axis=-1))


def severity(mask: NDArray[np.intp]) -> float | None:
    """None where there is too little leaf to take a share of."""
    leaf_px = np.count_nonzero(mask != BACKGROUND)
    if leaf_px < _LEAST_LEAF_SHARE * mask.size:
        return None
    return float(np.count_nonzero(mask == LESION) / leaf_px)
