"""Keeps views and their frozen features on disk, so that epochs and reruns repeat no work."""

import hashlib
import os
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.vision.images import Image
from edge.vision.sensors import Sensors
from edge.vision.tiles import CLOSE_UP_VIEWS, close_up_views
from export.photos.photo import Photo, read_photo
from export.recipe import Recipe, Source
from export.views.composer import Composer, Labels

VIEWS_PER_SHARD = 200

Targets = NDArray[np.int8] | Image
Views = list[tuple[Image, Targets]]


@dataclass(frozen=True)
class Shard:
    """A run of views. Its folder is named for everything that they depend on."""

    folder: Path
    size: int
    classes: tuple[str, ...]
    draw: Callable[[], Views]
    sensors: tuple[Sensors, ...] = ()
    """For each view, where the recipe has readings."""

    def pixels(self) -> Image:
        return self._views()[0]

    def targets(self) -> Targets:
        """For each view, its mask or its label marks."""
        return self._views()[1]

    def _views(self) -> tuple[Image, Targets]:
        pixels, targets = self.folder / "pixels.npy", self.folder / "targets.npy"
        if not targets.exists():
            views = self.draw()
            save_array(pixels, np.stack([tile for tile, _ in views]))
            save_array(targets, np.stack([marks for _, marks in views]))
        return np.load(pixels, mmap_mode="r"), np.load(targets)


def training_shards(
    recipe: Recipe, photos: Sequence[Photo], work: Path, times: int = 1
) -> list[Shard]:
    composer = Composer(recipe, photos)
    kinds = [(each.name, each.kind, each.plain_background) for each in recipe.sources]
    inputs = digest(recipe.seed, recipe.classes, kinds, _contents(photos))

    def draw(source: Source, numbers: range) -> Views:
        seeds = [(recipe.seed, zlib.crc32(source.name.encode()), number) for number in numbers]
        views = [composer.view(source, np.random.default_rng(seed)) for seed in seeds]
        return [(tile, label_marks(labels, recipe.classes)) for tile, labels in views]

    shards = []
    for source in recipe.sources:
        for numbers in shard_ranges(times * source.views):
            folder = work / f"{source.name}-{digest(inputs, source.canopy_share, numbers)}"
            drawing = partial(draw, source, numbers)
            shards.append(Shard(folder, len(numbers), recipe.classes, drawing))
    return shards


def val_shards(recipe: Recipe, photos: Sequence[Photo], work: Path) -> list[Shard]:
    """The views that `cropscout classify` takes of each photo, in the photos' order."""

    def draw(batch: Sequence[Photo]) -> Views:
        return [
            (view, label_marks(each.labels, recipe.classes))
            for each in batch
            for view in close_up_views(read_photo(each.path))
        ]

    shards = []
    photos_each = VIEWS_PER_SHARD // CLOSE_UP_VIEWS
    for start in range(0, len(photos), photos_each):
        batch = photos[start : start + photos_each]
        folder = work / f"val-{digest(recipe.classes, _contents(batch))}"
        size = CLOSE_UP_VIEWS * len(batch)
        shards.append(Shard(folder, size, recipe.classes, partial(draw, batch)))
    return shards


def shard_ranges(views: int) -> list[range]:
    starts = range(0, views, VIEWS_PER_SHARD)
    return [range(start, min(start + VIEWS_PER_SHARD, views)) for start in starts]


def label_marks(labels: Labels, classes: Sequence[str]) -> NDArray[np.int8]:
    """For each class: 2 for the view's own label, 1 for another right answer, else 0."""
    return np.array([(name in labels) + (name == labels[0]) for name in classes], np.int8)


def digest(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:12]


def save_array(path: Path, array: NDArray[Any]) -> None:
    """Never half-written under the real name, though a run stops or two processes write it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path = path.with_suffix(f".{os.getpid()}.partial.npy")
    np.save(partial_path, array)
    partial_path.replace(path)


def _contents(photos: Sequence[Photo]) -> str:
    return digest([(each.labels, zlib.crc32(each.path.read_bytes())) for each in photos])
