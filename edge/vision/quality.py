"""The quality gate: is a frame sharp and well enough exposed to be judged?"""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

BLURRED = "blurred"
TOO_DARK = "underexposed"
TOO_BRIGHT = "overexposed or glare"
FAULTS = frozenset({BLURRED, TOO_DARK, TOO_BRIGHT})
"""The reasons that a retake can cure."""
NO_COLOUR = "no colour: the models need an RGB picture"

MIN_BRIGHT_LEVEL = 45
"""The brightest tenth of a frame must reach this. Deep shade between the rows is normal."""
MAX_CLIPPED_SHARE = 0.25
MAX_DARK_LEVEL = 160
"""Veiling glare clips nothing, but lifts even the darkest twentieth of a frame above this."""
MAX_EDGE_WIDTH_PX = 6.6
"""Crisp photos measure 3 to 4, and a mapping camera's native pixels 5 to 6."""
MIN_EDGE_HEIGHT = 12
"""In grey levels. Noise and JPEG blocks alone make lower edges, and sharp ones."""

_GREY_SPREAD = 2
_PATCH_PX = 64
_PATCHES_A_SIDE = 10
_MARGIN_PX = 10
_STEP_REACH_PX = 6
_DIRECTIONS = 8
_NOISE_PEAK = 2.0
"""The steepest slope that noise alone makes in a smoothed patch, in noise deviations."""

Levels = NDArray[np.float32]


def frame_fault(rgb: NDArray[np.uint8], scale: float = 1.0) -> str | None:
    """Say why a frame cannot be judged, or None if it can.

    `scale` is the model's pixels per photo pixel. Blur that shrinking hides does not count. A
    photo coarser than the model is judged on its own pixels, since GSD has a limit of its own.
    """
    if fault := _exposure_fault(rgb):
        return fault
    shorter_side_px = min(rgb.shape[:2])
    if shorter_side_px < _PATCH_PX:
        return BLURRED  # no room for an edge to prove itself sharp
    patch_side_px = min(round(_PATCH_PX / min(scale, 1.0)), shorter_side_px)
    if _edge_width_px(_patches(rgb, patch_side_px)) > MAX_EDGE_WIDTH_PX:
        return BLURRED
    return NO_COLOUR if _is_grey(rgb) else None


def is_blank_or_grey(rgb: NDArray[np.uint8]) -> bool:
    """The gate for a close-up. The models would name such a picture all the same."""
    return _is_grey(rgb) or np.ptp(_sample(rgb), axis=(0, 1)).max() < MIN_EDGE_HEIGHT


def _is_grey(rgb: NDArray[np.uint8]) -> bool:
    """Such as one band of a multispectral camera."""
    return bool(np.ptp(_sample(rgb), axis=2).max() <= _GREY_SPREAD)


def _sample(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    stride = max(1, min(rgb.shape[:2]) // 128)
    return rgb[::stride, ::stride]


def _exposure_fault(rgb: NDArray[np.uint8]) -> str | None:
    red, green, blue = np.moveaxis(_sample(rgb), 2, 0)
    if np.percentile(np.maximum.reduce([red, green, blue]), 90) < MIN_BRIGHT_LEVEL:
        return TOO_DARK
    clipped_share = np.mean(green >= 250)  # foliage clips in green first
    dark_level = np.percentile(np.minimum.reduce([red, green, blue]), 5)
    return TOO_BRIGHT if clipped_share > MAX_CLIPPED_SHARE or dark_level > MAX_DARK_LEVEL else None


def _patches(rgb: NDArray[np.uint8], side_px: int) -> Levels:
    """Grey patches spread over the frame, shrunk to the model's scale and stacked in a column."""

    def starts(length_px: int) -> NDArray[np.int64]:
        count = min(_PATCHES_A_SIDE, math.ceil(length_px / side_px))
        return np.linspace(0, length_px - side_px, count).astype(np.int64)

    patches = [
        cv2.resize(
            cv2.cvtColor(rgb[y : y + side_px, x : x + side_px], cv2.COLOR_RGB2GRAY),
            (_PATCH_PX, _PATCH_PX),
            interpolation=cv2.INTER_AREA,
        )
        for y in starts(rgb.shape[0])
        for x in starts(rgb.shape[1])
    ]
    return np.vstack(patches).astype(np.float32)


def _edge_width_px(patches: Levels) -> float:
    """The strongest edges' height over their slope, in the direction where they are widest.

    Smooth leaves have few edges but narrow ones, so unlike the amount of fine detail this hardly
    depends on the scene. Motion widens edges in one direction only.
    """
    fine, coarse = _smooth(patches, 1.0), _smooth(patches, 1.4)
    slope_x = (_core(fine, 1, 0) - _core(fine, -1, 0)) / 2
    slope_y = (_core(fine, 0, 1) - _core(fine, 0, -1)) / 2
    noise_slope = _NOISE_PEAK * _noise_deviation(patches) / 2
    widths = []
    for direction in range(_DIRECTIONS):
        angle = math.pi * direction / _DIRECTIONS
        cos, sin = math.cos(angle), math.sin(angle)
        x, y = round(_STEP_REACH_PX * cos), round(_STEP_REACH_PX * sin)
        height = _strongest(_core(coarse, x, y) - _core(coarse, -x, -y))
        slope_squared = _strongest(slope_x * cos + slope_y * sin) ** 2 - noise_slope**2
        if height < MIN_EDGE_HEIGHT or slope_squared <= 0:
            return math.inf
        widths.append(height / math.sqrt(slope_squared))
    return max(widths)


def _smooth(patches: Levels, sigma_px: float) -> Levels:
    return np.asarray(cv2.GaussianBlur(patches, (0, 0), sigma_px), np.float32)


def _core(patches: Levels, x: int, y: int) -> Levels:
    """Each patch's middle, moved by x and y. The margin hides the seams between patches."""
    start, end = _MARGIN_PX, _PATCH_PX - _MARGIN_PX
    return patches.reshape(-1, _PATCH_PX, _PATCH_PX)[:, start + y : end + y, start + x : end + x]


def _strongest(differences: NDArray[np.floating[Any]]) -> float:
    """The mean peak of the strongest tenth of the patches, so that one glint cannot decide."""
    peaks = np.sort(np.abs(differences).max(axis=(1, 2)))
    return float(peaks[-max(3, len(peaks) // 10) :].mean())


def _noise_deviation(patches: Levels) -> float:
    """Second differences in both axes cancel the scene and multiply noise by six."""
    residual = np.diff(np.diff(patches, 2, axis=0)[::3], 2, axis=1)
    return float(np.median(np.abs(residual))) / 6 / 0.6745
