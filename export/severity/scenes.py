"""Draws training views with their masks: real leaves, and real lesions laid on healthy ones."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from edge.vision.images import Image
from edge.vision.tiles import TILE_PX, resized
from export.photos.photo import read_photo
from export.severity import masks
from export.severity.masks import IS_BACKGROUND, IS_LEAF, IS_LESION
from export.severity.recipe import MaskSource
from export.views.camera import photographed
from export.views.composer import PLAIN_COLOURS, one_of
from export.views.cutouts import oval

Marked = tuple[Image, Image]
"""A picture and its mask."""

_SIZE = (TILE_PX, TILE_PX)
_SOILS = [(128, 98, 72), (150, 96, 66), (172, 150, 122), (74, 60, 50), (136, 128, 118)]


class Scenes:
    def __init__(self, photos: Mapping[MaskSource, Sequence[Path]]) -> None:
        self._photos = photos

    def view(self, source: MaskSource, random: Generator) -> Marked:
        if source.kind == "ground":
            tile, mask = self._ground(random)
        else:
            tile, mask = self._leaf(source, random)
            if random.random() < 0.45 and (source.kind == "healthy" or _has_outline(mask)):
                tile, mask = self._canopy(source, (tile, mask), random)
            elif source.kind == "masked" and random.random() < 0.5:
                return tile, mask
        return photographed(tile, random), mask

    def _leaf(self, source: MaskSource, random: Generator) -> Marked:
        tile, mask = _cropped(self._marked(source, random), random)
        if source.kind == "healthy" and random.random() < 0.6:
            for _ in range(random.integers(1, 4)):
                self._add_lesions(tile, mask, random)
        return tile, mask

    def _add_lesions(self, tile: Image, mask: Image, random: Generator) -> None:
        """Another leaf's lesions, turned, and often drawn out as they are along a maize leaf."""
        donors = [each for each in self._photos if each.kind == "masked" or each.plain_background]
        if not donors:
            return
        rgb, marks = self._marked(one_of(donors, random), random)
        # A drawn outline may take in green tissue, which on another leaf would be no lesion.
        lesions = (marks == IS_LESION) & (masks.healthy_mask(rgb) != IS_LEAF)
        if not lesions.any():
            return
        scale = np.exp(random.uniform(-0.7, 0.5))
        stretch = np.diag([scale * (1 if random.random() < 0.5 else random.uniform(1, 4)), scale])
        turn = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 360), 1)[:, :2] @ stretch
        anchor = random.choice(np.argwhere(lesions))[::-1]
        placing = np.column_stack([turn, random.uniform(0.2, 0.8, 2) * TILE_PX - turn @ anchor])
        cover = cv2.warpAffine(lesions.astype(np.float32), placing, _SIZE)
        cover *= (mask == IS_LEAF) | (mask == IS_LESION)
        light = np.sqrt(tile.mean() / (rgb[marks != IS_BACKGROUND].mean() + 1))
        drawn = cv2.warpAffine(rgb, placing, _SIZE, borderMode=cv2.BORDER_REFLECT)
        _blend(tile, np.asarray(cv2.convertScaleAbs(drawn, alpha=light), np.uint8), cover)
        mask[cover > 0.5] = IS_LESION

    def _canopy(self, source: MaskSource, leaf: Marked, random: Generator) -> Marked:
        """The leaf among healthy ones, with ground showing between them."""
        tile, mask = self._ground(random)
        healthy = [each for each in self._photos if each.kind == "healthy"]
        layers = [(leaf, source.kind == "healthy", random.uniform(0, 0.3))]
        for _ in range(random.integers(0, 4) if healthy else 0):
            other = _cropped(self._marked(one_of(healthy, random), random), random)
            layers.insert(int(random.integers(2)), (other, True, random.uniform(0.4, 0.7)))
        for (rgb, marks), cut_out, offset in layers:
            if cut_out:
                marks = np.where(oval(TILE_PX, 1, random), marks, IS_BACKGROUND).astype(np.uint8)
            angle, scale = random.uniform(0, 360), random.uniform(0.65, 1.25)
            placing = cv2.getRotationMatrix2D((TILE_PX / 2,) * 2, angle, scale)
            bearing = random.uniform(0, math.tau)
            placing[:, 2] += offset * TILE_PX * np.array([math.cos(bearing), math.sin(bearing)])
            marks = np.asarray(cv2.warpAffine(marks, placing, _SIZE, flags=cv2.INTER_NEAREST))
            covered = marks > IS_BACKGROUND
            drawn = cv2.warpAffine(rgb, placing, _SIZE, borderMode=cv2.BORDER_REFLECT)
            _blend(tile, np.asarray(drawn), covered.astype(np.float32))
            mask[covered] = marks[covered]
        return tile, mask

    def _ground(self, random: Generator) -> Marked:
        sources = [each for each in self._photos if each.kind == "ground"]
        if not sources or random.random() < 0.15:
            tile = np.full((*_SIZE, 3), one_of(PLAIN_COLOURS + _SOILS, random), np.uint8)
            return tile, masks.ground_mask(tile)
        tile, _ = _cropped(self._marked(one_of(sources, random), random), random, 0.2)
        if random.random() < 0.6:
            # Soil comes in the very colours of lesions, and must be told from them by its place.
            gains = np.array(one_of(_SOILS, random)) / (tile.mean(axis=(0, 1)) + 1)
            tile = np.asarray(cv2.transform(tile, np.diag(gains)), np.uint8)
        if random.random() < 0.3:
            tile = np.asarray(cv2.GaussianBlur(tile, (0, 0), random.uniform(1, 4)), np.uint8)
        return tile, masks.ground_mask(tile)

    def _marked(self, source: MaskSource, random: Generator) -> Marked:
        return _read(one_of(self._photos[source], random), source)


@lru_cache(maxsize=4096)
def _read(path: Path, source: MaskSource) -> Marked:
    rgb = read_photo(path)
    if source.kind == "masked":
        return rgb, masks.drawn_mask(path)
    if source.kind == "diseased":
        return rgb, masks.diseased_mask(rgb, source.plain_background)
    return rgb, masks.healthy_mask(rgb) if source.kind == "healthy" else masks.ground_mask(rgb)


def _has_outline(mask: Image) -> bool:
    return bool((mask == IS_BACKGROUND).any())


def _cropped(marked: Marked, random: Generator, least_side: float = 0.55) -> Marked:
    rgb, mask = marked
    height, width = (math.ceil(side * least_side ** random.random() ** 2) for side in mask.shape)
    y, x = random.integers(np.subtract(mask.shape, (height, width)) + 1)
    window = np.s_[y : y + height, x : x + width]
    turns, mirror = int(random.integers(4)), random.choice([-1, 1])
    tile, mask = (
        np.array(np.rot90(each, turns)[:, ::mirror], order="C")
        for each in (resized(rgb[window], *_SIZE), tile_sized(mask[window]))
    )
    return tile, mask


def tile_sized(mask: Image) -> Image:
    return np.asarray(cv2.resize(mask, _SIZE, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)


def _blend(tile: Image, over: Image, cover: np.ndarray) -> None:
    share = cv2.GaussianBlur(cover, (3, 3), 0.6)
    tile[:] = cv2.blendLinear(over, tile, share, 1 - share)
