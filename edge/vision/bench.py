"""Times each stage of diagnosis on this computer."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from edge.records import Crop
from edge.settings.station import Settings
from edge.vision.backends import serving
from edge.vision.backends.agreement import probes
from edge.vision.backends.graph import input_specs
from edge.vision.bundle import bundle_folder, open_bundle
from edge.vision.diagnoser import Diagnoser
from edge.vision.images import decode_image
from edge.vision.quality import frame_fault
from edge.vision.tiles import TILE_PX

_LEAST_RUNS = 3


@dataclass(frozen=True)
class Timing:
    stage: str
    median_ms: float
    p95_ms: float
    runs: int
    backend: str | None = None
    precision: str | None = None
    tile_ms: float | None = None
    """For each 224 px tile's worth of pixels."""
    detail: str | None = None


def time_stages(
    crop: Crop, settings: Settings, encoded: bytes, gsd_mm: float | None, seconds: float
) -> Iterator[Timing]:
    """Each stage runs for about `seconds`."""
    rgb = decode_image(encoded)
    began_s = time.perf_counter()
    bundle = open_bundle(crop, settings)
    load_ms = round(1000 * (time.perf_counter() - began_s), 1)
    yield Timing("load", load_ms, load_ms, 1, detail=bundle.model)

    size = f"{rgb.shape[1]}x{rgb.shape[0]} px"
    yield replace(_timed("decode", lambda: decode_image(encoded), seconds), detail=size)
    gsd_mm = gsd_mm or bundle.manifest.gsd_mm
    scale = min(1.0, gsd_mm / bundle.manifest.gsd_mm)
    yield _timed("quality", lambda: frame_fault(rgb, scale), seconds)

    for role, stage in bundle.stages.items():
        specs = input_specs(bundle_folder(crop, settings) / f"{role}.onnx")
        weights = stage.file.backbone.tensors if stage.file.backbone else {}
        batch = probes({name: spec for name, spec in specs.items() if name not in weights})[-1]
        timing, how = _timed(role, partial(stage.graph.run, batch), seconds), serving(stage.graph)
        tiles = batch["pixels"][..., 0].size / TILE_PX**2
        tile_ms = round(timing.median_ms / tiles, 3)
        yield replace(timing, backend=how.backend, precision=how.precision, tile_ms=tile_ms)

    diagnoser, results = Diagnoser(bundle, settings.vision.experimental), []
    timing = _timed(
        "frame", lambda: results.append(diagnoser.diagnose(decode_image(encoded), gsd_mm)), seconds
    )
    outcome = results[-1].reason or results[-1].verdict
    yield replace(timing, detail=f"at {gsd_mm:g} mm/px: {outcome}")


def _timed(stage: str, work: Callable[[], object], seconds: float) -> Timing:
    times_s: list[float] = []
    while len(times_s) < _LEAST_RUNS or sum(times_s) < seconds:
        began_s = time.perf_counter()
        work()
        times_s.append(time.perf_counter() - began_s)
    median_ms, p95_ms = np.percentile(times_s, [50, 95]) * 1000
    return Timing(stage, round(float(median_ms), 2), round(float(p95_ms), 2), len(times_s))
