"""From a recipe and class folders to a bundle that the station loads."""

import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from rich.console import Console
from rich.progress import Progress

from edge.errors import UserError
from edge.vision.backbone import sha256_of
from edge.vision.backends import open_graph
from edge.vision.bundle import MANIFEST_NAME, reference_figures, reference_tile
from edge.vision.images import Image
from edge.vision.manifest import HEALTHY, GraphFile, Manifest, Role, TrainingSource
from export.calibration import experimental_diseases, fit_temperature
from export.enhancement import enhancement_graph
from export.onnx_export import export_network
from export.photos.folders import find_photos
from export.photos.photo import Photo
from export.photos.splits import split_photos
from export.recipe import Recipe, Training
from export.shards import training_shards, val_shards
from export.training import Enhancement, Run, make_accelerator, train

_SCREENER_BATCH = 8


def build_bundle(recipe: Recipe, data: Path, out: Path, work: Path) -> Manifest | None:
    """Trains and writes the bundle. Of several processes, only the first gets the manifest."""
    _prepare_folders(out, work)
    accelerator = make_accelerator()
    console = Console(stderr=True, quiet=not accelerator.is_main_process)
    console.print("Reading the photos and looking for near-duplicates")
    train_photos, val_photos = _photos(recipe, data)
    shards = training_shards(recipe, train_photos, work)
    val = val_shards(recipe, val_photos, work)

    with TemporaryDirectory(dir=work) as scratch, Progress(console=console) as progress:
        draft = Path(scratch)
        run = Run(accelerator, progress, work, recipe.seed)
        enhancement, enhancement_file = _enhancement(recipe.enhancement, draft)
        graphs: dict[Role, GraphFile] = {"enhancement": enhancement_file}
        stages: list[tuple[Role, Training, Enhancement, int]] = [
            ("classifier", recipe.classifier, enhancement, 1),
            ("screener", recipe.screener, Enhancement((), lambda tiles: tiles), _SCREENER_BATCH),
        ]
        for role, plan, filters, batch in stages:
            network, view_logits = train(run, plan, filters, shards, val)
            logits = view_logits.reshape(len(val_photos), -1, len(recipe.classes)).mean(axis=1)
            console.print(f"{role} on val: {_accuracy(logits.argmax(1), val_photos, recipe)}")
            temperature = fit_temperature(logits, val_photos, recipe.classes)
            graphs[role] = export_network(network, batch, temperature, draft / f"{role}.onnx")
        if not accelerator.is_main_process:
            return None
        manifest = _manifest(recipe, graphs, train_photos, val_photos)
        (draft / MANIFEST_NAME).write_text(manifest.model_dump_json(indent=1) + "\n", "utf-8")
        for name in [*(f"{role}.onnx" for role in graphs), MANIFEST_NAME]:
            shutil.copyfile(draft / name, out / name)
    return manifest


def _prepare_folders(*folders: Path) -> None:
    for folder in folders:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            TemporaryDirectory(dir=folder).cleanup()
        except OSError as error:
            raise UserError(
                f"Cannot write to {folder}: {error.strerror}. Choose another."
            ) from error


def _photos(recipe: Recipe, data: Path) -> tuple[list[Photo], list[Photo]]:
    sources = [source for source in recipe.sources if source.kind != "painted"]
    found = [photo for source in sources for photo in find_photos(data, source, recipe)]
    photos = split_photos(found, recipe.seed) if found else []
    train_photos, val = ([p for p in photos if p.split == split] for split in ("train", "val"))
    taught = {photo.labels[0] for photo in train_photos}
    missing = [name for name in (HEALTHY, *recipe.diseases) if name not in taught]
    missing += [each.name for each in sources if all(p.source != each.name for p in train_photos)]
    if missing:
        raise UserError(
            f"{data} has no training photos of {', '.join(missing)}. Add some, or take the "
            "disease or source out of the recipe."
        )
    if not val:
        raise UserError(f"{data} has too few distinct photos to hold any out. Add more.")
    return train_photos, val


def _enhancement(filters: tuple[str, ...], folder: Path) -> tuple[Enhancement, GraphFile]:
    path = folder / "enhancement.onnx"
    onnx.save(enhancement_graph(filters), path)
    graph = open_graph(path, "onnxruntime", folder)

    def apply(tiles: Image) -> Image:
        return np.concatenate([graph.run({"pixels": tile[None]})["enhanced"] for tile in tiles])

    reference = tuple(reference_figures(apply(reference_tile())).round(4))
    file = GraphFile(sha256=sha256_of(path), batch=1, reference=reference)
    return Enhancement(filters, apply), file


def _accuracy(guesses: Sequence[int], photos: Sequence[Photo], recipe: Recipe) -> str:
    pairs = zip(guesses, photos, strict=True)
    right = Counter(photo.source for guess, photo in pairs if recipe.classes[guess] in photo.labels)
    sizes = Counter(photo.source for photo in photos)
    return ", ".join(f"{source} {right[source]}/{size}" for source, size in sizes.items())


def _manifest(
    recipe: Recipe, graphs: dict[Role, GraphFile], train_photos: list[Photo], val: list[Photo]
) -> Manifest:
    return Manifest(
        crop=recipe.crop,
        network=recipe.classifier.network,
        enhancement=recipe.enhancement,
        classes=recipe.classes,
        diseases=recipe.diseases,
        experimental=experimental_diseases(recipe, val),
        gsd_mm=recipe.gsd_mm,
        thresholds=recipe.thresholds,
        graphs=graphs,
        sources=tuple(
            TrainingSource(
                name=source.name,
                credit=source.credit,
                licence=source.licence,
                train_photos=sum(photo.source == source.name for photo in train_photos),
                val_photos=sum(photo.source == source.name for photo in val),
            )
            for source in recipe.sources
        ),
    )
