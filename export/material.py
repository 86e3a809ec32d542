"""The photos and views that a recipe trains on and is scored by."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge.errors import UserError
from edge.vision.manifest import HEALTHY
from export.photos.folders import find_photos
from export.photos.photo import Photo
from export.photos.splits import split_photos
from export.recipe import Recipe
from export.sensors import read_sensors, training_with_sensors, val_with_sensors
from export.shards import Shard, training_shards, val_shards


@dataclass(frozen=True)
class Material:
    train_photos: list[Photo]
    val_photos: list[Photo]
    shards: list[Shard]
    screener_shards: list[Shard]
    val: list[Shard]

    def by_photo(self, view_logits: NDArray[np.float32]) -> NDArray[np.float32]:
        views = view_logits.reshape(len(self.val_photos), -1, view_logits.shape[1])
        return np.asarray(views.mean(axis=1))

    def accuracy(self, logits: NDArray[np.float32]) -> dict[str, tuple[int, int]]:
        """For each source, the val photos whose likeliest class is right, and all of them."""
        guesses = [self.val[0].classes[index] for index in logits.argmax(axis=1)]
        pairs = zip(guesses, self.val_photos, strict=True)
        right = Counter(photo.source for guess, photo in pairs if guess in photo.labels)
        sizes = Counter(photo.source for photo in self.val_photos)
        return {source: (right[source], size) for source, size in sizes.items()}


def gather_material(recipe: Recipe, data: Path, work: Path) -> Material:
    train_photos, val_photos = _photos(recipe, data)
    shards = training_shards(recipe, train_photos, work)
    val = val_shards(recipe, val_photos, work)
    if recipe.sensors:
        readings = read_sensors(data / recipe.sensors, [*train_photos, *val_photos])
        shards = training_with_sensors(shards, train_photos, readings)
        val = val_with_sensors(val, val_photos, readings)
    screener_shards = training_shards(recipe, train_photos, work, recipe.screener_views)
    return Material(train_photos, val_photos, shards, screener_shards, val)


def recipe_photos(recipe: Recipe, data: Path) -> list[Photo]:
    return [photo for source in recipe.folders for photo in find_photos(data, source, recipe)]


def _photos(recipe: Recipe, data: Path) -> tuple[list[Photo], list[Photo]]:
    photos = split_photos(recipe_photos(recipe, data), recipe.seed)
    train_photos, val = ([p for p in photos if p.split == split] for split in ("train", "val"))
    taught = {photo.labels[0] for photo in train_photos}
    missing = [name for name in (HEALTHY, *recipe.diseases) if name not in taught]
    used = {photo.source for photo in train_photos}
    missing += [source.name for source in recipe.folders if source.name not in used]
    if missing:
        raise UserError(
            f"{data} has no training photos of {', '.join(missing)}. Add some, or take the "
            "disease or source out of the recipe."
        )
    if not val:
        raise UserError(f"{data} has too few distinct photos to hold any out. Add more.")
    return train_photos, val
