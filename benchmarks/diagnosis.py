"""Measures a shipped bundle on whole frames. DATA is laid out as <source>/val/<label>/*.jpg.

python benchmarks/diagnosis.py frames DATA/SOURCE/val CROP 0.4 1 2
python benchmarks/diagnosis.py negatives DATA CROP
"""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import typer

from edge.cli.common import parse_crop
from edge.settings.station import Settings
from edge.sim.canopy import Canopy
from edge.sim.optics import View
from edge.vision.bundle import open_bundle
from edge.vision.calls import tile_call
from edge.vision.diagnoser import Diagnoser
from edge.vision.images import Image, decode_image, photos_under
from edge.vision.manifest import NOT_DISEASES
from edge.vision.tiles import TILE_PX, cut, resized, tile_boxes

app = typer.Typer()
SIMULATED_GSD_MM = 0.4


@app.command()
def frames(photos: Path, crop: str, gsd_mm: list[float], fields: int = 4) -> None:
    """Verdicts on simulated frames composed from the photos, and shrunk to each GSD."""
    diagnoser = Diagnoser.load(parse_crop(crop), Settings())
    outcomes: Counter[tuple[float, str, str]] = Counter()
    cpu_s: dict[tuple[float, str], list[float]] = {}
    for truth, frame in _simulated_frames(photos, crop, fields):
        for gsd in gsd_mm:
            height, width = (round(side * SIMULATED_GSD_MM / gsd) for side in frame.shape[:2])
            bgr = resized(frame, width, height)[..., ::-1]
            rgb = decode_image(
                cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
            )
            started_s = time.process_time()
            diagnosis = diagnoser.diagnose(rgb, gsd)
            cpu_s.setdefault((gsd, diagnosis.verdict), []).append(time.process_time() - started_s)
            named = "+".join(sorted({each.disease for each in diagnosis.detections}))
            outcomes[gsd, truth, named or diagnosis.reason or diagnosis.verdict] += 1
    for (gsd, truth, outcome), count in sorted(outcomes.items()):
        print(f"{gsd} mm, {truth}: {count} {outcome}")
    for (gsd, verdict), times_s in sorted(cpu_s.items()):
        print(
            f"{gsd} mm, {verdict}: median {np.median(times_s):.2f}, most {max(times_s):.2f} core-s"
        )


@app.command()
def negatives(data: Path, crop: str) -> None:
    """Real drone frames without disease, passed off as fine enough so that no GSD gate helps."""
    bundle = open_bundle(parse_crop(crop), Settings())
    manifest = bundle.manifest
    is_disease = ~np.isin(manifest.classes, NOT_DISEASES)
    counts: Counter[str] = Counter()
    for path in [path for folder in data.glob("*_frames/val") for path in photos_under(folder)]:
        rgb = decode_image(path.read_bytes())
        diagnosis = Diagnoser(bundle).diagnose(rgb, manifest.gsd_mm)
        counts[diagnosis.reason or diagnosis.verdict] += 1
        tiles = np.stack([cut(rgb, box) for box in tile_boxes(*rgb.shape[1::-1], TILE_PX)])
        counts["tiles"] += len(tiles)
        suspicion = bundle.screen(tiles)[:, is_disease].sum(axis=1)
        for tile in tiles[suspicion >= manifest.thresholds.suspicious]:
            call = tile_call(bundle.classify_tile(tile), manifest)
            counts["suspicious tiles"] += 1
            counts["false tiles"] += call.label in manifest.diseases
    print(dict(counts))


def _simulated_frames(photos: Path, crop: str, fields: int) -> Iterator[tuple[str, Image]]:
    """From each field, a frame somewhere in each of three patches, and five outside them."""
    random = np.random.default_rng(0)
    for seed in range(fields):
        canopy = Canopy(parse_crop(crop), seed, photos)
        field = canopy.field
        middle = field.boundary_xy.centroid.coords[0]
        places = [(patch.centre_xy, 0.65 * patch.radius_m) for patch in field.patches[:3]]
        for number, (centre, reach_m) in enumerate(places + [(middle, 50)] * 5):
            while True:
                x, y = np.array(centre) + random.uniform(-reach_m, reach_m, 2)
                view = View.straight_down((x, y), height_m=5.5, yaw_deg=random.uniform(0, 360))
                patches = canopy.sight(view).patches
                if len(patches) == (number < len(places)):
                    break
            yield field.patches[patches[0]].disease if patches else "healthy", canopy.render(view)


if __name__ == "__main__":
    app()
