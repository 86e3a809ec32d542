"""The camera's card: the truth about each shot, and its file, developed when it is first read."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import cv2
import numpy as np

from edge.geo.local import XY
from edge.records import LatLon, Position
from edge.sim.canopy import Canopy, Sight
from edge.sim.leaves import Pixels
from edge.sim.optics import View

Fault = Literal["corrupt", "blur", "drop_announcement", "duplicate"]

_JPEG_QUALITY = 90
_MAX_BLUR_PX = 40.0
_FAULT_BLUR_PX = 24.0


@dataclass(frozen=True)
class Shot:
    """The truth at exposure."""

    index: int
    at_s: float
    position: Position
    view: View
    centre: LatLon | None
    footprint: tuple[LatLon, ...] | None
    sight: Sight
    smear_px: XY
    """How far the scene moved, right and down, while the shutter was open."""
    defocus_px: float
    fault: Fault | None

    @property
    def path(self) -> str:
        return f"/DCIM/IMG_{self.index:05d}.JPG"


class Card:
    def __init__(self, canopy: Canopy) -> None:
        self.canopy = canopy
        self.shots: list[Shot] = []
        self._file = lru_cache(maxsize=8)(self._develop)

    def read(self, path: str) -> bytes | None:
        match = re.fullmatch(r"/?DCIM/IMG_(\d{5,9})\.JPG", path)
        return self._file(int(match[1])) if match and int(match[1]) < len(self.shots) else None

    def _develop(self, index: int) -> bytes:
        shot = self.shots[index]
        frame = _smeared(self.canopy.render(shot.view), shot.smear_px)
        defocus_px = _FAULT_BLUR_PX if shot.fault == "blur" else shot.defocus_px
        if defocus_px > 1:
            frame = cv2.GaussianBlur(frame, (0, 0), min(defocus_px, _MAX_BLUR_PX) / 4)
        bgr = cv2.cvtColor(frame, cv2.COLOR_RGB2BGR)
        data = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1].tobytes()
        return data[: len(data) // 3] if shot.fault == "corrupt" else data


def _smeared(frame: Pixels, smear_px: XY) -> Pixels:
    length_px = math.hypot(*smear_px)
    if length_px < 1:
        return frame
    half_px = np.array(smear_px) * min(1.0, _MAX_BLUR_PX / length_px) / 2
    reach = math.ceil(np.abs(half_px).max())
    columns, rows = np.rint(np.linspace(-half_px, half_px, 200) + reach).astype(int).T
    kernel = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    np.add.at(kernel, (rows, columns), 1 / len(rows))
    return cv2.filter2D(frame, -1, kernel)
