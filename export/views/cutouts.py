"""Crops photos, cuts leaves out of them, and lays the leaves on a tile."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from edge.vision.images import Image
from edge.vision.tiles import TILE_PX, cut, resized

LEAF_PX = 256


def random_crop(rgb: Image, least_side: float, random: Generator) -> Image:
    """A tile of at least that share of each side, flipped and turned."""
    height, width = rgb.shape[:2]
    share = least_side ** random.random()
    squareness = random.random()
    crop_width, crop_height = (
        math.ceil(share * (side - squareness * (side - min(width, height))))
        for side in (width, height)
    )
    x, y = (int(random.integers(spare + 1)) for spare in (width - crop_width, height - crop_height))
    tile = np.rot90(cut(rgb, (x, y, x + crop_width, y + crop_height)), int(random.integers(4)))
    return np.array(tile[:, :: random.choice([-1, 1])], order="C")


def middle_square(rgb: Image) -> Image:
    height, width = rgb.shape[:2]
    side = min(height, width)
    top, left = (height - side) // 2, (width - side) // 2
    return resized(rgb[top : top + side, left : left + side], LEAF_PX, LEAF_PX)


def leaf_on_plain(rgb: Image) -> Image:
    """A mask of the one leaf that lies on black, grey or white. Grey lesions stay inside it."""
    _, green_red, blue_yellow = cv2.split(cv2.cvtColor(cv2.blur(rgb, (3, 3)), cv2.COLOR_RGB2LAB))
    coloured = (blue_yellow > 133) | (green_red < 123)
    mask = (coloured & (rgb.max(axis=2) > 24)).astype(np.uint8)
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((11, 11), np.uint8))
    outlines = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    largest = max(outlines, key=cv2.contourArea, default=None)
    if largest is None or cv2.contourArea(largest) < 0.1 * mask.size:
        return np.full(mask.shape, 255, np.uint8)
    leaf = cv2.drawContours(np.zeros_like(mask), [largest], 0, (255,), cv2.FILLED)
    return np.asarray(cv2.erode(leaf, np.ones((3, 3), np.uint8)), np.uint8)


def oval(side_px: int, length: float, random: Generator) -> Image:
    """A leaf's outline, drawn alike for every label so that outlines say nothing."""
    mask = np.zeros((side_px, side_px), np.uint8)
    width = 1 if random.random() < 0.5 else random.uniform(0.65, 1)
    axes = (round(side_px / 2 * width), round(side_px / 2 * length))
    cv2.ellipse(mask, (side_px // 2,) * 2, axes, random.normal(0, 12), 0, 360, (255,), cv2.FILLED)
    return mask


def lay(tile: Image, leaf: Image, scale: float, offset: float, random: Generator) -> None:
    """Draws an RGBA leaf, turned at random, `offset` tile widths from the middle."""
    height, width = leaf.shape[:2]
    placing = cv2.getRotationMatrix2D((width / 2, height / 2), random.uniform(0, 360), scale)
    bearing = random.uniform(0, math.tau)
    middle = TILE_PX * (0.5 + offset * np.array([math.cos(bearing), math.sin(bearing)]))
    placing[:, 2] += middle - (width / 2, height / 2)
    drawn = cv2.warpAffine(leaf, placing, (TILE_PX, TILE_PX))
    np.copyto(tile, drawn[..., :3], where=drawn[..., 3:] > 250)
