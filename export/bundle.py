"""From a recipe and class folders to a bundle that the station loads."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from numpy.typing import NDArray

from edge.vision.backbone import sha256_of
from edge.vision.bundle import (
    MANIFEST_NAME,
    SHIPPED,
    read_manifest,
    reference_figures,
    reference_tile,
)
from edge.vision.manifest import GraphFile, Manifest, Role, TrainingSource
from export.calibration import experimental_diseases, fit_temperature
from export.classifier import open_enhancement, train_classifier
from export.enhancement import enhancement_graph
from export.material import gather_material
from export.networks.network import Network
from export.onnx_export import export_network
from export.photos.photo import Photo
from export.recipe import Recipe
from export.training import UNENHANCED, prepare_folders, start_run, train

_SCREENER_BATCH = 8


def build_bundle(recipe: Recipe, data: Path, out: Path, work: Path) -> Manifest | None:
    """Trains and writes the bundle. Of several processes, only the first gets the manifest."""
    prepare_folders(out)
    with start_run(work, recipe.seed) as run, TemporaryDirectory(dir=work) as scratch:
        console, draft = run.progress.console, Path(scratch)
        console.print("Reading the photos and looking for near-duplicates")
        material = gather_material(recipe, data, work)
        graphs: dict[Role, GraphFile] = {
            "enhancement": _export_enhancement(recipe.enhancement, draft / "enhancement.onnx")
        }

        def add(role: Role, batch: int, network: Network, view_logits: NDArray[np.float32]) -> None:
            logits = material.by_photo(view_logits)
            scores = [f"{name} {a}/{b}" for name, (a, b) in material.accuracy(logits).items()]
            console.print(f"{role} on val: {', '.join(scores)}")
            temperature = fit_temperature(logits, material.val_photos, recipe.classes)
            graphs[role] = export_network(network, batch, temperature, draft / f"{role}.onnx")

        add("classifier", 1, *train_classifier(run, recipe, material))
        screener = train(run, recipe.screener, UNENHANCED, material.screener_shards, material.val)
        add("screener", _SCREENER_BATCH, *screener)
        if not run.accelerator.is_main_process:
            return None
        # Class folders hold no masks, and the shipped segmenter is the same for every crop.
        shipped = SHIPPED / recipe.crop
        graphs["segmenter"] = read_manifest(shipped).graphs["segmenter"]
        shutil.copyfile(shipped / "segmenter.onnx", draft / "segmenter.onnx")
        for role in graphs:
            shutil.copyfile(draft / f"{role}.onnx", out / f"{role}.onnx")
        manifest = _manifest(recipe, graphs, material.train_photos, material.val_photos)
        write_manifest(manifest, out)
    return manifest


def write_manifest(manifest: Manifest, folder: Path) -> None:
    (folder / MANIFEST_NAME).write_text(manifest.model_dump_json(indent=1) + "\n", "utf-8")


def _export_enhancement(filters: tuple[str, ...], path: Path) -> GraphFile:
    onnx.save(enhancement_graph(filters), path)
    reference = reference_figures(open_enhancement(filters).apply(reference_tile()))
    return GraphFile(sha256=sha256_of(path), batch=1, reference=tuple(reference.round(4)))


def _manifest(
    recipe: Recipe, graphs: dict[Role, GraphFile], train_photos: list[Photo], val: list[Photo]
) -> Manifest:
    return Manifest(
        crop=recipe.crop,
        network=recipe.ensemble.method if recipe.ensemble else recipe.classifier.network,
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
