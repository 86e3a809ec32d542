"""Scores masks against drawn ones, at the drawn masks' own size."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.vision.images import Image
from edge.vision.severity import LESION, severity
from export.severity.masks import IS_BACKGROUND, IS_LEAF, IS_LESION


@dataclass(frozen=True)
class MaskScore:
    photos: int
    lesion_iou: float | None
    """Over all the photos' pixels together."""
    severity_errors: tuple[float, ...]
    """In points, for each photo whose drawn mask marks the leaf."""

    def __str__(self) -> str:
        iou = "no lesions" if self.lesion_iou is None else f"lesion IoU {self.lesion_iou:.3f}"
        text = f"{self.photos} photos, {iou}"
        if errors := self.severity_errors:
            close = sum(error <= 3 for error in errors)
            text += f", mean severity error {np.mean(errors):.2f} points, {close} within 3"
        return text


def score_masks(pairs: Iterable[tuple[NDArray[np.intp], Image]]) -> MaskScore:
    """Each pair is the segmenter's classes for a photo, and its drawn mask."""
    photos = both_px = either_px = 0
    errors = []
    for classes, drawn in pairs:
        found = cv2.resize(
            (classes == LESION).astype(np.float32),
            drawn.shape[::-1],
            interpolation=cv2.INTER_LINEAR,
        )
        lesions = drawn == IS_LESION
        photos += 1
        both_px += int(((found > 0.5) & lesions).sum())
        either_px += int(((found > 0.5) | lesions).sum())
        if (drawn == IS_LEAF).any():
            truth = lesions.sum() / (drawn != IS_BACKGROUND).sum()
            measured = severity(classes)
            errors.append(100.0 if measured is None else 100 * abs(measured - truth))
    return MaskScore(photos, both_px / either_px if either_px else None, tuple(errors))
