"""Draws labelled training views from the photos."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from edge.sim.painting import paint_leaves
from edge.vision.images import Image
from edge.vision.manifest import HEALTHY, NOT_CROP, UNCERTAIN
from edge.vision.tiles import TILE_PX
from export.photos.photo import Photo, read_photo
from export.recipe import Recipe, Source
from export.views.camera import photographed
from export.views.cutouts import LEAF_PX, lay, leaf_on_plain, middle_square, oval, random_crop
from export.views.everyday import everyday_pictures

Labels = tuple[str, ...]
Item = TypeVar("Item")

PLAIN_COLOURS = [(0, 0, 0), (24, 38, 24), (150, 142, 156), (112, 104, 112), (235, 235, 235)]


class Composer:
    def __init__(self, recipe: Recipe, photos: Sequence[Photo]) -> None:
        self._pictures: dict[str, dict[Labels, list[Path | Image]]] = {
            source.name: defaultdict(list) for source in recipe.sources
        }
        for photo in photos:
            self._pictures[photo.source][photo.labels].append(photo.path)
        for source in recipe.sources:
            if source.kind == "painted":
                for label, leaves in paint_leaves(recipe.crop).by_label.items():
                    if label in recipe.classes:
                        self._pictures[source.name][label,] += leaves
            elif source.kind == "everyday":
                self._pictures[source.name][NOT_CROP, UNCERTAIN] += everyday_pictures()
        self._with_healthy = [
            source
            for source in recipe.sources
            if source.kind == "close_up" and (HEALTHY,) in self._pictures[source.name]
        ]
        self._ground = [photo.path for photo in photos if photo.labels == (NOT_CROP,)]

    def view(self, source: Source, random: Generator) -> tuple[Image, Labels]:
        classes = self._pictures[source.name]
        # The square root lifts rare classes without letting a few photos rule.
        weights = np.sqrt([len(pictures) for pictures in classes.values()])
        labels = list(classes)[random.choice(len(classes), p=weights / weights.sum())]
        if source.kind == "aerial":
            tile = random_crop(self._picture(source, labels, random), 0.12, random)
        elif labels[0] == NOT_CROP:  # Laid among leaves, it would teach that they are no crop.
            tile = random_crop(self._picture(source, labels, random), 0.3, random)
        elif source.kind == "painted" or random.random() < source.canopy_share:
            tile = self._canopy(source, labels, random)
        else:
            tile = self._close_up(source, labels, random)
        return photographed(tile, random), labels

    def _close_up(self, source: Source, labels: Labels, random: Generator) -> Image:
        rgb = self._picture(source, labels, random)
        if random.random() > (0.6 if source.plain_background else 0.2):
            return random_crop(rgb, 0.6, random)
        tile = random_crop(rgb, 0.8, random)
        leaf = leaf_on_plain(tile) if source.plain_background else np.full(tile.shape[:2], 255)
        if leaf.mean() > 220:
            leaf = oval(TILE_PX, random.uniform(1, 1.6), random)
        return np.where(leaf[..., None] > 0, tile, self._background(random))

    def _canopy(self, source: Source, labels: Labels, random: Generator) -> Image:
        """One or two leaves of the class among healthy ones, which may hide much of them."""
        tile = self._background(random)
        scale = float(np.clip(np.exp(random.normal(-0.08, 0.22)), 0.55, 1.3))
        own_healthy = (HEALTHY,) in self._pictures[source.name]
        other = source
        if not own_healthy or (source.kind == "close_up" and random.random() < 0.3):
            other = one_of(self._with_healthy, random) if self._with_healthy else source
        healthy = (other, (HEALTHY,)) if self._with_healthy else (source, labels)
        layers = [(healthy, random.uniform(0.2, 0.6)) for _ in range(random.integers(1, 5))]
        if random.random() < 0.3:
            layers.append(((source, labels), random.uniform(0.3, 0.6)))
        layers.append(((source, labels), random.uniform(0, 0.42)))
        if random.random() < 0.6:
            layers.append((healthy, layers[-1][1] / 2 + scale * random.uniform(0.62, 0.85)))
        for (leaf_source, leaf_labels), offset in layers:
            lay(tile, self._leaf(leaf_source, leaf_labels, random), scale, offset, random)
        return tile

    def _leaf(self, source: Source, labels: Labels, random: Generator) -> Image:
        picture = self._picture(source, labels, random)
        if source.kind == "painted":
            return picture
        square, outline = middle_square(picture), oval(LEAF_PX, 1, random)
        if source.plain_background and random.random() < 0.6:
            outline &= leaf_on_plain(square)
        return np.dstack([square, outline])

    def _background(self, random: Generator) -> Image:
        kind = random.random()
        if kind < 0.35 and self._with_healthy:
            foliage = self._picture(one_of(self._with_healthy, random), (HEALTHY,), random)
            return random_crop(foliage, 0.5, random)
        if kind < 0.65 and self._ground:
            return random_crop(read_photo(one_of(self._ground, random)), 0.2, random)
        return np.full((TILE_PX, TILE_PX, 3), one_of(PLAIN_COLOURS, random), np.uint8)

    def _picture(self, source: Source, labels: Labels, random: Generator) -> Image:
        picture = one_of(self._pictures[source.name][labels], random)
        return read_photo(picture) if isinstance(picture, Path) else picture


def one_of(items: Sequence[Item], random: Generator) -> Item:
    return items[int(random.integers(len(items)))]
