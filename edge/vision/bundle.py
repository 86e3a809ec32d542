"""Opens a model bundle: checks its files, joins its backbone, and proves each graph's output."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError
from scipy.special import softmax

from edge.errors import UserError
from edge.records import Crop
from edge.settings.station import Settings
from edge.settings.vision import Precision
from edge.vision.backbone import joined_graph
from edge.vision.backends import Chain, Graph, Plan, open_graph
from edge.vision.backends.graph import WrongAnswers
from edge.vision.backends.plan import Building
from edge.vision.calibration import CalibrationPhotos
from edge.vision.calls import Odds
from edge.vision.images import Image
from edge.vision.manifest import HEALTHY, GraphFile, Manifest, Role
from edge.vision.sensors import NO_SENSORS, Sensors
from edge.vision.severity import leaf_mask
from edge.vision.tiles import TILE_PX, close_up_views

SHIPPED = Path(__file__).parents[1] / "models"
MANIFEST_NAME = "manifest.json"

Probabilities = NDArray[np.float32]

_REFERENCE_TOLERANCE = {"fp32": 0.3, "fp16": 0.3, "int8": 1.0}
"""The reference tile is no leaf, so it strays outside the ranges that INT8 was given."""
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
        return np.asarray(np.concatenate(outputs)[: len(tiles)])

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

    def segment(self, rgb: Image) -> NDArray[np.intp] | None:
        """Each pixel's class in edge.vision.severity, if the bundle has a segmenter."""
        stage = self.stages.get("segmenter")
        return leaf_mask(rgb, stage.logits) if stage else None

    def _classifier_logits(self, views: Image, sensors: Sensors) -> NDArray[np.float32]:
        enhancement, classifier = self.stages["enhancement"], self.stages["classifier"]
        if enhancement.file.batch != classifier.file.batch:
            return classifier.logits(np.asarray(enhancement.run(views), np.uint8), sensors)
        both = Chain(enhancement.graph, classifier.graph)
        return Stage(both, classifier.file).logits(views, sensors)

    def _odds(self, view_logits: NDArray[np.float32]) -> Odds:
        classes, logits = self.manifest.classes, view_logits.mean(axis=0)
        logits[classes.index(HEALTHY)] += np.log(self.manifest.thresholds.healthy_odds)
        return dict(zip(classes, softmax(logits).tolist(), strict=True))


class NotPrepared(UserError):
    """Opening the bundle would take a download."""


def bundle_folder(crop: Crop, settings: Settings) -> Path:
    return settings.vision.bundles.get(crop, SHIPPED / crop)


def open_bundle(crop: Crop, settings: Settings, building: Building = "missing") -> Bundle:
    folder = bundle_folder(crop, settings)
    manifest = read_manifest(folder)
    if manifest.crop != crop:
        raise UserError(f"{folder} is a {manifest.crop} bundle, not a {crop} one. {_REMEDY}")
    stages = {
        role: _open_stage(folder, role, manifest, settings, building) for role in manifest.graphs
    }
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


def _open_stage(
    folder: Path, role: Role, manifest: Manifest, settings: Settings, building: Building
) -> Stage:
    path, file = folder / f"{role}.onnx", manifest.graphs[role]
    if hashlib.sha256(_read(path)).hexdigest() != file.sha256:
        raise UserError(f"{path} is damaged: it does not match the manifest. {_REMEDY}")
    whole = _joined(path, file, settings, building) if file.backbone else path

    def prove(graph: Graph, precision: Precision) -> None:
        figures = reference_figures(Stage(graph, file).run(reference_tile()))
        if not np.allclose(figures, file.reference, rtol=0, atol=_REFERENCE_TOLERANCE[precision]):
            raise WrongAnswers("it does not give the bundle's reference outputs")

    photos = settings.vision.calibration_photos.get(manifest.crop)
    enhancement = folder / "enhancement.onnx" if role == "classifier" else None
    plan = Plan(
        f"{manifest.crop}-{role}",
        _precisions(role, settings.vision.precision),
        prove,
        CalibrationPhotos(photos, whole, enhancement) if photos else None,
        building,
    )
    graph = open_graph(whole, settings.vision.backend, settings.cache_dir, plan)
    try:
        if graph.backend != "tensorrt":  # An engine has been proved already.
            prove(graph, "fp32")
    except WrongAnswers:
        raise UserError(
            f"{path} gives wrong answers on {graph.backend}. Delete {settings.cache_dir} "
            "to prepare it again, or choose another vision.backend."
        ) from None
    return Stage(graph, file)


def _precisions(role: Role, first: Precision) -> tuple[Precision, ...]:
    if role == "enhancement":  # It counts pixels, and FP16 cannot count past 2048.
        return ("fp32",)
    ladder: tuple[Precision, ...] = get_args(Precision)
    return ladder[ladder.index(first) :]


def _joined(path: Path, file: GraphFile, settings: Settings, building: Building) -> Path:
    backbone_dir, cache_dir = settings.vision.backbone_dir, settings.cache_dir
    if building != "nothing" or backbone_dir:
        return joined_graph(path, file, backbone_dir, cache_dir)
    try:
        return joined_graph(path, file, cache_dir, cache_dir)  # Given a folder, it never downloads.
    except UserError:
        raise NotPrepared("its backbone has not been downloaded") from None


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. {_REMEDY}") from error
