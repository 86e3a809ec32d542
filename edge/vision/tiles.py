"""Cuts pictures into the squares that the networks read. Training uses the same code."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.records import Box
from edge.vision.images import Image

TILE_PX = 224
CLOSE_UP_VIEWS = 5


def resized(rgb: Image, width_px: int, height_px: int) -> Image:
    shrinking = width_px * height_px < rgb.shape[0] * rgb.shape[1]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(rgb, (width_px, height_px), interpolation=method), np.uint8)


def cut(rgb: Image, box: Box) -> Image:
    x0, y0, x1, y1 = box
    return resized(rgb[y0:y1, x0:x1], TILE_PX, TILE_PX)


def tile_boxes(width_px: int, height_px: int, side_px: int) -> list[Box]:
    """The fewest squares that cover the frame, their overlap spread evenly."""

    def spans(length_px: int) -> list[tuple[int, int]]:
        side = min(side_px, length_px)
        starts = np.linspace(0, length_px - side, math.ceil(length_px / side))
        return [(round(start), round(start) + side) for start in starts]

    return [(x0, y0, x1, y1) for y0, y1 in spans(height_px) for x0, x1 in spans(width_px)]


def touching(boxes: list[Box], chosen: list[int]) -> NDArray[np.bool_]:
    """For each box, whether it overlaps or borders a chosen one."""
    corners = np.array(boxes)
    each, others = corners[:, None], corners[None, chosen]
    meets = (each[..., :2] <= others[..., 2:]) & (others[..., :2] <= each[..., 2:])
    return np.asarray(np.any(meets.all(axis=2), axis=1))


def close_up_views(rgb: Image) -> Image:
    """The whole photo, then its corners enlarged, for small lesions. Their scores are averaged."""
    height, width = rgb.shape[:2]
    across, down = math.ceil(0.6 * width), math.ceil(0.6 * height)
    corners = [
        (x, y, x + across, y + down) for x in (0, width - across) for y in (0, height - down)
    ]
    return np.stack([cut(rgb, box) for box in [(0, 0, width, height), *corners]])
