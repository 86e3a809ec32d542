"""The pictures of leaves from which the canopy is laid."""

from __future__ import annotations

import logging
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.errors import UserError

log = logging.getLogger(__name__)

Pixels = NDArray[Any]
HEALTHY = "healthy"
LEAF_PIXEL_M = 0.0004

_PHOTO_PX = 256
_MAX_PHOTOS_PER_LABEL = 150
_NOT_DISEASES = {HEALTHY, "not_crop", "uncertain"}


@dataclass(frozen=True)
class Leaves:
    imagery: Literal["photos", "painted"]
    by_label: Mapping[str, Sequence[Pixels]]
    """RGBA pictures of one size, at `LEAF_PIXEL_M`."""
    spacing_m: float

    @property
    def diseases(self) -> list[str]:
        return sorted(set(self.by_label) - {HEALTHY})


def load_photos(folder: Path, seed: int = 0) -> Leaves:
    """Cut the same disc from the middle of each `<label>/*.jpg`, whatever its label."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Give --photos a folder of <label>/*.jpg.")
    by_label: dict[str, list[Pixels]] = {}
    for subfolder in sorted(path for path in folder.iterdir() if path.is_dir()):
        label = "_".join(subfolder.name.lower().replace("-", " ").split())
        files = sorted(
            path
            for path in subfolder.iterdir()
            if path.suffix.lower() in (".jpg", ".jpeg") and not path.name.startswith(".")
        )
        random.Random(seed).shuffle(files)
        discs = [disc for path in files[:_MAX_PHOTOS_PER_LABEL] if (disc := _cut(path)) is not None]
        if discs and (label == HEALTHY or label not in _NOT_DISEASES):
            by_label.setdefault(label, []).extend(discs)
    if HEALTHY not in by_label:
        raise UserError(
            f"{folder} has no readable {HEALTHY}/*.jpg, which the field's sound crop is made of. "
            f"Give --photos a folder with '{HEALTHY}' and at least one disease as subfolders."
        )
    if len(by_label) == 1:
        raise UserError(
            f"{folder} has only healthy photos. "
            "Add a subfolder of .jpg files named for a disease, such as common_rust."
        )
    return Leaves("photos", by_label, spacing_m=0.068)


def _cut(path: Path) -> Pixels | None:
    photo = cv2.imread(str(path), cv2.IMREAD_COLOR)
    if photo is None:
        log.warning("Leaving out %s, which cannot be read as a picture.", path)
        return None
    side = min(photo.shape[:2])
    top, left = (photo.shape[0] - side) // 2, (photo.shape[1] - side) // 2
    square = photo[top : top + side, left : left + side]
    square = cv2.resize(square, (_PHOTO_PX, _PHOTO_PX), interpolation=cv2.INTER_AREA)
    disc = np.zeros((_PHOTO_PX, _PHOTO_PX), np.uint8)
    cv2.circle(disc, (_PHOTO_PX // 2, _PHOTO_PX // 2), _PHOTO_PX // 2 - 2, (255,), cv2.FILLED)
    return np.dstack([square[..., ::-1], disc])
