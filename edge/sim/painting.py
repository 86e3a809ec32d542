"""Painted leaves and lesions, for when there are no photos. They prove nothing about accuracy."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

from edge.records import Crop
from edge.sim.leaves import HEALTHY, Leaves, Pixels

Colour = tuple[float, float, float]
Random = np.random.Generator

_LEAVES_PER_LABEL = 12


class _Leaf:
    """A canvas. `along` and `across` are each pixel's place in the blade's own, bent axes."""

    def __init__(self, random: Random, width_px: int, height_px: int, greens: list[Colour]) -> None:
        self.random = random
        self.size = (width_px, height_px)
        rows, columns = np.indices((height_px, width_px), np.float32)
        self.along, self.across = columns - width_px / 2, rows - height_px / 2
        self.rgb: Pixels = np.full((height_px, width_px, 3), self.mix(*greens), np.float32)
        self.inside = np.ones((height_px, width_px), bool)

    def mix(self, *colours: Colour) -> Colour:
        red, green, blue = self.random.dirichlet([0.8] * len(colours)) @ np.array(colours)
        return red, green, blue

    def noise(self, along_px: float, across_px: float | None = None) -> Pixels:
        """Smooth noise of about unit spread, with grains of the given size."""
        width_px, height_px = self.size
        shape = (int(height_px / (across_px or along_px)) + 2, int(width_px / along_px) + 2)
        grains = self.random.standard_normal(shape, np.float32)
        return cv2.resize(grains, self.size, interpolation=cv2.INTER_CUBIC)

    def tint(self, colour: Colour, cover: Pixels) -> None:
        share = np.clip(cover, 0, 1).astype(np.float32)
        self.rgb = cv2.blendLinear(np.full_like(self.rgb, colour), self.rgb, share, 1 - share)

    def shade(self, change: Pixels) -> None:
        self.rgb *= 1 + change[..., None]

    def blank(self) -> Pixels:
        return np.zeros(self.inside.shape, np.uint8)

    def places(self, fewest: int, most: int) -> list[tuple[int, int]]:
        """Points on the blade, in loose clusters."""
        weights = (np.exp(0.8 * self.noise(60)) * self.inside).ravel().astype(float)
        count = self.random.integers(fewest, most)
        chosen = self.random.choice(weights.size, count, p=weights / weights.sum())
        return [(int(index % self.size[0]), int(index // self.size[0])) for index in chosen]

    def finish(self) -> Pixels:
        self.shade(0.07 * self.noise(110, 70) + 0.025 * self.noise(1.5))
        colours = np.clip(self.rgb, 0, 255).astype(np.uint8)
        return np.dstack([colours, self.inside.astype(np.uint8) * 255])


def _soft(marks: Pixels, spread_px: float) -> Pixels:
    return cv2.GaussianBlur(marks.astype(np.float32), (0, 0), spread_px)


def _maize(random: Random) -> _Leaf:
    leaf = _Leaf(random, 512, 224, [(88, 135, 66), (78, 138, 104), (122, 168, 96), (70, 112, 72)])
    reach = leaf.along / 254
    leaf.across = leaf.across + random.uniform(-14, 14) * (reach**2 - 0.5)
    half_width_px = 100 * np.clip(1 - np.abs(reach) ** 3, 0, 1) ** 0.7
    leaf.inside = np.abs(leaf.across) < half_width_px * (1 + 0.025 * leaf.noise(30))
    veins = np.sin(leaf.across * random.uniform(1.1, 1.5))
    leaf.shade(0.03 * veins + 0.04 * leaf.noise(140, 2.5) + 0.07 * np.tanh(leaf.across / 9))
    leaf.tint((205, 228, 215), 0.16 * leaf.noise(120, 30))
    leaf.tint((200, 222, 175), 1.1 * np.exp(-((leaf.across / (4.5 - 2 * reach)) ** 2)))
    return leaf


def _northern_leaf_blight(leaf: _Leaf) -> None:
    """A few long, cigar-shaped, grey-tan lesions."""
    random = leaf.random
    for along_px in np.array([-130, 0, 130]) + random.uniform(-30, 30, 3):
        across_px = random.choice([-1, 1]) * random.uniform(15, 60)
        along = (leaf.along - along_px) / random.uniform(70, 130)
        across = (leaf.across - across_px + 1.5 * leaf.noise(18, 8)) / random.uniform(12, 24)
        depth = 1 - along**2 - np.abs(across)
        leaf.tint((135, 135, 70), 1.2 * depth + 0.45)
        leaf.tint((120, 88, 58), 8 * depth + 0.5)
        leaf.tint(leaf.mix((182, 156, 128), (160, 138, 118), (196, 170, 130)), 6 * depth - 0.4)
        leaf.tint((104, 86, 72), np.clip(3 * depth, 0, 1) * (0.16 + 0.2 * leaf.noise(40, 2)))


def _gray_leaf_spot(leaf: _Leaf) -> None:
    """Many narrow rectangles, held between the veins."""
    marks = leaf.blank()
    for x, y in leaf.places(70, 150):
        length_px, width_px = int(leaf.random.gamma(2.2, 11)) + 4, int(leaf.random.integers(2, 6))
        cv2.rectangle(marks, (x, y), (x + length_px, y + width_px), (1,), cv2.FILLED)
    leaf.tint((165, 160, 62), 1.1 * _soft(marks, 3.5))
    leaf.tint((150, 112, 66), 1.4 * _soft(marks, 1.2))
    tan = leaf.mix((200, 178, 132), (176, 160, 135), (205, 180, 115))
    leaf.tint(tan, (2 * _soft(marks, 1.2) - 0.8) * (0.9 + 0.25 * leaf.noise(12, 4)))


def _common_rust(leaf: _Leaf) -> None:
    """Hundreds of small cinnamon pustules."""
    marks = leaf.blank()
    for place in leaf.places(450, 900):
        axes = (int(leaf.random.integers(1, 4)), int(leaf.random.integers(1, 3)))
        cv2.ellipse(marks, place, axes, 0, 0, 360, (1,), cv2.FILLED)
    leaf.tint((140, 160, 120), np.full(marks.shape, 0.35))
    leaf.tint((186, 168, 104), 1.5 * _soft(marks, 3))
    leaf.tint(leaf.mix((142, 76, 40), (116, 62, 40), (160, 92, 44)), 1.25 * _soft(marks, 0.7))


def _cotton(random: Random) -> _Leaf:
    leaf = _Leaf(random, 288, 288, [(66, 122, 84), (112, 158, 84), (140, 178, 96), (84, 138, 104)])
    along = leaf.along + 40
    radius_px, angle = np.hypot(along, leaf.across), np.arctan2(leaf.across, along)
    outline_px = 92 - 62 * np.exp(-(((math.pi - np.abs(angle)) / 0.3) ** 2))
    veins = leaf.blank()
    stalk = np.array([104, 144])
    for lobe_angle, length_px in [(0, 176), (0.9, 156), (-0.9, 156), (1.85, 120), (-1.85, 120)]:
        lobe_angle += random.uniform(-0.07, 0.07)
        point = np.clip(1 - np.abs(angle - lobe_angle) / 0.55, 0, 1) ** 1.2
        outline_px = outline_px + (length_px - 92) * point
        for start, turn, length in [(0, 0, 0.95)] + [
            (start, side * 0.7, 0.28) for start in (0.25, 0.45, 0.62) for side in (-1, 1)
        ]:
            fork = stalk + start * length_px * _direction(lobe_angle)
            end = fork + length * length_px * _direction(lobe_angle + turn)
            cv2.line(
                veins, fork.astype(int), end.astype(int), (130 if turn else 255,), 1 + (not turn)
            )
    leaf.inside = radius_px < outline_px + 1.5 * leaf.noise(16)
    leaf.shade(0.05 * np.sin(7 * angle) * np.tanh(radius_px / 50) + 0.02 * leaf.noise(6))
    leaf.tint((186, 208, 140), _soft(veins, 0.8) / 400)
    leaf.tint((150, 92, 76), 0.8 - radius_px / 7)
    return leaf


def _direction(angle_rad: float) -> Pixels:
    return np.array([math.cos(angle_rad), math.sin(angle_rad)])


def _bacterial_blight(leaf: _Leaf) -> None:
    """Angular brown spots with yellow haloes."""
    marks = leaf.blank()
    for place in leaf.places(60, 150):
        corners = place + leaf.random.normal(0, leaf.random.uniform(1.2, 3.8), (5, 2))
        cv2.fillConvexPoly(marks, cv2.convexHull(corners.astype(np.int32)), (1,))
    leaf.tint((182, 182, 92), 0.2 + 0.15 * leaf.noise(50) + 1.6 * _soft(marks, 5))
    leaf.tint((146, 96, 66), 1.4 * _soft(marks, 1.8))
    leaf.tint(leaf.mix((84, 52, 46), (112, 62, 52), (70, 54, 50)), _soft(marks, 0.8))


def _leaf_reddening(leaf: _Leaf) -> None:
    """Red spreading inward from the margin, through yellow."""
    inward_px = cv2.distanceTransform(leaf.inside.astype(np.uint8), cv2.DIST_L2, 3)
    spread = 1.15 - inward_px / leaf.random.uniform(70, 150) + 0.22 * leaf.noise(55)
    leaf.tint((190, 170, 88), 0.8 * spread + 0.2)
    red = leaf.mix((196, 92, 80), (160, 66, 72), (212, 122, 78))
    leaf.tint(red, 0.9 * np.clip(spread - 0.1, 0, 1) + 0.09 * leaf.noise(3))


_Lesions = dict[str, Callable[[_Leaf], None]]
_CROPS: dict[Crop, tuple[Callable[[Random], _Leaf], float, _Lesions]] = {
    "maize": (
        _maize,
        0.078,
        {
            "northern_leaf_blight": _northern_leaf_blight,
            "gray_leaf_spot": _gray_leaf_spot,
            "common_rust": _common_rust,
        },
    ),
    "cotton": (
        _cotton,
        0.062,
        {"bacterial_blight": _bacterial_blight, "leaf_reddening": _leaf_reddening},
    ),
}


@cache
def paint_leaves(crop: Crop) -> Leaves:
    blade, spacing_m, lesions = _CROPS[crop]
    random = np.random.default_rng(0)

    def paint(label: str) -> Pixels:
        leaf = blade(random)
        if label != HEALTHY:
            lesions[label](leaf)
        return leaf.finish()

    labels = [HEALTHY, *lesions]
    by_label = {label: [paint(label) for _ in range(_LEAVES_PER_LABEL)] for label in labels}
    return Leaves("painted", by_label, spacing_m)
