"""Reads labels and splits from folder names, as public data sets are really laid out."""

import re
from pathlib import Path

from edge.errors import UserError
from edge.vision.images import photos_under
from export.photos.photo import Photo, Split
from export.recipe import Recipe, Source

_SPLITS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
# The spellings of SAR-CLD-2024, PlantVillage, PlantDoc and the Kaggle maize and cotton sets.
_SPELLINGS = {
    "healthy_leaf": "healthy",
    "fresh_leaf": "healthy",
    "leaf_redding": "leaf_reddening",
    "fussarium_wilt": "fusarium_wilt",
    "corn_leaf_blight": "northern_leaf_blight",
    "blight": "northern_leaf_blight",
    "cercospora_leaf_spot_gray_leaf_spot": "gray_leaf_spot",
    "grey_leaf_spot": "gray_leaf_spot",
    "rust_leaf": "common_rust",
}
_AUGMENTED = re.compile(r"(?<!un)(?<!non)(?<!non_)(?<!not_)(?<!no_)(?<!un_)(?<!without_)augment")


def find_photos(data: Path, source: Source, recipe: Recipe) -> list[Photo]:
    """Every photo under the source's folder. Its class folder may lie at any depth."""
    root = data / (source.folder or source.name)
    if not root.is_dir():
        raise UserError(f"{root} is not a folder. Correct --data, or the recipe's '{source.name}'.")
    photos = []
    for path in _originals(root):
        folders = [_plain(part) for part in path.relative_to(root).parts[:-1]]
        labels = _labels(folders, source, recipe)
        if labels is None:
            raise UserError(
                f"{path.parent} is not named for a class. Name it one of "
                f"{', '.join(recipe.classes)}, add it to the recipe's diseases, or give it "
                "labels in the recipe's source ([] leaves it out)."
            )
        split = next((_SPLITS[folder] for folder in folders if folder in _SPLITS), None)
        if labels:
            photos.append(Photo(path, source.name, labels, split))
    if not photos:
        raise UserError(f"{root} holds no photos. Put them in one folder for each class.")
    return photos


def _originals(root: Path) -> list[Path]:
    """Leaves out masks, and a set's own augmented copies of its originals."""
    paths = [path for path in photos_under(root) if not path.stem.endswith("_mask")]
    originals = [p for p in paths if not _AUGMENTED.search(_plain(p.parent.relative_to(root)))]
    return originals or paths


def _plain(name: str | Path) -> str:
    return re.sub(r"[\W_]+", "_", str(name).lower()).strip("_")


def _labels(folders: list[str], source: Source, recipe: Recipe) -> tuple[str, ...] | None:
    given = {_plain(folder): labels for folder, labels in source.labels.items()}
    if "*" in source.labels:
        return next((given[name] for name in folders if name in given), source.labels["*"])
    for folder in reversed(folders):
        if folder in given:
            return given[folder]
        name = re.sub(r"^((corn|maize|cotton)_)+", "", folder)
        label = name if name in recipe.classes else _SPELLINGS.get(name, _SPELLINGS.get(folder))
        if label in recipe.diseases:
            return (label, *recipe.diseases[label].may_be)
        if label in recipe.classes:
            return (label,)
    return None
