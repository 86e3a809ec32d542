"""The batches that set a graph's INT8 ranges and then judge it, cut from a user's own photos."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.vision.backbone import sha256_of
from edge.vision.backends.cpu import CpuGraph
from edge.vision.backends.graph import BackendError, Tensors, input_specs
from edge.vision.images import Image, UnreadableImage, decode_image, photos_under
from edge.vision.sensors import NO_SENSORS
from edge.vision.tiles import TILE_PX, resized

LEAST_PHOTOS = 20
TILES = 256
_LEAST_BATCHES = 8
_WIDEST_VIEW = 2.0
"""Times the graph's input. Tiles are cut at about that many photo pixels to one of the model's."""


@dataclass(frozen=True)
class CalibrationPhotos:
    folder: Path
    graph_path: Path
    enhancement_path: Path | None
    """For a graph that reads enhanced pixels."""

    def identity(self) -> str:
        photos = [(photo.name, photo.stat().st_size) for photo in self._photos()]
        return repr([photos, self.enhancement_path and sha256_of(self.enhancement_path)])

    def batches(self) -> list[Tensors]:
        """Even and odd batches come from different photos, so one half can judge the other."""
        specs = input_specs(self.graph_path)
        batch, height_px, width_px, _ = specs["pixels"].shape
        count = max(_LEAST_BATCHES, TILES * TILE_PX**2 // (batch * height_px * width_px))
        random, photos = np.random.default_rng(0), self._photos()
        photos = [photos[index] for index in random.permutation(len(photos))]
        halves = [
            self._views(photos[half::2], count // 2 * batch, width_px, height_px, random)
            for half in (0, 1)
        ]
        others = {}
        if "sensors" in specs:
            others["sensors"] = np.tile(NO_SENSORS.encoded(), (batch, 1))
        return [
            {"pixels": views[start : start + batch], **others}
            for start in range(0, len(halves[0]), batch)
            for views in halves
        ]

    def _photos(self) -> list[Path]:
        photos = photos_under(self.folder)
        if len(photos) < LEAST_PHOTOS:
            raise BackendError(
                f"{self.folder} holds {len(photos)} photos, and calibration needs {LEAST_PHOTOS}"
            )
        return photos

    def _views(
        self,
        photos: list[Path],
        count: int,
        width_px: int,
        height_px: int,
        random: np.random.Generator,
    ) -> Image:
        views = []
        for photo in photos[:count]:
            try:
                rgb = decode_image(photo.read_bytes())
            except (OSError, UnreadableImage) as error:
                raise BackendError(f"cannot calibrate on {photo}: {error}") from error
            for _ in range(math.ceil(count / len(photos))):
                views.append(_random_view(rgb, width_px, height_px, random))
        return self._enhanced(np.stack(views[:count]))

    def _enhanced(self, views: Image) -> Image:
        if self.enhancement_path is None:
            return views
        graph = CpuGraph(self.enhancement_path)
        shape = input_specs(self.enhancement_path)["pixels"].shape
        outputs = [
            output
            for start in range(0, len(views), shape[0])
            for output in graph.run(
                {"pixels": np.resize(views[start:][: shape[0]], shape)}
            ).values()
        ]
        return np.concatenate(outputs)[: len(views)]


def _random_view(rgb: Image, width_px: int, height_px: int, random: np.random.Generator) -> Image:
    scale = min(random.uniform(1, _WIDEST_VIEW), rgb.shape[0] / height_px, rgb.shape[1] / width_px)
    height, width = max(1, int(height_px * scale)), max(1, int(width_px * scale))
    y, x = random.integers([rgb.shape[0] - height + 1, rgb.shape[1] - width + 1])
    return resized(rgb[y : y + height, x : x + width], width_px, height_px)
