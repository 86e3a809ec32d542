"""From a recipe and masked photos to a segmenter in each of some bundles."""

import glob
import shutil
import zlib
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from edge.errors import UserError
from edge.vision.backends.cpu import CpuGraph
from edge.vision.bundle import Stage, read_manifest
from edge.vision.images import photos_under
from edge.vision.severity import leaf_mask
from export.bundle import write_manifest
from export.networks.unet_plus_plus import UNetPlusPlus
from export.onnx_export import export_network
from export.photos.photo import read_photo
from export.severity.masks import drawn_mask, mask_path
from export.severity.recipe import MaskSource, SeverityRecipe
from export.severity.scenes import Scenes
from export.severity.scoring import MaskScore, score_masks
from export.shards import Shard, Views, digest, shard_ranges
from export.training import UNENHANCED, fit, prepare_folders, start_run

_CLASSES = ("background", "leaf", "lesion")
_FILE_NAME = "segmenter.onnx"


def add_segmenter(
    recipe: SeverityRecipe, data: Path, bundles: Sequence[Path], work: Path
) -> dict[str, MaskScore]:
    """Trains it, puts it in the bundles, and scores it on each val set."""
    manifests = [read_manifest(bundle) for bundle in bundles]
    prepare_folders(*bundles)
    photos = {source: photos_matching(data, source.photos) for source in recipe.sources}
    val_photos = {pattern: photos_matching(data, pattern) for pattern in recipe.val}
    held_out = [path for paths in val_photos.values() for path in paths]
    if leaked := set(held_out).intersection(path for paths in photos.values() for path in paths):
        raise UserError(f"{min(leaked)} is in both sources and val. Keep their folders apart.")
    drawn = {path: drawn_mask(path) for path in held_out}
    with start_run(work, recipe.seed) as run:
        torch.manual_seed(recipe.seed)
        network = UNetPlusPlus(len(_CLASSES), recipe.segmenter.dropout)
        shards = _training_shards(photos, recipe.seed, work)
        fit(run, network, "unet", recipe.segmenter, UNENHANCED, shards)
    if not run.accelerator.is_main_process:
        return {}
    with TemporaryDirectory(dir=work) as scratch:
        file = export_network(network.cpu(), 1, 1.0, Path(scratch) / _FILE_NAME)
        stage = Stage(CpuGraph(Path(scratch) / _FILE_NAME), file)
        for bundle, manifest in zip(bundles, manifests, strict=True):
            shutil.copyfile(Path(scratch) / _FILE_NAME, bundle / _FILE_NAME)
            graphs = {**manifest.graphs, "segmenter": file}
            write_manifest(manifest.model_copy(update={"graphs": graphs}), bundle)
    return {
        pattern: score_masks(
            (leaf_mask(read_photo(path), stage.logits), drawn[path]) for path in paths
        )
        for pattern, paths in val_photos.items()
    }


def photos_matching(data: Path, pattern: str) -> list[Path]:
    """The photos in the folders that match, without their masks."""
    folders = sorted(glob.glob(pattern, root_dir=data, recursive=True))  # noqa: PTH207
    paths = [path for folder in folders for path in photos_under(data / folder)]
    if photos := [path for path in paths if not path.stem.endswith("_mask")]:
        return photos
    raise UserError(f"{data / pattern} holds no photos. Correct --data, or the recipe.")


def _training_shards(
    photos: Mapping[MaskSource, Sequence[Path]], seed: int, work: Path
) -> list[Shard]:
    scenes = Scenes(photos)
    inputs = [(each.kind, each.plain_background, _contents(photos[each])) for each in photos]

    def draw(place: int, source: MaskSource, numbers: range) -> Views:
        return [scenes.view(source, np.random.default_rng((seed, place, n))) for n in numbers]

    return [
        Shard(
            work / f"{source.kind}-{digest(seed, inputs, place, numbers)}",
            len(numbers),
            _CLASSES,
            partial(draw, place, source, numbers),
        )
        for place, source in enumerate(photos)
        for numbers in shard_ranges(source.views)
    ]


def _contents(photos: Sequence[Path]) -> str:
    masks = [mask for path in photos if (mask := mask_path(path)).exists()]
    return digest([zlib.crc32(path.read_bytes()) for path in [*photos, *masks]])
