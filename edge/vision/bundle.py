"""Opens a model bundle: checks its files, joins its backbone, and proves each graph's output."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError
from scipy.special import softmax

from edge.errors import UserError
from edge.records import Crop
from edge.settings.station import Settings
from edge.vision.backbone import joined_graph
from edge.vision.backends import Graph, open_graph
from edge.vision.calls import Odds
from edge.vision.images import Image
from edge.vision.manifest import GraphFile, Manifest, Role
from edge.vision.sensors import NO_SENSORS, Sensors
from edge.vision.tiles import TILE_PX, close_up_views

SHIPPED = Path(__file__).parents[1] / "models"
MANIFEST_NAME = "manifest.json"

Probabilities = NDArray[np.float32]

_REFERENCE_TOLERANCE = 0.3
_REMEDY = "Reinstall cropscout, or correct vision.bundles in the settings."


@dataclass(frozen=True)
class Stage:
    graph: Graph
    file: GraphFile

    def run(self, tiles: Image, sensors: Sensors = NO_SENSORS) -> NDArray[np.float32] | Image:
        """The graph's one output for any number of tiles, though its batch size is fixed."""
        outputs: list[NDArray[np.float32] | Image] = []
        others = {}
        if self.file.reads_sensors:
            others["sensors"] = np.tile(sensors.encoded(), (self.file.batch, 1))
        for start in range(0, len(tiles), self.file.batch):
            batch = tiles[start:][: self.file.batch]
            if len(batch) < self.file.batch:
                batch = np.resize(batch, (self.file.batch, *tiles.shape[1:]))
            outputs += self.graph.run({"pixels": batch, **others}).values()
        return np.concatenate(outputs)[: len(tiles)]

    def logits(self, tiles: Image, sensors: Sensors = NO_SENSORS) -> NDArray[np.float32]:
        return np.asarray(self.run(tiles, sensors) / self.file.temperature, np.float32)


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    model: str
    """Names the bundle in records. It changes with any weight or threshold."""
    stages: dict[Role, Stage]

    def screen(self, tiles: Image) -> Probabilities:
        return np.asarray(softmax(self.stages["screener"].logits(tiles), axis=1))

    def classify_tile(self, tile: Image, sensors: Sensors = NO_SENSORS) -> Odds:
        return self._odds(self._classifier_logits(tile[None], sensors))

    def classify_close_up(self, rgb: Image, sensors: Sensors = NO_SENSORS) -> Odds:
        views, weight = close_up_views(rgb), self.manifest.thresholds.screener_weight
        logits = (1 - weight) * self._classifier_logits(views, sensors)
        return self._odds(logits + weight * self.stages["screener"].logits(views))

    def segment(self, tile: Image) -> NDArray[np.intp] | None:
        """Each pixel's class in edge.vision.severity, if the bundle has a segmenter."""
        stage = self.stages.get("segmenter")
        return np.asarray(stage.run(tile[None])[0].argmax(axis=-1)) if stage else None

    def _classifier_logits(self, views: Image, sensors: Sensors) -> NDArray[np.float32]:
        enhanced = np.asarray(self.stages["enhancement"].run(views), np.uint8)
        return self.stages["classifier"].logits(enhanced, sensors)

    def _odds(self, view_logits: NDArray[np.float32]) -> Odds:
        probabilities = softmax(view_logits.mean(axis=0)).tolist()
        return dict(zip(self.manifest.classes, probabilities, strict=True))


def open_bundle(crop: Crop, settings: Settings) -> Bundle:
    folder = settings.vision.bundles.get(crop, SHIPPED / crop)
    manifest = read_manifest(folder)
    if manifest.crop != crop:
        raise UserError(f"{folder} is a {manifest.crop} bundle, not a {crop} one. {_REMEDY}")
    stages = {role: _open_stage(folder, role, manifest, settings) for role in manifest.graphs}
    content = hashlib.sha256(manifest.model_dump_json().encode()).hexdigest()
    return Bundle(manifest, f"{crop}-{manifest.network}-{content[:8]}", stages)


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_NAME
    try:
        return Manifest.model_validate_json(_read(path).decode("utf-8-sig", "replace"))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise UserError(f"{path} is not valid ({where} {problem['msg']}). {_REMEDY}") from error


def reference_tile() -> Image:
    """A fixed pattern with edges, gradients and every colour, alike on every machine."""
    y, x = np.indices((TILE_PX, TILE_PX))
    return np.dstack([x * y // 97 % 256, (x // 16 * 37 + y) % 256, x ^ y]).astype(np.uint8)[None]


def reference_figures(output: NDArray[np.float32] | Image) -> NDArray[np.float64]:
    """Logits as they are, or the mean over a picture of each colour or class."""
    return np.asarray(output.reshape(-1, output.shape[-1]).mean(axis=0), np.float64)


def _open_stage(folder: Path, role: Role, manifest: Manifest, settings: Settings) -> Stage:
    path, file = folder / f"{role}.onnx", manifest.graphs[role]
    if hashlib.sha256(_read(path)).hexdigest() != file.sha256:
        raise UserError(f"{path} is damaged: it does not match the manifest. {_REMEDY}")
    whole = path
    if file.backbone:
        whole = joined_graph(path, file, settings.vision.backbone_dir, settings.cache_dir)
    stage = Stage(open_graph(whole, settings.vision.backend, settings.cache_dir), file)
    figures = reference_figures(stage.run(reference_tile()))
    if not np.allclose(figures, file.reference, rtol=0, atol=_REFERENCE_TOLERANCE):
        raise UserError(
            f"{path} gives wrong answers on {stage.graph.backend}. Delete {settings.cache_dir} "
            "to prepare it again, or choose another vision.backend."
        )
    return stage


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. {_REMEDY}") from error
